"""Percentiles over all operations, which YCSB does not print, from the histograms that it logs."""

from collections.abc import Mapping

from fsbench.drivers.mongodb.latency import new_histogram, set_percentiles
from fsbench.parsers.measurement import Measurement


def add_overall_percentiles(measurement: Measurement, files: Mapping[str, str], intended: bool) -> None:
    rows = {figures.operation: figures for figures in measurement.figures}
    overall = rows.pop("all")
    # A lone operation's percentiles are there already. The halves of a read-modify-write are also in READ
    # and UPDATE, and cannot be taken out.
    if len(rows) == 1 or "read-modify-write" in rows:
        return
    histogram = new_histogram()
    for operation in rows:
        name = f"{operation.upper()}.hdr"
        if intended and f"Intended-{name}" in files:
            name = f"Intended-{name}"
        for line in files.get(name, "").splitlines():
            # Past the comments and the heading, a line is an interval whose last field is its histogram.
            if (encoded := line.rpartition(",")[2]).startswith("HISTF"):
                histogram.decode_and_add(encoded)
    if histogram.get_total_count() == overall.ops:
        set_percentiles(overall, histogram)
