"""The layers of a vector file, a folder or an archive, with their fields' true values."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import pyogrio.raw
import shapely
from numpy.typing import NDArray
from pyogrio import errors
from pyogrio.util import vsi_path
from rasterio.crs import CRS
from rasterio.errors import CRSError

from terradiff.errors import DatasetError, ImageError
from terradiff.geo.quiet import ignoring_warnings
from terradiff.notices import Notice
from terradiff.tabular.tables import Headings, Table, cell_text, read_table, table_in
from terradiff.tabular.text import encoding_of, read_bytes, suffix_of

ROW_KEY = "terradiff_row"
"""The primary key of a layer that is written with the user's own, which may then have gaps."""

_SUFFIXES = (".shp", ".gpkg", ".geojson", ".kml", ".gdb", ".fgb", ".gml", ".tab")
_ARCHIVES = {"vsizip": (".zip", ".kmz", ".shz"), "vsitar": (".tar", ".tar.gz", ".tgz")}
_PICTURES = (".tif", ".tiff", ".jp2", ".j2k", ".img", ".png", ".jpg", ".jpeg", ".webp", ".zip")
_JSON_SUFFIXES = (".json", ".geojson")
_HAS_MORE = re.compile(rb'"exceededTransferLimit"\s*:\s*true')
_UNDECLARED = "ISO-8859-1"
"""What pyogrio reports for a shapefile that names no encoding. It keeps every byte."""


@dataclass(frozen=True)
class FileLayer:
    name: str
    geometry_type: str | None
    dataset: str
    """As GDAL is given it."""
    index: int

    @property
    def is_kml_folder(self) -> bool:
        return suffix_of(Path(self.dataset)) == ".kml"

    def first_geometries(self) -> NDArray[np.object_]:
        """Enough of them to tell whether the layer holds polygons."""
        mixed = str(self.geometry_type).startswith(("Unknown", "GeometryCollection"))
        most = None if mixed else 1000
        return read_features(self.dataset, self.index, columns=[], max_features=most).geometries


class Features(NamedTuple):
    crs: CRS | None
    geometries: NDArray[np.object_]
    fields: dict[str, NDArray[Any]]
    notices: list[Notice]
    """One, if the encoding of its text had to be guessed."""


def read_features(
    dataset: str, layer: str | int, encoding: str | None = None, keyed: bool = False, **options: Any
) -> Features:
    """If ``keyed``, the features' own ids are a field too, where the file stores them."""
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
    if keyed:
        key = pyogrio.read_info(dataset, layer=layer)["fid_column"]
        has_ids = dataset.lower().endswith(_JSON_SUFFIXES) and (ids != np.arange(len(ids))).any()
        if has_ids or key not in ("", ROW_KEY):
            fields = {key or "id": ids} | fields
    notices: list[Notice] = []
    if meta["encoding"] == _UNDECLARED:
        fields, notices = _recoded(fields, Path(dataset), encoding)
    crs = CRS.from_user_input(meta["crs"]) if meta["crs"] else None
    return Features(crs, shapely.from_wkb(wkb, on_invalid="fix"), fields, notices)


def read_table_or_layer(path: Path, *needed: Headings, encoding: str | None = None) -> Table:
    """As `read_table`, which a vector file's attributes can stand for."""
    is_layer = suffix_of(path) in (*_SUFFIXES, *_JSON_SUFFIXES, ".dbf")
    if not (is_layer or _archive_system(path) or path.is_dir()):
        return read_table(path, *needed, encoding=encoding)
    sheets, notices = {}, []
    with reading_vectors(path):
        for layer in list_layers(path, tables=True):
            features = read_features(layer.dataset, layer.index, encoding, read_geometry=False)
            columns = (map(cell_text, each.tolist()) for each in features.fields.values())
            sheets[layer.name] = [list(features.fields), *map(list, zip(*columns, strict=True))]
            notices += features.notices
    return table_in(sheets, path, needed, notices)


@contextmanager
def reading_vectors(path: Path) -> Iterator[None]:
    """Tell the user of what the libraries raise about this file."""
    if not path.exists():
        raise ImageError(path, "there is no such file", "check the path")
    of_gdal = errors.DataSourceError, errors.DataLayerError, CRSError
    of_archives = zipfile.BadZipFile, tarfile.TarError, EOFError, KeyError
    try:
        with ignoring_warnings():
            yield
    except UnicodeDecodeError as error:
        cause = "its text is not in the encoding that it names"
        raise ImageError(path, cause, "save it again as UTF-8") from error
    except (*of_gdal, *of_archives, shapely.errors.ShapelyError, OSError, ValueError) as error:
        raise not_vectors(path) from error


