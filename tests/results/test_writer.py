from hypothesis import given
from hypothesis import strategies as st

from fsbench.results.cells import protect, restore
from fsbench.results.writer import ResultsWriter, in_writing_order


@given(st.text("'=+-@\t a"))
def test_text_is_never_a_formula_and_reads_back(text):
    assert not protect(text).startswith(tuple("=+-@\t"))
    assert restore(protect(text)) == text


def append(writer, trial_id):
    kinds = [("run", "all"), ("run", "read"), ("load", "all")]
    rows = [
        {"trial_id": trial_id, "phase": phase, "operation": kind, "message": 'é,"\n'} for phase, kind in kinds
    ]
    writer.append(in_writing_order(rows), [{"trial_id": trial_id, "time_s": second} for second in (1, 2)])


def test_a_crash_at_any_byte_keeps_whole_trials_only(tmp_path):
    files = [tmp_path / "results.csv", tmp_path / "timeseries.csv"]
    append(ResultsWriter(tmp_path, []), "first")
    before = [file.read_bytes() for file in files]
    append(ResultsWriter(tmp_path, []), "second")
    after = [file.read_bytes() for file in files]
    for length in range(len(before[0]), len(after[0]) + 1):
        files[0].write_bytes(after[0][:length])
        files[1].write_bytes(after[1])
        kept = [row["trial_id"] for row in ResultsWriter(tmp_path, []).recover()]
        whole = length == len(after[0])
        assert kept == ["first"] * 3 + ["second"] * 3 * whole
        assert [file.read_bytes() for file in files] == (after if whole else before)
