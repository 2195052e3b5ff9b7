"""Small matrices for tests."""

import yaml

from fsbench.matrix.load import load_matrix

TRIVIAL = {"driver": "command", "run": "true", "sync": False}


def fio(size="8MiB", duration="200ms", **options):
    options = {"rw": "randread", "direct": 1, **options}
    return {"driver": "fio", "size": size, "duration": duration, "options": options}


def on_disks(*disks, **more):
    return {"here": {"provider": "local", "disks": list(disks), **more}}


def write_matrix(folder, workload=TRIVIAL, **keys):
    """One workload `w`, once, on ext4 on a small loop device, unless `keys` say otherwise. None removes a key."""
    matrix = {
        "filesystems": ["ext4"],
        "workloads": {"w": workload},
        "repeats": 1,
        "targets": on_disks({"type": "loop", "size": "400MiB"}),
        **keys,
    }
    path = folder / "matrix.yaml"
    path.write_text(yaml.safe_dump({k: v for k, v in matrix.items() if v is not None}, sort_keys=False))
    return path


def in_directory(folder):
    """A `filesystems` value that needs no disk."""
    (folder / "data").mkdir(exist_ok=True)
    return {"dir": {"type": "directory", "path": str(folder / "data")}}


def load(folder, workload=TRIVIAL, **keys):
    return load_matrix(write_matrix(folder, workload, **keys))
