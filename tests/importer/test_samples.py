"""Outputs that other people published, against the model-read values that come with them."""

import json

import pytest
from pytest import approx

from tests.support.cli import fsbench, read_rows
from tests.support.shared import SHARED, needs_shared

pytestmark = needs_shared
SAMPLES = SHARED / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())["files"] if SAMPLES.is_dir() else {}
# Where a finer value is derived, it may differ by the rounding of the printed one.
ROUNDING = {
    "fio/2.1.10-text-randread.txt": {"ops_per_s": 1},
    "fio/2.2.7-text-write.txt": {"ops_per_s": 1},
    "sysbench": {"ops_per_s": 0.005, "bytes_per_s": 0.005 * 1024**2, "lat_mean_us": 5},
}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    out = tmp_path_factory.mktemp("samples") / "all.csv"
    fsbench("import", *EXPECTED, "--out", out, "--set", "filesystem=any", cwd=SAMPLES)
    return read_rows(out)


@pytest.mark.parametrize("name", EXPECTED)
def test_sample(imported, name):
    expected = EXPECTED[name]
    rows = [row for row in imported if row["source"] == name]
    assert {(row["driver"], row["status"]) for row in rows} == {(expected["tool"], expected["status"])}
    if expected["status"] == "failed":
        assert [(row["operation"], row["ops_per_s"]) for row in rows] == [("all", "")]
        return
    assert len(rows) == len(expected["rows"])
    jobs = list(dict.fromkeys(row["job"] for row in rows))
    rounding = ROUNDING.get(name, ROUNDING.get(expected["tool"], {}))
    for values in expected["rows"]:
        run = values.get("run", "")
        job = jobs[run] if isinstance(run, int) else run
        (row,) = (row for row in rows if (row["job"], row["operation"]) == (job, values["operation"]))
        for measure in values.keys() - {"run", "operation"}:
            assert float(row[measure]) == approx(values[measure], rel=1e-6, abs=rounding.get(measure, 0))
