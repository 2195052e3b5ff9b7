"""Joins a fio workload's matrix settings, options and job file into checked jobs."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo, WithJsonSchema

from fsbench.drivers.base import WorkloadSettings
from fsbench.drivers.fio import layout
from fsbench.drivers.fio.confinement import escape_in
from fsbench.drivers.fio.job import Options as JobOptions
from fsbench.drivers.fio.job import Section, from_options, read_job, variables_in
from fsbench.errors import BadSetting
from fsbench.settings import Duration, Options, PositiveDuration, Size
from fsbench.units import format_size

PER_THREAD = "per-thread"

# fio's options, and the matrix's own keys that say the same.
_TWINS = {
    **dict.fromkeys(("size", "filesize"), "size"),
    **dict.fromkeys(("nrfiles", "filename", "filename_format"), "files"),
    "runtime": "duration",
    "ramp_time": "warmup",
    "log_avg_msec": "interval",
}
_CHANGE_THE_REPORT = {"unified_rw_reporting", "gtod_reduce", "stats", "kb_base", "per_job_logs"}


def _file_text(name: Any, info: ValidationInfo) -> str:
    assert info.context is not None
    return str(info.context(str(name)))


def _files(written: Any) -> str:
    text = str(written).lower()
    if text != PER_THREAD and not (text.isdecimal() and 0 < len(text.lstrip("0")) < 8):
        raise ValueError(
            f"expected {PER_THREAD} or a number of files that all threads share, not {written!r}"
        )
    return text


class FioSettings(WorkloadSettings):
    size: Size | None = None
    warmup: Duration | None = None
    interval: PositiveDuration | None = None
    files: Annotated[str, BeforeValidator(_files), WithJsonSchema({"type": ["string", "integer"]})] | None = (
        None
    )
    prefill: bool = True
    job: Annotated[str, BeforeValidator(_file_text)] | None = None
    vars: Options = Field(default_factory=dict)


def checked_jobs(settings: FioSettings, threads: int | None) -> list[Section]:
    """The user's jobs, each with its `numjobs` and, from the matrix's `size`, its share of the data set."""
    options = from_options(settings.options)
    sections = [Section("job", options)] if settings.job is None else _from_file(settings, options)
    if settings.job is None and settings.vars:
        raise BadSetting("vars", "`vars` fill in a job file, but there is no `job`", "use `options`")
    for section in sections:
        if fault := escape_in(section) or _contradiction(section.options, settings, threads):
            name, reason = fault
            key = ("options", name) if name in options else ("job",)
            raise BadSetting(key, reason)
        section.options.setdefault("numjobs", str(threads or 1))
        if settings.files not in (None, PER_THREAD):
            section.options.update(filename_format="data.$filenum", nrfiles=str(settings.files))
    if settings.size:
        _share_out(settings.size, sections)
    elif not all(section.options.keys() & {"size", "filesize"} for section in sections):
        raise BadSetting(
            "size", "this key is required", "state the size of the whole data set, as in size: 1GiB"
        )
    return sections


def _from_file(settings: FioSettings, options: JobOptions) -> list[Section]:
    assert settings.job is not None
    for unused in settings.vars.keys() - variables_in(settings.job):
        raise BadSetting(
            ("vars", unused), f"the job file has no ${{{unused}}}", "correct the name, or remove it"
        )
    sections = read_job(settings.job, {"FSBENCH_DIR": ".", **settings.vars})
    if len({section.name for section in sections}) < len(sections):
        raise BadSetting("job", "two jobs in the job file have one name", "name each differently")
    for section in sections:
        for twice in options.keys() & section.options.keys():
            raise BadSetting(("options", twice), "this is also set in the job file", "keep one")
        section.options.update(options)
    return sections


def _contradiction(options: JobOptions, settings: FioSettings, threads: int | None) -> tuple[str, str] | None:
    for name in options.keys() & _TWINS.keys():
        if getattr(settings, _TWINS[name]) is not None:
            return name, f"fio's {name} and the workload's `{_TWINS[name]}` set the same thing; keep one"
    if "numjobs" in options and threads is not None:
        return "numjobs", "fio's numjobs and `threads` set the same thing; keep one"
    if not options.get("numjobs", "1").isdecimal() or int(options.get("numjobs", "1")[:9]) < 1:
        return "numjobs", "numjobs must be a whole number from 1 up"
    for name in options.keys() & _CHANGE_THE_REPORT:
        return name, f"{name} changes fio's sizes or report, which fsbench relies on; remove it"
    return None


def _share_out(size: int, sections: list[Section]) -> None:
    owners, shared = 0, set()
    for section in sections:
        if layout.shares_files(section.options):
            shared.add(layout.file_set(section))
        else:
            owners += int(section.options["numjobs"])
    owners += len(shared)
    for section in sections:
        count = section.options.get("nrfiles", "1")
        each = int(count) if count.isdecimal() and int(count) else 1
        if not (file_size := layout.whole_blocks(size // owners // each)):
            raise BadSetting("size", f"{format_size(size)} is too little for {owners * each} files")
        section.options["size"] = str(file_size * each)
