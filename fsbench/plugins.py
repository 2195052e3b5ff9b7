"""Finds a filesystem, driver or provider by name, and imports it on first use."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Generic, TypeVar

Plugin = TypeVar("Plugin")


class Registry(Generic[Plugin]):
    def __init__(self, group: str, built_in: Mapping[str, str]) -> None:
        self._group = group
        self._built_in = built_in
        self._loaded: dict[str, Plugin | None] = {}

    def names(self) -> list[str]:
        return list({**self._built_in, **self._installed()})

    def find(self, name: str) -> Plugin | None:
        if name not in self._loaded:
            reference = self._built_in.get(name) or self._installed().get(name)
            self._loaded[name] = resolve_name(reference) if reference else None
        return self._loaded[name]

    def _installed(self) -> dict[str, str]:
        # Scanning the installed packages is slow, so built-in names never come here.
        from importlib.metadata import entry_points

        return {point.name: point.value for point in entry_points(group=self._group)}
