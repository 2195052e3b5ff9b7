import json

import pytest

from tests.support.cli import fsbench
from tests.support.guest import PMEM
from tests.support.matrices import TRIVIAL, fio

pytestmark = [pytest.mark.guest, pytest.mark.xdist_group("guest")]

DAX = {"ext4": {"mount": "dax"}, "xfs": {"mount": "dax"}}


def test_dax_is_in_effect_under_both_engines(guest, run):
    guest.set_pmem_mode("fsdax")
    rows = run([PMEM], fio(rw="randwrite", ioengine=["psync", "libpmem"], sync=1), filesystems=DAX)
    assert len({(row["filesystem"], row["param_ioengine"]) for row in rows}) == 4
    for row in rows:
        assert float(row["ops_per_s"]) > 0
        # The kernel's disk counters do not see DAX.
        assert not {"cached", "option_ignored"} & set(row["flags"].split())
        assert row["device_write_bytes"] == ""
    for each in json.loads((run.out / "run.json").read_text())["filesystems"]:
        assert "dax=always" in each["mounted_options"]
    assert guest.run(f"wipefs {PMEM}") == ""


def test_threads_stay_on_the_devices_numa_node(guest, run):
    guest.set_pmem_mode("fsdax")
    assert guest.run("cat /sys/block/pmem0/device/numa_node; nproc").split() == ["1", "2"]
    workload = {**TRIVIAL, "run": "grep Cpus_allowed_list /proc/self/status"}
    [row] = run([PMEM], workload, {"user": "bench"}, filesystems={"ext4": DAX["ext4"]})
    assert run.printed(row).split()[-1] == "1"


def test_a_raw_namespace_is_refused_and_doctor_names_the_administrators_steps(guest, run):
    # XFS would mount there, with DAX quietly off.
    guest.set_pmem_mode("raw")
    run([PMEM], filesystems={"xfs": DAX["xfs"]}, status=2)
    assert "ndctl create-namespace" in run.stderr
    matrix, *_ = run.arguments(["/dev/pmem7"], filesystems=DAX)
    said = fsbench("doctor", matrix, status=2).stdout
    assert "ipmctl create -goal" in said
    assert "ndctl create-namespace" in said
    assert '"mode":"raw"' in guest.run("ndctl list")
