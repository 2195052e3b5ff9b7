"""`run MODULE:FUNCTION ARGUMENT...`. Only that module is imported, as pymongo is slow to load."""

import sys
from pkgutil import resolve_name

from . import Failure

try:
    resolve_name(f"{__package__}.{sys.argv[1]}")(*sys.argv[2:])
except Failure as failure:
    sys.exit(str(failure))
