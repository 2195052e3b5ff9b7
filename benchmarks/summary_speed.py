"""`fsbench summary` against `pandas.read_csv`, start-up included: python -m benchmarks.summary_speed"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

VARIANTS = ("ext4", "xfs", "btrfs", "ext4[noatime,dioread_lock]")
# Repeats of each cell, and the rows of each trial.
SHAPES = {"few cells": (10_000, ("all", "write")), "many cells": (5, ("all",))}


def write_results(path: Path, rows: int, repeats: int, operations: tuple[str, ...]) -> None:
    """A results.csv with every column that a fio run has."""
    import numpy as np
    import pandas as pd

    from fsbench.results import columns
    from fsbench.results.writer import result_columns

    random = np.random.default_rng(0)
    trial, operation = np.divmod(np.arange(rows), len(operations))
    work, block = np.divmod(trial // len(VARIANTS), repeats)
    variant = trial % len(VARIANTS)
    names = "20270102-083000-ab12-t" + pd.Series(trial).astype(str)
    times = np.datetime_as_string(np.datetime64("2027-01-02T08:30:00") + trial, timezone="UTC")
    settings = {
        "param_rw": "randwrite",
        "param_bs": np.char.add((4 * (work // 8 % 100 + 1)).astype(str), "k"),
    }
    settings["param_iodepth"] = work // 800 + 1
    figures = {
        name: np.round(random.lognormal(8, 0.05, rows) * (1 + variant / 10), 3)
        for name in (*columns.MEASURES, *columns.COUNTERS)
    }
    frame = pd.DataFrame(
        {"schema_version": 1, "run_id": "20270102-083000-ab12", "trial_id": names, "setup_id": names}
        | {"block": block + 1, "started_at": times, "host": "bench", "stopping": "fixed"}
        | {"filesystem": np.take(VARIANTS, variant), "is_baseline": np.where(variant, "false", "true")}
        | {"fs_type": np.take(["ext4", "xfs", "btrfs", "ext4"], variant)}
        | {"mount_options": np.where(variant == 3, "noatime,dioread_lock", "")}
        | {"target": "here", "workload": "random-write", "driver": "fio", "threads": 2 ** (work % 8)}
        | {"phase": "run", "operation": np.take(operations, operation), "disk": "loop", "status": "ok"}
        | settings
        | figures
        | {"errors": 0}
    )
    frame.reindex(columns=result_columns(settings)).to_csv(path, index=False)


def measure(*arguments: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak gigabytes of a Python process."""
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise click.ClickException(f"{' '.join(arguments)} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


@click.command(help=__doc__)
@click.option("--rows", "sizes", multiple=True, default=[100_000, 1_000_000], type=click.IntRange(100))
@click.option("--rounds", default=3, type=click.IntRange(1), help="The quickest of these counts.")
def main(sizes: tuple[int, ...], rounds: int) -> None:
    click.echo(
        "| Shape | Rows | Command | Seconds | Ratio | Ratio of CPU time | Peak GB |\n" + "|---" * 7 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.csv")
        summary = ["-m", "fsbench", "summary", str(path)]
        commands = {
            "`pandas.read_csv`": ["-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", str(path)],
            "`summary`": summary,
            "`summary --csv`": [*summary, "--csv", str(Path(folder, "summary.csv"))],
        }
        for shape, (repeats, operations) in SHAPES.items():
            for rows in sizes:
                # In a process of its own, or every child's peak memory would start at this one's.
                with ProcessPoolExecutor(1) as writer:
                    writer.submit(write_results, path, rows, repeats, operations).result()
                rounds_run = [[measure(*command) for command in commands.values()] for _ in range(rounds)]
                best = [min(attempts) for attempts in zip(*rounds_run, strict=True)]
                for name, (wall, cpu, peak) in zip(commands, best, strict=True):
                    ratios = f"{wall / best[0][0]:.2f} | {cpu / best[0][1]:.2f}"
                    click.echo(f"| {shape} | {rows:,} | {name} | {wall:.2f} | {ratios} | {peak:.2f} |")


if __name__ == "__main__":
    main()
