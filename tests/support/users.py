"""A user account that lasts for one test."""

import os
import pwd
import secrets
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.cli import FSBENCH
from tests.support.disks import sh


@contextmanager
def temporary_user(sudo=False, shell="/bin/bash"):
    name = f"fsbench-test-{secrets.token_hex(3)}"
    rule = Path("/etc/sudoers.d", name)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        # "*" is no password, but unlike the default it does not lock the account for SSH keys.
        sh(
            "flock",
            "/run/lock/fsbench-test-users",
            "useradd",
            "-M",
            "-N",
            "-d",
            home,
            "-s",
            shell,
            "-p",
            "*",
            name,
        )
        try:
            user = pwd.getpwnam(name)
            os.chown(home, user.pw_uid, user.pw_gid)
            if sudo:
                rule.write_text(f"{name} ALL=(ALL) NOPASSWD: ALL\n")
            yield user
        finally:
            rule.unlink(missing_ok=True)
            sh("flock", "/run/lock/fsbench-test-users", "userdel", "--force", name)


def run_as(user, *arguments, status=0):
    """Run fsbench as that user, who may read any file, since the interpreter may lie in root's home."""
    rights = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    become = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups", *rights]
    environment = {"HOME": user.pw_dir, "PATH": "/usr/bin:/bin", "FSBENCH_CHARTS": "no"}
    done = subprocess.run(
        [*become, *FSBENCH, *map(str, arguments)],
        cwd=user.pw_dir,
        env=environment,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done
