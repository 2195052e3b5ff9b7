"""Retries and polls, each with a deadline."""

import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from threading import Event, Thread
from typing import TypeVar

from fsbench.errors import FsbenchError
from fsbench.units import format_duration

T = TypeVar("T")

# For waits that an interrupt must not cut short, such as teardown.
UNSTOPPABLE = Event()
RETRY_SECONDS = 90
# Before anything is made, someone is waiting at the terminal and nothing is at stake.
CHECK_SECONDS = 5


class CloudError(FsbenchError):
    """An API call failed. If `transient`, it may work later; if `unclear`, it may have worked already."""

    def __init__(
        self,
        message: str,
        hint: str = "",
        *,
        code: str = "",
        transient: bool = False,
        unclear: bool = False,
        retry_after: float = 0,
    ) -> None:
        super().__init__(message, hint)
        self.code = code
        self.transient = transient or unclear
        self.unclear = unclear
        self.retry_after = retry_after


class Interrupted(CloudError):
    def __init__(self) -> None:
        super().__init__("interrupted")


class Clock:
    """Wall time, since leases and ledgers outlive the process."""

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float, stopping: Event) -> None:
        stopping.wait(seconds)


clock = Clock()


def attempts(seconds: float, stopping: Event) -> Iterator[None]:
    """Yields at once, then ever less often, and a last time once `seconds` have passed."""
    deadline = clock.now() + seconds
    pause = 0.5
    while not stopping.is_set():
        is_last = clock.now() >= deadline
        yield
        if is_last:
            return
        # The jitter keeps a fleet's threads from calling in step.
        clock.sleep(min(pause * random.uniform(0.8, 1.2), max(deadline - clock.now(), 0)), stopping)
        pause = min(pause * 1.5, 5)
    raise Interrupted


def wait_for(look: Callable[[], T | None], what: str, seconds: float, stopping: Event) -> T:
    for _ in attempts(seconds, stopping):
        if found := look():
            return found
    raise CloudError(f"gave up after {format_duration(seconds)} of waiting for {what}", code="timeout")


def retry(call: Callable[[], T], seconds: float, stopping: Event) -> T:
    """Repeat a call while it fails transiently. The last error is `unclear` if any was."""
    errors: list[CloudError] = []
    try:
        for _ in attempts(seconds, stopping):
            try:
                return call()
            except CloudError as error:
                errors.append(error)
                if not error.transient or not seconds:
                    break
                clock.sleep(min(error.retry_after, seconds), stopping)
    except Interrupted as interruption:
        errors.append(interruption)
    errors[-1].unclear = any(error.unclear for error in errors)
    raise errors[-1]


def within(seconds: float, ask: Callable[[], T]) -> T | None:
    """None if the answer fails or is late. Socket timeouts would not cover DNS or a credential helper."""
    answer: Future[T | None] = Future()

    def work() -> None:
        try:
            answer.set_result(ask())
        except FsbenchError:
            answer.set_result(None)
        except Exception as error:
            answer.set_exception(error)

    Thread(target=work, daemon=True).start()
    try:
        return answer.result(seconds)
    except TimeoutError:
        return None
