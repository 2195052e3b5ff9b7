from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from fsbench.importer.naming import Pattern

WORDS = st.text("abcXYZ019_%.+()[] é", min_size=1, max_size=12).filter(lambda word: word.strip("."))


@given(WORDS, WORDS, WORDS, st.integers(1, 9999))
def test_a_pattern_reads_back_the_name_that_it_describes(filesystem, literal, workload, threads):
    pattern = Pattern(f"{{filesystem}}/{literal}-{{workload}}-{{threads}}*")
    found = pattern.read(Path(f"/data/{filesystem}/{literal}-{workload}-{threads}t.json"))
    assert found == {"filesystem": filesystem, "workload": workload, "threads": str(threads)}


def test_a_field_that_is_repeated_must_agree():
    pattern = Pattern("{filesystem}/{filesystem}.json")
    assert pattern.read(Path("/xfs/xfs.json")) == {"filesystem": "xfs"}
    assert pattern.read(Path("/xfs/ext4.json")) is None
