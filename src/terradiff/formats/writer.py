"""Which files a result has, and what writes each."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from terradiff.errors import SettingsError
from terradiff.formats import rasters, vectors
from terradiff.formats.assessment import read_assessment, write_assessment
from terradiff.formats.export import OF_ONE_LAYER
from terradiff.formats.folder import OutputFolder, open_output
from terradiff.formats.images import reopen_scene
from terradiff.formats.outcomes import carry_outcomes
from terradiff.geo.grid import Grid
from terradiff.imagery.scene import Scene
from terradiff.progress import Progress, silent
from terradiff.render.layers import geopackage_layers, layers_of
from terradiff.render.overview import draw_overview, panel_side
from terradiff.render.pages import encode
from terradiff.render.report import write_report
from terradiff.result.provenance import Provenance
from terradiff.result.result import Result
from terradiff.result.summary import summarise
from terradiff.sequences import Mapper
from terradiff.storage.files import write_bytes, write_json

CONFIDENCE, OVERVIEW = "confidence.tif", "overview.png"
GEOPACKAGES = "changes.gpkg", "buildings.gpkg"
"""A result has one of these."""
REPORT, SUMMARY = "report.html", "summary.json"
UNEXPLAINED, REMOVED = "unexplained.csv", "removed.csv"


def file_names(
    provenance: Provenance, grid: Grid, has_zones: bool, geojson: bool, csv: bool
) -> tuple[str, ...]:
    """In the order of writing. The summary is last, so it marks a finished result."""
    if geojson and not grid.on_globe:
        raise SettingsError(
            "--geojson",
            "GeoJSON is in longitude and latitude, and the images name no CRS",
            "leave it out and use changes.gpkg or --csv, or give the images a CRS",
        )
    layers = [provenance.main_layer, "sites", *(["zones"] if has_zones else [])]
    layers += ["roads"] if provenance.maps_roads else []
    layers += ["footprints"] if provenance.footprint_crs_wkt else []
    formats = [*(["geojson"] if geojson else []), *(["csv"] if csv else [])]
    tables = [f"{layer}.{suffix}" for suffix in formats for layer in layers]
    tables += [UNEXPLAINED, REMOVED] if provenance.permits else []
    maps = rasters.mask_name(grid), CONFIDENCE, provenance.geopackage
    return *maps, *tables, OVERVIEW, REPORT, SUMMARY


def write_result(
    result: Result,
    scene: Scene,
    folder: OutputFolder,
    progress: Progress = silent,
    mapper: Mapper = map,
) -> tuple[Path, ...]:
    """Write the files that the folder lacks, each whole or not at all."""
    layers = layers_of(result)
    preview = result.preview or scene.preview(panel_side(result.grid.shape))
    with ThreadPoolExecutor(1) as aside:
        overview = aside.submit(
            lambda: encode(draw_overview(result, preview), "PNG", compress_level=3)
        )

        def write(path: Path) -> None:
            if path.name == rasters.mask_name(result.grid):
                rasters.write_mask(path, result, mapper)
            elif path.name == CONFIDENCE:
                rasters.write_confidence(path, result, mapper)
            elif path.name in GEOPACKAGES:
                vectors.write_geopackage(path, geopackage_layers(layers))
            elif path.name == OVERVIEW:
                write_bytes(path, overview.result())
            elif path.name == REPORT:
                write_report(path, result, scene)
            elif path.name == SUMMARY:
                write_json(path, summarise(result))
            else:
                OF_ONE_LAYER[path.suffix](path, layers[path.stem])

        return folder.publish(write, progress)


def save_result(result: Result, out: Path, overwrite: bool, geojson: bool, csv: bool) -> Result:
    """Write a result that no run is making, and give it back with its ``files``."""
    # The bands may lie in the very files that are about to be replaced.
    bands = result.mask_band.packed(), result.confidence_band.packed()
    result = replace(result, mask_band=bands[0], confidence_band=bands[1])
    names = file_names(result.provenance, result.grid, bool(result.zones), geojson, csv)
    with (
        reopen_scene(result) as scene,
        open_output(out, result.provenance, names, scene, overwrite, resume=False) as folder,
    ):
        # The folder's own assessment of this map may be later than the one that was opened.
        if own := read_assessment(folder.path, result):
            result = replace(result, assessment=own)
        elif result.assessment:
            write_assessment(folder.path, result, result.assessment)
        result = carry_outcomes(result, folder.path)
        return replace(result, files=write_result(result, scene, folder))
