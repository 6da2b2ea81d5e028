"""How well one image's buildings are mapped, and a layer of them is brought up to date.

    python benchmarks/footprints.py DATA/footprints/pardubice --model open --tiles 4

The folder has ``image/`` and ``buildings/``. Its masks are traced into a layer, in which touching
buildings are one feature. That layer then loses one feature in ten, gains outlines on ground where
it has none, and moves 3 m. The masks have errors too: ``--out`` keeps each result, to look at.

``--town DIR`` instead lays out `TOWN_SHEETS` of the other images, with one such stale layer, for
``terradiff train DIR --from open``.
"""

import argparse
import warnings
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from affine import Affine
from PIL import Image
from shapely import Geometry
from shapely.affinity import affine_transform, translate

import terradiff
from terradiff.api import Comparer
from terradiff.geo.box import Box
from terradiff.geo.outlines import trace
from terradiff.sequences import spread

CRS, WEST, NORTH = "EPSG:32633", 500_000, 5_540_000
LEAST_M2, MOVE_M, ADDED_PER_TILE = 40, 3, 10
TOWN_SHEETS = 20

Outcomes = dict[str, list[bool]]


def georeference(
    image: Path, gsd: float, out: Path, west: float = WEST
) -> tuple[list[Geometry], Geometry]:
    """Write the image as a GeoTIFF. Gives its buildings and its own outline, on the map."""
    pixels, place = np.array(Image.open(image).convert("RGB")), Affine(gsd, 0, west, 0, -gsd, NORTH)
    (mask,) = image.parent.with_name("buildings").glob(f"{image.stem}.*")
    box = Box(0, 0, *pixels.shape[:2])
    with rasterio.open(out, "w", "GTiff", box.width, box.height, 3, CRS, place, "uint8") as file:
        file.write(pixels.transpose(2, 0, 1))
    traced = trace((np.array(Image.open(mask).convert("L")) > 127).astype(np.uint8), box)
    outlines = [*(outline.simplify(1) for _, outline in traced), box.outline]
    *buildings, ground = (affine_transform(each, place.to_shapely()) for each in outlines)
    return buildings, ground


def covered(outlines: list[Geometry], by: list[Geometry]) -> list[bool]:
    """Whether half of each lies under the others."""
    union = shapely.union_all([shapely.Polygon(), *by])
    return [(each & union).area >= each.area / 2 for each in outlines]


def invented(
    taken: list[Geometry], ground: Geometry, random: np.random.Generator
) -> list[Geometry]:
    """Outlines 10 m or more from any building. Many fall on trees, which may hide one."""
    added: list[Geometry] = []
    for x, y in random.uniform(*np.reshape(ground.bounds, (2, 2)), (10 * ADDED_PER_TILE, 2)):
        outline = shapely.box(x, y, x + 12, y + 9)
        if (
            ground.contains(outline.buffer(5))
            and not shapely.dwithin(outline, taken + added, 10).any()
        ):
            added.append(outline)
    return added[:ADDED_PER_TILE]


def write_moved(layer: Path, outlines: list[Geometry], move: complex) -> None:
    moved = shapely.to_wkb([translate(each, move.real, move.imag) for each in outlines])
    pyogrio.raw.write(layer, moved, [], [], geometry_type="Polygon", crs=CRS)


def write_town(images: list[Path], gsd: float, out: Path) -> None:
    (out / "image").mkdir(parents=True)
    outlines, random = [], np.random.default_rng(0)
    for number, image in enumerate(spread(images, TOWN_SHEETS)):
        tiff = out / "image" / f"{image.stem}.tif"
        buildings, ground = georeference(image, gsd, tiff, WEST + 1000 * number)
        outlines += [each for each in buildings if random.random() >= 0.1]
        outlines += invented(buildings, ground, random)
    write_moved(out / "buildings.gpkg", outlines, MOVE_M)


def measure(model: Comparer, image: Path, gsd: float, out: Path, seed: int) -> Outcomes:
    out.mkdir(parents=True)
    tiff, layer, random = out / "image.tif", out / "layer.gpkg", np.random.default_rng(seed)
    buildings, ground = georeference(image, gsd, tiff)
    mapped = [each.geometry for each in model.buildings(tiff).changes]

    is_out = random.random(len(buildings)) < 0.1
    kept = [each for each, gone in zip(buildings, is_out, strict=True) if not gone]
    taken = [each for each, gone in zip(buildings, is_out, strict=True) if gone]
    move = MOVE_M * np.exp(2j * np.pi * random.random())
    outlines = [*kept, *invented(buildings, ground, random)]
    write_moved(layer, outlines, move)
    result = model.compare(layer, tiff, out=out / "result")
    statuses = [each.status for each in result.footprints[: len(outlines)]]
    untouched, added = statuses[: len(kept)], statuses[len(kept) :]
    new = [each.geometry for each in result.changes if each.kind == "new"]

    def large(outlines: list[Geometry]) -> list[Geometry]:
        return [each for each in outlines if each.area >= LEAST_M2]

    return {
        "Buildings of 40 m² or more that are found": covered(large(buildings), mapped),
        "Mapped buildings that are real": covered(mapped, buildings),
        "The same, of 40 m² or more": covered(large(mapped), buildings),
        "Buildings taken out, of 40 m² or more, reported as new": covered(large(taken), new),
        "Added outlines reported as gone": [each == "gone" for each in added],
        "Added outlines reported as unobserved": [each == "unobserved" for each in added],
        "Untouched features reported as changed or gone": [
            each in ("changed", "gone") for each in untouched
        ],
        "Untouched features reported as unobserved": [each == "unobserved" for each in untouched],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--pattern", default="x[89]_*", help="The images that were held out.")
    parser.add_argument("--gsd", type=float, default=0.47)
    parser.add_argument("--tiles", type=int, help="Only so many images, evenly spread.")
    parser.add_argument("--out", type=Path, help="A new folder in which to keep the results.")
    parser.add_argument("--town", type=Path, help="A new folder for a town to learn from.")
    arguments = parser.parse_args()
    if arguments.town:
        others = (
            each for each in arguments.folder.glob("image/*") if not each.match(arguments.pattern)
        )
        write_town(sorted(others), arguments.gsd, arguments.town)
        return
    warnings.simplefilter("ignore", terradiff.TerradiffWarning)

    images = list(enumerate(sorted((arguments.folder / "image").glob(arguments.pattern))))
    step = max(len(images) // (arguments.tiles or len(images)), 1)
    model, totals = terradiff.load(arguments.model), defaultdict(list)
    with TemporaryDirectory() as scratch:
        for seed, image in images[step // 2 :: step][: arguments.tiles]:
            out = (arguments.out or Path(scratch)) / image.stem
            for name, outcomes in measure(model, image, arguments.gsd, out, seed).items():
                totals[name] += outcomes
    print("| | Number | Share |\n|---|---|---|")
    for name, own in totals.items():
        print(f"| {name} | {sum(own)} of {len(own)} | {sum(own) / max(len(own), 1):.1%} |")


if __name__ == "__main__":
    main()
