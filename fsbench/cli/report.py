"""fsbench report"""

import shlex
from pathlib import Path

import click

from fsbench.cli.options import summary_options
from fsbench.errors import BadInput
from fsbench.results.record import files_beside_results, judging, load_records, results_files


@click.command("report")
@summary_options
@click.option(
    "--out",
    required=True,
    metavar="FILE",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The HTML file to write; - is stdout.",
)
def command(
    paths: tuple[Path, ...],
    baseline: str | None,
    metrics: tuple[str, ...],
    threshold: float | None,
    out: Path,
) -> None:
    """Write one HTML page that needs no network.

    It holds the answer, charts, a table, the flags, the environment, and how to reproduce the results.
    """
    from fsbench.charts.painters import Painters

    beside = [file for name in ("run.json", "timeseries.csv") for file in files_beside_results(paths, name)]
    if out.exists() and any(out.samefile(file) for file in (*results_files(paths), *beside)):
        raise BadInput(f"--out {out} would overwrite the results being read", "name another file")
    options = judging(paths, metrics, threshold)
    given = [f"--metric={metric}" for metric in metrics]
    given += [f"--baseline={baseline}"] if baseline else []
    given += [f"--threshold={100 * threshold:g}%"] if threshold else []
    again = shlex.join(["fsbench", "report", *map(str, paths), *given, "--out", str(out)])
    with Painters() as painters:
        from fsbench.analysis.summary import summarise
        from fsbench.charts.dataset import Dataset
        from fsbench.charts.output import draw_charts
        from fsbench.charts.request import Request
        from fsbench.report.page import render_report
        from fsbench.results.reader import load_results, load_timeseries

        results = load_results(paths)
        summary = summarise(results, baseline=baseline, **options)
        data = Dataset(results, summary, load_timeseries(paths), options["threshold"])
        gallery = draw_charts(data, Request(), ["svg"], painters)
    page = render_report(results, summary, options["threshold"], gallery, load_records(paths), again)
    out.parent.mkdir(parents=True, exist_ok=True)
    with click.open_file(out, "wb") as file:
        file.write(page)
    for note in gallery.notes:
        click.echo(f"fsbench: {note}", err=True)
