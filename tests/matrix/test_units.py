import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsbench.units import format_duration, format_size, parse_duration, parse_size


@pytest.mark.parametrize(
    ("text", "size"),
    [("4k", 4096), ("1.5 GiB", 3 << 29), ("256mib", 1 << 28), ("20GB", 20 * 10**9), ("512B", 512)],
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize(
    ("text", "seconds"), [("250ms", 0.25), ("1m30s", 90), ("2 Hours", 7200), ("1.5h", 5400)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("parse", [parse_size, parse_duration])
@pytest.mark.parametrize("text", ["", "10", "-1m", "1:30", "1,5m", "1e3m", "m", "1 2m", "nan"])
def test_what_could_be_misread_is_refused(parse, text):
    with pytest.raises(ValueError, match="a number and a unit"):
        parse(text)


@given(st.integers(1, 2**50))
def test_what_is_printed_reads_back(number):
    assert parse_size(format_size(number)) == pytest.approx(number, rel=1e-3)
    assert parse_duration(format_duration(number)) == pytest.approx(number, abs=60)
