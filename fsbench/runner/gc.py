"""Finds what dead runs left: here, on named hosts, and in the clouds."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack

from fsbench.errors import BadInput, FsbenchError
from fsbench.hosts.host import Host
from fsbench.hosts.local import LocalTransport
from fsbench.hosts.ssh_config import Destination, resolve
from fsbench.hosts.transport import Transport
from fsbench.providers import PROVIDERS
from fsbench.providers.base import Leftover
from fsbench.rig.leftovers import host_leftovers
from fsbench.rig.link import Link


def find_leftovers(
    hosts: Sequence[str], regions: Sequence[str], run_ids: Sequence[str], stack: ExitStack
) -> tuple[list[Leftover], list[FsbenchError]]:
    """What was found, and where the search failed. Connections stay open until `stack` ends."""
    found: list[Leftover] = []
    problems: list[FsbenchError] = []
    transports: list[Transport] = [LocalTransport()] if sys.platform == "linux" else []
    for transport in [*transports, *map(_over_ssh, hosts)]:
        host = Host(transport)
        stack.callback(host.close)
        try:
            found += host_leftovers(Link(host))
        except FsbenchError as problem:
            problems.append(problem)
    for provider in filter(None, map(PROVIDERS.find, PROVIDERS.names())):
        try:
            found += provider.find_leftovers(regions, run_ids)
        except FsbenchError as problem:
            problems.append(problem)
    return found, problems


def _over_ssh(host: str) -> Transport:
    from fsbench.hosts.ssh import SshTransport

    try:
        return SshTransport(resolve(Destination.parse(host)))
    except ValueError as error:
        raise BadInput(f"--host {host}: {error}") from error
