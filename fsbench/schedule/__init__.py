"""Which trials run, together with which, and in what order."""
