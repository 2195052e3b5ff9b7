"""Write concerns, by the names that YCSB and sysbench-mongodb give them."""

from enum import Enum


class WriteConcern(Enum):
    UNACKNOWLEDGED = "unacknowledged"
    ACKNOWLEDGED = "acknowledged"
    JOURNALED = "journaled"
    MAJORITY = "majority"

    @classmethod
    def parse(cls, text: str) -> "WriteConcern":
        name = text.strip().lower().replace("-", "_")
        if name in ("replicas_safe", "replica_acknowledged"):
            raise ValueError(f"{text} waits for a second server, and there is only one; use journaled")
        try:
            return _OLD_NAMES.get(name) or cls(name)
        except ValueError:
            raise ValueError(
                f"{text!r} is not a write concern; use acknowledged (SAFE), journaled (FSYNC_SAFE), "
                "majority or unacknowledged (NORMAL)"
            ) from None

    def document(self) -> dict[str, object]:
        return _FORMS[self][0]

    def url_options(self) -> str:
        return _FORMS[self][1]


_OLD_NAMES = {
    "normal": WriteConcern.UNACKNOWLEDGED,
    "safe": WriteConcern.ACKNOWLEDGED,
    # It sent `fsync: true`. Servers of its time then waited for the journal; today's do not wait at all.
    "fsync_safe": WriteConcern.JOURNALED,
    "journal_safe": WriteConcern.JOURNALED,
}
_FORMS: dict[WriteConcern, tuple[dict[str, object], str]] = {
    WriteConcern.UNACKNOWLEDGED: ({"w": 0}, "w=0"),
    WriteConcern.ACKNOWLEDGED: ({"w": 1}, "w=1"),
    WriteConcern.JOURNALED: ({"w": 1, "j": True}, "w=1&journal=true"),
    WriteConcern.MAJORITY: ({"w": "majority"}, "w=majority"),
}
