"""Fills in the columns that neither the user nor a trial's own output gave."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from fsbench.importer.sources import STDIN
from fsbench.importer.trials import Trial
from fsbench.results import columns

Settings = frozenset[tuple[str, str]]


def place_failures(trials: Sequence[Trial]) -> None:
    """Give a failed trial the settings on which all the good trials that it resembles agree.

    Its output often ends before stating them, and it would then stand apart from its cell's verdict.
    """
    good = {_work(trial.columns()) for trial in trials if not trial.measurement.failure}
    agreed: dict[Settings, Settings] = {}
    for trial in trials:
        if trial.measurement.failure:
            known = _work(trial.columns())
            if known not in agreed:
                alike = [work for work in good if known <= work]
                agreed[known] = (
                    known.union(frozenset.intersection(*alike)) if alike and known not in good else known
                )
            trial.measurement.stated |= dict(agreed[known])


def label_filesystems(trials: Sequence[Trial]) -> list[str]:
    """Label trials by where their files' paths differ, so that files are never taken for repeats unasked.

    The same work in `ext4/4k.json` and `xfs/4k.json` gives `ext4` and `xfs`. Returns the labels used.
    """
    cells: dict[object, dict[Path, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        jobs = trial.measurement.stated_by_job or [""]
        work = frozenset((job, _work(trial.columns(job))) for job in jobs)
        cells[work, trial.measurement.phase, trial.given.get("block")][trial.source.path].append(trial)
    labels: dict[Path, str] = {}
    for files in cells.values():
        if len(files) > 1:
            labels |= _differences(list(files))
    known, fallback = set(labels.values()), _common_name(trials)
    for trial in trials:
        path = trial.source.path
        if path not in labels:
            labels[path] = max(
                known.intersection(_phrases(path)), key=lambda text: (len(text), text), default=fallback
            )
        trial.given["filesystem"] = labels[path]
    return sorted(set(labels.values()))


def _work(row: Mapping[str, str]) -> Settings:
    return frozenset(
        (name, value)
        for name, value in row.items()
        if name in columns.WORK or name.startswith(columns.PARAM_PREFIX)
    )


def _words(path: Path) -> list[str]:
    """Each with the separator before it."""
    return re.split(r"(?=[/._ -])", path.as_posix())


def _join(words: Sequence[str]) -> str:
    return "".join(words).lstrip("/._ -")


def _shared_start(sequences: Iterable[Sequence[str]]) -> list[str]:
    return [same[0] for same in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False))]


def _differences(paths: Sequence[Path]) -> dict[Path, str]:
    words = [_words(path) for path in paths]
    shortest = min(map(len, words))
    tail = min(len(_shared_start(each[::-1] for each in words)), shortest - 1)
    # Each keeps a word, and a bare number keeps the word before it: `xfs`, `xfs-dax`, `run-1`.
    head = min(len(_shared_start(words)), shortest - tail - 1)
    if head and any(_join(each[head : head + 1]).isdecimal() for each in words):
        head -= 1
    return {
        path: _join(each[head : len(each) - tail]) or path.name
        for path, each in zip(paths, words, strict=True)
    }


def _phrases(path: Path) -> Iterable[str]:
    words = _words(path)
    return (_join(words[start:end]) for end in range(len(words) + 1) for start in range(end))


def _common_name(trials: Sequence[Trial]) -> str:
    """The name of the one file, or of the folder that holds them all."""
    paths = {trial.source.path for trial in trials}
    if len(paths) == 1:
        return "unknown" if trials[0].source.name == STDIN else paths.pop().stem
    return Path(*_shared_start(path.parts for path in paths)).name or "unknown"
