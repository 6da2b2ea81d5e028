"""Reading a mask file's colours, however it was saved, and turning them into classes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from rasterio.crs import CRS
from scipy import ndimage

from terradiff.arrays import Labels
from terradiff.errors import DatasetError, ImageError
from terradiff.geo.grid import Grid
from terradiff.imagery.resample import regrid_labels
from terradiff.imagery.sources.raster import Header
from terradiff.imagery.whole import read_values
from terradiff.language.phrases import some_of

Codes = NDArray[Any]
"""One number for each pixel, (H, W): a grey level or value as it is, a colour by `colour_code`."""

Scheme = dict[int, int]
"""For each known code: 0 if unchanged, or k for the k-th class."""

_LEAST_COVER = 0.95
_COLOURED = 1 << 24
_JPEG_RINGING = 96
"""How far compression may move a black or white pixel."""
_SOFT_EDGE = 4
"""Mid-grey that is this many pixels wide is an area, and not the edge between black and white."""
_FEW_STRAYS = 3
_FEWEST_GREYS = 2
"""A single grey is a class, and not a soft edge."""


def colour_code(red: Any, green: Any, blue: Any) -> Any:
    """One number for a colour, or for arrays of them. A grey's number is its level."""
    packed = _COLOURED | np.int32(red) << 16 | np.int32(green) << 8 | np.int32(blue)
    return np.where((red == green) & (green == blue), red, packed)


class UnknownColourError(DatasetError):
    """A mask that can be read, but not understood."""


class WrongSizeError(DatasetError):
    """A mask that has no georeference, and not the size of its image."""


@dataclass(frozen=True)
class Legend:
    """Which colours mean which class."""

    classes: tuple[str, ...]
    schemes: tuple[Scheme, ...]
    """A mask must keep to one: beside 1 or red, white may well mean "ignore" or "background"."""
    usual: frozenset[int] = frozenset()
    """The codes that a dataset's sound masks use, and which are therefore not the stray ones."""

    def read(self, path: Path, native: Grid | None = None) -> Labels:
        """A mask file as classes. A colour that the legend lacks is refused by name.

        With ``native``, the later image's grid, it is laid on those pixels: by its georeference
        if both have one, and else as it lies.
        """
        header, readings = _read_codes(path)
        for codes, scheme in product(readings, self.schemes):
            areas = {code: codes == code for code in scheme}
            if sum(map(np.count_nonzero, areas.values())) == codes.size:
                labels = np.zeros(codes.shape, np.uint8)
                for code, area in areas.items():
                    labels[area] = scheme[code]
                return labels if native is None else _placed(labels, header, native)
        raise self._unknown_colours(path, readings[0])

    def _unknown_colours(self, path: Path, codes: Codes) -> UnknownColourError:
        strays = (codes[~np.isin(codes, list(each))] for each in self.schemes)
        strangers = min(strays, key=lambda own: (np.isin(own, list(self.usual)).any(), len(own)))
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


def usual_legend(masks: Iterable[Path]) -> Legend:
    """Buildings, and roads if these masks show any. A bad mask is refused only when it is used."""
    usual, has_roads = set[int](), False
    for path in masks:
        with suppress(DatasetError):
            codes = set(np.unique(_read_codes(path)[1][0]).tolist())
            for scheme in BUILDINGS_AND_ROADS.schemes:
                strays = codes - scheme.keys()
                usual |= set() if strays else codes
                has_roads |= len(strays) <= _FEW_STRAYS and 2 in map(scheme.get, codes)
    return replace(BUILDINGS_AND_ROADS if has_roads else BUILDINGS, usual=frozenset(usual))


def file_grid(header: Header, crs: CRS) -> Grid:
    """A georeferenced file's own pixels."""
    unmeasured = Grid(header.height, header.width, header.transform, crs, 0, 0)
    side = float(np.sqrt(unmeasured.area_lattice[1, 1]))
    return replace(unmeasured, resolution=side, gsd=side)


def _placed(labels: Labels, header: Header, native: Grid) -> Labels:
    if header.georeferenced and native.crs is not None:
        own = file_grid(header, header.crs or native.crs)
        if regrid_labels(np.ones_like(labels), own, native).mean() < _LEAST_COVER:
            raise DatasetError(
                header.name, "does not cover the ground of its images", "check its georeference"
            )
        return regrid_labels(labels, own, native)
    if labels.shape != native.shape:
        sizes = "is {1}×{0} pixels, but its later image is {3}×{2}"
        cause = sizes.format(*labels.shape, *native.shape)
        raise WrongSizeError(header.name, cause, "save the mask at the size of the image")
    return labels


def _name(code: Any) -> str:
    if not _COLOURED <= code < 2 * _COLOURED:
        return f"value {code:g}"
    red, green, blue = int(code - _COLOURED).to_bytes(3)
    return f"#{red:02x}{green:02x}{blue:02x} ({red}, {green}, {blue})"


def _read_codes(path: Path) -> tuple[Header, list[Codes]]:
    """The ways to read a mask, likeliest first: a palette image has colours and indices."""
    try:
        header, values = read_values(path)
        if header.palette is not None:
            return header, _palette_readings(values[..., 0], header.palette)
        values = np.nan_to_num(values)
        if header.driver == "JPEG":
            return header, [_without_ringing(values)]
        codes = _merge_channels(values)
        return header, [codes, *_hardened(codes)]
    except (ImageError, ValueError) as error:
        reason = error.args[1] if isinstance(error, ImageError) else error
        raise DatasetError(
            path, f"cannot be read as a mask ({reason})", "restore it or save it again as PNG"
        ) from error


def _hardened(codes: Codes) -> list[Codes]:
    """A mask that was resized or smoothed, cut at mid-grey. Its greys only line black and white."""
    grey = (codes != 0) & (codes != 255)
    if not grey.any() or codes.max() != 255 or len(np.unique(codes[grey])) < _FEWEST_GREYS:
        return []
    # No grey covers an area of its own, as a class would.
    is_flat = ndimage.morphological_gradient(codes, _SOFT_EDGE) == 0
    return [] if (is_flat & grey).any() else [255 * (codes >= 128)]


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


def _without_ringing(pixels: NDArray[Any]) -> Codes:
    """A grey JPEG, cut at mid-grey. One that holds a third class keeps it, to be named."""
    if np.ptp(pixels, axis=2).max() > _JPEG_RINGING:
        return _merge_channels(pixels)
    grey = pixels.mean(axis=2).round().astype(np.int32)
    middle = (grey >= _JPEG_RINGING) & (grey <= 255 - _JPEG_RINGING)
    has_area = min(grey.shape) >= _SOFT_EDGE and (
        sliding_window_view(middle, (_SOFT_EDGE, _SOFT_EDGE)).all(axis=(2, 3)).any()
    )
    return np.where(middle & has_area, grey, 255 * (grey >= 128))
