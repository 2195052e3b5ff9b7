"""Pages for people: the HTML report of any results, and the nightly gate's summaries."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fsbench.report.page import write_run_outputs

__all__ = ["write_run_outputs"]


def __getattr__(name: str) -> object:
    """Loaded on first use, so that the gate does not pay for the charts."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("fsbench.report.page"), name)
