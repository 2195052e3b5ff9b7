"""A set-up as one shell script, its run on a host, and the rows that its output gives."""