def not_vectors(path: Path) -> ImageError:
    return ImageError(
        path,
        "is not a vector file that can be read",
        "give a GeoPackage, a GeoJSON file, or a shapefile with its .shx and .dbf",
    )


def list_layers(path: Path, tables: bool = False) -> list[FileLayer]:
    """Those with geometry, or with ``tables`` all. Two of one name go by their files too."""
    found = []
    for member, dataset in _datasets(path.absolute()):
        _require_whole(path, member)
        for index, (name, kind) in enumerate(pyogrio.list_layers(dataset)):
            if tables or kind is not None:
                found.append((member, FileLayer(str(name), kind, dataset, index)))
    names = [layer.name for _, layer in found]
    return [
        replace(layer, name=f"{member}/{layer.name}")
        if member and names.count(layer.name) > 1
        else layer
        for member, layer in found
    ]


def may_be_vectors(path: Path) -> bool:
    """By names alone. A folder or an archive of images often has an index of them as a layer."""
    with suppress(OSError, zipfile.BadZipFile, tarfile.TarError):
        is_many = path.suffix.lower() != ".gdb" and (path.is_dir() or _archive_system(path))
        names = _members(path) if is_many else [path.name] * path.exists()
        suffixes = {Path(part).suffix.lower() for name in names for part in Path(name).parts}
        return bool(suffixes & {*_SUFFIXES, *_JSON_SUFFIXES}) and suffixes.isdisjoint(_PICTURES)
    return False


def literal_path(path: Path) -> str:
    """A path in a form that pyogrio does not take for a URL, in which ! and ; have a meaning."""
    return str(path) if vsi_path(path) == str(path) else f"/vsisubfile/0,{path.absolute()}"


def _archive_system(path: Path) -> str | None:
    name = path.name.lower()
    return next((each for each, ends in _ARCHIVES.items() if name.endswith(ends)), None)


def _require_whole(path: Path, member: str) -> None:
    if suffix_of(path / member) not in _JSON_SUFFIXES:
        return
    if (system := _archive_system(path)) == "vsizip":
        with zipfile.ZipFile(path) as archive:
            content = archive.read(member)
    elif system:
        with tarfile.open(path) as tar:
            files = (tar.extractfile(each) for each in tar if Path(each.name) == Path(member))
            content = b"".join(file.read() for file in files if file)
    else:
        content = read_bytes(path / member)
    require_last_page(content, path)


def require_last_page(content: bytes, path: Path) -> None:
    """An ArcGIS server sends one page of a layer, and says so only in a key that GDAL skips."""
    if _HAS_MORE.search(content):
        raise DatasetError(
            path,
            "is only the first page of a download, as it says exceededTransferLimit",
            "use the portal's download of the whole layer, or save the layer from a GIS",
        )


def _datasets(path: Path) -> Iterator[tuple[str, str]]:
    """Each vector file's name within the folder or archive, and its name for GDAL."""
    system, suffix = _archive_system(path), path.suffix.lower()
    if system is None and (path.is_file() or suffix == ".gdb"):
        yield "", f"/vsigzip/{path}" if suffix == ".gz" else literal_path(path)
        return
    root = f"/{system}/{{{path}}}"
    # A zip need not list its folders, and a geodatabase is one.
    listed = map(PurePosixPath, _members(path))
    members = {part for each in listed for part in (each, *each.parents)}
    for member in sorted(members):
        if member.suffix.lower() in _SUFFIXES and not member.name.startswith("."):
            yield str(member), f"{root}/{member}" if system else literal_path(path / member)


def _members(path: Path) -> list[str]:
    """GDAL takes an archive of one file for that file, and so cannot list it."""
    if (system := _archive_system(path)) == "vsizip":
        with zipfile.ZipFile(path) as archive:
            return [name.replace("\\", "/") for name in archive.namelist()]
    if system:
        with tarfile.open(path) as tar:
            return tar.getnames()
    return [each.relative_to(path).as_posix() for each in path.rglob("*")]


def _recoded(
    fields: dict[str, NDArray[Any]], source: Path, encoding: str | None
) -> tuple[dict[str, NDArray[Any]], list[Notice]]:
    """All the text is judged at once, as one value is too short to tell its encoding by."""
    cells = (value for values in fields.values() if values.dtype == object for value in values)
    texts = {each: each.encode(_UNDECLARED) for each in (*fields, *cells) if isinstance(each, str)}
    if all(map(str.isascii, texts)):
        return fields, []
    encoding, notices = encoding_of(b"\n".join(texts.values()), source, encoding)
    true = {text: content.decode(encoding) for text, content in texts.items()}
    return {
        true[field]: np.array([true.get(each, each) for each in values], object)
        if values.dtype == object
        else values
        for field, values in fields.items()
    }, notices
