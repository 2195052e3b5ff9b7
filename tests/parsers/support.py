from pathlib import Path

RECORDED = Path(__file__).parent / "recorded"


def recorded(name):
    """Output of fio 3.33, sysbench 1.0.20, or YCSB 0.17.0 with its BasicDB, from runs made for these tests."""
    return (RECORDED / name).read_text(encoding="utf-8")


def row(measurement, operation="all", job=""):
    assert measurement.failure == ""
    (figures,) = (each for each in measurement.figures if (each.operation, each.job) == (operation, job))
    return figures


def series(measurement, measure, operation="all"):
    return [getattr(each, measure) for each in measurement.intervals if each.operation == operation]
