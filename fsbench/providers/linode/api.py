"""Calls to Linode's API through its own client, with every failure turned into a CloudError."""

import os
import re
from collections.abc import Callable
from functools import cached_property, partial
from threading import Event
from typing import Any

from fsbench.providers.cloud.waiting import RETRY_SECONDS, UNSTOPPABLE, CloudError, retry

Json = dict[str, Any]

NOT_FOUND = "404"
BUSY_SECONDS = 600
_TIMEOUTS = (10, 60)
_TOKEN_HINT = "put a personal access token in LINODE_TOKEN; docs/linode.md lists the scopes that it needs"


def token() -> str:
    return os.environ.get("LINODE_TOKEN", "").strip()


class Api:
    """For one thread."""

    def __init__(self, stopping: Event = UNSTOPPABLE, patience: float = RETRY_SECONDS) -> None:
        self.stopping = stopping
        self._patience = patience

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        """For requests that are safe to repeat."""
        return retry(lambda: self._send(method, path, body), self._patience, self.stopping)

    def get(self, path: str) -> Json | None:
        try:
            return self.call("get", path)
        except CloudError as error:
            if error.code == NOT_FOUND:
                return None
            raise

    def listing(self, path: str) -> list[Json]:
        def read_pages() -> list[Json]:
            first = self._send("get", f"{path}?page=1&page_size=500")
            items = list(first["data"])
            for number in range(2, first["pages"] + 1):
                page = self._send("get", f"{path}?page={number}&page_size=500")
                if page["results"] != first["results"]:
                    # An item may have slipped onto a page that was read already.
                    raise CloudError(f"Linode: {path} keeps changing while it is read", transient=True)
                items += page["data"]
            return items

        return retry(read_pages, self._patience, self.stopping)

    def post_once(self, path: str, body: Json, find: Callable[[], Json | None]) -> Json:
        """Linode has no idempotency token, so after an unclear failure `find` looks before each new try."""
        may_be_done = False

        def attempt() -> Json:
            nonlocal may_be_done
            if may_be_done and (found := find()):
                return found
            try:
                return self._send("post", path, body)
            except CloudError as error:
                # The first request may have gone through just now, and its label is then taken.
                if may_be_done and not error.transient and (found := find()):
                    return found
                may_be_done |= error.unclear
                raise

        return retry(attempt, BUSY_SECONDS, self.stopping)

    @cached_property
    def _client(self) -> Any:
        # An illegal header would be quoted in the error that it causes.
        if not re.fullmatch(r"[!-~]+", token()):
            raise CloudError(f"LINODE_TOKEN {'is not a token' if token() else 'is not set'}", _TOKEN_HINT)
        from linode_api4 import LinodeClient

        url = os.environ.get("LINODE_URL", "https://api.linode.com").rstrip("/")
        # Its own retries repeat a POST blindly, and it has no timeout.
        client = LinodeClient(token(), base_url=f"{url}/v4", user_agent="fsbench", retry=False)
        client.session.request = partial(client.session.request, timeout=_TIMEOUTS)
        return client

    def _send(self, method: str, path: str, body: Json | None = None) -> Json:
        send = getattr(self._client, method)
        from linode_api4 import ApiError
        from requests import RequestException

        try:
            return dict(send(path, data=body) or {})
        except ApiError as error:
            wait = error.response.headers.get("Retry-After", "")
            raise CloudError(
                f"Linode: {str(error)[:500]}",
                _TOKEN_HINT if error.status in (401, 403) else "",
                code=str(error.status),
                transient=error.status == 429 or any("busy" in reason.lower() for reason in error.errors),
                unclear=error.status == 408 or error.status >= 500,
                retry_after=int(wait) if wait.isdecimal() else 0,
            ) from error
        except RequestException as error:
            raise CloudError(f"Linode: {method.upper()} {path}: {error}", unclear=True) from error
