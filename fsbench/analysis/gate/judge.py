"""Verdicts for the cells that share a machine and a metric. Changes are on the log scale; higher is better."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fsbench.analysis.gate.averages import Averages, Floats, Integers, Mask
from fsbench.analysis.gate.noise import Noise, learn_noise
from fsbench.analysis.gate.shift import cells_moving_with_run, expectations

# A change counts as detectable when it would be caught this often.
POWER = 0.9


@dataclass(frozen=True)
class Rules:
    worse_beyond: float  # the threshold, as a negative change
    better_beyond: float
    assumed_spread: float
    shift_risk: float
    cell_risk: float


@dataclass(frozen=True)
class Judgement:
    usual: Floats
    change: Floats  # without what the machine is known to have added
    margin: Floats  # of a 95% interval
    worse: Mask
    better: Mask
    detectable: Floats
    shift: float
    control_shift: float | None
    shift_is_real: bool  # more than the machine explains
    shift_is_machine: bool  # more than runs usually differ, but the control shares it
    run_spread: float
    detectable_shift: float


def judge(averages: Averages, control: Mask, control_of: Integers, rules: Rules) -> Judgement:
    """`control` marks the controls, and `control_of` is the one that did each cell's work, or -1."""
    noise = learn_noise(averages, rules.assumed_spread)
    measured = averages.mean[-1] - noise.usual
    subject = ~control

    expected = expectations(measured, noise, control, rules.assumed_spread, rules.shift_risk)
    moving = cells_moving_with_run(measured, noise, subject, expected)
    shift = float(np.average(measured[moving], weights=noise.weight[moving]))
    shift_variance = noise.shift_variance(moving, noise.change_variance)
    # The spread between runs is that of all cells together, with the history's trials.
    extra = max(shift_variance - 2 * noise.shift_variance(subject, noise.history_variance), 0)
    limits = [
        _t(each.spread.df, rules.shift_risk) * np.sqrt(each.spread.variance + extra) for each in expected
    ]
    excess = [(shift - each.shift) / limit for each, limit in zip(expected, limits, strict=True)]
    shift_is_real = min(excess) > 1 or max(excess) < -1
    machine = expected[int(np.argmin(np.abs(excess)))]

    # Against what the machine is expected to do: all that can be said of a cell that moved with the run.
    change = measured - machine.shift
    variance = noise.change_variance + machine.spread.variance
    df = variance**2 / (noise.change_variance**2 / noise.df + machine.spread.variance**2 / machine.spread.df)
    # Against the run's other cells: far sharper, as it leaves out what they share.
    apart = measured - shift
    apart_variance = noise.change_variance * _scatter(apart, noise, subject) + shift_variance
    apart_limit = _t(noise.df, rules.cell_risk) * np.sqrt(apart_variance)
    control_moved = control & (np.abs(apart) > _t(noise.df, 0.005) * np.sqrt(apart_variance))

    if shift_is_real:
        risk = np.where(change * (shift - machine.shift) > 0, 0.025, rules.cell_risk)
        limit = _t(df, risk) * np.sqrt(variance)
        control_moved = control & (np.abs(change) > _t(df, 0.025) * np.sqrt(variance))
    else:
        limit = _t(df, rules.cell_risk) * np.sqrt(variance)
        stands_out = subject & (np.abs(apart) > apart_limit)
        change = np.where(stands_out, apart, change)
        variance = np.where(stands_out, apart_variance, variance)
        df = np.where(stands_out, noise.df, df)
        limit = np.where(stands_out, apart_limit, limit)

    # What the bare device also lost or gained on the same work is not the filesystem's doing.
    shared = (control_of >= 0) & control_moved[control_of] & (change * change[control_of] > 0)
    widened = np.where(shared, variance + noise.change_variance[control_of], variance)
    change = np.where(shared, measured - measured[control_of], change)
    sure = subject & (np.abs(change) > limit * np.sqrt(widened / variance))

    reach = special.ndtri(POWER)
    past_threshold = -rules.worse_beyond + reach * np.sqrt(noise.change_variance + machine.spread.variance)
    detectable_shift = float(max(limits) + reach * np.sqrt(machine.spread.variance))
    if subject.sum() > 1:
        # A cell that falls leaves the others to show the run's shift.
        alone = apart_variance + shift_variance / max(int(moving.sum()) - 1, 1)
        detectable = (_t(noise.df, rules.cell_risk) + _t(noise.df, 1 - POWER)) * np.sqrt(alone)
    else:
        detectable = np.full(len(change), detectable_shift)
    return Judgement(
        usual=noise.usual,
        change=change,
        margin=_t(df, 0.025) * np.sqrt(widened),
        worse=sure & (np.maximum(change, measured) < rules.worse_beyond),
        better=sure & (np.minimum(change, measured) > rules.better_beyond),
        detectable=np.maximum(detectable, past_threshold),
        shift=shift,
        control_shift=expected[0].shift if expected[0].from_control else None,
        shift_is_real=shift_is_real,
        shift_is_machine=not shift_is_real and len(excess) > 1 and abs(excess[-1]) > 1,
        run_spread=float(np.sqrt(expected[-1].spread.variance)),
        detectable_shift=max(detectable_shift, float(np.median(past_threshold))),
    )


def _scatter(apart: Floats, noise: Noise, subject: Mask) -> float:
    """How many times more the cells vary in this run than the history says, where that is beyond chance."""
    distances = np.abs(apart / np.sqrt(noise.change_variance))[subject]
    distances = distances[distances < 4.5]
    if len(distances) < 8:
        return 1
    ratio = float(np.median(distances)) / 0.6745
    return ratio**2 if ratio > 1 + 3 / np.sqrt(len(distances)) else 1


def _t(df: Floats | float, risk: Floats | float) -> Floats:
    """The one-sided critical value of Student's t."""
    return np.asarray(-special.stdtrit(df, risk))
