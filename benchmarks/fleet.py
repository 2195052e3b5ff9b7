"""A fleet against one host, on a workload that only sleeps: python -m benchmarks.fleet

The hosts are one sshd on loopback, behind a proxy each.
"""

import tempfile
import time
from pathlib import Path

import click

from tests.support.cli import fsbench
from tests.support.matrices import TRIVIAL, in_directory, write_matrix
from tests.support.remote_runs import distant_hosts
from tests.support.sshd import Sshd


def _time_run(hosts: int, blocks: int, seconds: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clock = f"echo $EPOCHREALTIME >>{folder}/times"
        workload = {**TRIVIAL, "run": f"{clock}; sleep {seconds}; {clock}"}
        entry = in_directory(folder)["dir"]
        sshd = Sshd(folder / "sshd", environment={"FSBENCH_CACHE": folder / "cache"})
        with sshd, distant_hosts(sshd, hosts) as (_, names):
            keys = {"filesystems": {"a": entry, "b": dict(entry)}, "repeats": blocks}
            matrix = write_matrix(folder, workload, targets={"lab": sshd.target(hosts=names)}, **keys)
            began = time.monotonic()
            fsbench("run", matrix, "--out", folder / "out")
            whole = time.monotonic() - began
        times = [float(line) for line in (folder / "times").read_text().split()]
    return {"whole command": whole, "first trial to last": max(times) - min(times)}


def measure(hosts: int = 8, blocks: int = 16, seconds: float = 10) -> dict[str, dict[str, float]]:
    """For each span: its seconds on one host and on the fleet, and the speed-up."""
    one, many = (_time_run(count, blocks, seconds) for count in (1, hosts))
    return {span: {"one": one[span], "fleet": many[span], "speed_up": one[span] / many[span]} for span in one}


@click.command(help=__doc__)
@click.option("--hosts", default=8, show_default=True)
@click.option("--blocks", default=16, show_default=True, help="Each has two trials.")
@click.option("--seconds", default=10.0, show_default=True, help="The length of a trial.")
def main(hosts: int, blocks: int, seconds: float) -> None:
    print(f"| Span | 1 host | {hosts} hosts | Speed-up |\n|---|---|---|---|")
    for span, found in measure(hosts, blocks, seconds).items():
        print(f"| {span} | {found['one']:.1f} s | {found['fleet']:.1f} s | {found['speed_up']:.2f} |")


if __name__ == "__main__":
    main()
