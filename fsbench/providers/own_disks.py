"""Settings shared by the targets whose machines the user already has."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from pydantic import BeforeValidator, Discriminator, Field, Tag

from fsbench.errors import BadSetting
from fsbench.providers.base import Device, Disk, LoopDisk, Provider, TargetSettings
from fsbench.settings import as_list

_Disk = Annotated[
    Annotated[str, Tag("<device>")] | Annotated[LoopDisk, Tag("<loop>")],
    Discriminator(lambda disk: "<device>" if isinstance(disk, str) else "<loop>"),
]


class OwnMachineSettings(TargetSettings):
    disks: Annotated[list[_Disk], BeforeValidator(as_list), Field(min_length=1)] = [LoopDisk()]
    install: bool = False


T = TypeVar("T", bound=OwnMachineSettings)


class OwnMachines(Provider[T]):
    def __init__(self, name: str, settings: T) -> None:
        super().__init__(name, settings)
        for disk in settings.disks:
            if isinstance(disk, str) and not disk.startswith("/"):
                raise BadSetting(
                    "disks",
                    f"{disk!r} is not the path of a device",
                    "write a full path such as /dev/disk/by-id/NAME, or {type: loop, size: 4GiB}",
                )

    def disks(self) -> list[Disk]:
        return [Device(disk) if isinstance(disk, str) else disk for disk in self.settings.disks]

    def disk_sizes(self) -> Sequence[int | None]:
        return [None if isinstance(disk, str) else disk.size for disk in self.settings.disks]

    def named_disks(self) -> Sequence[str]:
        return [disk for disk in self.settings.disks if isinstance(disk, str)]
