"""Making sure that an upload is what it should be, and names no other file or address.

GDAL chooses a driver by content, and some formats, such as VRT, are only a list of other files.
Each function takes an upload with no suffix, and returns the file that is safe to open.
"""

import gzip
import json
import re
import shutil
import sqlite3
import zipfile
import zlib
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath

from rasterio.errors import RasterioError

from terradiff.errors import ImageError
from terradiff.geo.layers import require_last_page
from terradiff.imagery.sources.gdal import damaged, open_dataset
from terradiff.storage.documents import Document

MOST_UNPACKED_BYTES = 500_000_000
"""For GeoJSON and tables, which are parsed in memory, and for a zipped shapefile."""

_FORMATS = (
    (rb"\x89PNG\r\n\x1a\n", "PNG", ".png"),
    (rb"\xff\xd8\xff", "JPEG", ".jpg"),
    (rb"II[*+]\x00|MM\x00[*+]", "GTiff", ".tif"),
    (rb"\x00\x00\x00\x0cjP  ", "JP2OpenJPEG", ".jp2"),
    (rb"RIFF....WEBP", "WEBP", ".webp"),
)
"""How a file starts, the one GDAL driver that may read it, and its suffix."""

_HEAD_BYTES = 1024
"""What GDAL looks at to choose a driver."""

_MARKUP = re.compile(rb"<(VRTDataset|GDAL\w*|WCS_GDAL|MRF_META)")

_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*\{")

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_SHAPEFILE_SIGNATURE = b"\0\0\x27\x0a"
_CRS_NAME = re.compile(r"(urn:(x-)?ogc:def:crs:)?(EPSG|ESRI|OGC):[\w.:]+", re.IGNORECASE)


def vet_image(path: Path) -> Path:
    head = _head(path)
    for signature, driver, suffix in _FORMATS:
        # Drivers for text search the head up to its first zero byte, whatever it starts with.
        if re.match(signature, head, re.DOTALL) and not _MARKUP.search(head.partition(b"\0")[0]):
            _require_own_overviews(path, driver)
            return path.rename(path.with_suffix(suffix))
    raise ImageError(
        path,
        "is not a PNG, JPEG, TIFF, JPEG 2000 or WebP image",
        "drop one of those; for a VRT or a folder of tiles, use terradiff compare",
    )


def vet_parcels(path: Path) -> Path:
    head = _head(_unpacked(path))
    try:
        if head.startswith(b"SQLite format 3\0"):
            return _geopackage(path)
        if head.startswith(b"PK"):
            return _shapefile(path)
        if _JSON.match(head):
            return _geojson(path)
    except (ValueError, LookupError, RuntimeError, EOFError, zipfile.error, zlib.error) as error:
        raise _not_parcels(path) from error
    raise _not_parcels(path)


def vet_permits(path: Path) -> Path:
    """GDAL never sees a table, and its readers follow no link. They only need the right suffix."""
    head = _head(_unpacked(path))
    if head.startswith(b"SQLite format 3\0") or _JSON.match(head) or _holds_shapefile(path):
        return vet_parcels(path)
    _require_small(path, path.stat().st_size)
    suffix = {b"PK": ".xlsx", b"\xd0\xcf": ".xls"}.get(head[:2], ".csv")
    return path.rename(path.with_suffix(suffix))


def _holds_shapefile(path: Path) -> bool:
    with suppress(zipfile.error), zipfile.ZipFile(path) as archive:
        return any(name.lower().endswith(".shp") for name in archive.namelist())
    return False


def _unpacked(path: Path) -> Path:
    """A gzip file is replaced by what it holds."""
    if _head(path).startswith(b"\x1f\x8b"):
        try:
            with gzip.open(path) as packed:
                content = packed.read(MOST_UNPACKED_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise ImageError(path, "is not a whole gzip file", "download it again") from error
        _require_small(path, len(content))
        path.write_bytes(content)
    return path


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _require_own_overviews(path: Path, driver: str) -> None:
    try:
        with open_dataset(path, driver) as dataset:
            # A tag can name any file as the image's overviews, which GDAL would then read.
            names_overviews = dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS") is not None
    except RasterioError as error:
        raise damaged(path, "it cannot be opened") from error
    if names_overviews:
        raise _points_elsewhere(path)


def _geopackage(path: Path) -> Path:
    """Plain SQLite lacks the modules and functions by which GDAL's tables read other files."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            database.execute("SELECT * FROM gpkg_contents LIMIT 0")
            names = database.execute(
                "SELECT quote(name) FROM sqlite_master WHERE lower(type) IN ('table', 'view')"
            )
            for (name,) in names.fetchall():
                database.execute(f"SELECT * FROM {name} LIMIT 0")
    except sqlite3.Error as error:
        raise _not_parcels(path) from error
    return path.rename(path.with_suffix(".gpkg"))


def _shapefile(path: Path) -> Path:
    """Only the parts of the archive's one shapefile are unpacked, under the upload's own name."""
    with zipfile.ZipFile(path) as archive:
        members = {PurePosixPath(each.filename.lower()): each for each in archive.infolist()}
        # A Mac adds a hidden twin of each file.
        (main,) = (name for name in members if name.match("[!.]*.shp"))
        parts = {end: members.get(main.with_suffix(end)) for end in _SHAPEFILE_PARTS}
        _require_small(path, sum(part.file_size for part in parts.values() if part))
        for suffix, part in parts.items():
            if part:
                with archive.open(part) as source, path.with_suffix(suffix).open("wb") as target:
                    shutil.copyfileobj(source, target)
    if not _head(path.with_suffix(".shp")).startswith(_SHAPEFILE_SIGNATURE):
        raise _not_parcels(path)
    path.unlink()
    return path.with_suffix(".shp")


def _geojson(path: Path) -> Path:
    """Written anew with only its features, and with no markup that another driver might claim."""

    def require_named_crs(members: Document) -> Document:
        # GDAL fetches a CRS that is given as a link, whether the file or one geometry has it.
        for crs in (value for key, value in members.items() if key.lower().startswith("crs")):
            if isinstance(crs, dict) and not _is_named(crs):
                raise _points_elsewhere(path)
        return members

    _require_small(path, path.stat().st_size)
    require_last_page(content := path.read_bytes(), path)
    document = json.loads(content, object_hook=require_named_crs)
    features = [document] if document.get("type") == "Feature" else document["features"]
    collection = {"type": "FeatureCollection", "crs": document.get("crs"), "features": features}
    path.write_text(json.dumps(collection).replace("<", "\\u003c"), "ascii")
    return path.rename(path.with_suffix(".geojson"))


def _is_named(crs: Document) -> bool:
    match crs:
        case {"type": "name", "properties": {"name": str(name), **others}, **more}:
            return not (others or more) and bool(_CRS_NAME.fullmatch(name))
    return False


def _require_small(path: Path, size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        cause = f"holds over {MOST_UNPACKED_BYTES / 1e6:g} MB"
        raise ImageError(path, cause, "cut it down to the scene, or use terradiff compare")


def _not_parcels(path: Path) -> ImageError:
    return ImageError(
        path,
        "is not a whole GeoPackage, a GeoJSON file or a zip of one shapefile",
        "save the layer as one of those; zip a .shp with its .shx, .dbf and .prj",
    )


def _points_elsewhere(path: Path) -> ImageError:
    return ImageError(path, "refers to another file", "use terradiff compare for it")
