import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("disks") and os.geteuid() != 0:
        pytest.skip("needs root, to make loop devices")


@pytest.fixture(autouse=True)
def private_environment(tmp_path_factory, monkeypatch):
    """No test sees the developer's cloud accounts or fsbench's real state, or asks a metadata address."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "LINODE_")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    for name, value in {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "FSBENCH_CACHE": str(home / "cache"),
        # Drawing would be most of a short run's time. Tests that look at charts pass --charts.
        "FSBENCH_CHARTS": "no",
        "XDG_STATE_HOME": str(home / "state"),
    }.items():
        monkeypatch.setenv(name, value)
