"""The commands that run no trial."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.timing import in_turns, new_folder, print_ratios, scratch, seconds
from tests.support.cli import read_rows
from tests.support.matrices import fio, write_matrix

FSBENCH = Path(sys.executable).with_name("fsbench")


def start_up(rounds: int = 40) -> None:
    contenders = {
        '`python -c "import click"`': partial(seconds, sys.executable, "-c", "import click"),
        "`fsbench --help`": partial(seconds, FSBENCH, "--help"),
    }
    print_ratios("Start-up", in_turns(contenders, rounds))


def plan(rounds: int = 3) -> None:
    """Filesystem variants × values of each of two fio options × thread counts."""
    shapes = [(10, 5, 20, 10), (10, 50, 20, 10), (100, 10, 10, 10), (1, 500, 200, 1)]
    with scratch() as folder:
        contenders = {}
        for variants, sizes, depths, threads in shapes:
            options = {"bs": [f"{4 * n + 4}k" for n in range(sizes)], "iodepth": list(range(1, depths + 1))}
            matrix = write_matrix(
                new_folder(folder),
                fio(ioengine="libaio", **options),
                filesystems={"ext4": {"mount": {"each": [f"commit={n + 1}" for n in range(variants)]}}},
                threads=list(range(1, threads + 1)),
            )
            work = sizes * depths * threads
            contenders[f"{variants * work:,} cells: {variants} × {work:,}"] = partial(
                seconds, FSBENCH, "plan", matrix
            )
        print_ratios("`plan`, variants × pieces of work", in_turns(contenders, rounds))


def others(rounds: int = 3) -> None:
    """On the quickstart's results, and on ten nights that are copies of them."""
    example = Path(__file__).parents[1] / "results/examples/quickstart/results.csv"
    matrix = Path(__file__).parents[1] / "configs/quickstart.yaml"
    with scratch() as folder:
        [row, *_] = read_rows(example)
        token = row["trial_id"].partition("-")[0]
        nights = [folder / f"night-{number}.csv" for number in range(11)]
        for night in nights:
            night.write_text(
                example.read_text().replace(row["run_id"], night.stem).replace(token, night.stem)
            )
        commands = {
            "init": ["--out=-"],
            "plan": [matrix],
            "doctor": [matrix],
            "summary": [example],
            "compare": nights,
            "plot": [example, "--out", folder / "plots"],
            "report": [example, "--out", folder / "report.html"],
        }
        contenders = {"`import pandas`": partial(seconds, sys.executable, "-c", "import pandas")}
        contenders |= {f"`{name}`": partial(seconds, FSBENCH, name, *rest) for name, rest in commands.items()}
        print_ratios("Other commands", in_turns(contenders, rounds))


def charts(tools: Path, rounds: int = 3) -> None:
    """Twelve charts of IOPS against threads, from one sweep of fio JSON files that bench-fio wrote."""
    sizes, modes, threads = (
        ["4k", "8k", "16k", "32k", "64k", "128k"],
        ["randread", "randwrite"],
        ["1", "2", "4"],
    )
    with scratch() as folder:
        (folder / "data").mkdir()
        sweep = ["--block-size", *sizes, "--mode", *modes, "--numjobs", *threads, "--iodepth=1", "--size=1m"]
        how = ["--type=directory", "--destructive", "--quiet", "--extra-opts", "group_reporting=1"]
        seconds(tools / "bench-fio", f"--target={folder}/data", f"--output={folder}/sweep", *sweep, *how)

        def fio_plot() -> float:
            out = new_folder(folder)
            options = ["--title=sweep", "--bargraph2d_nj", "--iodepth=1", "--numjobs", *threads]
            took = sum(
                seconds(
                    tools / "fio-plot",
                    "-i",
                    folder / "sweep/data" / size,
                    *options,
                    "-r",
                    mode,
                    "-o",
                    out / f"{size}{mode}.png",
                )
                for size in sizes
                for mode in modes
            )
            return _twelve(out, took)

        def ours() -> float:
            out = new_folder(folder)
            took = seconds(
                FSBENCH, "import", folder / "sweep", "--set=filesystem=ext4", "--out", out / "results.csv"
            )
            split = ["--split=param_bs", "--split=param_rw", "--kind=throughput", "--format=png"]
            return _twelve(out, took + seconds(FSBENCH, "plot", out / "results.csv", "--out", out, *split))

        print_ratios("Twelve charts", in_turns({"fio-plot": fio_plot, "`import` and `plot`": ours}, rounds))


def _twelve(folder: Path, took: float) -> float:
    if (count := len(list(folder.glob("*.png")))) != 12:
        raise RuntimeError(f"{count} charts were drawn")
    return took
