"""A dataset's pair as a scene, through the reader that ``compare`` uses."""

from terradiff.arrays import PairWindow
from terradiff.datasets.pairs import Pair
from terradiff.errors import DatasetError
from terradiff.imagery.scene import Scene, open_scene
from terradiff.options import Options

_SAME_EXTENT = 0.98


def open_pair(pair: Pair, resolution: float | None, gsd: float | None) -> Scene:
    """It is not aligned, since its mask was drawn over the images as they lie."""
    scene = open_scene(pair.before, pair.after, resolution, Options(gsd=gsd, align=False))
    if min(scene.overlap.before_fraction, scene.overlap.after_fraction) < _SAME_EXTENT:
        scene.close()
        raise DatasetError(
            pair.after,
            f"does not cover the same ground as {pair.before}",
            "crop the two to one extent, or use terradiff compare",
        )
    return scene


def read_native(scene: Scene) -> PairWindow:
    """Both dates, whole, on the later image's own pixels."""
    return scene.view(scene.native.onto(scene.grid), scene.native.shape)
