"""The layers of a vector file, a folder or an archive, with their fields' true values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyogrio
import pyogrio.raw
import shapely
from numpy.typing import NDArray
from pyogrio.util import vsi_path
from rasterio.crs import CRS

from terradiff.tabular.text import encoding_of

_SUFFIXES = (".shp", ".gpkg", ".geojson", ".kml", ".gdb", ".fgb", ".gml", ".tab")
_ARCHIVES = {"vsizip": (".zip", ".kmz", ".shz"), "vsitar": (".tar", ".tar.gz", ".tgz")}
_UNDECLARED = "ISO-8859-1"
"""What pyogrio reports for a shapefile that names no encoding. It keeps every byte."""


@dataclass(frozen=True)
class FileLayer:
    name: str
    geometry_type: str
    dataset: str
    """As GDAL is given it."""
    index: int

    @property
    def is_kml_folder(self) -> bool:
        return self.dataset.lower().endswith(".kml")

    def first_geometries(self) -> NDArray[np.object_]:
        """Enough of them to tell whether the layer holds polygons."""
        mixed = self.geometry_type.startswith(("Unknown", "GeometryCollection"))
        most = None if mixed else 1000
        return read_features(self.dataset, self.index, columns=[], max_features=most)[1]


def read_features(
    dataset: str, layer: str | int, **options: Any
) -> tuple[CRS | None, NDArray[np.object_], dict[str, NDArray[Any]]]:
    """A layer's CRS, its geometries, and each field's values."""
    read = partial(pyogrio.raw.read, dataset, layer=layer, force_2d=True, return_fids=True)
    meta, ids, wkb, columns = read(**options)
    fields = dict(zip(map(str, meta["fields"]), columns, strict=True))
    for (name, values), declared in zip(fields.items(), meta["dtypes"], strict=True):
        # Whole numbers with gaps come as floats, which round a long one.
        if values.dtype.kind == "f" and declared.startswith(("int", "bool")):
            filled = '"{}" IS NOT NULL'.format(name.replace('"', '""'))
            _, own_ids, _, (exact,) = read(columns=[name], read_geometry=False, where=filled)
            by_id = dict(zip(own_ids.tolist(), exact.tolist(), strict=True))
            fields[name] = np.array([by_id.get(each) for each in ids.tolist()], object)
    if meta["encoding"] == _UNDECLARED:
        fields = _recoded(fields, dataset)
    crs = CRS.from_user_input(meta["crs"]) if meta["crs"] else None
    return crs, shapely.from_wkb(wkb, on_invalid="fix"), fields


def list_layers(path: Path) -> list[FileLayer]:
    """The layers that have geometry. Two of one name are told apart by their files."""
    found = [
        (member, FileLayer(str(name), kind, dataset, index))
        for member, dataset in _datasets(path.absolute())
        for index, (name, kind) in enumerate(pyogrio.list_layers(dataset))
        if kind is not None
    ]
    names = [layer.name for _, layer in found]
    return [
        replace(layer, name=f"{member}/{layer.name}")
        if member and names.count(layer.name) > 1
        else layer
        for member, layer in found
    ]


def literal_path(path: Path) -> str:
    """A path in a form that pyogrio does not take for a URL, in which ! and ; have a meaning."""
    return str(path) if vsi_path(path) == str(path) else f"/vsisubfile/0,{path.absolute()}"


def _datasets(path: Path) -> Iterator[tuple[str, str]]:
    """Each vector file's name within the folder or archive, and its name for GDAL."""
    name = path.name.lower()
    system = next((each for each, ends in _ARCHIVES.items() if name.endswith(ends)), None)
    if system is None and (path.is_file() or name.endswith(".gdb")):
        yield "", literal_path(path)
        return
    root = f"/{system}/{{{path}}}" if system else path.as_posix()
    listed = (each.removeprefix(root).strip("/") for each in pyogrio.vsi_listtree(root))
    # A zip need not list its folders, and a geodatabase is one.
    members = {part for each in map(PurePosixPath, listed) for part in (each, *each.parents)}
    for member in sorted(members):
        if member.suffix.lower() in _SUFFIXES and not member.name.startswith("."):
            yield str(member), f"{root}/{member}" if system else literal_path(path / member)


def _recoded(fields: dict[str, NDArray[Any]], name: str) -> dict[str, NDArray[Any]]:
    """All the text is judged at once, as one value is too short to tell its encoding by."""
    cells = (value for values in fields.values() if values.dtype == object for value in values)
    texts = {each: each.encode(_UNDECLARED) for each in (*fields, *cells) if isinstance(each, str)}
    if all(map(str.isascii, texts)):
        return fields
    encoding = encoding_of(b"\n".join(texts.values()), name)
    true = {text: content.decode(encoding) for text, content in texts.items()}
    return {
        true[field]: np.array([true.get(each, each) for each in values], object)
        if values.dtype == object
        else values
        for field, values in fields.items()
    }
