"""The sheets that a folder, a pattern or a zip holds.

What lies within a zip or a GeoPackage has a path as if that were a folder: ``flights.gpkg/2022``.
"""

import glob
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

import rasterio
from rasterio.errors import RasterioError

from terradiff.errors import ImageError
from terradiff.geo.environment import use_own_data
from terradiff.geo.quiet import ignoring_warnings
from terradiff.language.phrases import some_of
from terradiff.notices import Notice

ZIP, GEOPACKAGE = ".zip", ".gpkg"
_SHEETS = (".tif", ".tiff", ".jp2", ".j2k", ".img", ".png", ".jpg", ".jpeg", ".webp", ".bmp")
_UNREAD = (ZIP, ".7z", ".rar", ".tar", ".tgz", ".tar.gz", ".tif.gz", ".ecw", ".sid")


def file_and_member(path: Path) -> tuple[Path, str]:
    """The file on disk, and the rest of a path that goes on within it."""
    for file in path.parents:
        if file.suffix.lower() in (ZIP, GEOPACKAGE) and file.is_file():
            return file, path.relative_to(file).as_posix()
    return path, ""


def matches(path: Path) -> list[Path]:
    """The path if it exists, or else what it matches as a pattern: not all shells expand one."""
    if file_and_member(path)[0].exists():
        return [path]
    return list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207


def list_sheets(path: Path, unzip: bool) -> tuple[list[Path], list[Notice]]:
    """In one order on every system: Windows would ignore case, and macOS decomposes accents."""
    file, member = file_and_member(path)
    if file.is_file() and file.suffix.lower() == ZIP:
        files = {each for each in _members(file) if _is_chosen(each.relative_to(file), member)}
    elif file.is_file() or not (found := matches(path)):
        return [path], []
    else:
        files = {each for match in found for each in _files_under(match)}
        files = _unzipped(files) if unzip else files
    sheets = [each for each in files if each.name.lower().endswith(_SHEETS)]
    unread = some_of(sorted(each.name for each in files if _is_unread_imagery(each)))
    if not sheets:
        cause = f"holds no images but {unread}" if unread else "holds no images"
        raise ImageError(path, cause, "give an image, or a folder of georeferenced tiles")
    sheets.sort(key=lambda sheet: [unicodedata.normalize("NFC", part) for part in sheet.parts])
    finding = f"{path}: did not read {unread}. Unpack or convert any sheets that they hold."
    return sheets, [Notice("files", finding)] if unread else []


def read_sidecar(path: Path, suffix: str) -> bytes | None:
    """The file beside a sheet that differs in its suffix, which may be in capitals."""
    for sidecar in (path.with_suffix(suffix), path.with_suffix(suffix.upper())):
        file, member = file_and_member(sidecar)
        if not member and file.is_file():
            return file.read_bytes()
        if member and file.suffix.lower() == ZIP:
            with opened_zip(file) as archive:
                if member in archive.namelist():
                    return archive.read(member)
    return None


@contextmanager
def opened_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except Exception as error:  # zipfile passes on the errors of each of its decompressors.
        raise ImageError(
            path, f"cannot be unzipped ({error})", "download it again, or unpack it yourself"
        ) from error


def _files_under(match: Path) -> list[Path]:
    folder, found = (match, match.rglob("*")) if match.is_dir() else (match.parent, [match])
    return [each for each in found if not _is_hidden(each.relative_to(folder)) and each.is_file()]


def _members(path: Path) -> dict[Path, int]:
    """The files of a zip, with their sizes."""
    with opened_zip(path) as archive:
        sizes = {PurePath(each.filename): each.file_size for each in archive.infolist()}
    return {path / name: size for name, size in sizes.items() if not _is_hidden(name)}


def _unzipped(files: set[Path]) -> set[Path]:
    """Each zip gives way to its members, but for those that were already unpacked."""
    zips = {file for file in files if file.suffix.lower() == ZIP}
    loose = {(file.name, file.stat().st_size) for file in files} if zips else set()
    members = (each for archive in zips for each in _members(archive).items())
    return files - zips | {path for path, size in members if (path.name, size) not in loose}


def _is_chosen(name: PurePath, pattern: str) -> bool:
    return name.is_relative_to(pattern) or fnmatchcase(name.as_posix(), pattern)


def _is_hidden(name: PurePath) -> bool:
    return bool(name.anchor) or any(part.startswith((".", "__")) for part in name.parts)


def _is_unread_imagery(path: Path) -> bool:
    """A GeoPackage or a KMZ beside sheets is most often their index."""
    if path.suffix.lower() in (GEOPACKAGE, ".kmz"):
        use_own_data()
        with suppress(RasterioError), ignoring_warnings(), rasterio.open(path.absolute()):
            return True
    return path.name.lower().endswith(_UNREAD)
