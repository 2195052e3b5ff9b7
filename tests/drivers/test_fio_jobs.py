import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsbench.drivers.base import Situation
from fsbench.drivers.fio.job import read_job
from fsbench.drivers.fio.layout import fio_bytes
from fsbench.errors import BadInput
from fsbench.matrix.load import reload_matrix

ESCAPES = [
    ("filename", "/dev/example"),
    ("filename", "a:/dev/example"),
    ("filename", "a: /dev/example"),
    ("filename", "sub/../../x"),
    ("filename", "\\/x"),
    ("filename", "-"),
    ("FileName", "/x"),
    ("filename", "${HOME}/x"),
    ("directory", "/tmp"),
    ("directory", "a:.."),
    ("opendir", "."),
    ("filename_format", "/x/$jobname"),
    ("filename_format", "../$jobnum"),
    ("name", "../x"),
    ("name", "/dev/example"),
    ("read_iolog", "trace"),
    ("replay_redirect", "/dev/example"),
    ("write_iolog", "/x"),
    ("write_bw_log", "/x"),
    ("exec_prerun", "true"),
    ("ioengine", "external:/x.so"),
    ("ioengine", "net"),
    ("mem", "mmap:/x"),
    ("ioscheduler", "none"),
]


def works(job=None, threads=None, **workload):
    workload = {"driver": "fio", "size": "64MiB", **workload, **({"job": "j.fio"} if job else {})}
    document = {
        "filesystems": ["ext4"],
        "workloads": {"w": {k: v for k, v in workload.items() if v is not None}},
    }
    return reload_matrix(document | ({"threads": threads} if threads else {}), {"j.fio": job}, "m", "m").works


def written(work, raw=False):
    [step] = work.driver.trial(Situation(1, raw))
    return read_job(step.files["job.fio"], {"FSBENCH_OUT": "out", "FSBENCH_DISK": "disk"})


@pytest.mark.parametrize(("name", "value"), ESCAPES)
def test_no_way_leads_outside_the_filesystem(name, value):
    for workload in (
        {"options": {name: value}},
        {"job": f"[j]\n{name}={value}"},
        {"job": f"[global]\n  {name} = {value}\n[j]\n"},
        {"job": "[j]\n${A}=${B}", "vars": {"A": name, "B": value}},
    ):
        with pytest.raises(BadInput):
            works(**workload)


@pytest.mark.parametrize(
    "workload",
    [
        {"job": "[j]\ninclude other.fio"},
        {"job": "[../j]\nrw=read"},
        {"job": "[/dev/example]\nrw=read"},
        {"job": "[j]\nrw=${A}", "vars": {"A": "read\nfilename=/x"}},
        {"options": {"rw": "read\nfilename=/x"}},
        {"options": {"rw=read\nfilename": "/x"}},
        {"options": {"bs": "$pagesize';true;'"}},
    ],
)
def test_nor_does_a_way_around_the_checks(workload):
    with pytest.raises(BadInput):
        works(**workload)


@pytest.mark.parametrize(
    ("workload", "words"),
    [
        ({"job": "[j]\nsize=1m"}, "`size`"),
        ({"job": "[j]\nruntime=5", "duration": "5s"}, "`duration`"),
        ({"job": "[j]\nnumjobs=2", "threads": [2]}, "`threads`"),
        ({"job": "[global]\nreadwrite=read\n[j]", "options": {"rw": "read"}}, "also set in the job file"),
        ({"job": "[j]\nbs=${BS}"}, "line 2 of the job file: .{BS} has no value"),
        ({"job": "[j]\n; bs=${BS}", "vars": {"BS": "4k"}}, "the job file has no"),
        ({"job": "[j]\nsize=1m", "size": None, "threads": [1, 2]}, "would grow with the thread count"),
        ({"options": {"iodepth": 8}}, "one I/O at a time"),
        ({"options": {"ioengine": "libpmem"}}, "needs a `dax` mount"),
    ],
)
def test_contradictions_are_refused(workload, words):
    with pytest.raises(BadInput, match=words):
        works(**workload)


def test_a_job_file_may_state_its_own_threads_and_size():
    [work] = works("[global]\nnumjobs=3\nsize=1m\n[a]\n[global]\nrw=write\n[b]\nfilename=f\n", size=None)
    assert (work.driver.threads, work.driver.dataset_bytes(), work.driver.is_read_only()) == (
        3,
        4 << 20,
        False,
    )
    assert [job.options.get("rw") for job in written(work)] == [None, "write"]


@given(st.integers(1, 64), st.integers(1, 4096), st.sampled_from(["per-thread", 1, 7, 63]), st.booleans())
def test_the_data_set_has_one_size_at_every_thread_count(threads, mebibytes, files, raw):
    [work] = works(size=f"{mebibytes}MiB", files=files, threads=[threads])
    [job] = written(work, raw)
    total = int(job.options["size"]) * (threads if files == "per-thread" else 1)
    parts = threads if files == "per-thread" else files
    assert 0 <= (mebibytes << 20) - total < max(parts * 4096, total / 64)
    assert total % (parts * 4096) == 0


@pytest.mark.parametrize("text", ["12288", "4k", "4KB", "4KiB", "1m", "1MiB"])
def test_sizes_are_read_as_fio_reads_them(tmp_path, text):
    job = ["--name=j", f"--size={text}", "--bs=512", "--create_only=1"]
    subprocess.run(["fio", *job], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "j.0.0").stat().st_size == fio_bytes(text)


@pytest.mark.parametrize(
    ("version", "status"), [("fio-3.22", 1), ("fio-2.99", 1), ("fio-3.23", 0), ("fio-3.100", 0)]
)
def test_libpmem_is_refused_on_a_fio_whose_figures_are_wrong(tmp_path, version, status):
    document = {
        "filesystems": {"xfs": {"mount": "dax"}},
        "workloads": {
            "w": {"driver": "fio", "size": "1MiB", "options": {"ioengine": "libpmem", "rw": "write"}}
        },
    }
    [work] = reload_matrix(document, {}, "m", "m").works
    assert {"direct": "1", "sync": "1"}.items() <= written(work)[0].options.items()
    script = f"fio() {{ echo {version}; }}\n{work.driver.dry_run()}"
    assert (
        subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, check=False).returncode
        == status
    )
