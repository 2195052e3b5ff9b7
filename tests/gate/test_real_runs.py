import pytest

from tests.support.cli import fsbench, read_rows

MATRIX = """
filesystems:
  ext4: {mount: defaults}
workloads:
  buffered:
    driver: fio
    size: 16MiB
    duration: 500ms
    options: {rw: randwrite, bs: 4k}
repeats: 3
targets:
  here: {provider: local, disks: [{type: loop, size: 128MiB}]}
"""


@pytest.mark.disks
@pytest.mark.slow
def test_mounting_with_sync_turns_the_gate_red(tmp_path):
    (tmp_path / "matrix.yaml").write_text(MATRIX)
    fsbench("run", "matrix.yaml", "--out", "old", cwd=tmp_path)
    fsbench("run", "matrix.yaml", "--out", "new", "--set", "filesystems.ext4.mount=sync", cwd=tmp_path)
    done = fsbench("compare", "old", "new", "--csv", "gate.csv", cwd=tmp_path, status=1)
    assert "mount_options of ext4" in done.stdout
    assert "options in effect of ext4" in done.stdout
    [row] = read_rows(tmp_path / "gate.csv")
    assert (row["mount_options"], row["verdict"]) == ("sync", "worse")
