"""How a model does on other sensors, on small buildings and extensions, and on unchanged ground.

    python benchmarks/buildings.py DATA --model 1m

docs/development.md says what ``DATA`` holds. None of the pairs used here was trained on. Every
figure comes from ``compare`` at its default settings.
"""

import argparse
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import terradiff
from terradiff.arrays import Flags, Rgb
from terradiff.training.augment.made_changes import ChangeMaker
from terradiff.training.data.examples import YES, Crop

SMALL_M2, EXTENSION_M2, HOUSE_M2 = (20, 100), (30, 80), (100, 400)
HELD_OUT_FOOTPRINTS = {"world": (0.5, range(944, 994)), "drone": (0.5, range(1, 3))}
"""As in recipe/gather.py."""
PALM_SPRINGS_BUILT = {0, 31}
"""The pairs in which a model that looked at both images saw building work."""


@dataclass(frozen=True)
class Case:
    name: str
    before: Rgb
    after: Rgb
    truth: Flags
    gsd: float


def read(path: Path) -> Rgb:
    return np.array(Image.open(path).convert("RGB"))


def labelled_pairs(folder: Path, gsd: float) -> Iterator[Case]:
    for before, after, mask in zip(
        *(sorted((folder / n).iterdir()) for n in ("A", "B", "label")), strict=True
    ):
        yield Case(before.stem, read(before), read(after), read(mask)[..., 0] > 127, gsd)


def unchanged_pairs(data: Path) -> Iterator[list[Path]]:
    """As GeoTIFFs, which is how they are delivered."""
    for number in sorted(set(range(1000)) - PALM_SPRINGS_BUILT):
        paths = [data / "naip" / f"palm_springs_{year}_{number}.tif" for year in (2016, 2020)]
        if paths[0].exists():
            yield paths


def with_extensions(cases: Iterable[Case]) -> Iterator[Case]:
    """Copy each new building into the earlier date, in that date's tone, but for one end of some.

    So the ground under an extension is what really lay there. Training makes its own differently.
    """
    random = np.random.default_rng(0)
    for case in cases:
        objects, _ = ndimage.label(case.truth)
        ends = np.zeros_like(case.truth)
        for number, box in enumerate(ndimage.find_objects(objects), start=1):
            house = objects[box] == number
            points = np.argwhere(house)
            if 160 <= len(points) * case.gsd**2 <= 500 and random.random() < 0.3:
                along = points @ np.linalg.eigh(np.cov(points.T))[1][:, 1] * random.choice([-1, 1])
                end = points[
                    np.argsort(along)[: round(random.uniform(*EXTENSION_M2) / case.gsd**2)]
                ]
                ends[box][tuple(end.T)] = True
        if ends.any():
            copied = ndimage.binary_dilation(case.truth & ~ends, iterations=round(2 / case.gsd))
            opacity = ndimage.gaussian_filter(np.float32(copied & ~ends), 0.5)[..., None]
            toned = case.after * (case.before.mean((0, 1)) / case.after.mean((0, 1)))
            before = (case.before + opacity * (toned - case.before)).clip(0, 255).astype(np.uint8)
            yield replace(case, before=before, truth=ends)


def made_from_footprints(data: Path) -> Iterator[Case]:
    """Changes made as training makes them, which flatters a model that was trained on such."""
    random = np.random.default_rng(0)
    for name, (gsd, numbers) in HELD_OUT_FOOTPRINTS.items():
        for number in numbers:
            image = read(data / "footprints" / name / "image" / f"{number:04}.webp")
            marks = read(data / "footprints" / name / "buildings" / f"{number:04}.png")
            side = min(image.shape[:2])
            image, marks = image[:side, :side], marks[:side, :side]
            labels = np.zeros((side, side), np.uint8)
            crop = Crop(image.copy(), image, labels, labels + YES, marks.copy(), marks)
            ground = np.median(image[marks[..., 0] == 0], axis=0).astype(np.uint8)
            ChangeMaker(gsd, 1, random).erase(crop, np.broadcast_to(ground, image.shape))
            yield Case(f"{name}-{number}", crop.before, image, labels > 0, gsd)


def suites(data: Path) -> dict[str, list[Case]]:
    levir = list(labelled_pairs(data / "levir/scenes/val", 1))
    fine = list(labelled_pairs(data / "levir-50cm/val", 0.5))
    return {
        "LEVIR, 1 m": levir,
        "LEVIR, 0.5 m": fine,
        "New Zealand": list(labelled_pairs(data / "abroad/new-zealand/test", 0.2)),
        "Made from held-out footprints": list(made_from_footprints(data)),
        "Extensions, 1 m": list(with_extensions(levir)),
        "Extensions, 0.5 m": list(with_extensions(fine)),
    }


def row(cases: list[Case], masks: list[Flags]) -> list[str]:
    """Pixel F1; small objects of which half or more is mapped; false objects; flagged pairs."""
    shared = total = 0
    small, false_objects, km2 = [], [], 0.0
    for case, mask in zip(cases, masks, strict=True):
        shared += np.count_nonzero(mask & case.truth)
        total += np.count_nonzero(mask) + np.count_nonzero(case.truth)
        objects, _ = ndimage.label(case.truth)
        pixels, mapped = (np.bincount(objects.ravel(), each)[1:] for each in (None, mask.ravel()))
        is_small = (pixels * case.gsd**2 >= SMALL_M2[0]) & (pixels * case.gsd**2 <= SMALL_M2[1])
        small += list((2 * mapped >= pixels)[is_small])
        found, _ = ndimage.label(mask)
        false_objects.append(np.sum(np.bincount(found.ravel(), case.truth.ravel())[1:] == 0))
        km2 += mask.size * case.gsd**2 / 1e6
    return [
        f"{200 * shared / total:.1f}" if shared else "",
        f"{np.mean(small):.0%} of {len(small)}" if small else "",
        f"{sum(false_objects) / km2:.1f}",
        f"{np.count_nonzero(false_objects)} of {len(cases)}",
    ]


def shapes(results: list[terradiff.Result]) -> list[str]:
    """The share of objects that are called part of a building; the median house's corners."""
    changes = [change for result in results for change in result.changes]
    parts = [change.kind in ("extension", "reduction") for change in changes]
    houses = [each for each in changes if HOUSE_M2[0] <= each.area_m2 <= HOUSE_M2[1]]
    corners = [len(house.geometry.exterior.coords) - 1 for house in houses]
    return [
        f"{np.mean(parts):.0%} of {len(parts)}" if parts else "",
        f"{np.median(corners):g}" if corners else "",
    ]


def false_alarms(results: list[terradiff.Result]) -> str:
    objects = [len(result.changes) for result in results]
    km2 = sum(each.mask.size * each.grid.resolution**2 for each in results) / 1e6
    flagged = f"{np.count_nonzero(objects)} of {len(results)} pairs flagged"
    return f"{flagged}, with {sum(objects) / km2:.1f} objects per km²"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="1m")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", terradiff.TerradiffWarning)
    model = terradiff.load(arguments.model)
    print(
        "| | F1 | Found, of 20 to 100 m² | False objects per km² | Pairs with one "
        "| Called extension or reduction | A house's corners |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, cases in suites(arguments.data).items():
        results = [model.compare(case.before, case.after, gsd=case.gsd) for case in cases]
        masks = [result.mask == 1 for result in results]
        print(f"| {name} | {' | '.join(row(cases, masks) + shapes(results))} |", flush=True)
    results = [model.compare(*pair) for pair in unchanged_pairs(arguments.data)]
    print(f"\nPalm Springs, unchanged: {false_alarms(results)}")


if __name__ == "__main__":
    main()
