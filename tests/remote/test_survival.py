"""A long run outlives its connection, its controller and its hosts."""

import os
import signal
from pathlib import Path

import pytest

from tests.support.cli import fsbench, read_rows
from tests.support.disks import leftovers, started
from tests.support.matrices import fio, write_matrix
from tests.support.remote_runs import distant_hosts
from tests.support.ssh_client import configure
from tests.support.waiting import eventually

pytestmark = [pytest.mark.disks, pytest.mark.slow, pytest.mark.usefixtures("tidy")]

LOOP = [{"type": "loop", "size": "400MiB"}]


def is_mounted():
    return os.environ["FSBENCH_CACHE"] in Path("/proc/mounts").read_text()


def outcomes(folder):
    return [(row["status"], row["ops"]) for row in read_rows(folder)]


@pytest.mark.parametrize("fault", ["cut", "silence"])
def test_a_broken_connection_is_reopened_and_the_same_trial_collected(sshd, gate, tmp_path, fault):
    configure(sshd, "ServerAliveInterval 1\nServerAliveCountMax 2")
    with distant_hosts(sshd) as ([proxy], hosts):
        matrix = write_matrix(tmp_path, gate.workload, targets={"lab": sshd.target(hosts=hosts, disks=LOOP)})
        with started("run", matrix, "--out", tmp_path / "out") as run:
            gate.wait()
            getattr(proxy, fault)()
            eventually(lambda: proxy.connections > 1)
            gate.open()
            assert run.wait() == 0
    assert outcomes(tmp_path / "out") == [("ok", "7")]
    assert gate.begun() == 1


def test_a_trial_that_ends_while_sshd_is_down_is_collected(sshd, gate, tmp_path):
    matrix = write_matrix(tmp_path, gate.workload, repeats=2, targets={"lab": sshd.target(disks=LOOP)})
    with started("run", matrix, "--out", tmp_path / "out") as run:
        gate.wait()
        sshd.stop()
        gate.open()
        eventually(lambda: not is_mounted())
        sshd.start()
        assert run.wait() == 0
    assert outcomes(tmp_path / "out") == [("ok", "7")] * 2
    assert gate.begun() == 2


def test_without_its_controller_the_host_unmounts_and_resume_collects(sshd, gate, tmp_path):
    matrix = write_matrix(tmp_path, gate.workload, repeats=2, targets={"lab": sshd.target(disks=LOOP)})
    with started("run", matrix, "--out", tmp_path / "out") as run:
        gate.wait()
        run.kill()
    assert is_mounted()
    gate.open()
    eventually(lambda: not is_mounted())
    fsbench("resume", tmp_path / "out")
    assert outcomes(tmp_path / "out") == [("ok", "7")] * 2
    assert gate.begun() == 2


@pytest.mark.parametrize("route", ["", "ProxyCommand ssh -F {direct} -W %h:%p -p %p %h"])
def test_ctrl_c_stops_the_remote_tool_and_cleans_up(sshd, tmp_path, route):
    direct = tmp_path / "direct"
    direct.write_text(sshd.ssh_config.read_text())
    configure(sshd, route.format(direct=direct))
    matrix = write_matrix(tmp_path, fio(duration="1h"), targets={"lab": sshd.target(disks=LOOP)})
    with started("run", matrix, "--out", tmp_path / "out") as run:
        eventually(lambda: any(Path(os.environ["FSBENCH_CACHE"]).glob("runs/*/setup/*/run.before")))
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
        assert "Traceback" not in run.stderr.read()
    assert not is_mounted()
    eventually(lambda: not leftovers())


def test_a_vanished_host_fails_one_trial_and_its_blocks_move(sshd, gate, tmp_path):
    with distant_hosts(sshd, count=2) as ([lost, kept], hosts):
        targets = {"lab": sshd.target(hosts=hosts, disks=LOOP, reconnect_timeout="1s")}
        matrix = write_matrix(
            tmp_path, gate.workload, filesystems=["ext4", "xfs"], repeats=3, targets=targets
        )
        with started("run", matrix, "--out", tmp_path / "out") as run:
            gate.wait(trials=2)
            lost.vanish()
            gate.open()
            assert run.wait() == 3
            assert f"giving up on 127.0.0.1:{lost.port}" in run.stderr.read()
    rows = read_rows(tmp_path / "out")
    assert sorted((row["status"], row["host"]) for row in rows) == [
        ("failed", f"127.0.0.1:{lost.port}"),
        *[("ok", f"127.0.0.1:{kept.port}")] * 5,
    ]
    assert "Removed 1 of 1" in fsbench("gc", "--yes").stderr
