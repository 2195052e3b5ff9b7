"""The bare device, as a control and a ceiling."""

from fsbench.filesystems.base import Filesystem, FilesystemSettings


class Raw(Filesystem[FilesystemSettings]):
    raw = True
