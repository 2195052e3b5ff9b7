"""Turns the raw output of fio, sysbench, YCSB and sysbench-mongodb into a results CSV."""
