"""Whether a mount option that was asked for is in effect. The kernel respells some, and never lists others."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

_NEVER_LISTED = re.compile(
    r"defaults|async|atime|diratime|dev|exec|suid|(no)?(auto|iversion|mand|users?)|nofail|_netdev|silent|loud"
    r"|no(lazy|rela|stricta)time|strictatime|dax=(inode|never)|x-.*|comment=.*"
)
_OVERRIDDEN_BY = {"async": {"sync"}, "strictatime": {"noatime", "relatime"}}
_MULTIPLIERS = {"": 1, "k": 1024, "m": 1024**2, "g": 1024**3}


@dataclass(frozen=True)
class Dialect:
    # How the kernel lists an option that can be asked for in another way.
    respelled: Mapping[str, str] = field(default_factory=dict)
    # Matches the options that it leaves out of the list even when they are in effect.
    unlisted: str = ".*"

    def ignored(self, asked: Sequence[str], listed: Collection[str]) -> list[str]:
        shown = {self._canonical(option) for option in listed}
        return [option for option in asked if not self._in_effect(self._canonical(option), shown)]

    def _canonical(self, option: str) -> str:
        option = "dax=always" if option == "dax" else self.respelled.get(option, option)
        if size := re.fullmatch(r"(\w+)=(\d+)([kmg]?)", option, re.IGNORECASE):
            return f"{size[1]}={int(size[2]) * _MULTIPLIERS[size[3].lower()]}"
        return option

    def _in_effect(self, option: str, shown: set[str]) -> bool:
        # The kernel fills in defaults: `compress` shows as `compress=zlib:3`.
        if any(each == option or each.startswith((f"{option}=", f"{option}:")) for each in shown):
            return True
        name = option.partition("=")[0]
        opposite = name.removeprefix("no") if name.startswith("no") else f"no{name}"
        if {each.partition("=")[0] for each in shown} & {opposite, *_OVERRIDDEN_BY.get(name, ())}:
            return False
        return bool(_NEVER_LISTED.fullmatch(option) or re.fullmatch(self.unlisted, option))
