"""Prices, warnings and the recorded cost. The mocks' prices are in tests/support/clouds."""

import json
import subprocess
import sys
from pathlib import Path
from threading import Event

import pytest

from fsbench.providers.cloud.waiting import within
from fsbench.providers.ec2.api import Aws
from tests.support.cli import fsbench

HOUR = 3600
CONFIGS = Path(__file__).parents[2] / "configs"
# The root volume and the public address.
BASE = 16 * 0.0001 + 0.005


def ebs(size, **more):
    return [{"type": "ebs", "size": size, **more}]


@pytest.mark.parametrize(
    ("changes", "hourly"),
    [
        ({"disks": ebs("100GiB")}, 0.1 + BASE + 0.01),
        ({"disks": ebs("100GiB"), "region": "eu-west-2", "usd_per_hour": 7}, 0.1 + BASE + 0.01),
        ({"disks": ebs("100GiB", iops=5000, throughput="637MiB/s")}, 0.1 + BASE + 0.01 + 0.02 + 0.05),
        ({"disks": ebs("100GiB", volume_type="io1", iops=300)}, 0.1 + BASE + 0.02 + 0.03),
        ({"disks": ebs("100GiB", volume_type="io2", iops=74_000)}, 0.1 + BASE + 0.02 + 3.2 + 1.6 + 0.1),
        ({"instance_type": "c6id.large", "disks": "instance-store"}, 0.2 + BASE),
        ({"disks": ebs("4GiB"), "private_address": True, "ssh_from": "10.0.0.0/8"}, 0.1 + 0.002),
    ],
)
def test_ec2_prices(aws, changes, hourly):
    provider = aws.make(**changes)
    assert provider.cost(2 * HOUR) == pytest.approx(2 * hourly)
    assert provider.cost(1) == pytest.approx(hourly / 60)


def test_a_price_with_a_part_missing_is_unknown(aws):
    assert aws.make(disks=ebs("100GiB", volume_type="gp2")).cost(HOUR) is None


def test_linode_prices_go_by_region_and_by_the_hour_begun(linode):
    assert linode.make().cost(1) == 0.036
    assert linode.make(region="br-gru").cost(HOUR + 1) == 0.1
    assert linode.make(disks=[{"type": "linode-volume", "size": "100GiB"}]).cost(HOUR) == pytest.approx(0.051)


@pytest.mark.parametrize("fault", ["refuse", "lose"])
def test_without_the_api_a_price_is_the_stated_one_or_unknown(cloud, fault):
    cloud.fault = lambda call: fault
    assert cloud.make().cost(HOUR) is None
    assert cloud.make(usd_per_hour=2).cost(HOUR) == 2


def test_a_lookup_that_hangs_is_given_up():
    never = Event()
    assert within(0.01, never.wait) is None
    never.set()


def test_planning_leaves_the_metadata_service_out_of_the_chain(aws):
    def sources(**options):
        chain = Aws(**options)._open()._session.get_component("credential_provider")
        return {source.METHOD for source in chain.providers}

    assert sources() - sources(planning=True) == {"iam-role", "container-role"}


def test_the_cost_of_a_run_counts_replaced_machines_in_whole_hours(linode, run, skip_ahead):
    linode.lose(linode.make().acquire(0, run).facts["instance_id"])
    skip_ahead(HOUR)
    provider = linode.make()
    provider.acquire(0, run)
    provider.release(0, run)
    skip_ahead(10 * HOUR)
    assert provider.spent(run) == pytest.approx(3 * 0.036)


def test_an_abandoned_instance_is_charged_until_its_lease_ends(aws, run, skip_ahead):
    provider = aws.make()
    provider.acquire(0, run)
    skip_ahead(100 * HOUR)
    assert provider.cost(HOUR) < provider.spent(run) < provider.cost(1.5 * HOUR)


def test_spot_is_planned_at_the_ceiling_and_recorded_at_its_price(aws, run, skip_ahead):
    provider = aws.make(spot=True)
    assert provider.cost(HOUR) > 0.1
    provider.acquire(0, run)
    skip_ahead(HOUR)
    # moto's spot price is 0.00001.
    assert provider.spent(run) == pytest.approx(BASE + 0.0001, rel=0.1)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"instance_type": "m7i.4xlarge"}, None),
        ({"instance_type": "c6id.large", "disks": "instance-store"}, None),
        ({"disks": ebs("100GiB", volume_type="io2", iops=300)}, None),
        ({"instance_type": "m7i.4xlarge", "disks": ebs("100GiB", volume_type="gp2")}, "bursts to 3000 IOPS"),
        ({"instance_type": "t3.2xlarge", "disks": ebs("9GiB", volume_type="io2", iops=100)}, "CPU credits"),
        ({"disks": ebs("100GiB", iops=16_000)}, "allow 16000 IOPS and 125MiB/s, but m7i.large sustains 3600"),
    ],
)
def test_ec2_warnings(aws, changes, words):
    assert [words in warning for warning in aws.make(**changes).warnings()] == [True] * bool(words)


def test_linode_warnings(linode):
    assert not linode.make(instance_type="g6-dedicated-2").warnings()
    both = [{"type": kind, "size": "10GiB"} for kind in ("linode-disk", "linode-volume")]
    shared, burst, mixed = linode.make(disks=both).warnings()
    assert ("shares its CPUs" in shared, "bursts" in burst, "neither" in mixed) == (True, True, True)


@pytest.mark.parametrize("example", ["ec2", "linode"])
def test_the_examples_are_planned_without_credentials_or_any_sdk(example):
    plan = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "fsbench",
        "plan",
        CONFIGS / f"{example}.yaml",
        "--json",
    ]
    done = subprocess.run(plan, capture_output=True, text=True, check=True)
    figures = json.loads(done.stdout)
    assert (figures["cells"], figures["cost_usd"]) == (8, None)
    assert "fsbench.providers.cloud" in done.stderr
    assert not any(sdk in done.stderr for sdk in ("boto", "linode_api4", "paramiko", "cryptography"))


def test_plan_gives_each_targets_cost_and_creates_nothing(aws):
    targets = json.loads(fsbench("plan", CONFIGS / "ec2.yaml", "--json").stdout)["targets"]
    assert all(0 < each["cost_usd_min"] <= each["cost_usd"] for each in targets.values())
    assert {call.name for call in aws.calls} == {"pricing:GetProducts", "ec2:DescribeInstanceTypes"}
