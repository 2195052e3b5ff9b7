import json

import pytest

from tests.support.cli import fsbench
from tests.support.disks import started
from tests.support.matrices import TRIVIAL, fio
from tests.support.waiting import eventually

pytestmark = [pytest.mark.guest, pytest.mark.xdist_group("guest")]


def test_missing_tools_are_installed_only_where_that_is_allowed(guest, run):
    guest.run("dpkg --remove sysbench")
    workload = {
        "driver": "sysbench",
        "size": "8MiB",
        "duration": "1s",
        "options": {"file-test-mode": "rndrd"},
    }
    matrix, *_ = run.arguments(guest.disks[:1], workload, {"user": "bench"})
    assert "sudo apt-get install sysbench" in fsbench("doctor", matrix, status=2).stdout
    run(guest.disks[:1], workload, {"user": "bench"}, status=2)
    assert guest.run("command -v sysbench || true") == ""
    [row] = run(guest.disks[:1], workload, {"user": "bench", "install": True})
    assert float(row["ops_per_s"]) > 0
    assert "sysbench" in json.loads((run.out / "run.json").read_text())["hosts"][0]["tools"]


def test_a_reboot_fails_only_the_trial_at_hand(guest, run):
    """With the most to recover: the boot assembles the array under a new name, with a pool on it."""
    workload = {**TRIVIAL, "run": "[ -e ~/crashed ] || { touch ~/crashed; sync; sleep 1h; }"}
    target = {"raid": 1, "user": "bench"}
    with started(
        "run", *run.arguments(guest.disks[:2], workload, target, filesystems=["zfs"], repeats=2)
    ) as process:
        eventually(lambda: guest.run("[ ! -e /home/bench/crashed ] || { sync; echo yes; }"), seconds=200)
        guest.crash()
        guest.wait_for_boot()
        assert process.wait() == 3, process.stderr.read()
    failed, ok = run.rows()
    assert (failed["status"], ok["status"]) == ("failed", "ok")
    assert "rebooted" in failed["message"]


def test_a_loop_disk_is_capped_under_cgroup_v2(guest, run):
    target = {"user": "bench", "disks": [{"type": "loop", "size": "64MiB", "iops": 50}]}
    [row] = run([], fio(size="1MiB", duration="3s"), target)
    assert "capped" in row["flags"]
    assert float(row["ops_per_s"]) < 65
    assert guest.run("find /sys/fs/cgroup -maxdepth 1 -name 'fsb-*'") == ""
