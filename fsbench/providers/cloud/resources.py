"""Things in a cloud account that belong to a machine of fsbench's, and the tags that say so."""

import getpass
import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from fsbench.providers.cloud.ledger import MACHINE_NAME, Entry
from fsbench.units import format_time

# Short, since a Linode tag holds 50 characters with its value, and a run id takes 40.
RUN, MACHINE, OWNER, EXPIRES = "fsb-run", "fsb-machine", "fsb-owner", "fsb-expires"


def tags_for(entry: Entry) -> dict[str, str]:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        # A container's user may have no name.
        user = "unknown"
    owner = re.sub(r"[^A-Za-z0-9@._-]", "_", f"{user}@{socket.gethostname()}")[:40]
    return {RUN: entry.run_id, MACHINE: entry.name, OWNER: owner, EXPIRES: format_time(entry.expires_at)}


@dataclass(frozen=True)
class Claim:
    """What a resource's tags say."""

    run_id: str
    machine: str
    owner: str
    expires_at: float


def read_claim(tags: Mapping[str, str]) -> Claim | None:
    """None unless all four tags are as fsbench writes them: anything else is someone else's."""
    try:
        expiry = datetime.strptime(tags[EXPIRES], "%Y-%m-%dT%H:%M:%S%z")
        claim = Claim(tags[RUN], tags[MACHINE], tags[OWNER], expiry.timestamp())
    except (KeyError, ValueError):
        return None
    return claim if re.fullmatch(MACHINE_NAME, claim.machine) else None


@dataclass(frozen=True)
class Resource:
    kind: str
    id: str
    region: str
    claim: Claim | None
    # Removes it by hand.
    command: str
    # Still listed, but no longer there.
    gone: bool = False
    # On its way out, or held by something that is: there is nothing to do but wait.
    leaving: bool = False


class Account(Protocol):
    @property
    def kinds(self) -> Sequence[str]:
        """In the order of removal."""

    def find(self, kind: str, machine: str | None = None) -> list[Resource]:
        """One machine's resources of a kind, or those of all machines."""

    def delete(self, resource: Resource) -> None:
        """Ask for its removal. It is no error if it is gone already, or cannot go just yet."""

    def set_expiry(self, entry: Entry, expiry: str) -> None:
        """Change the expiry tag of the machine's resources."""
