"""What fio reports, whatever the format, and how that becomes a Measurement."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from fsbench.parsers.figures import (
    PERCENTILE_FIELDS,
    highest,
    histogram_percentiles,
    set_percentiles,
    total,
    weighted_mean,
)
from fsbench.parsers.fio.options import stated_columns, stated_threads
from fsbench.parsers.measurement import Figures, Measurement

DIRECTIONS = ("read", "write", "trim")
# Stands in place of the directions, or beside them, under `unified_rw_reporting`.
MIXED = "mixed"
ALL_CLIENTS = "All clients"
CUT_OFF = "fio's output is cut off"


@dataclass
class Operation:
    figures: Figures
    # From json+: the number of samples by latency in nanoseconds.
    bins: Mapping[str, int] = field(default_factory=dict)

    def fill_percentiles(self, printed: Mapping[float, float | None]) -> None:
        if self.bins and not printed.keys() >= PERCENTILE_FIELDS.keys():
            printed = {**_binned_percentiles(self.bins), **printed}
        set_percentiles(self.figures, printed)


@dataclass
class Job:
    """One entry of a report: a thread, or a whole group under `group_reporting`."""

    name: str
    group: int = 0
    host: str = ""
    error: str = ""
    threads: int | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    # Only those that ran, by name: DIRECTIONS, MIXED and `sync`.
    operations: dict[str, Operation] = field(default_factory=dict)
    steady: bool | None = None

    def data_operations(self) -> list[Operation]:
        apart = [self.operations[name] for name in DIRECTIONS if name in self.operations]
        return apart or [self.operations[name] for name in (MIXED,) if name in self.operations]

    def seconds(self) -> float:
        return max((part.figures.duration_s or 0 for part in self.data_operations()), default=0)


@dataclass
class Report:
    jobs: list[Job] = field(default_factory=list)
    # The text around the figures, which holds fio's complaints.
    text: str = ""
    # Why the figures cannot be read.
    fault: str = ""
    started_at: str = ""
    # What a report that ends before its jobs still says of them.
    options: Mapping[str, str] = field(default_factory=dict)


def job_labels(jobs: Sequence[Job]) -> list[str]:
    """Empty for a lone job, else `NAME`, with `@HOST` for several servers and `#N` for clones."""
    if len(jobs) == 1:
        return [""]
    several_hosts = len({job.host for job in jobs if job.name != ALL_CLIENTS}) > 1
    names = [
        f"{job.name}@{job.host}" if several_hosts and job.name != ALL_CLIENTS else job.name for job in jobs
    ]
    counts, seen = Counter(names), Counter[str]()
    labels = []
    for name in names:
        seen[name] += 1
        labels.append(f"{name}#{seen[name]}" if counts[name] > 1 else name)
    return labels


def count_clones(jobs: Sequence[Job]) -> None:
    """Entries that share a name and a group are the threads of one job."""
    for clones in _clones(jobs):
        if len(clones) > 1:
            threads = sum(job.threads or 1 for job in clones)
            for job in clones:
                job.threads = threads


def sum_clones(jobs: Sequence[Job]) -> list[Job]:
    summed = []
    for clones in _clones([job for job in jobs if job.name != ALL_CLIENTS]):
        names = dict.fromkeys(name for job in clones for name in job.operations)
        operations = {
            name: _combine(name, [job.operations[name] for job in clones if name in job.operations])
            for name in names
        }
        error = next((job.error for job in clones if job.error), "")
        summed.append(replace(clones[0], host="", error=error, operations=operations))
    return summed


def measure(report: Report) -> Measurement:
    measurement = Measurement(failure=_failure(report))
    for label, job in zip(job_labels(report.jobs), report.jobs, strict=True):
        measurement.stated_by_job[label] = stated_columns(job.options, job.threads)
        measurement.figures += [replace(figures, job=label) for figures in _job_figures(job)]
        measurement.warnings += _job_warnings(job)
    first, *others = measurement.stated_by_job.values() or [
        stated_columns(report.options, stated_threads(report.options))
    ]
    measurement.stated = {
        name: value for name, value in first.items() if all(other.get(name) == value for other in others)
    }
    if report.started_at:
        measurement.stated["started_at"] = report.started_at
    criteria = [job.steady for job in report.jobs if job.steady is not None]
    measurement.steady = all(criteria) if criteria else None
    measurement.warnings = list(dict.fromkeys(measurement.warnings))
    return measurement


def _clones(jobs: Sequence[Job]) -> list[list[Job]]:
    clones = defaultdict(list)
    for job in jobs:
        clones[job.name, job.group].append(job)
    return list(clones.values())


def _failure(report: Report) -> str:
    for job in report.jobs:
        if job.error:
            return f"fio job {job.name!r} ended with {job.error}"
    if report.fault or not report.jobs:
        return report.fault or "fio printed no results"
    return "" if any(job.data_operations() for job in report.jobs) else "fio did no I/O"


def _job_figures(job: Job) -> list[Figures]:
    parts = job.data_operations()
    if not parts:
        return []
    whole = _combine("all", parts).figures
    if MIXED in job.operations:
        # It gives exact percentiles over all directions, but its rates can be 0 beside the others'.
        mixed = job.operations[MIXED].figures
        set_percentiles(whole, {percent: getattr(mixed, name) for percent, name in PERCENTILE_FIELDS.items()})
    rows = [whole, *(part.figures for part in parts if part.figures.operation != MIXED)]
    if "sync" in job.operations:
        sync, seconds = job.operations["sync"].figures, job.seconds()
        rate = sync.ops / seconds if sync.ops and seconds else None
        rows.append(replace(sync, duration_s=seconds or None, ops_per_s=rate))
    return rows


def _job_warnings(job: Job) -> list[str]:
    durations = [part.figures.duration_s or 0 for part in job.data_operations()]
    warnings = []
    if not durations:
        warnings.append(f"fio job {job.name!r} did no I/O")
    elif min(durations) < 0.9 * max(durations):
        warnings.append(
            f"the directions of fio job {job.name!r} ran for different times, "
            "so `all` adds up rates that did not hold together"
        )
    if job.steady is False:
        warnings.append(f"fio job {job.name!r} did not reach its steady state")
    return warnings


def _combine(name: str, parts: Sequence[Operation]) -> Operation:
    """Operations that ran side by side. Percentiles come from the merged bins, or stay empty."""
    if len(parts) == 1:
        return Operation(replace(parts[0].figures, operation=name), parts[0].bins)
    rows = [part.figures for part in parts]
    figures = Figures(
        name,
        duration_s=highest(row.duration_s for row in rows),
        ops=total(row.ops for row in rows),
        ops_per_s=total(row.ops_per_s for row in rows),
        bytes_per_s=total(row.bytes_per_s for row in rows),
        lat_mean_us=weighted_mean((row.lat_mean_us, _weight(row)) for row in rows),
        lat_max_us=highest(row.lat_max_us for row in rows),
    )
    bins = Counter[str]()
    if all(part.bins for part in parts):
        for part in parts:
            bins.update(part.bins)
    combined = Operation(figures, bins)
    combined.fill_percentiles({})
    return combined


def _weight(row: Figures) -> float | None:
    return row.ops or (row.ops_per_s * row.duration_s if row.ops_per_s and row.duration_s else None)


def _binned_percentiles(bins: Mapping[str, int]) -> dict[float, float | None]:
    return histogram_percentiles({int(nanoseconds) / 1000: count for nanoseconds, count in bins.items()})
