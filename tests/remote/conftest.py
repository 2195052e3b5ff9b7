import subprocess

import pytest

from tests.support.cli import FSBENCH
from tests.support.disks import leftovers
from tests.support.remote_runs import Gate
from tests.support.sshd import Sshd
from tests.support.waiting import eventually


@pytest.fixture
def sshd(tmp_path):
    with Sshd(tmp_path / "sshd") as server:
        yield server


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path)
    yield gate
    gate.open()


@pytest.fixture
def tidy(private_environment):
    """Fails a test whose run left anything behind, and removes that."""
    yield
    try:
        eventually(lambda: not leftovers(), "the host's shells to end", seconds=10)
    except AssertionError:
        left = leftovers()
        subprocess.run([*FSBENCH, "gc", "--yes"], capture_output=True)
        pytest.fail(f"left behind: {left}")
