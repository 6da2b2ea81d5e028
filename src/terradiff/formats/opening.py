"""A finished result, read back from its folder."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError
from rasterio.errors import CRSError

from terradiff.errors import OutputError
from terradiff.formats.assessment import read_assessment
from terradiff.formats.migration import migrated
from terradiff.formats.originals import original
from terradiff.formats.outcomes import with_outcomes
from terradiff.formats.rasters import StoredBand, mask_name
from terradiff.formats.vectors import read_layer
from terradiff.formats.writer import CONFIDENCE, SUMMARY, file_names
from terradiff.geo.environment import use_own_data
from terradiff.geo.grid import Grid
from terradiff.imagery.sources.source import ImageLike
from terradiff.result.features import Change, OldFootprint, Road, Site, Zone
from terradiff.result.provenance import Provenance
from terradiff.result.result import Result
from terradiff.result.summary import FORMAT_VERSION
from terradiff.storage.documents import Document, faults, refuse_newer_format
from terradiff.storage.journal import damaged_result


class _Summary(Provenance):
    """What is read of it. The rest follows from the layers."""

    format_version: int
    caption: str
    observed_fraction: float
    periods: tuple[Document, ...] = ()
    zones: list[object]
    roads: object = None
    kept_fields: tuple[str, ...] = ()
    misdescribed: frozenset[int] = frozenset()
    """Sites that their layer does not mark so."""


def open_result(folder: Path, images: Mapping[str, ImageLike | None] | None = None) -> Result:
    """The model's own map. No image or raster is read. ``images`` are inputs that have moved."""
    use_own_data()
    folder = folder.absolute()
    summary, grid = _read_summary(folder)
    layers, kept = original(folder / summary.geopackage), summary.kept_fields
    names = file_names(summary, grid, bool(summary.zones), geojson=grid.on_globe, csv=True)
    mask_shape = grid.shape
    if grid.crs is None:
        width, height = map(round, grid.transform @ (grid.width, grid.height))
        mask_shape = height, width
    result = Result(
        caption=summary.caption,
        changes=read_layer(layers, summary.main_layer, Change, grid, kept),
        sites=tuple(
            replace(site, misdescribed=True) if site.id in summary.misdescribed else site
            for site in read_layer(layers, "sites", Site, grid)
        ),
        zones=read_layer(layers, "zones", Zone, grid, kept) if summary.zones else (),
        roads=read_layer(layers, "roads", Road, grid) if summary.roads else (),
        old_footprints=read_layer(
            layers, "old_footprints", OldFootprint, grid, summary.footprint_fields
        )
        if summary.footprint_crs_wkt
        else (),
        observed_fraction=summary.observed_fraction,
        observed_by_period=tuple(
            share
            for each in summary.periods
            if (share := each.get("observed_fraction")) is not None
        ),
        grid=grid,
        provenance=Provenance.model_validate(dict(summary)),
        mask_band=StoredBand(folder / mask_name(grid), mask_shape),
        confidence_band=StoredBand(folder / CONFIDENCE, grid.shape),
        files=tuple(folder / name for name in names if (folder / name).exists()),
        images={name: image for name, image in (images or {}).items() if image is not None},
    )
    return with_outcomes(replace(result, assessment=read_assessment(folder, result)), folder)


def _read_summary(folder: Path) -> tuple[_Summary, Grid]:
    path = original(folder / SUMMARY)
    try:
        (folder / SUMMARY).stat()  # It marks a finished result.
        document = json.loads(path.read_bytes())
        if isinstance(document, dict):
            refuse_newer_format(path, document.get("format_version"), FORMAT_VERSION, OutputError)
            document = migrated(document)
        summary = _Summary.model_validate(document)
        return summary, summary.restore_grid()
    except OSError as error:
        raise OutputError(
            folder, "holds no finished result", "give the --out folder of terradiff compare"
        ) from error
    except ValidationError as error:
        raise damaged_result(
            path, f"is not the summary of a comparison: {faults(error)}"
        ) from error
    except (ValueError, KeyError, TypeError, CRSError) as error:
        raise damaged_result(path, "is damaged") from error
