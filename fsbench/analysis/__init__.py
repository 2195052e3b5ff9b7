"""From results to answers. Pure: no files, no hosts."""
