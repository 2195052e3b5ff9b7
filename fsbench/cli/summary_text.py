"""A summary on the terminal."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fsbench.analysis import wording
from fsbench.analysis.answer import answer, caveats
from fsbench.analysis.summary import summarise
from fsbench.results.groups import Ints
from fsbench.results.reader import load_results
from fsbench.results.record import judging
from fsbench.results.summary_csv import write_summary_csv

# A longer table gives way to an extract, unless all of it is asked for.
MOST_ROWS = 200
EXTRACT_ROWS = 40
_STYLES = {"better": "bold green", "worse": "bold red", "inconclusive": "dim"}
_NEVER_WRAPS = 10_000


def summarise_run(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Prints a run folder's summary and writes its summary.csv. Returns the results and the summary."""
    results = load_results([folder])
    options = judging([folder])
    # A run whose trials did not give a metric still ends with a summary of what they gave.
    options["metrics"] = tuple(name for name in options["metrics"] if results[name].notna().any())
    summary = summarise(results, **options)
    with (folder / "summary.csv").open("wb") as file:
        write_summary_csv(summary, file)
    print_summary(summary, results, options["threshold"])
    return results, summary


def print_summary(
    summary: pd.DataFrame, results: pd.DataFrame, threshold: float, whole: bool = False
) -> None:
    """The answer comes after the tables, where a long table cannot scroll it away."""
    # A squeezed table would lose digits, so the terminal is left to wrap long lines.
    console = Console(width=_NEVER_WRAPS)
    for metric, table in wording.metric_tables(summary).items():
        rows = np.arange(len(table)) if whole or len(table) <= MOST_ROWS else _extract(table)
        console.print(_table(wording.described(table, rows), metric))
        if len(rows) < len(table):
            note = f"These are {len(rows)} of {len(table):,} rows, chosen by the size of the difference."
            console.print(_plain(f"{note} --all prints every row, and --csv FILE writes them."))
        console.print()
    for sentence in answer(summary, threshold):
        console.print(_plain(sentence))
    if notes := caveats(summary, results):
        console.print()
    for note in notes:
        console.print(_plain(note, "yellow"))


def _extract(table: pd.DataFrame) -> Ints:
    """Winners before the rest, and large differences before small ones; with their baselines."""
    with np.errstate(divide="ignore"):
        size = np.nan_to_num(np.abs(np.log(table["ratio"].to_numpy())))
    largest = np.lexsort((-size, ~table["verdict"].isin(["better", "worse"])))[:EXTRACT_ROWS]
    comparisons = table["comparison"].to_numpy()
    baselines = np.flatnonzero(table["is_baseline"] & np.isin(comparisons, comparisons[largest]))
    return np.union1d(largest, baselines)


def _table(rows: pd.DataFrame, metric: str) -> Table:
    lines = [_cells(row, metric) for row in rows.itertuples()]
    table = Table(box=None, pad_edge=False)
    headings = [heading for heading in lines[0] if any(line[heading] for line in lines)]
    for heading in headings:
        table.add_column(heading.strip(), justify="right" if heading in ("n", metric, "ratio") else "left")
    for line in lines:
        styles = {"verdict": _STYLES.get(line["verdict"], ""), "notes": "yellow"}
        table.add_row(*(_plain(line[heading], styles.get(heading, "")) for heading in headings))
    return table


def _cells(row: Any, metric: str) -> dict[str, str]:
    return {
        "work": row.work,
        "variant": row.contender,
        "n": str(row.n),
        metric: wording.figure(row.mean),
        "95% interval": wording.mean_interval(row),
        "ratio": "" if np.isnan(row.ratio) else f"{wording.ratio_figure(row.ratio)}×",
        "95% interval ": wording.ratio_interval(row),
        "verdict": "baseline" if row.is_baseline else row.verdict,
        "notes": row.doubts,
    }


def _plain(text: str, style: str = "") -> Text:
    """Users' text is neither markup nor a terminal's control sequence."""
    return Text(wording.printable(text), style)
