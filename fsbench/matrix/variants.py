"""The `filesystems` entries, multiplied out."""

from collections.abc import Iterator, Mapping
from typing import Any

from fsbench.errors import BadSetting
from fsbench.filesystems import FILESYSTEMS
from fsbench.filesystems.base import Filesystem
from fsbench.filesystems.mkfs import MkfsFilesystem
from fsbench.matrix.axes import OPTION_STRINGS, Entry
from fsbench.matrix.model import Variant
from fsbench.matrix.validation import under, validate

_NOT_PARAMS = ("type", *OPTION_STRINGS)


def expand_variants(entries: Mapping[str, Entry]) -> list[Variant]:
    variants: dict[str, Variant] = {}
    for name, entry in entries.items():
        with under("filesystems", name):
            for label, filesystem, columns in _points(name, entry):
                if label in variants:
                    raise BadSetting(
                        (), f"two variants would both be called {label!r}", "use separate entries"
                    )
                columns["is_baseline"] = "false" if variants else "true"
                variants[label] = Variant(len(variants), name, label, filesystem, columns)
    return list(variants.values())


def _points(name: str, entry: Entry) -> Iterator[tuple[str, Filesystem[Any], dict[str, str]]]:
    short_names = entry.short_names()
    for values, point in entry.points():
        type_name = str(point.pop("type", name)).lower()
        kind: type[Filesystem[Any]] = FILESYSTEMS.find(type_name) or MkfsFilesystem
        filesystem = kind(type_name, validate(kind.settings_type, point, also=["type"]))
        stated = dict(zip(short_names, values, strict=True))
        axes = [
            stated[short] if short in _NOT_PARAMS else f"{short}={stated[short]}"
            for short, setting in zip(short_names, entry.settings, strict=True)
            if setting.is_axis and stated[short] not in ("", "defaults")
        ]
        label = f"{name}[{','.join(axes)}]" if axes else name
        columns = {
            "filesystem": label,
            "fs_type": type_name,
            **{f"{key}_options": stated.get(key, "") for key in OPTION_STRINGS},
            **{f"fs_param_{key}": value for key, value in stated.items() if key not in _NOT_PARAMS},
        }
        yield label, filesystem, columns
