"""Linode, which is also sold as Akamai Cloud."""

from fsbench.providers.linode.provider import Linode

__all__ = ["Linode"]
