"""Run folders with made-up figures, for testing what is drawn from them."""

import json
import random
from itertools import product

from fsbench.results.writer import ResultsWriter

ODD_LABELS = ["$x^2$", "<b>bold</b>", "=1+1", "_x", "файл", "$\\broken{", "a&b\x07"]


def write_run(
    folder,
    filesystems=("ext4", "xfs"),
    threads=(1, 4),
    blocks=4,
    workloads=("random-write",),
    settings=None,
    phases=("run",),
    day=2,
    seconds=0,
    change=lambda row: {},
):
    """Filesystem number i runs at 1000 × (1 + i/5) × √threads ops/s, give or take 3%.

    `change` gives what to alter in a row; a `status` other than ok takes the row's figures away.
    """
    folder.mkdir(parents=True)
    settings = {f"param_{name}": values for name, values in (settings or {}).items()}
    noise = random.Random(day)
    rows, intervals = [], []
    works = product(workloads, threads, product(*settings.values()), range(1, blocks + 1), filesystems)
    for number, (workload, count, values, block, filesystem) in enumerate(works):
        for phase in phases:
            rate = 1000 * (1 + filesystems.index(filesystem) / 5) * count**0.5 * noise.uniform(0.97, 1.03)
            row = {
                "schema_version": 1,
                "run_id": folder.name,
                "trial_id": f"{folder.name}-{number}",
                "block": block,
                "started_at": f"2027-01-{day:02}T03:00:00Z",
                "host": "db1",
                "filesystem": filesystem,
                "is_baseline": filesystem == filesystems[0],
                "stopping": "fixed",
                "target": "local",
                "workload": workload,
                "driver": "fio",
                "threads": count,
                **dict(zip(settings, values, strict=True)),
                "phase": phase,
                "operation": "all",
                "status": "ok",
                "ops_per_s": rate,
            }
            row |= change(row)
            if row["status"] != "ok":
                rows += [row | {"ops_per_s": None}] * (phase == "run")
                continue
            rows.append(_with_figures(row))
            for second in range(1, seconds + 1):
                now = row["ops_per_s"] * noise.uniform(0.9, 1.1)
                intervals.append(row | {"time_s": second, "ops_per_s": now})
    ResultsWriter(folder, ["fs_param_compression", *settings]).append(rows, intervals)
    return folder


def write_record(folder, **changes):
    record = {
        "schema_version": 1,
        "run_id": folder.name,
        "name": "made-up",
        "seed": 7,
        "shard": None,
        "fsbench_version": "0.1.0",
        "command": ["fsbench", "run", "my matrix.yaml"],
        "started_at": "2027-01-02T03:00:00Z",
        "finished_at": "2027-01-02T03:10:00Z",
        "matrix": {"filesystems": ["ext4", "xfs"], "workloads": {"w": {"driver": "fio", "job": "w.fio"}}},
        "files": {"w.fio": "[w]\nrw=randwrite\n"},
        "metrics": ["ops_per_s"],
        "threshold": 0.05,
        "cost_usd": None,
        "hosts": [
            {
                "target": "local",
                "host": "db1",
                "kernel": "6.1.0",
                "os": "Debian 12",
                "cpu": "Some CPU",
                "cores": 2,
                "memory_bytes": 2**32,
                "tools": {"fio": "3.33"},
                "provider": {},
                "disks": [{"path": "/dev/loop7", "type": "loop", "size_bytes": 2**31}],
            }
        ],
        "filesystems": [
            {
                "target": "local",
                "filesystem": "xfs",
                "commands": ["mkfs.xfs -f /dev/loop7"],
                "mounted_options": "rw,relatime",
                "superblock": "bsize=4096",
            }
        ],
    }
    (folder / "run.json").write_text(json.dumps(record | changes))


def _with_figures(row):
    latency = row["threads"] * 1e6 / row["ops_per_s"]
    factors = {"mean": 1, "p50": 0.9, "p95": 2, "p99": 4, "p999": 11, "max": 40}
    figures = {f"lat_{name}_us": latency * factor for name, factor in factors.items()}
    return figures | {"bytes_per_s": row["ops_per_s"] * 4096} | row
