"""``summary.json``: what was found, and all that is needed to repeat the run."""

import hashlib
from pathlib import Path
from typing import Any

import shapely

from terradiff.imagery.scene import Scene
from terradiff.imagery.vectors import read_polygons
from terradiff.inference.model import Model
from terradiff.survey.account import detail_sentences, disagreement_sentences
from terradiff.survey.features import DIRECTIONS, Layers, totals
from terradiff.survey.pipeline import Findings
from terradiff.survey.settings import PathName, Settings
from terradiff.version import __version__

FORMAT_VERSION = 1

Document = dict[str, Any]


def describe_run(model: Model, scene: Scene, settings: Settings) -> Document:
    """The part of the summary that is known before the model runs."""
    dates = [None, None] if settings.dates is None else [str(date) for date in settings.dates]
    return {
        "terradiff_version": __version__,
        "inputs": {
            side: {
                "path": None if source.path is None else str(source.path.absolute()),
                "sha256": source.sha256,
                "date": date or source.date,
            }
            for side, source, date in zip(("before", "after"), scene.inputs, dates, strict=True)
        },
        "model": {
            "name": model.card.name,
            "sha256": model.sha256,
            "classes": list(model.card.classes),
            "terms": model.card.terms,
        },
        "settings": {
            "gsd": float(f"{scene.gsd:.6g}"),
            "gsd_assumed": scene.gsd_assumed,
            "bands": settings.bands,
            "aoi": _describe_polygons(settings.aoi, scene),
            "ignore": _describe_polygons(settings.ignore, scene),
            "align": settings.align,
            "steps": int(model.steps_of(settings.sampling)),
            "samples": int(settings.samples),
            "seed": int(settings.seed),
            "min_area": float(settings.min_area),
            "zones": _describe_polygons(settings.zones, scene),
            "zone_field": settings.zone_field,
        },
        "grid": describe_grid(scene),
    }


def describe_grid(scene: Scene) -> Document:
    grid = scene.grid
    return {
        "width": grid.width,
        "height": grid.height,
        "resolution_m": grid.resolution,
        "crs": None if grid.crs is None else grid.crs.to_string(),
        "transform": list(grid.transform[:6]),
    }


def summarise(findings: Findings, scene: Scene, run: Document) -> Document:
    return {
        "format_version": FORMAT_VERSION,
        "caption": findings.caption,
        "account": findings.account,
        **tallies(findings),
        "observed_fraction": round(findings.observed_fraction, 6),
        "alignment": scene.alignment,
        "warnings": [
            *input_warnings(scene),
            *disagreement_sentences(findings.sites),
            *detail_sentences(findings.misdescribed),
        ],
        **run,
        "zones": [zone.properties for zone in findings.zones],
    }


def tallies(layers: Layers) -> Document:
    sums = totals(layers.changes)
    return {
        "counts": {direction: sums[direction] for direction in DIRECTIONS},
        "area_m2": {direction: sums[f"{direction}_m2"] for direction in DIRECTIONS},
        "sites": {
            evidence: sum(site.evidence == evidence for site in layers.sites)
            for evidence in ("both", "mask", "caption")
        },
    }


def input_warnings(scene: Scene) -> list[str]:
    assumed = f"The images have no georeference, so {scene.gsd:g} m per pixel is assumed (--gsd)."
    return [assumed, *scene.warnings] if scene.gsd_assumed else scene.warnings


def _describe_polygons(path: PathName | None, scene: Scene) -> Document | None:
    """The hash is of the features: a shapefile is many files, and a GIS rewrites what it opens."""
    if path is None:
        return None
    polygons = read_polygons(Path(path), scene.grid.crs)
    digest = hashlib.sha256(b"".join(shapely.to_wkb(polygons.geometries)))
    for name, values in polygons.attributes.items():
        digest.update(repr((name, values.tolist())).encode())
    return {"path": str(Path(path).absolute()), "sha256": digest.hexdigest()}
