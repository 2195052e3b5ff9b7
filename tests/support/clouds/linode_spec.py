"""Checks requests and replies against Linode's OpenAPI description."""

import json
import re
from functools import cache

from linode_api4 import InterfaceGeneration
from openapi_schema_validator import OAS30Validator

from tests.support.shared import SHARED


@cache
def _paths():
    paths = json.loads((SHARED / "linode" / "openapi-subset.json").read_text())["paths"]
    # Fixed words first, so that /volumes/types is not taken for a volume.
    return dict(sorted(paths.items(), key=lambda item: item[0].count("{")))


def find_operation(method, path):
    """Its name, as in `GET /volumes/{volumeId}`, and its description."""
    for template, operations in _paths().items():
        pattern = re.sub(r"\{\w+\}", "[^/]+", template.replace("{imageId}", "[^/]+/[^/]+"))
        if re.fullmatch(pattern, path) and method.lower() in operations:
            return f"{method} {template.removeprefix('/{apiVersion}')}", operations[method.lower()]
    raise AssertionError(f"Linode's API has no {method} {path}")


def scopes(name):
    method, path = name.split()
    security = _paths()["/{apiVersion}" + path][method.lower()].get("security", ())
    return {scope for scheme in security for scope in scheme.get("oauth", ())}


def check_request(operation, body):
    if body and "interface_generation" in body:
        # Newer than the description, so the official client's values decide.
        body = dict(body)
        InterfaceGeneration(body.pop("interface_generation"))
    if body is not None or operation.get("requestBody", {}).get("required"):
        _check(operation["requestBody"], body)


def check_reply(operation, status, body):
    # A few operations describe no error reply.
    if reply := operation["responses"].get("200" if status == 200 else "default"):
        _check(reply, body)


def _check(part, body):
    OAS30Validator(_mended(part["content"]["application/json"]["schema"])).validate(body)


def _mended(schema):
    """Without the description's own faults, which reject good messages."""
    if not isinstance(schema, dict):
        return schema
    schema = {key: _mended(value) for key, value in schema.items()}
    parts = [_mended(part) for part in schema.get("allOf", ())]
    # Each part of an allOf forbids the properties of the others.
    if parts and all("properties" in part for part in parts):
        del schema["allOf"]
        schema["properties"] = {key: value for part in parts for key, value in part["properties"].items()}
        schema["additionalProperties"] = False
    # Its text says that a slot, and either id in it, can be null.
    if "disk_id" in schema.get("properties", {}):
        schema["nullable"] = True
        for each in schema["properties"].values():
            each["nullable"] = True
    return schema
