"""Providers hand out machines with disks, and take them back."""

from typing import Any

from fsbench.plugins import Registry
from fsbench.providers.base import Provider

PROVIDERS: Registry[type[Provider[Any]]] = Registry(
    "fsbench.providers",
    {
        "local": "fsbench.providers.local:Local",
        "ssh": "fsbench.providers.ssh:Ssh",
        "ec2": "fsbench.providers.ec2:Ec2",
        "linode": "fsbench.providers.linode:Linode",
    },
)
