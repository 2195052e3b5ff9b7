"""The `targets` entries, and whether their machines can take the work."""

from collections.abc import Mapping, Sequence
from typing import Any

from fsbench.errors import BadSetting
from fsbench.matrix.model import Comparison
from fsbench.matrix.validation import suggestion, validate
from fsbench.providers import PROVIDERS
from fsbench.providers.base import Provider
from fsbench.tools import Tool
from fsbench.units import format_size

_FEWEST_DISKS = {0: 2, 1: 2, 10: 4}


def make_target(name: str, written: Any) -> Provider[Any]:
    if not isinstance(written, dict):
        raise BadSetting((), f"expected a map of settings, not {written!r}", "for example: {provider: local}")
    rest = {key: value for key, value in written.items() if key.lower() != "provider"}
    kind_name = str(next((written[key] for key in written if key not in rest), "")).lower()
    if not kind_name:
        raise BadSetting("provider", "this key is required", suggestion("", PROVIDERS.names()))
    if not (kind := PROVIDERS.find(kind_name)):
        raise BadSetting(
            "provider", f"there is no provider {kind_name!r}", suggestion(kind_name, PROVIDERS.names())
        )
    provider = kind(name, validate(kind.settings_type, rest))
    sizes = provider.disk_sizes()
    # A cloud may turn one entry into several disks, and then only the machine can tell.
    if not (provider.creates_machines and None in sizes):
        _check_disk_count(provider.settings.raid, len(sizes))
    return provider


def _check_disk_count(raid: int | None, count: int) -> None:
    if raid is None and count > 1:
        raise BadSetting(
            "disks",
            f"there are {count} disks, but no `raid`",
            "add `raid: 0` to use them as one, or write a target for each to compare them",
        )
    if raid is not None and count < _FEWEST_DISKS[raid]:
        raise BadSetting("raid", f"RAID {raid} needs at least {_FEWEST_DISKS[raid]} disks, not {count}")


def usable_bytes(raid: int | None, sizes: Sequence[int]) -> int:
    match raid:
        case 1:
            return min(sizes)
        case 10:
            return min(sizes) * len(sizes) // 2
    return sum(sizes)


def tools_for(comparisons: Sequence[Comparison]) -> list[Tool]:
    variants = dict.fromkeys(variant for comparison in comparisons for variant in comparison.variants)
    tools = [tool for variant in variants for tool in variant.filesystem.tools()]
    return list(dict.fromkeys([*tools, *(tool for each in comparisons for tool in each.work.driver.tools())]))


def check_targets(targets: Mapping[str, Provider[Any]], comparisons: Sequence[Comparison]) -> None:
    for name, provider in targets.items():
        here = [comparison for comparison in comparisons if comparison.target == name]
        for tool in tools_for(here) if provider.creates_machines else ():
            if reason := provider.cannot_install(tool.program):
                raise BadSetting(("targets", name, "image"), reason)
        sizes = [size for size in provider.disk_sizes() if size is not None]
        if sizes and len(sizes) == len(provider.disk_sizes()):
            check_fit(here, usable_bytes(provider.settings.raid, sizes))


def check_fit(comparisons: Sequence[Comparison], disk_bytes: int) -> None:
    """Refuse a disk that is too small for a filesystem or a data set of one target's comparisons."""
    for comparison in comparisons:
        needed = comparison.work.driver.dataset_bytes() or 0
        if needed > disk_bytes and any(variant.filesystem.needs_disk for variant in comparison.variants):
            raise BadSetting(
                ("workloads", comparison.work.workload, "size"),
                f"the data set of {format_size(needed)} is larger than {_disk(comparison, disk_bytes)}",
                "use a smaller data set or a larger disk",
            )
    for variant in dict.fromkeys(variant for comparison in comparisons for variant in comparison.variants):
        if (needed := variant.filesystem.minimum_bytes()) > disk_bytes:
            raise BadSetting(
                ("filesystems", variant.entry),
                f"{_disk(comparisons[0], disk_bytes)} is too small for {variant.filesystem.type}, "
                f"which needs {format_size(needed)}",
                "use a larger disk",
            )


def _disk(comparison: Comparison, disk_bytes: int) -> str:
    return f"the {format_size(disk_bytes)} disk of target {comparison.target!r}"
