"""fio's JSON, normal and terse output, from versions 2 and 3."""

import re
from collections.abc import Mapping

from fsbench.parsers.fio import json_format, normal_format, terse_format
from fsbench.parsers.fio.logs import read_intervals
from fsbench.parsers.fio.report import Report, job_labels, measure, sum_clones
from fsbench.parsers.measurement import Measurement

# Where fio wrote several formats at once, the first of these tells the most.
_FORMATS = (json_format, normal_format, terse_format)
_COMPLAINT = re.compile(r"\n(?:<[^>\n]{1,255}> )?((?:fio|note|verify): [^\r\n]{1,300})")
_MAX_COMPLAINTS = 5


def parse_fio(text: str, logs: Mapping[str, str] = {}) -> Measurement:
    """One run. `logs` holds the text of its `series_{iops,bw,lat}.N.log` files, by name."""
    report = (_reports(text) or [Report(text=text)])[-1]
    measurement = _measure(report)
    if logs and not measurement.failure:
        for label, job in zip(job_labels(report.jobs), report.jobs, strict=True):
            measurement.intervals += read_intervals(job, label, logs)
    return measurement


def find_fio_runs(text: str, *, summed: bool = False) -> list[Measurement]:
    """Each run in a file; none if it is not fio's. `summed` adds up clones, as `group_reporting` would."""
    reports = _reports(text)
    if not reports and _complaints(text, "fio: "):
        reports = [Report(text=text)]
    if summed:
        for report in reports:
            report.jobs = sum_clones(report.jobs)
    return [_measure(report) for report in reports]


def _reports(text: str) -> list[Report]:
    unfinished: list[Report] = []
    for output_format in _FORMATS:
        reports = output_format.read_reports(text)
        # The normal format's banner also precedes terse lines.
        if any(report.jobs or report.fault for report in reports):
            return reports
        unfinished = unfinished or reports
    return unfinished


def _complaints(text: str, start: str = "") -> list[str]:
    lines = dict.fromkeys(_COMPLAINT.findall(f"\n{text}"))
    return [line.strip() for line in lines if line.startswith(start)]


def _measure(report: Report) -> Measurement:
    measurement = measure(report)
    complaints = _complaints(report.text)
    measurement.interrupted = any("terminating on signal" in line for line in complaints)
    errors = [line for line in complaints if re.search(r"\berr=[1-9]", line)]
    if measurement.failure or errors:
        causes = [line for line in complaints if not line.startswith("note: ")][:_MAX_COMPLAINTS]
        measurement.failure = "; ".join([measurement.failure, *causes] if measurement.failure else errors[:1])
        return measurement
    measurement.warnings += complaints[:_MAX_COMPLAINTS]
    if measurement.interrupted:
        measurement.warnings.append("fio was interrupted, so the figures cover only a part of the run")
    return measurement
