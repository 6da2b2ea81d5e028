"""Reading a mask file's colours, however it was saved, and turning them into classes."""

import warnings
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from terradiff.arrays import Labels
from terradiff.datasets.names import some_of
from terradiff.errors import DatasetError

Codes = NDArray[Any]
"""One number for each pixel, (H, W): a grey level or value as it is, a colour by `colour_code`."""

Scheme = dict[int, int]
"""For each known code: 0 if unchanged, or k for the k-th class."""

_COLOURED = 1 << 24
_JPEG_RINGING = 96
"""How far compression may move a black or white pixel."""


def colour_code(red: Any, green: Any, blue: Any) -> Any:
    """One number for a colour, or for arrays of them. A grey's number is its level."""
    packed = _COLOURED | np.int32(red) << 16 | np.int32(green) << 8 | np.int32(blue)
    return np.where((red == green) & (green == blue), red, packed)


class UnknownColourError(DatasetError):
    """A mask that can be read, but not understood."""


@dataclass(frozen=True)
class Legend:
    """Which colours mean which class."""

    classes: tuple[str, ...]
    schemes: tuple[Scheme, ...]
    """A mask must keep to one: beside 1 or red, white may well mean "ignore" or "background"."""

    def read(self, path: Path) -> Labels:
        """A mask file as classes. A colour that the legend lacks is refused by name."""
        readings = _read_codes(path)
        for codes, scheme in product(readings, self.schemes):
            areas = {code: codes == code for code in scheme}
            if sum(map(np.count_nonzero, areas.values())) == codes.size:
                labels = np.zeros(codes.shape, np.uint8)
                for code, area in areas.items():
                    labels[area] = scheme[code]
                return labels
        raise self._unknown_colours(path, readings[0])

    def _unknown_colours(self, path: Path, codes: Codes) -> UnknownColourError:
        strangers = min((codes[~np.isin(codes, list(each))] for each in self.schemes), key=len)
        unknown, counts = np.unique(strangers, return_counts=True)
        named = (f"{_name(unknown[i])} on {counts[i]:,} px" for i in np.argsort(-counts))
        return UnknownColourError(
            path,
            f"has colours of no known class: {some_of(named)}",
            "repaint them, or list each class's colours under [classes] in dataset.toml",
        )


_RED, _YELLOW = int(colour_code(255, 0, 0)), int(colour_code(255, 255, 0))
_BINARY = tuple({0: 0, code: 1} for code in (255, 1, 65535, _RED))

BUILDINGS = Legend(("building",), _BINARY)
BUILDINGS_AND_ROADS = Legend(
    ("building", "road"), ({0: 0, 255: 1, 128: 2}, {0: 0, _RED: 1, _YELLOW: 2}, *_BINARY)
)
"""LEVIR-MCI's: white and grey in ``label``, red and yellow in ``label_rgb``."""


def _name(code: Any) -> str:
    if not _COLOURED <= code < 2 * _COLOURED:
        return f"value {code:g}"
    red, green, blue = int(code - _COLOURED).to_bytes(3)
    return f"#{red:02x}{green:02x}{blue:02x} ({red}, {green}, {blue})"


def _read_codes(path: Path) -> list[Codes]:
    """The ways to read a mask, likeliest first: a palette image has colours and indices."""
    try:
        return _read_raster(path) if path.suffix.lower().startswith(".tif") else _read_picture(path)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise DatasetError(
            path, f"cannot be read as a mask ({error})", "restore it or save it again as PNG"
        ) from error


def _read_picture(path: Path) -> list[Codes]:
    with Image.open(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "P":
            image.apply_transparency()
            palette = np.reshape(image.getpalette("RGBA") or [], (-1, 4))
            return _palette_readings(np.asarray(image), palette)
        if image.format == "JPEG":
            return [_without_ringing(_merge_channels(np.asarray(image.convert("RGB"))))]
        if image.mode in ("1", "LA"):
            return [_merge_channels(np.asarray(image.convert("RGBA")))]
        return [_merge_channels(np.atleast_3d(np.asarray(image)))]


def _read_raster(path: Path) -> list[Codes]:
    """Pixels without data count as unchanged."""
    import rasterio  # Slow to import, and most masks are PNG.

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(path) as raster:
            pixels = np.moveaxis(raster.read(), 0, -1)
            if raster.nodata is not None:
                pixels[(pixels == raster.nodata).all(axis=-1)] = 0
            if raster.colorinterp[0] == rasterio.enums.ColorInterp.palette:
                palette = np.array(list(raster.colormap(1).values()))
                return _palette_readings(pixels[..., 0], palette)
    return [_merge_channels(np.nan_to_num(pixels))]


def _merge_channels(pixels: NDArray[Any]) -> Codes:
    """(H, W, C) to (H, W), for grey or RGB with or without alpha. Transparent is unchanged."""
    channels = list(np.moveaxis(pixels, -1, 0))
    if len(channels) in (2, 4):
        opaque = channels.pop() > 0
        channels = [channel * opaque for channel in channels]
    if all(np.array_equal(channels[0], other) for other in channels[1:]):
        return channels[0]
    if len(channels) != 3:
        raise ValueError(f"it has {len(channels)} bands")
    return colour_code(*channels)


def _palette_readings(indices: NDArray[Any], palette: NDArray[Any]) -> list[Codes]:
    """``palette`` is (N, 4). Indices can be classes only where index 0 looks like background."""
    colours = _merge_channels(palette[np.newaxis])[0] if len(palette) else np.zeros(1)
    if not colours.any():
        return [indices]
    painted = colours.take(indices, mode="clip")
    return [painted, indices] if colours[0] == 0 else [painted]


def _without_ringing(codes: Codes) -> Codes:
    nearly_white = (codes > 255 - _JPEG_RINGING) & (codes <= 255)
    return np.where(nearly_white, 255, np.where(codes < _JPEG_RINGING, 0, codes))
