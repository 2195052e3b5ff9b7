"""The matrices that ship with fsbench."""

from pathlib import Path

from fsbench.errors import BadInput
from fsbench.matrix.validation import suggestion

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the repository's configs/ inside the package.
_FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def examples() -> dict[str, Path]:
    paths = [*sorted(_FOLDER.glob("*.yaml")), *sorted(_FOLDER.glob("studies/*.yaml"))]
    return {path.relative_to(_FOLDER).with_suffix("").as_posix(): path for path in paths}


def find_example(name: str) -> Path:
    known = examples()
    if name not in known:
        raise BadInput(f"there is no example {name!r}", suggestion(name, known))
    return known[name]


def companions(example: Path) -> list[Path]:
    """The job files that an example names."""
    text = example.read_text(encoding="utf-8")
    return [path for path in example.parent.glob("*.fio") if f"job: {path.name}" in text]
