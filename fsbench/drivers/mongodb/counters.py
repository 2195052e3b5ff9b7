"""The columns that come from the server's counters, read before and after a phase."""

import json
from collections.abc import Mapping
from typing import Any

from fsbench.units import MIB


def database_counters(files: Mapping[str, str]) -> dict[str, float]:
    before, after = (_totals(json.loads(files[f"server-{when}.json"])) for when in ("before", "after"))
    counters = {name: round(after[name] - before[name], 3) for name in after}
    counters["wt_cache_bytes"] = after["wt_cache_bytes"]
    counters["client_cpu_s"] = round(float(files["client.cpu"]), 3)
    return counters


def memory_bytes(files: Mapping[str, str]) -> int:
    """The host's memory, or the limit of mongod's control group."""
    return int(json.loads(files["server-after.json"])["memory_mib"]) * MIB


def _totals(snapshot: Mapping[str, Any]) -> dict[str, float]:
    tiger = snapshot["wiredTiger"]
    totals = {
        "server_cpu_s": snapshot["cpu_s"],
        "wt_cache_bytes": tiger["cache"]["maximum bytes configured"],
        "wt_cache_read_bytes": tiger["cache"]["bytes read into cache"],
        "wt_written_bytes": tiger["block-manager"]["bytes written"] + tiger["log"]["log bytes written"],
    }
    # The counter moved and was renamed after 7.0.
    for section, name in (
        ("transaction", "transaction checkpoints"),
        ("checkpoint", "total succeed number of checkpoints"),
    ):
        if name in tiger[section]:
            totals["wt_checkpoints"] = tiger[section][name]
    return totals
