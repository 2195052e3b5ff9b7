"""Amazon EC2."""

from fsbench.providers.ec2.provider import Ec2

__all__ = ["Ec2"]
