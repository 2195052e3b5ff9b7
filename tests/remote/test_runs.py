"""Whole runs over SSH."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.cli import fsbench, read_rows
from tests.support.disks import loop_device, sh, signatures
from tests.support.matrices import TRIVIAL, fio, in_directory, write_matrix
from tests.support.remote_runs import distant_hosts
from tests.support.sshd import Sshd

pytestmark = pytest.mark.usefixtures("tidy")

LOOP = [{"type": "loop", "size": "400MiB"}]


@pytest.fixture
def account(monkeypatch):
    """An sshd and a new user to log in as, who may use sudo once `allow` has been called."""
    name = f"fsbench-test-{secrets.token_hex(3)}"
    rule = Path("/etc/sudoers.d") / name
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        monkeypatch.setenv("FSBENCH_CACHE", f"{folder}/home/cache")
        sshd = Sshd(folder)
        sshd.user = name
        sshd.allow = lambda tag: rule.write_text(f"{name} ALL=(ALL) {tag}: ALL\n")
        sh("useradd", "--system", "--home-dir", sshd.home, "--shell", "/bin/sh", "--password", "*", name)
        try:
            shutil.chown(sshd.home, name)
            with sshd:
                yield sshd
            assert not list(sshd.home.glob("cache/runs/*"))
        finally:
            rule.unlink(missing_ok=True)
            sh("userdel", "--force", name)


@pytest.mark.disks
def test_as_root_past_a_banner_and_noisy_start_up_files(tmp_path):
    banner = tmp_path / "banner"
    banner.write_text("Authorised use only.\n" * 50)
    with Sshd(tmp_path / "sshd", settings=[f"Banner {banner}"]) as sshd:
        (sshd.home / ".bashrc").write_text(
            "printf 'welcome \\377\\0 no newline'; seq 50000; seq 50000 >&2\n"
            "export LANG=de_DE.UTF-8 CDPATH=/usr; cd /usr; alias tar=false"
        )
        targets = {"lab": sshd.target(disks=LOOP)}
        matrix = write_matrix(tmp_path, fio(), filesystems=["ext4", "xfs"], targets=targets)
        done = fsbench("run", matrix, "--out", tmp_path / "out")
    rows = read_rows(tmp_path / "out", operation="all", status="ok", host=f"127.0.0.1:{sshd.port}")
    assert sorted(row["filesystem"] for row in rows) == ["ext4", "xfs"]
    assert all(float(row["device_read_bytes"]) >= 4096 * float(row["ops"]) > 0 for row in rows)
    assert "welcome" not in done.stdout + done.stderr
    assert "PRIVATE KEY" not in (tmp_path / "out" / "run.json").read_text()


@pytest.mark.disks
def test_as_a_sudo_user_on_a_named_disk(account, tmp_path):
    account.allow("NOPASSWD")
    workloads = {"fio": fio(), "who": {"driver": "command", "run": "touch mine; stat -c %U mine"}}
    with loop_device(tmp_path / "disk.img") as disk:
        matrix = write_matrix(tmp_path, workloads=workloads, targets={"lab": account.target(disks=[disk])})
        spelling = f"127.0.0.1:{account.port}:{disk}"
        assert spelling in fsbench("plan", matrix).stdout
        refused = fsbench("run", matrix, "--out", tmp_path / "out", "--yes", "--wipe", disk, status=2)
        assert f"--wipe {spelling}" in refused.stderr
        fsbench("run", matrix, "--out", tmp_path / "out", "--wipe", spelling)
        assert signatures(disk) == []
    [who] = read_rows(tmp_path / "out", workload="who")
    assert (tmp_path / "out" / "raw" / who["trial_id"] / "run.out").read_text().strip() == account.user
    assert read_rows(tmp_path / "out", workload="fio", operation="all", status="ok")


@pytest.mark.disks
def test_a_sudo_that_wants_a_password_is_refused_with_the_fix(account, tmp_path):
    account.allow("PASSWD")
    matrix = write_matrix(tmp_path, targets={"lab": account.target(disks=LOOP)})
    said = fsbench("run", matrix, "--out", tmp_path / "out", status=2).stderr
    assert f"{account.user} ALL=(ALL) NOPASSWD: ALL" in said
    assert not (tmp_path / "out").exists()
    filesystems = {"home": {"type": "directory", "path": "~/"}}
    matrix = write_matrix(tmp_path, fio(), filesystems=filesystems, targets={"lab": account.target()})
    fsbench("run", matrix, "--out", tmp_path / "out")


def test_an_unknown_host_key_stops_the_run_before_it_begins(sshd, tmp_path):
    sshd.known_hosts.write_text("")
    matrix = write_matrix(tmp_path, filesystems=in_directory(tmp_path), targets={"lab": sshd.target()})
    said = fsbench("run", matrix, "--out", tmp_path / "out", status=2).stderr
    assert "is unknown" in said
    assert "log in once with `ssh -F" in said
    assert not (tmp_path / "out").exists()


def test_large_outputs_come_back_whole(sshd, tmp_path):
    workload = {**TRIVIAL, "run": "seq 3000000; seq 1000000 >&2"}
    targets = {"lab": sshd.target()}
    matrix = write_matrix(tmp_path, workload, filesystems=in_directory(tmp_path), targets=targets)
    fsbench("run", matrix, "--out", tmp_path / "out")
    [raw] = (tmp_path / "out" / "raw").iterdir()
    assert (raw / "run.out").read_text() == sh("seq", 3000000)
    assert (raw / "run.err").read_text() == sh("seq", 1000000)


@pytest.mark.disks
def test_a_trial_costs_one_round_trip_whatever_its_steps(sshd, tmp_path):
    workload = {"driver": "command", "prepare": "touch a", "run": "rm a", "cleanup": "true"}
    counts = {}
    for repeats in (1, 11):
        with distant_hosts(sshd, round_trip=0.05) as ([proxy], hosts):
            targets = {"lab": sshd.target(hosts=hosts, disks=LOOP)}
            matrix = write_matrix(tmp_path, workload, repeats=repeats, targets=targets)
            fsbench("run", matrix, "--out", tmp_path / f"out{repeats}")
            counts[repeats] = proxy.round_trips
    # The handshake's count varies by a few, as its messages cross.
    assert (counts[11] - counts[1]) / 10 == pytest.approx(1, abs=0.5)


def test_planning_needs_neither_the_hosts_nor_paramiko(tmp_path):
    target = {"provider": "ssh", "hosts": ["a.invalid", "b.invalid"], "ssh_config": "absent"}
    matrix = write_matrix(tmp_path, targets={"lab": target})
    command = [sys.executable, "-X", "importtime", "-m", "fsbench", "plan", "--json", matrix]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["cells"] == 1
    assert "paramiko" not in done.stderr


@pytest.mark.parametrize(
    ("command", "target", "said"),
    [
        ("plan", {"hosts": "a.invalid, b.invalid"}, "several hosts as a list"),
        ("plan", {"hosts": ["me@a.invalid", "you@A.invalid"]}, "a.invalid is listed twice"),
        ("plan", {"hosts": "a.invalid", "port": 70000}, "port"),
        ("run", {"hosts": "127.0.0.1:1", "identity_file": "absent"}, "identity_file"),
    ],
)
def test_faulty_targets(tmp_path, command, target, said):
    matrix = write_matrix(tmp_path, targets={"lab": {"provider": "ssh", "ssh_config": os.devnull, **target}})
    assert said in fsbench(command, matrix, status=2, cwd=tmp_path).stderr
