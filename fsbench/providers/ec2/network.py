"""Where an instance may be launched, and who may reach it."""

from collections.abc import Sequence

from fsbench.errors import BadInput
from fsbench.providers.cloud.ledger import Entry
from fsbench.providers.cloud.resources import tags_for
from fsbench.providers.cloud.waiting import CloudError, wait_for
from fsbench.providers.ec2.api import Json, Region, filters
from fsbench.providers.ec2.hardware import not_offered
from fsbench.providers.ec2.settings import Ec2Settings

_VISIBLE_SECONDS = 300


def find_subnets(ec2: Region, settings: Ec2Settings) -> list[Json]:
    """The stated subnet, or the default one of each zone that has the instance type."""
    search = filters({"subnet-id": settings.subnet} if settings.subnet else {"default-for-az": "true"})
    subnets = ec2("describe_subnets", Filters=search)["Subnets"]
    if not subnets:
        raise BadInput(
            f"{ec2.name} has no {settings.subnet or 'default VPC'}",
            "name one of the region's subnets in the target, as in `subnet: subnet-0123456789abcdef0`",
        )
    if settings.security_group:
        search = filters({"group-id": settings.security_group, "vpc-id": subnets[0]["VpcId"]})
        if not ec2("describe_security_groups", Filters=search)["SecurityGroups"]:
            raise BadInput(
                f"{subnets[0]['VpcId']} in {ec2.name} has no {settings.security_group}",
                "name a `security_group` and a `subnet` of the same VPC",
            )
    offerings = ec2(
        "describe_instance_type_offerings",
        LocationType="availability-zone",
        Filters=filters({"instance-type": settings.instance_type}),
    )["InstanceTypeOfferings"]
    zones = {offering["Location"] for offering in offerings}
    usable = [subnet for subnet in subnets if subnet["AvailabilityZone"] in zones]
    if not usable:
        raise not_offered(settings.instance_type, ", ".join(subnet["AvailabilityZone"] for subnet in subnets))
    return sorted(usable, key=lambda subnet: subnet["AvailabilityZone"])


def tag_specifications(entry: Entry, *resource_types: str) -> list[Json]:
    tags = [{"Key": key, "Value": value} for key, value in {"Name": entry.name, **tags_for(entry)}.items()]
    return [{"ResourceType": kind, "Tags": tags} for kind in resource_types]


def create_security_group(ec2: Region, entry: Entry, vpc: str) -> None:
    with entry.asking_for("security group") as request:
        # A duplicate is our own, from a call whose reply was lost.
        request.id = ec2(
            "create_security_group",
            "InvalidGroup.Duplicate",
            GroupName=entry.name,
            Description="SSH to one fsbench machine",
            VpcId=vpc,
            TagSpecifications=tag_specifications(entry, "security-group"),
        ).get("GroupId")
    request.id = request.id or _own_group(ec2, entry)["GroupId"]


def admit(ec2: Region, entry: Entry, ranges: Sequence[str], port: int) -> None:
    """Make these the only ranges that the machine's own group lets in."""
    group = _own_group(ec2, entry)
    admitted = {item["CidrIp"] for rule in group["IpPermissions"] for item in rule["IpRanges"]}

    def change(operation: str, done_already: str, cidrs: set[str]) -> bool:
        rule = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port}
        try:
            if cidrs:
                permissions = [rule | {"IpRanges": [{"CidrIp": cidr} for cidr in sorted(cidrs)]}]
                ec2(operation, done_already, GroupId=group["GroupId"], IpPermissions=permissions)
        except CloudError as error:
            if error.code != "InvalidGroup.NotFound":
                raise
            return False
        return True

    wait_for(
        lambda: (
            change("authorize_security_group_ingress", "InvalidPermission.Duplicate", set(ranges) - admitted)
            and change("revoke_security_group_ingress", "InvalidPermission.NotFound", admitted - set(ranges))
        ),
        f"EC2 to know {group['GroupId']}",
        _VISIBLE_SECONDS,
        ec2.stopping,
    )


def _own_group(ec2: Region, entry: Entry) -> Json:
    def look() -> list[Json]:
        return list(
            ec2("describe_security_groups", Filters=filters({"group-name": entry.name}))["SecurityGroups"]
        )

    return wait_for(look, f"EC2 to list the security group {entry.name}", _VISIBLE_SECONDS, ec2.stopping)[0]
