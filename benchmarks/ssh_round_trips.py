"""What distance adds to a trial, for three ways of driving a host: python -m benchmarks.ssh_round_trips

A trial makes ext4 on a loop device, mounts it, notes the time and takes it down again. Needs root.
"""

import contextlib
import shlex
import socket
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import click
import paramiko

from tests.support.cli import fsbench
from tests.support.disks import loop_device, sh
from tests.support.matrices import TRIVIAL, write_matrix
from tests.support.remote_runs import distant_hosts
from tests.support.sshd import Sshd


def _steps(disk: str, mount: Path, workload: str) -> list[str]:
    return [
        f"mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 {disk}",
        f"mount {disk} {mount}",
        "sync; echo 3 >/proc/sys/vm/drop_caches",
        "cat /proc/diskstats /proc/stat",
        f"bash -c {shlex.quote(workload)}",
        "cat /proc/diskstats /proc/stat",
        f"umount {mount}",
        f"wipefs --all {disk}",
    ]


@contextlib.contextmanager
def _exec_command(sshd: Sshd, port: int) -> Iterator[Callable[[str], None]]:
    def call(step: str) -> None:
        _, output, _ = client.exec_command(step)
        output.read()
        if output.channel.recv_exit_status():
            raise RuntimeError(f"{step} failed")

    with paramiko.SSHClient() as client, socket.create_connection(("127.0.0.1", port)) as link:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.load_system_host_keys(str(sshd.known_hosts))
        only_this_key = {"key_filename": str(sshd.key), "allow_agent": False, "look_for_keys": False}
        client.connect("127.0.0.1", port, sshd.user, sock=link, **only_this_key)
        yield call


def measure(round_trip: float = 0.05, trials: int = 8, rounds: int = 3) -> dict[str, dict[str, float]]:
    """For each way: a trial's median seconds locally and from afar, and the difference in round trips."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        disk = stack.enter_context(loop_device(folder / "disk.img"))
        sshd = stack.enter_context(Sshd(folder / "sshd", environment={"FSBENCH_CACHE": folder / "cache"}))
        [proxy], hosts = stack.enter_context(distant_hosts(sshd, round_trip=round_trip))
        times, mount = folder / "times", folder / "mount"
        mount.mkdir()
        stack.callback(subprocess.run, ["umount", "--quiet", mount], stderr=subprocess.DEVNULL)
        workload = f"echo $EPOCHREALTIME >>{times}"

        def run(target: dict[str, object], wipe: str) -> None:
            targets = {"lab": {**target, "disks": [disk]}}
            matrix = write_matrix(folder, {**TRIVIAL, "run": workload}, repeats=trials, targets=targets)
            fsbench("run", matrix, "--wipe", wipe, "--out", tempfile.mkdtemp(dir=folder))

        def step_by_step(call: Callable[[str], object]) -> None:
            for step in _steps(disk, mount, workload) * trials:
                call(step)

        ssh = ["ssh", "-F", sshd.ssh_config, "-p", proxy.port, "127.0.0.1"]
        exec_command = stack.enter_context(_exec_command(sshd, proxy.port))
        ways = {
            "fsbench locally": lambda: run({"provider": "local"}, disk),
            "fsbench": lambda: run(sshd.target(hosts=hosts), f"{hosts[0]}:{disk}"),
            "steps locally": lambda: step_by_step(lambda step: sh("bash", "-c", step)),
            "exec_command for each step": lambda: step_by_step(exec_command),
            "ssh for each step": lambda: step_by_step(lambda step: sh(*ssh, step)),
        }
        gaps: dict[str, list[float]] = {name: [] for name in ways}
        for name, way in list(ways.items()) * rounds:
            times.write_text("")
            way()
            gaps[name] += [late - early for early, late in pairwise(map(float, times.read_text().split()))]
    seconds = {name: statistics.median(each) for name, each in gaps.items()}
    figures = {}
    for name in ("fsbench", "exec_command for each step", "ssh for each step"):
        local, remote = seconds.get(f"{name} locally", seconds["steps locally"]), seconds[name]
        figures[name] = {"local": local, "remote": remote, "round_trips": (remote - local) / round_trip}
    return figures


@click.command(help=__doc__)
@click.option("--round-trip", default=0.05, show_default=True, help="In seconds.")
@click.option("--trials", type=click.IntRange(2), default=8, show_default=True, help="In each round.")
@click.option("--rounds", default=3, show_default=True, help="The ways take turns this often.")
def main(round_trip: float, trials: int, rounds: int) -> None:
    print("| Way | A trial locally | From afar | Round trips added |\n|---|---|---|---|")
    for name, found in measure(round_trip, trials, rounds).items():
        local, remote = (f"{found[place] * 1000:.0f} ms" for place in ("local", "remote"))
        print(f"| {name} | {local} | {remote} | {found['round_trips']:.1f} |")


if __name__ == "__main__":
    main()
