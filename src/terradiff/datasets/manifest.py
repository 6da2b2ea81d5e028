"""``dataset.toml``, where a dataset names its own classes and their colours."""

import tomllib
from pathlib import Path
from typing import Annotated

from PIL import ImageColor
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from terradiff.datasets.masks import Legend, colour_code
from terradiff.datasets.text import faults, read_text
from terradiff.errors import DatasetError

FORMAT_VERSION = 1
MAX_CLASSES = 254
"""Masks are bytes, in which 0 is unchanged and 255 is not observed."""

_UNCHANGED = "unchanged"
_EXAMPLE = 'write [classes], then lines such as: building = 255, or water = ["#0000ff", 3]'


def _codes(colours: object) -> list[int]:
    """A value, a CSS colour, or a list of those."""
    if isinstance(colours, list):
        return [code for colour in colours for code in _codes(colour)]
    if isinstance(colours, str):
        return [int(colour_code(*ImageColor.getrgb(colours)[:3]))]
    if isinstance(colours, int):
        return [colours]
    raise ValueError("neither a whole number nor a colour")


class _Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: int = FORMAT_VERSION
    classes: dict[str, Annotated[list[int], BeforeValidator(_codes), Field(min_length=1)]]


def read_legend(path: Path) -> Legend:
    """The classes in the file's order. Black is unchanged unless a class claims it."""
    codes = _read_manifest(path).classes
    classes = tuple(name for name in codes if name != _UNCHANGED)
    if not 0 < len(classes) <= MAX_CLASSES:
        raise DatasetError(
            path, f"names {len(classes)} classes", f"name between 1 and {MAX_CLASSES}"
        )
    labels: dict[int, int] = {}
    names = (_UNCHANGED, *classes)
    for label, name in enumerate(names):
        for code in codes.get(name, ()):
            if labels.setdefault(code, label) != label:
                raise DatasetError(
                    path,
                    f"gives {names[labels[code]]} and {name} the same colour",
                    "give each class its own",
                )
    return Legend(classes, ({0: 0} | labels,))


def _read_manifest(path: Path) -> _Manifest:
    try:
        document = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise DatasetError(path, f"is not valid TOML ({error})", _EXAMPLE) from error
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise DatasetError(path, f"has the newer format_version {version}", "upgrade terradiff")
    try:
        return _Manifest.model_validate(document)
    except ValidationError as error:
        raise DatasetError(path, f"has wrong keys: {faults(error)}", _EXAMPLE) from error
