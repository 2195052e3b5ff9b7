"""What the server says of itself, before and after a phase."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pymongo import MongoClient
from pymongo.errors import PyMongoError

from . import LOOPBACK, Failure, out, server

_SETTLE_SECONDS = 1


@contextmanager
def connect() -> Iterator[MongoClient[dict[str, Any]]]:
    server.insist_alive()
    client: MongoClient[dict[str, Any]] = MongoClient(LOOPBACK, server.port(), directConnection=True)
    try:
        yield client
    except PyMongoError as error:
        server.insist_alive(patience=2)
        raise Failure(f"mongod answered with an error: {error}") from error
    finally:
        client.close()


def start(*arguments: str) -> None:
    server.start(*arguments)
    with connect() as client:
        _snapshot(client, "before")


def finish(database: str = "", expected: str = "") -> None:
    """After a load, `expected` is the number of documents that must be there."""
    with connect() as client:
        _snapshot(client, "after")
        if expected:
            _check_count(client, database, int(expected))


def _snapshot(client: MongoClient[dict[str, Any]], name: str) -> None:
    status = client.admin.command("serverStatus")
    if "wiredTiger" not in status:
        raise Failure("this mongod does not use WiredTiger; remove `storageEngine` from `mongod`")
    snapshot = {
        "version": status["version"],
        "cpu_s": server.cpu_seconds(),
        "memory_mib": client.admin.command("hostInfo")["system"]["memLimitMB"],
        "opcounters": status["opcounters"],
        "documents": status["metrics"]["document"],
        "commands": {
            command: counts["total"]
            for command, counts in status["metrics"]["commands"].items()
            if isinstance(counts, dict) and counts.get("total")
        },
        "wiredTiger": {
            section: status["wiredTiger"].get(section, {})
            for section in ("block-manager", "cache", "checkpoint", "log", "transaction")
        },
    }
    out(f"server-{name}.json").write_text(json.dumps(snapshot, indent=1, default=str))


def _check_count(client: MongoClient[dict[str, Any]], name: str, expected: int) -> None:
    database = client[name]
    found = None
    # Unacknowledged inserts may still be arriving, so only a count that stands still is wrong.
    while True:
        earlier = found
        # Exact as long as the server has not crashed, and needs no scan.
        found = sum(database[each].estimated_document_count() for each in database.list_collection_names())
        if found == expected:
            return
        if found == earlier:
            complaints = out("load.err").read_text(errors="replace").splitlines()
            causes = [line[:300] for line in complaints if "exception" in line.lower()]
            raise Failure("\n".join([f"the load left {found} documents, not {expected}", *causes[:1]]))
        time.sleep(_SETTLE_SECONDS)
