"""How a model does on other sensors, on small buildings and extensions, and on unchanged ground.

    python benchmarks/buildings.py DATA --model 50cm

docs/development.md says what ``DATA`` holds. None of the pairs used here was trained on, and
LEVIR's are the half that the recipe does not tune on. Every figure comes from ``compare`` at its
default settings, but for the strict F1. That compares models at equal false alarms, by dropping
objects up to the confidence at which only one pair of Palm Springs is left flagged.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import terradiff
from terradiff.arrays import BUILDING, Flags, Rgb
from terradiff.geo.box import Box
from terradiff.geo.outlines import paint
from terradiff.training.augment.lean import leaned
from terradiff.training.augment.made_changes import ChangeMaker
from terradiff.training.data.examples import LIKELY, YES, Crop

SMALL_M2, EXTENSION_M2 = (20, 100), (30, 80)
HELD_OUT_FOOTPRINTS = {"pardubice": (0.47, "x9_*"), "world": (0.35, "09[89]?.*")}
"""Some of those that recipe/gather.py holds out."""
PALM_SPRINGS_BUILT = {0, 31}
"""The pairs in which a model that looked at both images saw building work."""


@dataclass(frozen=True)
class Case:
    name: str
    before: Rgb
    after: Rgb
    truth: Flags
    gsd: float
    extensions: Flags | None = None
    """Which changes are parts of buildings, where that is known. The others are whole and new."""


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
            yield replace(case, before=before, truth=ends, extensions=ends)


def held_out_crops(data: Path, side_m: float = 240) -> Iterator[tuple[str, Crop, float]]:
    """One date as both, cut to the square that holds the most buildings."""
    for name, (gsd, pattern) in HELD_OUT_FOOTPRINTS.items():
        for path in sorted((data / "footprints" / name / "image").glob(pattern)):
            image, marks = read(path), read(path.parents[1] / "buildings" / f"{path.stem}.png")
            side = min(*image.shape[:2], round(side_m / gsd))
            squares = (
                each for each in Box(0, 0, *image.shape[:2]).split(side) if min(each[2:]) == side
            )
            best = max(squares, key=lambda square: marks[square.slices].sum()).slices
            image, marks, labels = image[best], marks[best], np.zeros((side, side), np.uint8)
            yield (
                path.stem,
                Crop(image.copy(), image, labels, labels + YES, marks.copy(), marks),
                gsd,
            )


def made_from_footprints(data: Path) -> Iterator[Case]:
    """Changes made as training makes them, which flatters a model that was trained on such."""
    random = np.random.default_rng(0)
    for name, crop, gsd in held_out_crops(data):
        ground = np.median(crop.after[crop.after_cover[..., BUILDING] == 0], axis=0)
        field = np.broadcast_to(ground.astype(np.uint8), crop.after.shape)
        ChangeMaker(gsd, 1, random).erase(crop, field)
        truth, standing = crop.labels > 0, crop.after_cover[..., BUILDING] > LIKELY
        ends = ndimage.binary_propagation(standing & ~truth, mask=standing) & truth
        yield Case(name, crop.before, crop.after, truth, gsd, ends)


def with_leaning_roofs(data: Path) -> Iterator[Case]:
    """Leaned as training leans them, by up to 8 m. Nothing changed."""
    random = np.random.default_rng(0)
    for name, crop, gsd in held_out_crops(data):
        yield Case(name, leaned(crop, gsd, random).before, crop.after, crop.labels > 0, gsd)


def suites(data: Path) -> dict[str, list[Case]]:
    def reported(folder: str, gsd: float) -> list[Case]:
        """The scenes that recipe/gather.py does not tune on. They show whole new buildings."""
        cases = labelled_pairs(data / folder / "val", gsd)
        untuned = (case for case in cases if int(case.name.removeprefix("val_")) % 4 != 1)
        return [replace(case, extensions=np.zeros_like(case.truth)) for case in untuned]

    fine = reported("levir-50cm", 0.5)
    return {
        "LEVIR, 1 m": reported("levir/scenes", 1),
        "LEVIR, 0.5 m": fine,
        "New Zealand": list(labelled_pairs(data / "abroad/new-zealand/test", 0.2)),
        "Extensions": list(with_extensions(fine)),
        "Made from footprints": list(made_from_footprints(data)),
        "Leaning roofs": list(with_leaning_roofs(data)),
    }


def counts_of(case: Case, result: terradiff.Result, floor: float) -> Counter[str]:
    """A true object is found if half of it is mapped, and a mapped one is real if half is true."""
    mask, whole = result.mask == 1, Box(0, 0, *case.truth.shape)
    counts = Counter(shared=(mask & case.truth).sum(), total=mask.sum() + case.truth.sum())
    counts["m2"] = round(mask.size * case.gsd**2)
    mapped = paint([change.geometry for change in result.changes], whole)
    # The mask's pixels go with the nearest outline, which squaring may have moved a little.
    _, nearest = ndimage.distance_transform_edt(mapped == 0, return_indices=True)
    is_sure = np.array([True, *(change.confidence > floor for change in result.changes)])
    strict = mask & is_sure[mapped[*nearest]]
    counts.update(strict=(strict & case.truth).sum(), strict_total=strict.sum() + case.truth.sum())
    objects, _ = ndimage.label(case.truth)
    owners = []
    for number, box in enumerate(ndimage.find_objects(objects), start=1):
        own = objects[box] == number
        area, is_found = own.sum() * case.gsd**2, bool(mask[box][own].mean() >= 0.5)
        if area >= SMALL_M2[0]:
            counts.update(true=1, found=is_found)
            if area <= SMALL_M2[1]:
                counts.update(small=1, small_found=is_found)
            owners += [np.bincount(mapped[box][own]).argmax()] * is_found
    counts["merged"] = sum(n for owner, n in Counter(owners).items() if owner and n > 1)
    for number, change in enumerate(result.changes, start=1):
        own = mapped == number
        is_real = bool(2 * case.truth[own].sum() >= own.sum())
        counts.update(mapped=1, real=is_real, false=not case.truth[own].any())
        if is_real and case.extensions is not None:
            is_part = 2 * case.extensions[own].sum() > case.truth[own].sum()
            is_right = change.kind == ("extension" if is_part else "new")
            counts.update(kinds=1, told=change.kind is not None, right=is_right)
    return counts


def row(counts: Counter[str]) -> list[str]:
    def share(part: str, whole: str) -> str:
        return f"{counts[part] / counts[whole]:.0%} of {counts[whole]}" if counts[whole] else ""

    return [
        f"{200 * counts['shared'] / counts['total']:.1f}" if counts["true"] else "",
        f"{200 * counts['strict'] / counts['strict_total']:.1f}" if counts["true"] else "",
        share("found", "true"),
        share("small_found", "small"),
        share("real", "mapped") if counts["true"] else "",
        share("merged", "found"),
        f"{1e6 * counts['false'] / counts['m2']:.1f}" if counts["m2"] else "",
        share("told", "kinds"),
        share("right", "told"),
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
    parser.add_argument("--model", default="50cm")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", terradiff.TerradiffWarning)
    model = terradiff.load(arguments.model)
    quiet = [model.compare(*pair, gsd=0.6) for pair in unchanged_pairs(arguments.data)]
    surest = (max((each.confidence for each in pair.changes), default=0) for pair in quiet)
    floor = sorted([0, *surest])[-2]
    print(
        "| | F1 | Strict F1 | Found | Found, under 100 m² | Real | Merged | False objects per km² "
        "| Kind told | Kind right |"
    )
    print("|---" * 10 + "|")
    for name, cases in suites(arguments.data).items():
        results = (model.compare(case.before, case.after, gsd=case.gsd) for case in cases)
        counts = sum(map(partial(counts_of, floor=floor), cases, results), Counter[str]())
        print(f"| {name} | {' | '.join(row(counts))} |", flush=True)
    print(f"\nPalm Springs, unchanged: {false_alarms(quiet)}")
    print(f"The strict F1 leaves out confidences up to {floor}")


if __name__ == "__main__":
    main()
