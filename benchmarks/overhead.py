"""What fsbench itself costs: for each trial, while a trial measures, and late in a long run."""

import os
import subprocess
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.timing import in_turns, new_folder, run_matrix, scratch, seconds
from benchmarks.whole_run import DISK_BYTES, fresh_filesystem_loop
from tests.support.cli import FSBENCH
from tests.support.disks import loop_device, started
from tests.support.matrices import TRIVIAL, in_directory, write_matrix
from tests.support.waiting import eventually


def per_trial(trials: int = 60, rounds: int = 3) -> None:
    """A trial that only notes the time, on a fresh ext4."""
    with scratch() as folder, loop_device(folder / "disk.img", DISK_BYTES) as disk:
        times = folder / "times"
        clock = f"echo $EPOCHREALTIME >>{times}"
        matrix = write_matrix(folder, {**TRIVIAL, "run": clock}, repeats=trials)

        def gap(_: float) -> float:
            noted = list(map(float, times.read_text().split()))
            times.unlink()
            return 1000 * median(late - early for early, late in pairwise(noted))

        contenders = {
            "loop": lambda: gap(
                seconds(*fresh_filesystem_loop(new_folder(folder), disk, trials, f"bash -ec '{clock}'"))
            ),
            "fsbench": lambda: gap(run_matrix(matrix, new_folder(folder))),
        }
        loop, ours = map(median, in_turns(contenders, rounds).values())
    print(
        f"\nAn empty trial: {loop:.1f} ms in a shell loop, {ours:.1f} ms in fsbench: {ours - loop:.1f} ms more"
    )


def _cpu_seconds(pid: int) -> float:
    """Of a process, its threads, and the open shell's waiting children; not of the detached set-up."""
    total = 0.0
    for task in Path(f"/proc/{pid}/task").iterdir():
        total += int((task / "schedstat").read_text().split()[0]) / 1e9
        for child in (task / "children").read_text().split():
            if b"setup.sh" not in Path(f"/proc/{child}/cmdline").read_bytes().split(b"\0"):
                total += _cpu_seconds(int(child))
    return total


def while_measuring(window: float = 15) -> None:
    with scratch() as folder:
        matrix = write_matrix(folder, {**TRIVIAL, "run": f"touch {folder}/begun; sleep {window + 3}"})
        with started("run", matrix, "--out", folder / "out") as process:
            eventually((folder / "begun").exists)
            before = _cpu_seconds(process.pid)
            time.sleep(window)
            used = _cpu_seconds(process.pid) - before
    print(f"\nThe controller's CPU while a trial measures: {used / window:.3%} of a core")


def long_run(trials: int = 10_000, window: int = 200) -> None:
    with scratch() as folder:
        matrix = write_matrix(folder, filesystems=in_directory(folder), repeats=trials)
        arguments = [*FSBENCH, "run", matrix, "--out", folder / "out"]
        ends, memory = [], []
        with subprocess.Popen(
            arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            for line in process.stderr or ():
                if line.startswith("["):
                    ends.append(time.perf_counter())
                    memory.append(int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]))
    gaps = [late - early for early, late in pairwise(ends)]
    print("\n| Trials | Median time of one | Controller's memory |\n|---|---|---|")
    for start in (10, trials // 2, trials - window - 1):
        mebibytes = memory[start] * os.sysconf("SC_PAGESIZE") / 2**20
        milliseconds = 1000 * median(gaps[start : start + window])
        print(f"| {start:,} to {start + window:,} | {milliseconds:.1f} ms | {mebibytes:.1f} MiB |")
