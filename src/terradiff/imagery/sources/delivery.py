"""Choosing the pictures in a folder, and passing over the masks, heights and previews."""

import math
import re
from collections.abc import Sequence
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from terradiff.errors import ImageError
from terradiff.geo.projection import from_corners, projection
from terradiff.imagery.sources.bands import colour_bands, names_its_colours
from terradiff.imagery.sources.flights import require_one_flight
from terradiff.imagery.sources.gdal import GdalRaster
from terradiff.imagery.sources.raster import Values
from terradiff.language.phrases import some_of
from terradiff.notices import Notice
from terradiff.sequences import spread

_BY_PRODUCT = re.compile(
    r"(?<![a-z])(masks?|clouds?|cloudmask|udm|qa|scl|labels?|dsm|dtm|dem|chm|ndsm|elevation|height"
    r"|hillshade|ndvi|cir|nir|irg|irc|preview|browse|thumb|thumbnail|quicklook|overview)(?![a-z])"
)
_TRUE_COLOUR = re.compile(r"(?<![a-z])(visual|tci|rgb|truecolou?r)(?![a-z])")
_PREVIEW = 6
"""A sheet whose pixels are this many times the finest one's is a preview, whatever its bands."""
_COMPARED_PAIRS = 8


class _Rank(NamedTuple):
    """The least is the best picture."""

    by_product: bool
    grey: bool
    coarseness: int
    raw: bool
    unnamed: bool


def choose_sheets(
    folder: str, names: dict[GdalRaster, str], allow_mixed: bool
) -> tuple[list[GdalRaster], list[Notice]]:
    """Those that make up the picture, and a record of the choice if any was passed over.

    With ``allow_mixed`` they may be of several flights, and the first of two on one ground shows.
    """
    placed = [file for file in names if file.header.georeferenced]
    _refuse_unplaced(names, placed)
    corners = _corners(placed)
    outlines = shapely.polygons(corners)
    ranks = _ranks(placed, outlines, names)
    if not allow_mixed:
        best = min(ranks)
        pictures = (file for file, rank in zip(placed, ranks, strict=True) if rank[:2] == best[:2])
        require_one_flight(folder, {file: names[file] for file in pictures})
    kept = _best(outlines, ranks)
    sheets = [placed[index] for index in kept]
    if not allow_mixed and (rivals := _rivals(sheets, corners[kept])):
        first, second = (names[sheet] for sheet in rivals)
        raise ImageError(
            folder,
            f"{first} and {second} are different pictures of the same ground",
            'name the one to use, or give a pattern such as "folder/*_2020.tif"',
        )
    chosen = set(sheets)
    if not (others := [names[file] for file in names if file not in chosen]):
        return sheets, []
    notice = Notice(
        "files",
        f"{folder}: used {some_of(map(names.get, sheets))}, and passed over {some_of(others)}.",
        'To choose, give a file or a pattern such as "folder/*_visual.tif".',
        "warning" if len(sheets) < len(placed) else "note",
    )
    return sheets, [notice]


def _refuse_unplaced(names: dict[GdalRaster, str], placed: list[GdalRaster]) -> None:
    """Deliveries often come with a logo. A file in the sheets' own format is meant as a sheet."""
    formats = {Path(names[sheet]).suffix.lower() for sheet in placed}
    for file, name in names.items():
        meant = Path(name).suffix.lower() in formats and not _BY_PRODUCT.search(name.lower())
        if (meant or not placed) and not file.header.georeferenced:
            raise ImageError(
                file.header.name,
                "has no georeference, so its place in the folder's mosaic is unknown",
                "give it a world file or move it out; for folders of pairs, use terradiff predict",
            )


def _corners(sheets: list[GdalRaster]) -> NDArray[np.float64]:
    """(N, 4, 2), in the first sheet's CRS."""
    target = sheets[0].header.crs
    return np.nan_to_num(
        [
            projection(header.crs, target, header.name)(header.corners)
            if header.crs and target and header.crs.wkt != target.wkt
            else header.corners
            for header in (sheet.header for sheet in sheets)
        ],
        posinf=0,
    )


def _ranks(sheets: list[GdalRaster], outlines: Values, names: dict[GdalRaster, str]) -> list[_Rank]:
    sizes = [sheet.header.height * sheet.header.width for sheet in sheets]
    pixels = np.sqrt(shapely.area(outlines) / sizes).clip(min=1e-12)
    return [
        _Rank(
            by_product=bool(_BY_PRODUCT.search(names[sheet].lower())) or coarser > _PREVIEW,
            grey=len(sheet.header.roles) < 3,
            coarseness=round(math.log(coarser, 1.5)),
            raw=sheet.header.dtype != np.uint8 or not names_its_colours(sheet.header),
            unnamed=not _TRUE_COLOUR.search(names[sheet].lower()),
        )
        for sheet, coarser in zip(sheets, (pixels / pixels.min()).tolist(), strict=True)
    ]


def _best(outlines: Values, ranks: list[_Rank]) -> list[int]:
    """A sheet gives way to better ones that cover half of it. A by-product need only meet them."""
    best, *lesser = sorted(set(ranks))
    kept = [index for index, own in enumerate(ranks) if own == best]
    for rank in lesser:
        tree = shapely.STRtree(outlines[kept])
        for index in (index for index, own in enumerate(ranks) if own == rank):
            outline = outlines[index]
            better = shapely.union_all(tree.geometries[tree.query(outline)])
            most = 0.5 * outline.area
            if rank.by_product > best.by_product:
                most = 0.1 * min(outline.area, better.area)
            if rank.grey <= best.grey and better.intersection(outline).area <= most:
                kept.append(index)
    return sorted(kept)


def _rivals(
    sheets: list[GdalRaster], corners: NDArray[np.float64]
) -> tuple[GdalRaster, GdalRaster] | None:
    """Two that show the same ground differently, as two dates or two bands do."""
    outlines = shapely.polygons(corners)
    pairs = shapely.STRtree(outlines).query(shapely.centroid(outlines), "within")
    pairs = pairs[:, pairs[0] < pairs[1]]
    shared = shapely.intersection(*outlines[pairs])
    alike = shapely.area(shared) > 0.8 * shapely.area(outlines[pairs]).max(axis=0)
    for at in spread(np.flatnonzero(alike).tolist(), _COMPARED_PAIRS):
        one, other = (_probes(sheets[i], corners[i], shared[at].bounds) for i in pairs[:, at])
        differing = [
            abs(np.mean(a) - np.mean(b)) > 0.02 * abs(np.mean(a))
            for a, b in zip(one, other, strict=True)
            if np.ptp(a) > 8 * (a.dtype == np.uint8) and np.ptp(b) > 8 * (b.dtype == np.uint8)
        ]
        if sum(differing) > 0.4 * len(one):
            return sheets[pairs[0, at]], sheets[pairs[1, at]]
    return None


def _probes(
    sheet: GdalRaster, corners: NDArray[np.float64], bounds: Sequence[float]
) -> list[Values]:
    """One band of small squares, at a lattice of points within the bounds."""
    header = sheet.header
    to_pixels = ~from_corners(corners[[0, 1, 3]], header.width, header.height)
    xs, ys = np.linspace(bounds[:2], bounds[2:], 11)[1::2].T
    points = (to_pixels @ point for point in product(xs, ys))
    boxes = [header.box.around(row, col, 16) for col, row in points]
    with closing(sheet):
        return [sheet.read(colour_bands(header, None)[:1], box)[0] for box in boxes]
