"""The errors that users see, and the exit statuses that go with them."""

from enum import IntEnum


class ExitStatus(IntEnum):
    FINE = 0
    REGRESSION = 1
    BAD_INPUT = 2
    TRIAL_FAILED = 3
    OTHER_FAILURE = 4
    INTERRUPTED = 130


class FsbenchError(Exception):
    """Printed without a traceback: what went wrong and where, then how to fix it."""

    exit_status = ExitStatus.OTHER_FAILURE

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n  {self.hint}" if self.hint else self.message


class BadInput(FsbenchError):
    """Bad input or a refusal, before anything was changed."""

    exit_status = ExitStatus.BAD_INPUT


class BadSetting(BadInput):
    """A fault at a key of a matrix entry. The matrix loader adds the file and line."""

    def __init__(self, key: tuple[str, ...] | str, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.key = (key,) if isinstance(key, str) else key


class HostLost(FsbenchError):
    """The connection to a host broke or could not be made. Trying again may work."""
