"""Opening a result's images again, as the comparison saw them."""

from contextlib import suppress
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

import numpy as np
import pyogrio.raw
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataSourceError

from terradiff.errors import ImageError
from terradiff.geo.grid import Grid
from terradiff.geo.layers import list_layers
from terradiff.geo.vectors import read_polygons
from terradiff.imagery.scene import Scene
from terradiff.imagery.series import open_dates
from terradiff.imagery.sources.folders import matches
from terradiff.imagery.sources.source import ImageLike, Source, open_source
from terradiff.imagery.sources.urls import as_url
from terradiff.options import FILE_OPTIONS, FLAGS, Options, flag_name
from terradiff.result.footprints import on_map
from terradiff.result.result import Result

_FOLDERS_KEPT = 3
"""How many of the last parts of a recorded path are tried below the result and beside it."""


def reopen_scene(result: Result) -> Scene:
    """Refuses any image but the one that was compared, wherever it lies."""
    images = [_open_image(result, name) for name in result.provenance.images]
    with TemporaryDirectory() as scratch:
        scene = open_dates(images, result.grid.resolution, _options(result, Path(scratch)))
    try:
        _require_same_images(scene, result)
        _require_same_grid(scene, result)
    except ImageError:
        scene.close()
        raise
    if result.old_footprints:
        scene.footprints = shapely.STRtree(scene.grid.to_pixels(list(on_map(result))))
    return scene


def _options(result: Result, scratch: Path) -> Options:
    settings = result.provenance.settings
    values = {name: settings[name] for name in settings.keys() & FLAGS.keys()}
    values = {name: value for name, value in values.items() if FLAGS[name].section == "Imagery"}
    for name in FILE_OPTIONS:
        if record := values.get(name):
            values[name] = _find(result, record["path"])
            if values[name] is None:
                cause = f"was the {flag_name(name)} file, and is no longer there"
                raise ImageError(record["path"], cause, "copy it into the result's folder")
    # 0.2.0 took the first layer of polygons from a file that has several.
    for name in ("aoi", "ignore") if result.provenance.terradiff_version == "0.2.0" else ():
        if values.get(name):
            outlines = shapely.to_wkb(_first_polygons(values[name], result.grid))
            values[name] = copy = scratch / f"{name}.gpkg"
            pyogrio.raw.write(copy, outlines, [], [], geometry_type="Unknown", crs=result.grid.wkt)
    return Options(**values)


def _first_polygons(path: Path, grid: Grid) -> NDArray[np.object_]:
    with suppress(DataSourceError):
        for layer in list_layers(path):
            if (shapely.get_dimensions(layer.first_geometries()) == 2).any():
                return read_polygons(path, grid.crs, layer.name).geometries
    return read_polygons(path, grid.crs).geometries


def _open_image(result: Result, name: str) -> Source:
    """Releases before 0.4.0 let a folder mix flights, and passed over its zips."""
    image, subject = _find_image(result, name), f"the {name} image"
    if not as_url(image):
        with suppress(ImageError):
            source = open_source(image, subject, allow_mixed=True, unzip=False)
            if source.sha256 == result.provenance.inputs[name].sha256:
                return source
    return open_source(image, subject, allow_mixed=True)


def _find_image(result: Result, name: str) -> ImageLike:
    if name in result.images:
        return result.images[name]
    if (recorded := result.provenance.inputs[name].path) is None:
        raise ImageError(
            f"The {name} image",
            "was an array, not a file",
            f"save it as an image, and give it with --{name} PATH",
        )
    if (path := as_url(recorded) or _find(result, recorded)) is None:
        raise ImageError(recorded, "is no longer there", _remedy(name))
    return path


def _remedy(name: str) -> str:
    if name in ("before", "after"):
        return f"say where it is now with --{name} PATH"
    return "put it back, or copy it into the result's folder"


def _find(result: Result, recorded: str) -> Path | None:
    """A project is often moved whole, perhaps from another kind of system."""
    parts = PureWindowsPath(recorded).parts[1:]  # It splits at either kind of slash.
    folders = [file.resolve().parent for file in result.files[-1:]]
    nearby = (
        anchor.joinpath(*parts[-kept:])
        for kept in range(_FOLDERS_KEPT, 0, -1)
        for folder in folders
        for anchor in (folder, folder.parent)
    )
    return next((path for path in (Path(recorded), *nearby) if matches(path)), None)


def _require_same_images(scene: Scene, result: Result) -> None:
    for (name, record), found in zip(result.provenance.images.items(), scene.sources, strict=True):
        # An array's hash is of its values, which no file's hash can equal.
        comparable = (record.path is None) == (found.path is None)
        if comparable and found.sha256 != record.sha256:
            raise ImageError(
                found.name,
                f"is not the {name} image that was compared: its checksum differs",
                f"give that image with --{name} PATH, or run compare again with --overwrite",
            )


def _require_same_grid(scene: Scene, result: Result) -> None:
    same_place = scene.grid.transform.almost_equals(result.grid.transform, 1e-3)
    if not same_place or scene.grid.shape != result.grid.shape:
        raise ImageError(
            " and ".join(source.name for source in scene.sources),
            "do not cover the ground of this result",
            "give the images and any --aoi file as they were, or run compare again",
        )
