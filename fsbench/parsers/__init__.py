"""Pure functions from a tool's output to a Measurement."""
