"""`python -m on_target MODULE:FUNCTION ARGUMENT...`. Imports no more than it needs."""

import os
import sys
from pkgutil import resolve_name

from . import Failure

try:
    resolve_name(f"{__package__}.{sys.argv[1]}")(*sys.argv[2:])
except Failure as failure:
    sys.exit(str(failure))
# An ordinary exit would wait half a second for pymongo's monitor thread.
sys.stdout.flush()
os._exit(0)
