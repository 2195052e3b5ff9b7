"""Which filesystem, with which options, is fastest for a workload, and how sure that is."""

__version__ = "0.1.0"
