"""A machine made ready for trials: its tools, its guarded disks, and fsbench's state on it."""
