"""The run folder and its CSV files."""
