"""Percentiles over all operations, which YCSB does not print, from the histograms that it logs."""

from collections.abc import Mapping

from fsbench.drivers.mongodb.latency import new_histogram, set_percentiles
from fsbench.parsers.measurement import Measurement


def add_overall_percentiles(measurement: Measurement, files: Mapping[str, str]) -> None:
    rows = {figures.operation: figures for figures in measurement.figures}
    overall = rows.pop("all")
    # The halves of a read-modify-write are also in READ and UPDATE, and cannot be taken out.
    if "read-modify-write" in rows:
        return
    histogram = new_histogram()
    for operation in rows:
        log = files.get(f"Intended-{operation.upper()}.hdr") or files.get(f"{operation.upper()}.hdr", "")
        for line in log.splitlines():
            # Past the comments and the heading, a line is an interval whose last field is its histogram.
            if (encoded := line.rpartition(",")[2]).startswith("HISTF"):
                histogram.decode_and_add(encoded)
    if histogram.get_total_count() == overall.ops:
        set_percentiles(overall, histogram)
