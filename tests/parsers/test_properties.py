import math
from collections import Counter
from dataclasses import astuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsbench.parsers.figures import histogram_percentiles
from fsbench.parsers.fio import find_fio_runs
from fsbench.parsers.sysbench import find_sysbench_runs
from fsbench.parsers.sysbench_mongodb import parse_sysbench_mongodb
from fsbench.parsers.ycsb import find_ycsb_runs
from tests.parsers.support import RECORDED, recorded

FILES = {path.name: recorded(path.name) for path in sorted(RECORDED.iterdir())}
_THREE_FORMATS = FILES["fio-three-formats.txt"]
FILES["fio terse"] = next(line for line in _THREE_FORMATS.splitlines(True) if line.startswith("3;"))
FILES["fio normal"] = _THREE_FORMATS[_THREE_FORMATS.index("a: (groupid") :]
FILES["sysbench-mongodb"] = (
    "]Application Parameters\n]10 seconds : cum tps=1,000.50 : int tps=1,000.50\n]Done!\n"
)
JUNK = st.sampled_from(
    ["", "0", "-1", "9" * 400, "1e999", "NaN", "²", "\n", ";", "{", "[", '"', "null", ",", "."]
)


def read(text):
    return (
        find_fio_runs(text) + find_sysbench_runs(text) + find_ycsb_runs(text) + parse_sysbench_mongodb(text)
    )


def rates(text):
    return [
        [(each.operation, each.ops_per_s) for each in run.figures] for run in read(text) if not run.failure
    ]


@pytest.mark.parametrize("name", FILES)
def test_exactly_one_parser_claims_a_file_whatever_its_line_ends(name):
    (measurement,) = read(FILES[name])
    assert read(FILES[name].replace("\n", "\r\n")) == [measurement]


@pytest.mark.parametrize(
    "name", ["fio.json", "fio terse", "fio normal", "sysbench-1.0.txt", "ycsb-german.txt", "sysbench-mongodb"]
)
def test_a_cut_file_fails_or_gives_the_same_rates(name):
    text = FILES[name]
    outcomes = Counter(repr(rates(text[:end])) for end in range(0, len(text), 11))
    assert outcomes.keys() <= {"[]", repr(rates(text))}
    assert outcomes["[]"]


@settings(max_examples=600)
@given(
    st.sampled_from(list(FILES)), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), JUNK), max_size=6)
)
def test_damage_never_raises_or_gives_an_impossible_figure(name, edits):
    text = FILES[name]
    for place, length, junk in edits:
        start = int(place * len(text))
        text = text[:start] + junk + text[start + length :]
    for measurement in read(text):
        assert measurement.failure or any(figures.operation == "all" for figures in measurement.figures)
        for figures in measurement.figures:
            assert all(value is None or 0 <= value < math.inf for value in astuple(figures)[2:])


@given(st.lists(st.integers(1, 50), min_size=1, max_size=300))
def test_histogram_percentiles_are_those_of_the_samples(samples):
    for percent, value in histogram_percentiles(Counter(samples)).items():
        assert value == sorted(samples)[-(-round(percent * 10) * len(samples) // 1000) - 1]
