"""Machine noise of several shapes: each gives the factors of so many trials, run one after another."""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fsbench.results.groups import Floats

Noise = Callable[[np.random.Generator, int], Floats]


def normal(random: np.random.Generator, trials: int) -> Floats:
    return random.lognormal(0, 0.06, trials)


def drift(random: np.random.Generator, trials: int) -> Floats:
    """A random walk of 2% a trial, under 4% of jitter."""
    return np.exp(np.cumsum(random.normal(0, 0.02, trials)) + random.normal(0, 0.04, trials))


def two_modes(random: np.random.Generator, trials: int) -> Floats:
    """Half of the trials are 30% faster, under 1% of jitter: the worst case for a t-test."""
    return random.choice([1, 1.3], trials) * random.lognormal(0, 0.01, trials)


def outliers(random: np.random.Generator, trials: int) -> Floats:
    """One trial in twenty runs at half speed, under 3% of jitter."""
    return random.choice([1, 0.5], trials, p=[0.95, 0.05]) * random.lognormal(0, 0.03, trials)


SHAPES: dict[str, Noise] = {"normal": normal, "drift": drift, "two modes": two_modes, "outliers": outliers}


def recorded(path: Path) -> Noise:
    """The `ops_per_s` of a CSV of identical trials, replayed from a random start, forwards and then back."""
    with path.open(newline="", encoding="utf-8") as file:
        trace = np.array([float(row["ops_per_s"]) for row in csv.DictReader(file)])
    loop = np.concatenate([trace, trace[::-1]]) / trace.mean()
    return lambda random, trials: loop.take(random.integers(len(loop)) + np.arange(trials), mode="wrap")
