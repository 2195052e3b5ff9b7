"""The figures of docs/method.md: python -m benchmarks.simulate_verdicts [--trace CSV] [--runs N]"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.noise import SHAPES, Noise, recorded
from benchmarks.simulated_runs import Study

DEFAULT_REPEATS = {"min": 4, "max": 20}
MIXED_TRUTHS = (1, 1.1, 1.2, 1.5, 2)
# Around the threshold, where stopping early is most likely to mislead.
CLOSE_TRUTHS = (1, 1.02, 1.05, 1.08, 1.12, 1.2, 1.5, 0.95, 0.9, 0.8)


@dataclass
class Saving:
    decided: float
    blocks: float
    # None where no fixed count up to twice the adaptive `max` decides as many.
    fixed_blocks: int | None


def judged_runs(study: Study, noise: Noise, runs: int) -> Iterator[pd.DataFrame]:
    return (study.judge(study.run(noise, seed)) for seed in range(runs))


def false_winners(study: Study, noise: Noise, runs: int) -> float:
    """The share of runs that name any winner."""
    named = [rows["verdict"].isin(["better", "worse"]).any() for rows in judged_runs(study, noise, runs)]
    return float(np.mean(named))


def coverage(study: Study, noise: Noise, runs: int) -> float:
    """The share of the ratios' intervals that hold the truth."""
    held = [
        rows["truth"].between(rows["ratio_low"], rows["ratio_high"])
        for rows in judged_runs(study, noise, runs)
    ]
    return float(np.mean(held))


def saving(noise: Noise, runs: int, most: int) -> Saving:
    """Adaptive repeats against the smallest fixed count that decides as many comparisons."""
    adaptive = pd.concat(judged_runs(Study(MIXED_TRUTHS, 1, {"min": 4, "max": most}), noise, runs))
    decided = float((adaptive["verdict"] != "inconclusive").mean())
    study = Study(MIXED_TRUTHS, 1, 2 * most)
    long_runs = [study.run(noise, seed) for seed in range(runs)]

    @cache
    def decided_by(blocks: int) -> float:
        judged = [study.judge(results[results["block"] <= blocks]) for results in long_runs]
        return float(np.mean([rows["verdict"] != "inconclusive" for rows in judged]))

    enough = bisect_left(range(2 * most + 1), decided, lo=3, key=decided_by)
    return Saving(decided, float(adaptive["n"].mean()), enough if enough <= 2 * most else None)


def phoronix_trials(factors: Iterator[float]) -> list[float]:
    """3 runs; more while they deviate by 2.5% or over, up to 12, or 15 while that deviation is steady."""
    trials = [next(factors) for _ in range(3)]

    def deviation() -> float:
        return float(np.std(trials, ddof=1) / np.mean(trials))

    first = deviation()
    while deviation() >= 0.025 and len(trials) < (15 if abs(deviation() - first) < first / 2 else 12):
        trials.append(next(factors))
    return trials


def against_phoronix(noise: Noise, runs: int) -> tuple[float, float, int, float]:
    """Trials and the ratio's rms error by that rule, one set-up after the other; then the same for blocks."""
    spent, errors = [], []
    for seed in range(runs):
        factors = iter(noise(np.random.default_rng(seed), 30))
        first, second = phoronix_trials(factors), phoronix_trials(factors)
        spent.append(len(first) + len(second))
        errors.append(np.mean(second) / np.mean(first) - 1)
    theirs = _rms(errors)
    for blocks in range(1, 61):
        ours = _rms([rows["ratio"].item() - 1 for rows in judged_runs(Study([1], 1, blocks), noise, runs)])
        if ours <= theirs:
            break
    return float(np.mean(spent)), theirs, 2 * blocks, ours


def _rms(errors: Sequence[float]) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def _row(*cells: object) -> None:
    click.echo(f"| {' | '.join(map(str, cells))} |")


def _heading(*cells: str) -> None:
    click.echo()
    _row(*cells)
    click.echo("|---" * len(cells) + "|")


def _winners_table(noises: dict[str, Noise], runs: int) -> None:
    _heading("Comparisons", "Repeats", "Runs", *noises)
    for works, rivals, count in (1, 1, runs), (5, 2, runs), (25, 4, runs // 2):
        for repeats in 3, 5, DEFAULT_REPEATS:
            study = Study([1] * works, rivals, repeats)
            shares = (f"{false_winners(study, noise, count):.1%}" for noise in noises.values())
            _row(works * rivals, "4 to 20" if repeats == DEFAULT_REPEATS else repeats, count, *shares)


def _coverage_table(noises: dict[str, Noise], runs: int) -> None:
    _heading("Repeats", *noises)
    choices: dict[str, int | dict[str, int]] = {"3": 3, "5": 5, "10": 10, "4 to 20": DEFAULT_REPEATS}
    for name, repeats in (choices | {"4 to 60": {"min": 4, "max": 60}}).items():
        study = Study(CLOSE_TRUTHS, 1, repeats)
        _row(name, *(f"{coverage(study, noise, runs // 2):.1%}" for noise in noises.values()))


def _saving_table(noises: dict[str, Noise], runs: int) -> None:
    _heading("Noise", "`max`", "Decided", "Blocks, adaptive", "Blocks, fixed", "Share of the trials")
    for name, noise in noises.items():
        for most in 20, 60:
            found = saving(noise, runs // 4, most)
            share = f"{found.blocks / found.fixed_blocks:.2f}" if found.fixed_blocks else ""
            fixed = found.fixed_blocks or f"over {2 * most}"
            _row(name, most, f"{found.decided:.0%}", f"{found.blocks:.1f}", fixed, share)


def _phoronix_table(noises: dict[str, Noise], runs: int) -> None:
    _heading("Noise", "Phoronix's rule: trials", "Error", "Blocks: trials", "Error", "Share of the trials")
    for name, noise in noises.items():
        spent, theirs, trials, ours = against_phoronix(noise, runs // 2)
        _row(name, f"{spent:.1f}", f"{theirs:.1%}", trials, f"{ours:.1%}", f"{trials / spent:.2f}")


TABLES = {
    "winners": _winners_table,
    "coverage": _coverage_table,
    "saving": _saving_table,
    "phoronix": _phoronix_table,
}


@click.command(help=__doc__)
@click.option("--trace", type=click.Path(exists=True, path_type=Path), help="Identical trials' ops_per_s.")
@click.option("--runs", default=400, show_default=True, type=click.IntRange(4))
@click.option("--table", "tables", multiple=True, default=list(TABLES), type=click.Choice(list(TABLES)))
def main(trace: Path | None, runs: int, tables: tuple[str, ...]) -> None:
    noises = ({"trace": recorded(trace)} if trace else {}) | SHAPES
    for table in tables:
        TABLES[table](noises, runs)


if __name__ == "__main__":
    main()
