"""How right the layer ``roads`` is, on made changes and against what captions say of roads.

    python benchmarks/roads.py ROADS PAIRS UNCHANGED

``ROADS`` holds images at 1 m in ``image`` and their masks in ``roads``, none of them trained on.
``PAIRS`` is a captioned dataset at 1 m, and ``UNCHANGED`` a dataset in which nothing changed. Of
those two, ``val`` is used.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from scipy import ndimage

import terradiff
from terradiff.datasets.layouts import open_dataset
from terradiff.evaluation.disturbances import LOOKS
from terradiff.geo.outlines import paint
from terradiff.imagery.whole import read_image
from terradiff.language.claims import read_claims

TOLERANCE_M = 3
VERGE_M = 5


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("roads", "pairs", "unchanged"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--unchanged-gsd", type=float, default=0.6)
    parser.add_argument("--model")
    parser.add_argument("--every", type=int, default=1, help="take only every n-th image or pair")
    arguments = parser.parse_args()
    model, sample = terradiff.load(arguments.model), np.s_[:: arguments.every]

    def compare(before, after, gsd=1):
        return model.compare(before, after, gsd=gsd, roads=True, align=False)

    print("| Test | Precision | Recall |\n|---|---|---|")
    masks = sorted((arguments.roads / "roads").iterdir())[sample]
    print_row("Roads erased from the earlier date, by pixel", [made(compare, m) for m in masks])
    pairs = open_dataset(arguments.pairs).pairs("val")[sample]
    print_row("Pairs whose captions report a road", [captioned(compare, pair) for pair in pairs])

    pairs = open_dataset(arguments.unchanged).pairs("val")[sample]
    results = [compare(pair.before, pair.after, arguments.unchanged_gsd) for pair in pairs]
    km2 = (
        sum(each.grid.height * each.grid.width * each.grid.resolution**2 for each in results) / 1e6
    )
    roads = [road for result in results for road in result.roads]
    metres = sum(road.length_m for road in roads)
    print(f"\nUnchanged ground: {len(roads) / km2:.1f} roads and {metres / km2:.0f} m per km²")


def made(compare, mask: Path) -> list[int]:
    """Right and all predicted pixels, then found and all true ones, with half the roads erased."""
    after = read_image(next((mask.parents[1] / "image").glob(f"{mask.stem}.*")))
    roads = read_image(mask)[..., 0] > 127
    erased = roads & (np.arange(roads.shape[1]) < roads.shape[1] // 2)
    paved = ndimage.binary_dilation(roads, iterations=VERGE_M)
    # Each erased pixel takes its mirror image across the nearest verge.
    verge = ndimage.distance_transform_edt(paved, return_distances=False, return_indices=True)
    mirrored = (2 * verge - np.indices(roads.shape)).clip(0, min(roads.shape) - 1)
    hidden = ndimage.binary_dilation(erased, iterations=VERGE_M)[..., None]
    result = compare(LOOKS["cast"](np.where(hidden, after[*mirrored], after)), after)
    found = paint([road.geometry for road in result.roads], result.grid.box) > 0
    near_found, near_erased = (
        ndimage.binary_dilation(each, iterations=TOLERANCE_M) for each in (found, erased)
    )
    return [np.sum(each) for each in (found & near_erased, found, erased & near_found, erased)]


def captioned(compare, pair) -> list[int]:
    """A road is right if any caption reports one, and is due if most do."""
    votes = sum("road" in read_claims(words, pair.changed).objects for words in pair.captions)
    found, due = bool(compare(pair.before, pair.after).roads), 2 * votes > len(pair.captions)
    return [found and votes > 0, found, found and due, due]


def print_row(name: str, counts: list[list[int]]) -> None:
    right, predicted, found, true = np.sum(counts, axis=0)
    print(f"| {name} | {right / max(predicted, 1):.0%} | {found / max(true, 1):.0%} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", terradiff.TerradiffWarning)
    main()
