"""A machine's throwaway SSH keys. They lie outside the run folder, which people publish."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class KeyPair:
    private: str = field(repr=False)
    public: str


def make_key_pair() -> KeyPair:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import (
        Encoding,
        NoEncryption,
        PrivateFormat,
        PublicFormat,
    )

    key = Ed25519PrivateKey.generate()
    return KeyPair(
        key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode(),
        key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode(),
    )


class Keys:
    def __init__(self, machine: str) -> None:
        state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
        self.machine = machine
        self.folder = Path(state, "fsbench", "keys", machine)
        self.identity = self.folder / "id_ed25519"
        self.known_hosts = self.folder / "known_hosts"

    def make_login_key(self) -> str:
        """Returns its public half."""
        key = make_key_pair()
        self._write(self.identity, key.private)
        return key.public

    def make_host_key(self) -> KeyPair:
        """Pins it. The private half goes to the machine and is not kept."""
        key = make_key_pair()
        self._write(self.known_hosts, f"{self.machine} {key.public}\n")
        return key

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _write(self, path: Path, text: str) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        path.write_text(text, encoding="ascii")
