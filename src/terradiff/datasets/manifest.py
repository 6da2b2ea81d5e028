"""``dataset.toml``, where a dataset states its classes, direction and pixel size."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from PIL import ImageColor
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from terradiff.datasets.folders import child
from terradiff.datasets.labels.masks import Legend, colour_code
from terradiff.errors import DatasetError
from terradiff.language.phrases import some_of
from terradiff.storage.documents import faults, refuse_newer_format
from terradiff.tabular.text import read_text

NAME = "dataset.toml"
FORMAT_VERSION = 2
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


_Colours = dict[str, Annotated[list[int], BeforeValidator(_codes), Field(min_length=1)]]


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format_version: int = FORMAT_VERSION
    classes: _Colours | None = None
    removed: _Colours = {}
    """For some of the classes, the colours that mark a removal. The others then mark building."""
    direction: Literal["built", "removed"] | None = None
    """That of every change in the masks."""
    unchanged: bool = False
    """Whether nothing changed in the pairs that have no labels."""
    gsd: PositiveFloat | None = None
    """Metres per pixel of the images that have no georeference."""

    @model_validator(mode="after")
    def _removals_are_clear(self) -> Self:
        if strangers := self.removed.keys() - (self.classes or {}).keys():
            raise ValueError(
                f"[removed] names {some_of(sorted(strangers))}, but [classes] does not"
            )
        if self.removed and self.direction:
            raise ValueError("give either direction or [removed], not both")
        return self

    def legend(self, path: Path) -> Legend | None:
        """The classes in the file's order. Black is unchanged unless a class claims it."""
        if (codes := self.classes) is None:
            return None
        classes = tuple(name for name in codes if name != _UNCHANGED)
        if not 0 < len(classes) <= MAX_CLASSES:
            raise DatasetError(
                path, f"names {len(classes)} classes", f"name between 1 and {MAX_CLASSES}"
            )
        labels: dict[int, int] = {}
        names = (_UNCHANGED, *classes)
        for label, name in enumerate(names):
            for code in (*codes.get(name, ()), *self.removed.get(name, ())):
                if labels.setdefault(code, label) != label:
                    raise DatasetError(
                        path,
                        f"gives {names[labels[code]]} and {name} the same colour",
                        "give each class its own",
                    )
        return Legend(classes, ({0: 0} | labels,))

    def removals(self, legend: Legend) -> Legend:
        """Reads the same masks as ``legend``, with 1 for a removal and 0 for all else."""
        removed = {code for codes in self.removed.values() for code in codes}
        schemes = tuple({code: int(code in removed) for code in each} for each in legend.schemes)
        return Legend(("removed",), schemes)


def read_manifest(root: Path) -> Manifest:
    """That of the dataset in ``root``. With no such file, it states nothing."""
    if not (path := child(root, NAME)):
        return Manifest()
    try:
        document = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise DatasetError(path, f"is not valid TOML ({error})", _EXAMPLE) from error
    refuse_newer_format(path, document.get("format_version"), FORMAT_VERSION, DatasetError)
    try:
        return Manifest.model_validate(document)
    except ValidationError as error:
        raise DatasetError(path, f"has wrong keys: {faults(error)}", _EXAMPLE) from error
