"""The mask and the confidence as images."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from rasterio.errors import RasterioError
from rasterio.io import DatasetWriter
from rasterio.windows import Window

from terradiff.formats.cog import write_cog
from terradiff.formats.originals import original
from terradiff.geo.box import Box
from terradiff.geo.grid import Grid
from terradiff.imagery.sources.gdal import open_dataset
from terradiff.render.palette import mask_colours
from terradiff.result.band import NOT_OBSERVED, PROBABILITIES, Band, Bytes, percent
from terradiff.result.result import Result
from terradiff.sequences import Mapper
from terradiff.storage.files import atomic_path
from terradiff.storage.journal import damaged_result

_PIECE = 2048


@dataclass(frozen=True)
class StoredBand(Band):
    """The model's mask or confidence in its file, which is sought and read each time."""

    path: Path
    shape: tuple[int, int]

    def pieces(self) -> Iterator[tuple[Box, Bytes]]:
        try:
            with open_dataset(original(self.path)) as dataset:
                if dataset.shape != self.shape:
                    raise damaged_result(self.path, "has another size than the result")
                for box in Box(0, 0, *self.shape).split(_PIECE):
                    values = dataset.read(1, window=Window.from_slices(*box.slices))
                    if values.dtype.kind == "f":
                        values = percent(np.nan_to_num(values, nan=NOT_OBSERVED / 100))
                    yield box, values
        except RasterioError as error:
            raise damaged_result(self.path, "is missing or damaged") from error


def mask_name(grid: Grid) -> str:
    return "mask.png" if grid.crs is None else "mask.tif"


def write_mask(path: Path, result: Result, mapper: Mapper = map) -> None:
    colours = mask_colours(len(result.classes))
    if result.grid.crs is None:
        image = Image.fromarray(result.mask)
        image.putpalette([level for colour in colours for level in colour])
        with atomic_path(path) as scratch:
            image.save(scratch)
        return
    names = {0: "unchanged", **dict(enumerate(result.classes, 1)), NOT_OBSERVED: "not observed"}

    def describe(dataset: DatasetWriter) -> None:
        dataset.write_colormap(1, dict(enumerate(colours)))
        dataset.update_tags(1, **{f"VALUE_{value}": name for value, name in names.items()})

    write_cog(path, result.mask_band, result.grid, np.arange(256, dtype=np.uint8), describe, mapper)


def write_confidence(path: Path, result: Result, mapper: Mapper = map) -> None:
    def describe(dataset: DatasetWriter) -> None:
        dataset.set_band_description(1, "probability of change")

    write_cog(path, result.confidence_band, result.grid, PROBABILITIES, describe, mapper)
