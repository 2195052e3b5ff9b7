"""Drawing on all cores.

The workers are new interpreters on pipes. multiprocessing would either fork, which Windows cannot
and a parent with threads must not, or run the caller's main script again in each worker.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Self

from fsbench.charts.model import Chart, Picture

# A worker takes about as long to start as this many charts take to draw.
_CHARTS_PER_WORKER = 2

_Job = tuple[Chart, Sequence[str], Future[Picture | None]]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Painters:
    """This process and its workers. The first starts on entry, to load matplotlib while the caller reads."""

    def __init__(self, cores: int | None = None) -> None:
        self._most_workers = (cores or usable_cores()) - 1
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._workers: list[tuple[subprocess.Popen[bytes], Thread]] = []

    def __enter__(self) -> Self:
        self._grow_to(1)
        return self

    def __exit__(self, *_: object) -> None:
        for process, _feeder in self._workers:
            process.kill()
            self._jobs.put(None)
        for _process, feeder in self._workers:
            feeder.join()

    def paint(self, makers: Sequence[Callable[[], Chart]], formats: Sequence[str]) -> list[Picture]:
        """Make each chart here, and draw it wherever a core is free."""
        self._grow_to(len(makers) // _CHARTS_PER_WORKER)
        jobs: list[_Job] = []
        for make in makers:
            jobs.append((make(), formats, Future()))
            self._jobs.put(jobs[-1])
        with suppress(Empty):
            while job := self._jobs.get_nowait():
                job[2].set_result(_render_here(job[0], formats))
        # What a worker failed at is drawn again here, where a real fault shows its cause.
        return [outcome.result() or _render_here(chart, formats) for chart, _, outcome in jobs]

    def _grow_to(self, count: int) -> None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        while len(self._workers) < min(count, self._most_workers):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "fsbench.charts.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment,
            )
            feeder = Thread(target=self._feed, args=(process,), daemon=True)
            feeder.start()
            self._workers.append((process, feeder))

    def _feed(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        with suppress(EOFError, OSError, pickle.UnpicklingError), process:
            pickle.load(process.stdout)
            while job := self._jobs.get():
                chart, formats, outcome = job
                picture = None
                try:
                    pickle.dump((chart, formats), process.stdin)
                    process.stdin.flush()
                    picture = pickle.load(process.stdout)
                finally:
                    outcome.set_result(picture)


def _render_here(chart: Chart, formats: Sequence[str]) -> Picture:
    from fsbench.charts.draw import render

    return render(chart, formats)
