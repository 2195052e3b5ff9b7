"""Hands out blocks round by round, and further ones only to comparisons that are still open."""

import heapq
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fsbench.matrix.model import Comparison
from fsbench.matrix.top_level import Repeats
from fsbench.schedule.blocks import Setup, Sweep, block_setups, sweeps_of


@dataclass(eq=False)
class _Progress:
    open: Sweep
    finished: int = 0

    @property
    def cells(self) -> int:
        return sum(len(comparison.variants) for comparison in self.open)


@dataclass(eq=False)
class Block:
    number: int
    # What is still to run, in order. Whoever holds the block takes set-ups off the front.
    setups: list[Setup]
    _progress: _Progress


class Scheduler:
    """The blocks of one target. `is_open(comparison, n)` judges by blocks 1 to n alone.

    Decisions depend on the data and the seed, never on timing, so a resumed run repeats them.
    """

    def __init__(
        self,
        comparisons: Sequence[Comparison],
        repeats: Repeats,
        seed: int,
        is_open: Callable[[Comparison, int], bool],
    ) -> None:
        self._repeats = repeats
        self._seed = seed
        self._is_open = is_open
        self._shuffler = random.Random(seed)
        self._ready: list[tuple[int, float, int, _Progress]] = []
        self._given_back: list[Block] = []
        self._held = 0
        # The worst case, which falls as comparisons close.
        self.most_trials = repeats.max * sum(len(comparison.variants) for comparison in comparisons)
        for sweep in sweeps_of(comparisons):
            self._offer(_Progress(sweep), 1)

    @property
    def is_finished(self) -> bool:
        return not (self.can_start_one or self._held)

    @property
    def can_start_one(self) -> bool:
        return bool(self._ready or self._given_back)

    def take(self) -> Block | None:
        """None when no block can start now; one that is held elsewhere may still lead to more."""
        if self._given_back:
            block = self._given_back.pop()
        elif self._ready:
            number, _, _, progress = heapq.heappop(self._ready)
            if number < self._repeats.min:
                self._offer(progress, number + 1)
            block = Block(number, block_setups(progress.open, number, self._seed), progress)
        else:
            return None
        self._held += 1
        return block

    def give_back(self, block: Block) -> None:
        self._held -= 1
        self._given_back.append(block)

    def finish(self, block: Block) -> None:
        self._held -= 1
        progress = block._progress
        progress.finished += 1
        if not self._repeats.min <= progress.finished < self._repeats.max:
            return
        cells = progress.cells
        progress.open = [each for each in progress.open if self._is_open(each, progress.finished)]
        self.most_trials -= (cells - progress.cells) * (self._repeats.max - progress.finished)
        if progress.open:
            self._offer(progress, progress.finished + 1)

    def _offer(self, progress: _Progress, number: int) -> None:
        heapq.heappush(self._ready, (number, self._shuffler.random(), progress.open[0].index, progress))
