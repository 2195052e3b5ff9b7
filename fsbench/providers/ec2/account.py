"""Finds, retags and deletes fsbench's resources in one region."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from fsbench.providers.base import Leftover
from fsbench.providers.cloud import teardown
from fsbench.providers.cloud.ledger import Entry
from fsbench.providers.cloud.resources import EXPIRES, MACHINE, Resource, read_claim
from fsbench.providers.cloud.waiting import CloudError
from fsbench.providers.ec2.api import DENIED, NO_CREDENTIALS, Aws, Json, Region, filters


class Ec2Account:
    kinds = ("instance", "volume", "security group")

    def __init__(self, ec2: Region) -> None:
        self._ec2 = ec2

    def find(self, kind: str, machine: str | None = None) -> list[Resource]:
        return [resource for resource in self._search(kind, machine) if resource.claim]

    def delete(self, resource: Resource) -> None:
        if resource.kind == "instance":
            self._ec2("terminate_instances", "InvalidInstanceID.NotFound", InstanceIds=[resource.id])
        elif resource.kind == "volume":
            self._ec2("delete_volume", "InvalidVolume.NotFound", "VolumeInUse", VolumeId=resource.id)
        else:
            self._ec2(
                "delete_security_group", "InvalidGroup.NotFound", "DependencyViolation", GroupId=resource.id
            )

    def set_expiry(self, entry: Entry, expiry: str) -> None:
        ids = [*entry.ids("instance"), *entry.facts["volume_ids"].values(), *entry.ids("security group")]
        self._ec2("create_tags", Resources=ids, Tags=[{"Key": EXPIRES, "Value": expiry}])

    def _search(self, kind: str, machine: str | None) -> list[Resource]:
        search: dict[str, str | list[str]] = {f"tag:{MACHINE}": machine} if machine else {"tag-key": MACHINE}
        if kind == "instance":
            return [
                self._resource(
                    kind,
                    item,
                    "InstanceId",
                    "terminate-instances --instance-ids",
                    gone=item["State"]["Name"] == "terminated",
                    leaving=item["State"]["Name"] == "shutting-down",
                )
                for item in self._ec2.instances(search)
            ]
        if kind == "volume":
            return [
                self._resource(
                    kind,
                    item,
                    "VolumeId",
                    "delete-volume --volume-id",
                    gone=item["State"] == "deleted",
                    leaving=item["State"] not in ("available", "error"),
                )
                for item in self._ec2("describe_volumes", Filters=filters(search))["Volumes"]
            ]
        return [
            self._resource(kind, item, "GroupId", "delete-security-group --group-id")
            for item in self._ec2("describe_security_groups", Filters=filters(search))["SecurityGroups"]
        ]

    def _resource(
        self, kind: str, item: Json, id_key: str, removal: str, *, gone: bool = False, leaving: bool = False
    ) -> Resource:
        claim = read_claim({tag["Key"]: tag["Value"] for tag in item.get("Tags", ())})
        command = f"aws ec2 {removal} {item[id_key]} --region {self._ec2.name}"
        return Resource(kind, item[id_key], self._ec2.name, claim, command, gone, leaving)


def find_everywhere(regions: Sequence[str], run_ids: Sequence[str]) -> list[Leftover] | None:
    """In the named regions that are AWS's, or in all that the account has enabled."""
    aws = Aws()
    try:
        enabled = [
            item["RegionName"] for item in Region(aws, aws.home_region())("describe_regions")["Regions"]
        ]
    except CloudError as error:
        if error.code == NO_CREDENTIALS:
            return None
        raise
    chosen = [region for region in enabled if not regions or region in regions]
    refusals = []

    def search(region: str) -> list[Leftover]:
        try:
            return teardown.find_leftovers(Ec2Account(Region(aws, region)), run_ids)
        except CloudError as error:
            # Organisations often close most regions, and then fsbench has made nothing there.
            if regions or error.code not in DENIED:
                raise
            refusals.append(error)
            return []

    with ThreadPoolExecutor(8) as pool:
        found = [leftover for some in pool.map(search, chosen) for leftover in some]
    if refusals and len(refusals) == len(chosen):
        raise refusals[0]
    return found
