"""An existing mount. Only a folder that fsbench makes there is touched."""

from collections.abc import Sequence

from fsbench.errors import BadSetting
from fsbench.filesystems.base import Filesystem, FilesystemSettings
from fsbench.shell import DIR, LABEL, Shell, command, on_host, word


class DirectorySettings(FilesystemSettings):
    path: str


class Directory(Filesystem[DirectorySettings]):
    settings_type = DirectorySettings
    needs_disk = False

    def __init__(self, type_name: str, settings: DirectorySettings) -> None:
        super().__init__(type_name, settings)
        if not settings.path.startswith(("/", "~/")):
            raise BadSetting("path", f"{settings.path!r} is relative", "start it with / or ~/")

    def existing_path(self) -> Shell:
        return on_host(self.settings.path)

    def directory(self) -> Shell:
        return word(self.existing_path(), "/", LABEL)

    def create(self) -> Sequence[Shell]:
        return (command("mkdir", "--mode=700", DIR),)

    def destroy(self) -> Sequence[Shell]:
        return (Shell("remove_directory"),)
