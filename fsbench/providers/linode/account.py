"""Finds, retags and deletes fsbench's resources in a Linode account."""

import re

from fsbench.providers.cloud.ledger import Entry
from fsbench.providers.cloud.resources import EXPIRES, Resource, read_claim, tags_for
from fsbench.providers.cloud.waiting import CloudError
from fsbench.providers.linode.api import NOT_FOUND, Api, Json

PATHS = {"instance": "/linode/instances", "volume": "/volumes", "firewall": "/networking/firewalls"}
_CLI_NAMES = {"instance": "linodes", "volume": "volumes", "firewall": "firewalls"}
# A firewall has no region of its own, and `gc --region` has to find it.
_REGION = "fsb-region"


def tag_list(entry: Entry) -> list[str]:
    return [f"{key}:{value}" for key, value in {**tags_for(entry), _REGION: entry.region}.items()]


class LinodeAccount:
    kinds = tuple(PATHS)

    def __init__(self, api: Api) -> None:
        self._api = api

    def find(self, kind: str, machine: str | None = None) -> list[Resource]:
        found = []
        for item in self._api.listing(PATHS[kind]):
            resource = _resource(kind, item)
            claimed = resource.claim and machine in (None, resource.claim.machine)
            # The label finds what a restricted user made, who cannot set tags.
            if claimed or (machine and re.fullmatch(rf"{machine}(-\d)?", item["label"])):
                found.append(resource)
        return found

    def delete(self, resource: Resource) -> None:
        try:
            self._api.call("delete", f"{PATHS[resource.kind]}/{resource.id}")
        except CloudError as error:
            still_busy = error.transient and not error.unclear
            if error.code != NOT_FOUND and not still_busy:
                raise

    def set_expiry(self, entry: Entry, expiry: str) -> None:
        for kind, path in PATHS.items():
            for resource_id in entry.ids(kind):
                # A PUT replaces all tags, and the account's owner may have added some.
                tags = self._api.call("get", f"{path}/{resource_id}")["tags"]
                kept = [tag for tag in tags if not tag.startswith(f"{EXPIRES}:")]
                self._api.call("put", f"{path}/{resource_id}", {"tags": [*kept, f"{EXPIRES}:{expiry}"]})


def _resource(kind: str, item: Json) -> Resource:
    tags = dict(tag.split(":", 1) for tag in item["tags"] if ":" in tag)
    return Resource(
        kind,
        str(item["id"]),
        item.get("region") or tags.get(_REGION, ""),
        read_claim(tags),
        f"linode-cli {_CLI_NAMES[kind]} delete {item['id']}",
        gone=item["status"] == "deleted",
        # A volume outlives its Linode, and can be deleted only once that has let go of it.
        leaving=item["status"] in ("deleting", "creating") or bool(item.get("linode_id")),
    )
