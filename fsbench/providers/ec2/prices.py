"""Prices from AWS's Price List API. If any part of a price is missing, the whole is unknown."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from fsbench.providers.cloud.waiting import CloudError
from fsbench.providers.ec2.api import Region
from fsbench.providers.ec2.images import IMAGES
from fsbench.providers.ec2.settings import GP3_IOPS, GP3_MIB_PER_S, Ebs, Ec2Settings

_HOURS_PER_MONTH = 730


@dataclass(frozen=True)
class Price:
    """Dollars an hour."""

    instance: float
    disks_and_address: float


def on_demand_price(ec2: Region, settings: Ec2Settings) -> Price:
    @cache
    def rates(service: str, **attributes: str) -> list[tuple[str, float]]:
        return _rates(ec2, service, attributes)

    if settings.image not in IMAGES:
        images = ec2("describe_images", ImageIds=[settings.image])["Images"]
        if not images or images[0].get("PlatformDetails") != "Linux/UNIX" or images[0].get("ProductCodes"):
            raise CloudError(f"{settings.image} may carry a licence fee")
    linux = {
        "operatingSystem": "Linux",
        "tenancy": "Shared",
        "preInstalledSw": "NA",
        "capacitystatus": "Used",
    }
    instance = _rate(
        rates("AmazonEC2", instanceType=settings.instance_type, **linux), f"BoxUsage:{settings.instance_type}"
    )
    monthly = sum(
        amount * _rate(rates("AmazonEC2", volumeApiName=disk.volume_type), usage)
        for disk in [Ebs.model_construct(size=settings.root_size), *settings.volumes]
        for usage, amount in _usage(disk).items()
        if amount > 0
    )
    address = 0.0
    if not settings.private_address:
        address = _rate(rates("AmazonVPC", group="VPCPublicIPv4Address"), "PublicIPv4:InUseAddress")
    return Price(instance, monthly / _HOURS_PER_MONTH + address)


def spot_price(ec2: Region, instance_type: str, zone: str) -> float | None:
    history = ec2(
        "describe_spot_price_history",
        InstanceTypes=[instance_type],
        AvailabilityZone=zone,
        ProductDescriptions=["Linux/UNIX"],
        StartTime=datetime.now(UTC),
    )["SpotPriceHistory"]
    return float(max(history, key=lambda item: item["Timestamp"])["SpotPrice"]) if history else None


def _usage(disk: Ebs) -> dict[str, float]:
    """How much of each of the price list's usage types a volume takes."""
    name = "piops" if disk.volume_type == "io1" else disk.volume_type
    iops = disk.iops or 0
    usage: dict[str, float] = {f"EBS:VolumeUsage.{name}": disk.gib, f"EBS:VolumeP-IOPS.{name}": iops}
    if name == "gp3":
        usage["EBS:VolumeP-IOPS.gp3"] = iops - GP3_IOPS
        usage["EBS:VolumeP-Throughput.gp3"] = ((disk.mib_per_s or 0) - GP3_MIB_PER_S) / 1024
    elif name == "io2":
        usage["EBS:VolumeP-IOPS.io2"] = min(iops, 32_000)
        usage["EBS:VolumeP-IOPS.io2.tier2"] = min(iops, 64_000) - 32_000
        usage["EBS:VolumeP-IOPS.io2.tier3"] = iops - 64_000
    return usage


def _rates(ec2: Region, service: str, attributes: dict[str, str]) -> list[tuple[str, float]]:
    terms = {"regionCode": ec2.name, "locationType": "AWS Region", **attributes}
    # The API answers for every region, but lives in only three.
    reply = ec2.ask(
        "pricing",
        "us-east-1",
        "get_products",
        ServiceCode=service,
        Filters=[{"Type": "TERM_MATCH", "Field": field, "Value": value} for field, value in terms.items()],
    )
    return [
        (product["product"]["attributes"].get("usagetype", ""), float(dimension["pricePerUnit"]["USD"]))
        for product in map(json.loads, reply.get("PriceList", ()))
        for term in product["terms"].get("OnDemand", {}).values()
        for dimension in term["priceDimensions"].values()
        if "USD" in dimension["pricePerUnit"]
    ]


def _rate(rates: list[tuple[str, float]], usage: str) -> float:
    # Outside us-east-1 a usage type starts with the region's code, as in EUW2-EBS:VolumeUsage.gp3.
    found = {rate for name, rate in rates if rate and (name == usage or name.endswith(f"-{usage}"))}
    if len(found) != 1:
        raise CloudError(f"the price list has {len(found)} prices for {usage}")
    return found.pop()
