"""Caps a loop device's IOPS for this process and its children, as a slow cloud volume would."""

import os
import re
import secrets
from contextlib import contextmanager
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")


@contextmanager
def throttled(device, iops):
    """Gives a function from a new limit to the shell line that sets it."""
    number = Path(device).stat().st_rdev
    disk = f"{os.major(number)}:{os.minor(number)}"
    controller = "blkio" if (CGROUPS / "blkio").is_dir() else ""
    [own] = re.findall(rf"^\d+:{controller}:/(.*)$", Path("/proc/self/cgroup").read_text(), re.MULTILINE)
    group = CGROUPS / controller / f"fsbench-test-{secrets.token_hex(3)}"

    def limits(iops):
        if controller:
            return {
                group / f"blkio.throttle.{way}_iops_device": f"{disk} {iops}" for way in ("read", "write")
            }
        return {group / "io.max": f"{disk} riops={iops} wiops={iops}"}

    group.mkdir()
    try:
        for file, limit in limits(iops).items():
            file.write_text(limit)
        (group / "cgroup.procs").write_text(str(os.getpid()))
        yield lambda iops: "; ".join(f"echo {limit} > {file}" for file, limit in limits(iops).items())
    finally:
        for pid in (group / "cgroup.procs").read_text().split():
            (CGROUPS / controller / own / "cgroup.procs").write_text(pid)
        group.rmdir()
