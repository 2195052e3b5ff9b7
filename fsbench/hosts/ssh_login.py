"""Logs in with the keys that ssh would offer, in its order. Nothing ever prompts."""

import contextlib
import copy
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.agent import AgentSSH
from paramiko.pkey import PublicBlob, UnknownKeyType

from fsbench.errors import BadInput
from fsbench.hosts.ssh_config import Endpoint


class LoginRefused(BadInput):
    """The host accepted none of the keys."""


class _Agent(AgentSSH):
    """paramiko's own client reaches only $SSH_AUTH_SOCK, not an IdentityAgent."""

    def __init__(self, connection: socket.socket, path: str | None) -> None:
        super().__init__()
        if path:
            with contextlib.suppress(OSError, paramiko.SSHException):
                connection.connect(path)
                self._connect(connection)  # type: ignore[attr-defined]


def log_in(connection: paramiko.Transport, endpoint: Endpoint) -> None:
    offered: list[str] = []
    unusable: list[str] = []
    with socket.socket(socket.AF_UNIX) as agent_socket:
        agent_keys = _Agent(agent_socket, endpoint.agent_socket).get_keys()
        for source, key in _keys(endpoint, agent_keys, unusable):
            offered.append(source)
            try:
                further = connection.auth_publickey(endpoint.user, key)
            except paramiko.BadAuthenticationType as error:
                further = error.allowed_types
            except paramiko.SSHException:
                if connection.is_active():
                    continue
                if len(offered) == 1:
                    raise
                unusable.append("then it hung up, as hosts do after too many keys")
                break
            if connection.is_authenticated():
                return
            if "publickey" not in further:
                raise LoginRefused(
                    f"{endpoint.name}: wants {' or '.join(further)} from {endpoint.user}",
                    "fsbench logs in with a key alone, since it must reconnect unattended: allow that there",
                )
    outcome = f"it accepted none of: {', '.join(dict.fromkeys(offered))}" if offered else "there is no key"
    raise LoginRefused(
        f"{endpoint.name}: cannot log in as {endpoint.user}: {'; '.join([outcome, *unusable])}",
        "check the user name; then add the right key to the agent with `ssh-add`,"
        " or name it as the target's `identity_file`",
    )


def _keys(
    endpoint: Endpoint, agent_keys: Sequence[paramiko.AgentKey], unusable: list[str]
) -> Iterator[tuple[str, paramiko.PKey]]:
    """Each key with where it is from. Files that cannot be used are explained in `unusable`."""
    named = {_public_key(file): file for file in endpoint.identity_files}
    for key in sorted(agent_keys, key=lambda key: key.blob not in named):
        if key.blob in named or not endpoint.identities_only:
            yield "the agent's keys", key
    held = {named.get(key.blob) for key in agent_keys}
    for file in endpoint.identity_files:
        if file in held:
            continue
        try:
            yield from ((str(file), key) for key in _load(file, endpoint.certificate_files))
        except FileNotFoundError:
            continue
        except OSError as error:
            unusable.append(f"{file} cannot be read ({error.strerror})")
        except (TypeError, paramiko.PasswordRequiredException):
            unusable.append(f"{file} has a passphrase and is not in the agent")
        except (ValueError, UnknownKeyType, UnsupportedAlgorithm, paramiko.SSHException):
            unusable.append(f"{file} is not an Ed25519, ECDSA or RSA private key in OpenSSH's format")


def _load(file: Path, certificates: Sequence[Path]) -> Iterator[paramiko.PKey]:
    """The key with each certificate that it may have, then bare."""
    key = paramiko.PKey.from_path(file)
    if key.public_blob:
        yield copy.copy(key)
        key.public_blob = None
    for certificate in certificates:
        certified = copy.copy(key)
        with contextlib.suppress(OSError, ValueError):
            certified.load_certificate(str(certificate))
            yield certified
    yield key


def _public_key(file: Path) -> bytes | None:
    """ssh lets a public key name the agent's copy of its private half."""
    public = file if file.suffix == ".pub" else Path(f"{file}.pub")
    try:
        return bytes(PublicBlob.from_file(str(public)).key_blob)  # type: ignore[arg-type]
    except (OSError, ValueError):
        return None
