"""Starts, watches and stops a mongod of our own."""

from __future__ import annotations

import os
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

from . import LOOPBACK, Failure, out
from .obituary import obituary

_POLL_SECONDS = 0.02
_PORT_TAKEN = 48
_PORT_TRIES = 5
# mongod outlives the step that starts it, so a shell stays behind to note how it ended.
_KEEPER = '"$@" & echo $! >"$0.pid"; wait $!; echo $? >"$0.status"'


def start(dbpath: str, program: str, *options: str) -> None:
    Path(dbpath).mkdir(exist_ok=True)
    for _ in range(_PORT_TRIES):
        _launch([program, f"--dbpath={Path(dbpath).resolve()}", *options])
        # Only its log proves that the port is ours; connecting to find out could reach another server.
        while _exit_status() is None:
            if _pid() and "waiting for connections" in _log().lower():
                return
            time.sleep(_POLL_SECONDS)
        if _exit_status() != _PORT_TAKEN:
            break
    raise Failure(obituary("did not start", _exit_status(), _log()))


def stop() -> None:
    """A clean shutdown, whose checkpoint leaves nothing for the next mongod to recover."""
    if not out("mongod.pid").exists():
        return
    insist_alive()
    os.kill(_pid(), signal.SIGTERM)
    while _is_alive():
        time.sleep(_POLL_SECONDS)
    if _final_status() != 0:
        raise Failure(obituary("did not shut down cleanly", _exit_status(), _log()))


def supervise(*command: str) -> None:
    """Run a client and note its CPU time. Left alone, one whose server has died retries for hours."""
    insist_alive()
    client = subprocess.Popen(command)
    while client.poll() is None and _is_alive():
        time.sleep(0.1)
    client.kill()
    client.wait()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    out("client.cpu").write_text(f"{used.ru_utime + used.ru_stime}\n")
    # A crashing mongod drops its connections a moment before it is gone.
    insist_alive(patience=2 if client.returncode else 0)
    if client.returncode:
        raise SystemExit(client.returncode if client.returncode > 0 else "the client was killed by a signal")


def insist_alive(patience: float = 0) -> None:
    deadline = time.monotonic() + patience
    while _is_alive():
        if time.monotonic() >= deadline:
            return
        time.sleep(_POLL_SECONDS)
    raise Failure(obituary("died", _final_status(), _log()))


def port() -> int:
    return int(out("mongod.port").read_text())


def cpu_seconds() -> float:
    user, system = _process_status()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _launch(command: list[str]) -> None:
    for stale in ("mongod.pid", "mongod.status"):
        out(stale).unlink(missing_ok=True)
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        free_port = probe.getsockname()[1]
    out("mongod.port").write_text(f"{free_port}\n")
    listen = [f"--bind_ip={LOOPBACK}", f"--port={free_port}", "--nounixsocket"]
    with out("mongod.log").open("wb") as log:
        subprocess.Popen(
            ["sh", "-c", _KEEPER, str(out("mongod")), *command, *listen],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
        )


def _number(name: str) -> int | None:
    try:
        return int(out(name).read_text())
    except (FileNotFoundError, ValueError):  # not written yet, or only just made
        return None


def _pid() -> int:
    return _number("mongod.pid") or 0


def _exit_status() -> int | None:
    return _number("mongod.status")


def _final_status() -> int | None:
    """Gives the keeper a moment to write; None if it was killed too."""
    deadline = time.monotonic() + 5
    while _exit_status() is None and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return _exit_status()


def _process_status() -> list[str]:
    """The fields of proc_pid_stat(5), from the state on."""
    return Path(f"/proc/{_pid()}/stat").read_text().rpartition(")")[2].split()


def _is_alive() -> bool:
    # The status comes first: once mongod has ended, its id may belong to another process.
    try:
        return _exit_status() is None and _process_status()[0] != "Z"
    except OSError:
        return False


def _log() -> str:
    return out("mongod.log").read_text(encoding="utf-8", errors="replace")
