import pytest
from pytest import approx

from fsbench.parsers.ycsb import find_ycsb_runs, parse_ycsb
from tests.parsers.support import recorded, row, series

SOME_FAILED = """[OVERALL], RunTime(ms), 1000.0
[OVERALL], Throughput(ops/sec), 100.0
[READ], Operations, 97.0
[READ], AverageLatency(us), 1.25E3
[READ], Return=OK, 97
[READ], Return=NOT_FOUND, 3
[READ-FAILED], Operations, 3
"""


def test_read_modify_writes_count_once():
    measurement = parse_ycsb(recorded("ycsb-f-intended.txt"))
    counts = {figures.operation: figures.ops for figures in measurement.figures}
    assert counts == {"all": 500, "read": 500, "update": 252, "read-modify-write": 252}
    assert row(measurement).ops_per_s == approx(500 / 2.511)
    assert row(measurement).lat_p99_us is None


def test_a_target_rate_gives_latencies_from_the_intended_start():
    text = recorded("ycsb-f-intended.txt")
    intended, service = parse_ycsb(text), parse_ycsb(text, intended=False)
    assert (row(intended, "read").lat_p99_us, row(intended, "read").lat_p999_us) == (2999, 21903)
    assert f"[READ], 99thPercentileLatency(us), {row(service, 'read').lat_p99_us:.0f}\n" in text
    assert series(intended, "lat_mean_us", "read") == [198.71, 127.39]
    assert series(service, "lat_mean_us", "read") == [4.9, 0.65]


def test_status_lines_in_a_german_locale_without_the_partial_last_one():
    measurement = parse_ycsb(recorded("ycsb-german.txt"))
    assert series(measurement, "ops_per_s") == [86, 90]
    assert series(measurement, "ops_per_s", "read") == [80, 87]
    assert series(measurement, "lat_mean_us", "read") == [13.36, 5.46]
    assert row(measurement).lat_mean_us == approx((190 * 8.878947 + 10 * 23.2) / 200)


@pytest.mark.parametrize(("name", "p99"), [("json", 158), ("raw", 10589), ("hdr-raw", 168)])
def test_other_exporters_and_measurement_types(name, p99):
    (measurement,) = find_ycsb_runs(recorded(f"ycsb-{name}.txt"))
    assert row(measurement).ops == row(measurement, "read").ops + row(measurement, "update").ops == 40
    assert row(measurement, "read").lat_p99_us == p99


def test_errors_count_once_fail_the_run_and_are_not_throughput():
    measurement = parse_ycsb(SOME_FAILED)
    assert measurement.failure == "YCSB operations failed (3 READ Return=NOT_FOUND)"
    assert [(each.ops_per_s, each.errors, each.lat_mean_us) for each in measurement.figures] == [
        (97, 3, 1250)
    ] * 2


def test_a_failed_integrity_check_fails_the_run():
    assert "VERIFY" in parse_ycsb(recorded("ycsb-verify.txt")).failure


def test_a_load_and_a_run_in_one_file():
    load, run = find_ycsb_runs(recorded("ycsb-load.txt") + recorded("ycsb-f-intended.txt"))
    assert (load.phase, row(load).ops, run.phase, row(run).ops) == ("load", 100, "run", 500)
    assert run.stated["threads"] == "2"


def test_addresses_and_passwords_are_not_columns():
    stated = parse_ycsb(
        "Command line: -P w/workloada -p mongodb.url=mongodb://u:secret@db -p fieldcount=3 -t"
    ).stated
    assert stated == {"param_workload": "workloada", "param_fieldcount": "3"}
