"""What cloud-init does to a new machine."""

from collections.abc import Sequence

import yaml

from fsbench.providers.cloud.keys import KeyPair

# Started by timers, these would hold the package lock or use the disks in the middle of a trial.
_BACKGROUND_JOBS = ["apt-daily", "apt-daily-upgrade", "e2scrub_all", "fstrim", "man-db"]


def cloud_config(host_key: KeyPair, login_key: str = "", boot_commands: Sequence[list[str]] = ()) -> str:
    quieten = ["systemctl", "mask", "--runtime", *(f"{job}.service" for job in _BACKGROUND_JOBS)]
    config = {
        "ssh_keys": {"ed25519_private": host_key.private, "ed25519_public": host_key.public},
        "ssh_pwauth": False,
        # By default the first instance-store disk is mounted on /mnt.
        "mounts": [["ephemeral0"]],
        "bootcmd": [quieten, *boot_commands],
    }
    if login_key:
        config["ssh_authorized_keys"] = [login_key]
    return "#cloud-config\n" + yaml.safe_dump(config)
