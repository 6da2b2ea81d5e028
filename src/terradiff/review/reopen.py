"""Opening a result's two images again, as the comparison saw them."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from affine import Affine

from terradiff.errors import ImageError
from terradiff.imagery.scene import Scene, SceneOptions, open_scene
from terradiff.survey.summary import Document

_FOLDERS_KEPT = 3
"""How many of the last parts of a recorded path are tried below the result and beside it."""


class Moved(NamedTuple):
    """Where the user says that the images are now."""

    before: Path | None = None
    after: Path | None = None


def reopen_scene(folder: Path, summary: Document, moved: Moved) -> Scene:
    """Refuses any image but the one that was compared, wherever it lies."""
    sources = summary["inputs"]
    before, after = (
        given or _find_image(folder, side, sources[side]["path"])
        for side, given in moved._asdict().items()
    )
    scene = open_scene(before, after, summary["grid"]["resolution_m"], _options(folder, summary))
    try:
        _require_same_images(scene, sources)
        _require_same_grid(scene, summary["grid"])
    except ImageError:
        scene.close()
        raise
    return scene


def _options(folder: Path, summary: Document) -> SceneOptions:
    settings = summary["settings"]
    given_gsd = summary["grid"]["crs"] is None and not settings["gsd_assumed"]
    return SceneOptions(
        gsd=settings["gsd"] if given_gsd else None,
        bands=settings["bands"],
        aoi=_find_polygons(folder, "--aoi", settings["aoi"]),
        ignore=_find_polygons(folder, "--ignore", settings["ignore"]),
        align=settings["align"],
    )


def _find_image(folder: Path, side: str, recorded: str | None) -> Path:
    if recorded is None:
        raise ImageError(
            folder,
            f"its {side} image was an array, not a file",
            f"save that as an image, and give it with --{side} PATH",
        )
    for path in _likely_places(folder, recorded):
        return path
    raise ImageError(recorded, "is no longer there", f"say where it is now with --{side} PATH")


def _find_polygons(folder: Path, option: str, source: Document | None) -> Path | None:
    if source is None:
        return None
    for path in _likely_places(folder, source["path"]):
        return path
    raise ImageError(
        source["path"], f"was the {option} file, and is no longer there", f"copy it into {folder}"
    )


def _likely_places(folder: Path, recorded: str) -> Iterator[Path]:
    """Those that exist. A project is often moved whole, perhaps from another kind of system."""
    parts = PureWindowsPath(recorded).parts[1:]  # It splits at either kind of slash.
    nearby = (
        anchor.joinpath(*parts[-kept:])
        for kept in range(_FOLDERS_KEPT, 0, -1)
        for anchor in (folder, folder.resolve().parent)
    )
    return (path for path in (Path(recorded), *nearby) if path.exists())


def _require_same_images(scene: Scene, sources: Document) -> None:
    for side, found in zip(Moved._fields, scene.inputs, strict=True):
        # An array's hash is of its values, which no file's hash can equal.
        if sources[side]["path"] is not None and found.sha256 != sources[side]["sha256"]:
            raise ImageError(
                found.name,
                f"is not the {side} image that was compared: its checksum differs",
                f"give that image with --{side} PATH, or run compare again with --overwrite",
            )


def _require_same_grid(scene: Scene, grid: Document) -> None:
    same_place = scene.grid.transform.almost_equals(Affine(*grid["transform"]), 1e-3)
    if not same_place or scene.grid.shape != (grid["height"], grid["width"]):
        raise ImageError(
            " and ".join(source.name for source in scene.inputs),
            "do not cover the ground of this result",
            "give the images and any --aoi file as they were, or run compare again",
        )
