"""Launches one instance with all its volumes, so that they end together."""

from dataclasses import dataclass
from string import ascii_lowercase

from fsbench.errors import BadInput, FsbenchError
from fsbench.providers.cloud.ledger import Entry
from fsbench.providers.cloud.settings import whole_gib
from fsbench.providers.cloud.waiting import CloudError, retry, wait_for
from fsbench.providers.ec2.api import NO_CAPACITY, Json, Region
from fsbench.providers.ec2.hardware import Hardware, describe_hardware
from fsbench.providers.ec2.images import find_image
from fsbench.providers.ec2.network import find_subnets, tag_specifications
from fsbench.providers.ec2.settings import Ebs, Ec2Settings

_START_SECONDS = 900
_NEW_GROUP_SECONDS = 120


@dataclass(frozen=True)
class Blueprint:
    """What all the machines of a target are built from."""

    settings: Ec2Settings
    hardware: Hardware
    image: Json
    subnets: list[Json]

    def volume_names(self) -> list[str]:
        taken = {mapping["DeviceName"][-1] for mapping in self.image["BlockDeviceMappings"]}
        free = [f"/dev/sd{letter}" for letter in ascii_lowercase[5:] if letter not in taken]
        return free[: len(self.settings.volumes)]

    def store_names(self) -> list[str]:
        """Only instance store from before NVMe has to be asked for."""
        if self.hardware.store_is_nvme or not self.settings.uses_instance_store:
            return []
        return [f"/dev/sd{letter}" for letter in ascii_lowercase[1 : 1 + len(self.hardware.store)]]

    def mappings(self) -> list[Json]:
        volumes: dict[str, Json] = {}
        for mapping in self.image["BlockDeviceMappings"]:
            if "Ebs" in mapping:
                volumes[mapping["DeviceName"]] = {}
            if mapping["DeviceName"] == self.image["RootDeviceName"]:
                size = max(whole_gib(self.settings.root_size), mapping["Ebs"]["VolumeSize"])
                volumes[mapping["DeviceName"]] = {"VolumeType": "gp3", "VolumeSize": size}
        volumes |= zip(self.volume_names(), map(describe_volume, self.settings.volumes), strict=True)
        return [
            {"DeviceName": name, "Ebs": volume | {"DeleteOnTermination": True}}
            for name, volume in volumes.items()
        ] + [
            {"DeviceName": name, "VirtualName": f"ephemeral{n}"} for n, name in enumerate(self.store_names())
        ]


def describe_volume(disk: Ebs) -> Json:
    stated = {"Iops": disk.iops, "Throughput": disk.mib_per_s}
    return {"VolumeType": disk.volume_type, "VolumeSize": disk.gib} | {k: v for k, v in stated.items() if v}


def draw_up(ec2: Region, settings: Ec2Settings) -> Blueprint:
    hardware = describe_hardware(ec2, settings.instance_type)
    if settings.uses_instance_store and not hardware.store:
        raise BadInput(
            f"{settings.instance_type} has no instance store",
            "choose a type that has, such as c6id.large, or a disk of `type: ebs`",
        )
    return Blueprint(
        settings,
        hardware,
        find_image(ec2, settings.image, hardware.architecture),
        find_subnets(ec2, settings),
    )


def launch(ec2: Region, blueprint: Blueprint, entry: Entry, user_data: str) -> None:
    """In the first zone that has room."""
    for subnet in blueprint.subnets:
        try:
            with entry.asking_for("instance") as request:
                request.id = _run_instance(ec2, entry, _request(blueprint, entry, subnet, user_data))
            return
        except CloudError as error:
            # After an unclear failure an instance may exist, and another zone would make it two.
            if error.code not in NO_CAPACITY or error.unclear:
                raise
            cause = error.message
    raise FsbenchError(
        f"no zone had room for {blueprint.settings.instance_type} ({cause})",
        "try later with `fsbench resume`, or choose another `instance_type`, `subnet` or `region`",
    )


def wait_until_running(ec2: Region, blueprint: Blueprint, entry: Entry, address_key: str) -> Json:
    [instance_id] = entry.ids("instance")

    def look() -> Json | None:
        for instance in ec2.instances({"instance-id": instance_id}):
            state = instance["State"]["Name"]
            if state not in ("pending", "running"):
                reason = instance.get("StateReason", {}).get("Message", "no reason was given")
                raise FsbenchError(f"{instance_id} is {state} right after its launch: {reason}")
            attached = {mapping["DeviceName"] for mapping in instance.get("BlockDeviceMappings", ())}
            if state == "running" and instance.get(address_key) and attached >= set(blueprint.volume_names()):
                return instance
        return None

    return wait_for(look, f"{instance_id} to run with its address and volumes", _START_SECONDS, ec2.stopping)


def _run_instance(ec2: Region, entry: Entry, request: Json) -> str:
    def send() -> Json:
        try:
            return ec2("run_instances", **request)
        except CloudError as error:
            # A group that was made a moment ago may still be unknown.
            unknown = error.code in ("InvalidGroup.NotFound", "InvalidSecurityGroupID.NotFound")
            error.transient = unknown and bool(entry.ids("security group"))
            raise

    return str(retry(send, _NEW_GROUP_SECONDS, ec2.stopping)["Instances"][0]["InstanceId"])


def _request(blueprint: Blueprint, entry: Entry, subnet: Json, user_data: str) -> Json:
    settings = blueprint.settings
    tagged = ["instance", "volume", "network-interface"] + ["spot-instances-request"] * settings.spot
    request = {
        # Makes the call safe to repeat. EC2 does not compare zones, so each has a token of its own.
        "ClientToken": f"{entry.name}-{subnet['SubnetId']}",
        "ImageId": blueprint.image["ImageId"],
        "InstanceType": settings.instance_type,
        "MinCount": 1,
        "MaxCount": 1,
        "UserData": user_data,
        "InstanceInitiatedShutdownBehavior": "terminate",
        "MetadataOptions": {
            "HttpTokens": "required",
            "HttpEndpoint": "enabled",
            "HttpPutResponseHopLimit": 1,
        },
        "BlockDeviceMappings": blueprint.mappings(),
        "NetworkInterfaces": [
            {
                "DeviceIndex": 0,
                "SubnetId": subnet["SubnetId"],
                "Groups": [settings.security_group]
                if settings.security_group
                else entry.ids("security group"),
                "AssociatePublicIpAddress": not settings.private_address,
                "DeleteOnTermination": True,
            }
        ],
        "TagSpecifications": tag_specifications(entry, *tagged),
    }
    if settings.spot:
        options = {"SpotInstanceType": "one-time", "InstanceInterruptionBehavior": "terminate"}
        request["InstanceMarketOptions"] = {"MarketType": "spot", "SpotOptions": options}
    return request
