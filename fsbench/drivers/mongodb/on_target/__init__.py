"""Copied to the target and run there. It must work on Python 3.9, and cannot import the rest of fsbench.

Each step is a process of its own; they hand over through files in $FSBENCH_OUT.
"""

import os
from pathlib import Path

LOOPBACK = "127.0.0.1"


class Failure(Exception):
    """Ends the step without a traceback; the text becomes the trial's message."""


def out(name: str) -> Path:
    return Path(os.environ["FSBENCH_OUT"], name)
