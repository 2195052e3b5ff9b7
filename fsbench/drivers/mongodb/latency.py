"""Latency percentiles from an HdrHistogram."""

from hdrh.histogram import HdrHistogram

from fsbench.parsers.measurement import Figures

# YCSB's own limit: it keeps a latency in a Java int.
LONGEST_US = 2**31


def new_histogram() -> HdrHistogram:
    return HdrHistogram(1, LONGEST_US, significant_figures=3)


def set_percentiles(figures: Figures, histogram: HdrHistogram) -> None:
    if not histogram.get_total_count():
        return
    at = histogram.get_percentile_to_value_dict([50, 95, 99, 99.9])
    figures.lat_p50_us, figures.lat_p95_us, figures.lat_p99_us = at[50], at[95], at[99]
    figures.lat_p999_us, figures.lat_max_us = at[99.9], histogram.get_max_value()
