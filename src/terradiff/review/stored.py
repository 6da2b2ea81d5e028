"""A finished result, read back from its folder."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pyogrio.raw
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from terradiff.errors import OutputError
from terradiff.imagery.scene import Scene
from terradiff.review.reopen import Moved, reopen_scene
from terradiff.survey.features import Change, Feature, Layers, Site, Zone
from terradiff.survey.ground import Ground, transform_all
from terradiff.survey.summary import FORMAT_VERSION, Document

SUMMARY = "summary.json"

_REMAKE = "run terradiff compare again with --overwrite, which keeps your decisions"
_NEEDED_KEYS = {"format_version", "inputs", "model", "settings", "grid", "zones"}

F = TypeVar("F", bound=Feature)


@dataclass(frozen=True)
class StoredResult:
    folder: Path
    summary: Document
    layers: Layers
    scene: Scene

    @property
    def classes(self) -> list[str]:
        return self.summary["model"]["classes"]

    @property
    def subject(self) -> str:
        """What decisions are about: these two images in this CRS, whatever model compared them."""
        hashes = [source["sha256"] for source in self.summary["inputs"].values()]
        return hashlib.sha256(
            json.dumps([*hashes, self.summary["grid"]["crs"]]).encode()
        ).hexdigest()


def open_result(folder: Path, moved: Moved) -> StoredResult:
    summary = _read_summary(folder)
    scene = reopen_scene(folder, summary, moved)
    ground, path = Ground.of(scene), folder / "changes.gpkg"
    layers = Layers(
        changes=_read_layer(path, "changes", Change, ground),
        sites=_read_layer(path, "sites", Site, ground),
        zones=_read_layer(path, "zones", Zone, ground) if summary["zones"] else (),
        ground=ground,
    )
    return StoredResult(folder, summary, layers, scene)


def _read_summary(folder: Path) -> Document:
    path = folder / SUMMARY
    try:
        summary = json.loads(path.read_bytes())
    except OSError as error:
        raise OutputError(
            folder,
            "holds no finished result",
            "give the --out folder of terradiff compare, or no folder to start from two images",
        ) from error
    except ValueError as error:
        raise OutputError(path, "is damaged", _REMAKE) from error
    version = summary.get("format_version") if isinstance(summary, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise OutputError(path, "is from a newer release", "upgrade terradiff")
    if version is None or not summary.keys() >= _NEEDED_KEYS:
        raise OutputError(path, "is not the summary of a comparison", _REMAKE)
    return summary


def _read_layer(path: Path, name: str, kind: type[F], ground: Ground) -> tuple[F, ...]:
    try:
        meta, _, wkb, arrays = pyogrio.raw.read(path, layer=name)
    except (DataSourceError, DataLayerError) as error:
        raise OutputError(path, f"has no readable layer {name}", _REMAKE) from error
    table = dict(zip(meta["fields"], arrays, strict=True))
    if missing := kind.columns().keys() - table.keys():
        raise OutputError(path, f"its layer {name} lacks {', '.join(sorted(missing))}", _REMAKE)
    columns = {field: table[column].tolist() for column, field in kind.columns().items()}
    columns["geometry"] = list(transform_all(shapely.from_wkb(wkb), ~ground.to_gis))
    # A row that was added in a GIS has empty fields: None, or NaN, which differs from itself.
    for field, values in columns.items():
        if field != "zone" and any(value is None or value != value for value in values):
            raise OutputError(path, f"its layer {name} has rows with no {field}", _REMAKE)
    rows = zip(*columns.values(), strict=True)
    return tuple(kind(**dict(zip(columns, row, strict=True))) for row in rows)
