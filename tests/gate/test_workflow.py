"""The example workflow: linted, and its own shell steps run on made-up nights."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from fsbench.matrix.load import load_matrix
from tests.support.nights import changed, grid, write_night

ROOT = Path(__file__).resolve().parents[2]
FILE = ROOT / "configs" / "ci" / "nightly.yml"
WORKFLOW = yaml.safe_load(FILE.read_text())
STEPS = {step.get("id"): step for step in WORKFLOW["jobs"]["benchmark"]["steps"]}
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def run_step(name, folder, **variables):
    files = {"GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary.md"}
    environment = os.environ | WORKFLOW["env"] | files | {"PATH": PATH} | variables
    command = ["bash", "-eo", "pipefail", "-c", STEPS[name]["run"]]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_actionlint_accepts_it():
    if not (actionlint := shutil.which("actionlint", path=PATH)):
        pytest.skip("actionlint is not on PATH; conda-forge has it")
    done = subprocess.run([actionlint, FILE], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_its_matrix_has_a_control_for_all_its_work():
    matrix = load_matrix(ROOT / WORKFLOW["env"]["MATRIX"], [])
    assert [each.variants[-1].label for each in matrix.comparisons] == ["raw"] * 6


def test_the_first_night_starts_a_history_and_the_next_is_gated(tmp_path):
    write_night(tmp_path / "tonight", 1, grid())
    assert "no history" in run_step("gate", tmp_path).stdout
    assert run_step("keep", tmp_path).returncode == 0

    write_night(tmp_path / "tonight", 2, grid())
    assert run_step("gate", tmp_path, MUST_DETECT="2%").returncode == 3
    write_night(tmp_path / "tonight", 3, changed(grid(), {"filesystem": "xfs"}, speed=0.5))
    assert run_step("gate", tmp_path).returncode == 1
    assert (tmp_path / "output").read_text().split() == ["status=0", "status=3", "status=1"]
    assert (tmp_path / "summary.md").read_text().startswith("## Regression")


def test_the_oldest_nights_make_room(tmp_path):
    for day in range(1, 11):
        (tmp_path / "history" / f"200001{day:02}T020000Z").mkdir(parents=True)
    write_night(tmp_path / "tonight", 1, grid())
    assert run_step("keep", tmp_path).returncode == 0
    nights = sorted((tmp_path / "history").iterdir())
    assert (len(nights), nights[0].name) == (10, "20000102T020000Z")
    assert sorted(path.name for path in nights[-1].iterdir()) == ["results.csv", "run.json"]
