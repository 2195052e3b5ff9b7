"""Says how a mongod ended, and quotes the lines of its log that give the cause."""

from __future__ import annotations

import json
import signal

_QUOTED_LINES = 3
# A trial's message keeps the last 600 characters of a step's errors.
_LENGTH = 580
_SHELL_SIGNAL_BASE = 128
_KERNEL_REFUSED = 12257600

_SIGNAL_ADVICE = {
    signal.SIGILL: "this CPU lacks what the build needs (AVX on x86-64, ARMv8.2 on Arm)",
    signal.SIGKILL: "if memory ran out, lower wiredTigerCacheSizeGB",
}
_KERNEL_ADVICE = "MongoDB 8 does not work on some kernels from 6.19 on; set `mongod: {version: 7.0}`"


def obituary(event: str, status: int | None, log: str) -> str:
    entries = [_entry(line) for line in log.splitlines() if line.strip()]
    # The first grave lines give the cause; those after them are a backtrace.
    grave = [text for is_grave, text in entries if is_grave][:_QUOTED_LINES]
    quoted = grave or [text for _, text in entries[-_QUOTED_LINES:]]

    how, advice = "exit status unknown" if status is None else f"exit status {status}", ""
    for cause in signal.Signals:
        if status == _SHELL_SIGNAL_BASE + cause:
            how, advice = cause.name, _SIGNAL_ADVICE.get(cause, "")
    crashed_on_8 = how == "SIGSEGV" and '"version":"8.' in log
    if crashed_on_8 or f'"id":{_KERNEL_REFUSED}' in log:
        advice = _KERNEL_ADVICE
    heading = f"mongod {event} ({how}{'; ' if advice else ''}{advice})"
    return "\n".join([f"{heading}; its log says:" if quoted else heading, *quoted])[:_LENGTH]


def _entry(line: str) -> tuple[bool, str]:
    """Whether the line is an error, and its text. Option errors and the loader's are not JSON."""
    try:
        entry = json.loads(line)
        details = entry.get("attr", {})
        # WiredTiger's own messages are wrapped in a record of thread, session and category.
        inner = details.get("message")
        if isinstance(inner, dict):
            details = {key: inner[key] for key in ("msg", "error_str") if key in inner}
        text = f"{entry['msg']} {json.dumps(details) if details else ''}"
        return entry["s"] in ("F", "E"), text.strip()
    except (ValueError, KeyError, AttributeError):
        return False, line.strip()
