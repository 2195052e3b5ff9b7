import subprocess

import pytest

from tests.support.cli import FSBENCH, fsbench, read_rows
from tests.support.disks import leftovers, loop_device
from tests.support.matrices import TRIVIAL, write_matrix


@pytest.fixture(autouse=True)
def nothing_is_left(private_environment):
    yield
    left = leftovers()
    if left:
        subprocess.run([*FSBENCH, "gc", "--yes"], check=False, capture_output=True)
    assert left == []


@pytest.fixture
def disk(tmp_path):
    with loop_device(tmp_path / "disk.img") as device:
        yield device


class Runs:
    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out"

    def __call__(self, workload=TRIVIAL, *arguments, status=0, **keys):
        done = fsbench(
            "run", write_matrix(self.folder, workload, **keys), "--out", self.out, *arguments, status=status
        )
        self.stdout, self.stderr = done.stdout, done.stderr
        return self.rows(operation="all") if status != 2 else None

    def rows(self, **wanted):
        return read_rows(self.out, **wanted)

    def raw(self, row, name):
        return (self.out / "raw" / row["trial_id"] / name).read_text()


@pytest.fixture
def run(tmp_path):
    """Runs a matrix through the command line, and gives its `all` rows."""
    return Runs(tmp_path)
