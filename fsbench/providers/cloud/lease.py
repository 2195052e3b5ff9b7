"""How long a machine may live without word from its controller."""

from fsbench.shell import Shell, packaged

# Covers the longest waits of `acquire` together, and the installing of tools after it.
FIRST_SECONDS = 3600
# Granted beyond what is asked for, so that most renewals need no call at all.
SLACK_SECONDS = 900
# So a renewal that fails can be tried again before it matters.
MARGIN_SECONDS = 300

_IS_ACTIVE = "systemctl is-active --quiet fsbench-dead-man"
# Without D-Bus, only root can ask.
IS_ARMED = Shell(f"{_IS_ACTIVE} || as_root {_IS_ACTIVE}")
_SCRIPT = "/run/fsbench-dead-man.sh"


def dead_man_commands(user: str) -> list[list[str]]:
    """For cloud-init's `bootcmd`, which runs early and at every boot."""
    source = packaged("fsbench.providers.cloud", "dead_man.sh")
    unit = ["--unit=fsbench-dead-man", "--property=Restart=on-failure", "--property=OOMScoreAdjust=-1000"]
    return [
        ["sh", "-c", f'printf %s "$0" >{_SCRIPT}', str(source)],
        ["systemd-run", "--no-block", *unit, "/bin/sh", _SCRIPT, user, str(FIRST_SECONDS)],
    ]


def renewal(seconds: float) -> Shell:
    """By the machine's own clock, which need not agree with the controller's."""
    return Shell(f'touch --date="@$(($(date +%s) + {round(seconds)}))" "$HOME/.fsbench-lease"')
