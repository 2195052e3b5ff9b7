"""YCSB's core workloads against MongoDB."""

from fsbench.drivers.ycsb.driver import Ycsb

__all__ = ["Ycsb"]
