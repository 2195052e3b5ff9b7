"""From a YAML matrix to the cells that it names."""
