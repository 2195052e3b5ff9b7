"""Runs fsbench as a user does."""

import csv
import subprocess
import sys
from pathlib import Path

FSBENCH = [sys.executable, "-m", "fsbench"]


def fsbench(*arguments, status=0, **options):
    """Run a command, and insist on its exit status and on there being no traceback."""
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    done = subprocess.run([*FSBENCH, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def read_rows(path, **wanted):
    """The rows of a CSV file, or of a run folder's results.csv, that have the wanted values."""
    path = Path(path)
    with (path / "results.csv" if path.is_dir() else path).open(newline="", encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]
