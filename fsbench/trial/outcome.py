"""Turns what came back from a trial into its rows."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fsbench.drivers.base import Output
from fsbench.parsers.measurement import Measurement
from fsbench.providers.base import Machine
from fsbench.results.columns import FLAG_SEPARATOR
from fsbench.results.writer import Row, in_writing_order
from fsbench.schedule.blocks import Trial
from fsbench.trial.counters import activity_between, mount_facts
from fsbench.trial.execution import PREPARE, Harvest
from fsbench.trial.failures import failed_step, kernel_error, no_work, tool_complaint
from fsbench.trial.flags import Evidence, raised_flags


@dataclass
class Outcome:
    """Rows and intervals still lack the columns that name the run and the cell."""

    status: str
    rows: list[Row]
    intervals: list[Row] = field(default_factory=list)
    message: str = ""
    started: float = field(default_factory=time.time)
    mounted_options: str = ""


@dataclass(frozen=True)
class Surroundings:
    machine: Machine
    # The device under test, then those beneath it.
    disks: Sequence[str]
    # What the filesystem's `describe` lines printed.
    description: str
    # Whether this trial gets the rows of the set-up's load phase.
    is_lead: bool


def without_figures(status: str, message: str) -> Outcome:
    return Outcome(status, [{"phase": "run", "operation": "all", "message": message}], message=message)


def read_outcome(trial: Trial, harvest: Harvest, around: Surroundings) -> Outcome:
    shared, own = harvest.texts(PREPARE), harvest.texts()
    filesystem = trial.variant.filesystem
    disks = list(around.disks) if filesystem.needs_disk else []
    device = disks[0] if disks else shared.get("device", "").strip().rpartition("/")[2]
    log = own.get("kernel.log") or shared.get("kernel.log", "")
    causes = [failed_step(shared) if harvest.set_up_failed else failed_step(own)]
    causes.append(kernel_error(log, filter(None, [device, *disks])))
    if any(causes):
        return without_figures("failed", "; ".join(filter(None, causes)))
    if "run.after" not in own:
        return without_figures(
            "failed", f"the trial did not start: {tool_complaint(own.get('script.err', ''))}"
        )

    outcome = Outcome("ok", [])
    phases = [("load", shared)] if around.is_lead and "load.after" in shared else []
    for phase, files in [*phases, ("run", own)]:
        seen = _evidence(trial, phase, files, shared.get("throttles", ""), device, disks, around.machine)
        if failure := seen.measurement.failure or no_work(seen.measurement):
            return without_figures("failed", f"{failure} (commands and output: this trial's folder in raw/)")
        mount = {} if filesystem.raw else mount_facts(files.get(f"{phase}.mount", ""))
        flags = {**raised_flags(seen), **_option_flags(trial, mount.get("OPTIONS", ""), around.description)}
        outcome.rows += _rows(phase, seen, flags, mount.get("USED") if disks else None)
        outcome.intervals += [{**vars(interval), "phase": phase} for interval in seen.measurement.intervals]
        outcome.started, outcome.mounted_options = seen.activity.started, mount.get("OPTIONS", "")
    outcome.rows = in_writing_order(outcome.rows)
    return outcome


def _evidence(
    trial: Trial,
    phase: str,
    files: Mapping[str, str],
    throttles: str,
    device: str,
    disks: list[str],
    machine: Machine,
) -> Evidence:
    driver = trial.comparison.work.driver
    activity = activity_between(files[f"{phase}.before"], files[f"{phase}.after"])
    measurement = driver.parse(phase, Output(files, activity.seconds))
    warmup = driver.warmup_seconds() if phase == "run" else 0
    durations = [each.duration_s or 0 for each in measurement.figures if each.operation == "all"]
    # Jobs that ran side by side add up to more than the step took.
    side_by_side = sum(durations) + warmup > activity.seconds
    measured = (
        min(max(durations, default=0) if side_by_side else sum(durations), activity.seconds)
        or activity.seconds
    )
    return Evidence(
        measurement=measurement,
        activity=activity,
        device=activity.disks.get(device),
        own_disks=disks,
        working_seconds=measured + warmup,
        measured_share=measured / (measured + warmup),
        mounted_type="" if disks else mount_facts(files.get(f"{phase}.mount", "")).get("FSTYPE", ""),
        filesystem=trial.variant.filesystem,
        driver=driver,
        throttles=throttles,
        iops_limit=machine.iops_limit if disks else None,
        bytes_per_s_limit=machine.bytes_per_s_limit if disks else None,
    )


def _option_flags(trial: Trial, mounted: str, description: str) -> dict[str, str]:
    filesystem = trial.variant.filesystem
    work = trial.comparison.work
    flags = dict(filesystem.caveats(description, {**work.params, **work.driver.options_in_effect()}))
    if mounted and (ignored := filesystem.ignored_options(mounted.split(","), description)):
        flags["option_ignored"] = f"{', '.join(ignored)} is not in effect"
    return flags


def _rows(phase: str, seen: Evidence, flags: Mapping[str, str], used_bytes: str | None) -> Iterator[Row]:
    notes = [*(f"{flag}: {cause}" for flag, cause in flags.items()), *seen.measurement.warnings]
    machine = {**_counters(seen), "disk_used_bytes": int(used_bytes) if used_bytes else None}
    for figures in seen.measurement.figures:
        row = {**vars(figures), "phase": phase, "flags": FLAG_SEPARATOR.join(flags)}
        if figures.operation == "all":
            row |= {**machine, **seen.measurement.extra, "message": "; ".join(notes)[:1000]}
        yield row


def _counters(seen: Evidence) -> dict[str, float | None]:
    """The counters span the tool's warm-up too, so they are scaled to the part that it measured."""
    activity, share = seen.activity, seen.measured_share
    ops = _operations(seen.measurement)
    capacity = activity.total_seconds * seen.working_seconds / activity.seconds
    counters: dict[str, float | None] = {
        "cpu_percent": round(min(100 * activity.busy_seconds / capacity, 100), 1) if capacity else None,
        "cpu_us_per_op": activity.busy_seconds * share * 1e6 / ops if ops and capacity else None,
    }
    if (device := seen.device) and not seen.filesystem.uses_dax():
        written = seen.tool_bytes("write")
        flushes = None if device.flushes is None else device.flushes * share
        counters |= {
            "device_read_bytes": round(device.read_bytes * share),
            "device_write_bytes": round(device.write_bytes * share),
            "device_flushes": None if flushes is None else round(flushes),
            "write_amplification": device.write_bytes * share / written if written else None,
            "flushes_per_op": flushes / ops if ops and flushes is not None else None,
        }
    return counters


def _operations(measurement: Measurement) -> float:
    return sum(
        figures.ops or (figures.ops_per_s or 0) * (figures.duration_s or 0)
        for figures in measurement.figures
        if figures.operation == "all"
    )
