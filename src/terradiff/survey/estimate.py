"""What a comparison would cover, and how long it would take on this machine."""

from datetime import timedelta
from time import perf_counter

from terradiff.imagery.dates import dates_of
from terradiff.imagery.doubts import notices_of
from terradiff.imagery.scene import Scene
from terradiff.inference.model import Model
from terradiff.inference.sampling import Sampling
from terradiff.notices import weighty
from terradiff.options import Options
from terradiff.result.provenance import GridRecord
from terradiff.storage.documents import Document
from terradiff.survey.scan import Scanner
from terradiff.survey.windows import first_observed, plan_windows


def estimate(model: Model, scene: Scene, options: Options) -> Document:
    """Time one real window and one caption, and scale them to the scene."""
    dates_of(scene, options)  # It refuses what the comparison would.
    tile, shape = model.card.tile, scene.grid.shape
    windows = [each for each in plan_windows(shape, model.card) if scene.covers(each.core)]
    alignment = scene.alignment
    sample = first_observed(scene, windows)
    scanner = Scanner(model, scene, options)

    scene.close()  # Empties its cache, so that reading is timed too. It reopens by itself.
    started = perf_counter()
    scanner.scan([sample])
    per_window = perf_counter() - started
    corner = scene.read(*sample.core[:2], tile, tile)
    found, started = model.detect(corner.before, corner.after, Sampling()), perf_counter()
    model.describe(found, changed=True)
    per_site = perf_counter() - started

    pixels = sum(frame.height * frame.width for frame, _ in windows)
    scanning = per_window * pixels / (sample.frame.height * sample.frame.width)
    tiles = sum(core.height * core.width for _, core in windows) / tile**2
    return {
        "overlap": {name: round(value, 4) for name, value in vars(scene.overlap).items()},
        "grid": GridRecord.of(scene.grid).model_dump(mode="json"),
        "windows": len(windows),
        "alignment": alignment,
        "seconds": {"least": round(scanning, 1), "most": round(scanning + tiles * per_site, 1)},
        "warnings": [notice.message for notice in weighty(notices_of(scene, options.dates))],
    }


def estimate_lines(plan: Document) -> list[str]:
    overlap, grid = plan["overlap"], plan["grid"]
    least, most = (timedelta(seconds=max(round(each), 1)) for each in plan["seconds"].values())
    crs = grid["crs"] or "no georeference"
    return [
        f"Overlap:       {overlap['area_km2']:,.2f} km² ({overlap['before_fraction']:.0%} of the "
        f"earlier image, {overlap['after_fraction']:.0%} of the later)",
        f"Grid:          {grid['width']:,} × {grid['height']:,} pixels of "
        f"{grid['resolution_m']:g} m, {crs if len(crs) < 40 else 'a CRS with no code'}",
        f"Windows:       {plan['windows']:,}",
        f"Expected time: {least} if nothing changed, {most} with a site in every tile",
    ]
