"""Filesystems: they say how to make, mount, describe and remove one variant."""

from typing import Any

from fsbench.filesystems.base import Filesystem
from fsbench.plugins import Registry

FILESYSTEMS: Registry[type[Filesystem[Any]]] = Registry(
    "fsbench.filesystems",
    {
        "ext4": "fsbench.filesystems.ext4:Ext4",
        "ext3": "fsbench.filesystems.ext4:Ext4",
        "ext2": "fsbench.filesystems.ext4:Ext4",
        "xfs": "fsbench.filesystems.xfs:Xfs",
        "btrfs": "fsbench.filesystems.btrfs:Btrfs",
        "zfs": "fsbench.filesystems.zfs:Zfs",
        "raw": "fsbench.filesystems.raw:Raw",
        "directory": "fsbench.filesystems.directory:Directory",
    },
)
