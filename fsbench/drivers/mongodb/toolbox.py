"""What goes into fsbench's cache on the target, and how a step calls it."""

import hashlib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from fsbench.shell import CACHE, Shell, command, packaged, script, word
from fsbench.tools import Tool

PIP = Tool("pip3", apt="python3-pip", dnf="python3-pip")
FLOCK = Tool("flock", apt="util-linux", dnf="util-linux")

# The last releases for Python 3.9, which Amazon Linux 2023 has. Pinned, so that all targets run one client.
_PYMONGO = "pymongo==4.18.3"
_RATTLER = "py-rattler==0.25.0"


def folder_for(name: str, *contents: str) -> str:
    """Named after its contents, so that versions of fsbench can share a cache."""
    return f"{name}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:10]}"


def cached(path: str) -> Shell:
    return word(CACHE, f"/mongodb/{path}")


def put(folder: str, texts: Mapping[str, str]) -> Shell:
    return command("once", folder, "put", *(each for pair in texts.items() for each in pair))


def sources(package: str, folder: str, *suffixes: str) -> dict[str, str]:
    found = sorted(files(package).joinpath(folder).iterdir(), key=lambda file: file.name)
    return {file.name: file.read_text(encoding="utf-8") for file in found if file.name.endswith(suffixes)}


@cache
def _code() -> dict[str, str]:
    return {f"on_target/{name}": text for name, text in sources(__package__, "on_target", ".py").items()}


@cache
def _code_folder() -> str:
    return folder_for("code", *_code().values())


def _packages_folder(requirement: str) -> str:
    return requirement.replace("==", "-")


def call(function: str, *arguments: str, using: str = _PYMONGO) -> list[str]:
    """The arguments that run `MODULE:FUNCTION` of on_target."""
    packages = _packages_folder(using)
    path = word("PYTHONPATH=", cached(_code_folder()), ":", cached(packages))
    return ["env", path, cached(f"{packages}/python"), "-sm", "on_target", function, *arguments]


def install_basics() -> Shell:
    """Opens every provisioning script; the others here use its functions."""
    return script(
        packaged(__package__, "provision.sh"),
        put(_code_folder(), _code()),
        command("python_packages", _packages_folder(_PYMONGO), _PYMONGO),
        command("echo", _PYMONGO.replace("==", "=")),
    )


def conda_mongod(version: str) -> Shell:
    return cached(f"mongodb-{version}/bin/mongod")


def install_mongod(version: str) -> Shell:
    folder = f"mongodb-{version}"
    install = call("conda:install_mongodb", version, cached(folder), using=_RATTLER)
    return script(
        command("python_packages", _packages_folder(_RATTLER), _RATTLER), command("once", folder, *install)
    )
