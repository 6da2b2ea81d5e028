"""Which files a result has, and what writes each."""

import io
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from terradiff.errors import SettingsError
from terradiff.files import write_bytes, write_json
from terradiff.imagery.scene import Scene
from terradiff.review.report import write_report
from terradiff.survey.outputs import rasters, vectors
from terradiff.survey.pipeline import Findings, Survey
from terradiff.survey.result import Result
from terradiff.survey.settings import Settings


def file_names(scene: Scene, settings: Settings) -> tuple[str, ...]:
    """In the order of writing. ``summary.json`` is last, so it marks a finished result."""
    crs = scene.grid.crs
    if settings.geojson and (crs is None or not crs.is_projected):
        raise SettingsError(
            "--geojson",
            "GeoJSON is in longitude and latitude, and the images name no CRS",
            "leave it out and use changes.gpkg or --csv, or give the images a CRS",
        )
    layers = ["changes", "sites", *(["zones"] if settings.zones else [])]
    formats = [*(["geojson"] if settings.geojson else []), *(["csv"] if settings.csv else [])]
    return (
        "mask.tif" if scene.georeferenced else "mask.png",
        "confidence.tif",
        "changes.gpkg",
        *(f"{layer}.{suffix}" for suffix in formats for layer in layers),
        "overview.png",
        "report.html",
        "summary.json",
    )


@dataclass(frozen=True)
class Writer:
    survey: Survey
    findings: Findings
    result: Result
    scene: Scene
    overview: Future[bytes]
    """From `overview_png`, which can run beside the other writers."""

    def write(self, path: Path) -> None:
        """Write one of ``file_names``, whole or not at all."""
        findings, result = self.findings, self.result
        classes, ground = result.summary["model"]["classes"], findings.ground
        layers = {layer.name: layer for layer in vectors.layers_of(findings)}
        writers: dict[str, Callable[[], None]] = {
            "mask.png": lambda: rasters.write_mask_png(path, result.mask, len(classes)),
            "mask.tif": lambda: rasters.write_mask_tif(path, findings.mask, ground, classes),
            "confidence.tif": lambda: rasters.write_confidence(path, self.survey.scans(), ground),
            "changes.gpkg": lambda: vectors.write_geopackage(path, list(layers.values())),
            ".geojson": lambda: vectors.write_geojson(path, layers[path.stem]),
            ".csv": lambda: vectors.write_csv(path, layers[path.stem]),
            "overview.png": lambda: write_bytes(path, self.overview.result()),
            "report.html": lambda: write_report(path, findings, result.summary, self.scene),
            "summary.json": lambda: write_json(path, result.summary),
        }
        writers[path.name if path.name in writers else path.suffix]()


def overview_png(result: Result) -> bytes:
    encoded = io.BytesIO()
    result.overview().save(encoded, "PNG", compress_level=3)
    return encoded.getvalue()
