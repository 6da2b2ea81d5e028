"""Whether corrections made in a review improve the model on imagery that it has not met.

    python benchmarks/corrections.py SCENES

``SCENES`` holds ``train`` and ``val`` scenes of one size, with masks, at 1 m per pixel. The later
date of each has its hues turned by a third of the circle, which training never does. A simulated
analyst corrects some ``train`` scenes from their masks, the review exports that ground, and
``terradiff train`` fine-tunes on it. F1 is measured on the ``val`` scenes, which teach nothing.
"""

import argparse
import math
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely
from PIL import Image
from rasterio.features import shapes

import terradiff
from terradiff.api import Comparer
from terradiff.arrays import Flags, Rgb
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.layouts import open_dataset
from terradiff.datasets.pairs import Pair
from terradiff.geo.box import Box
from terradiff.imagery.whole import read_image
from terradiff.metrics.masks import change_f1, confusion
from terradiff.review.corrections import export_corrections
from terradiff.review.session import Session
from terradiff.training.run.plan import Request
from terradiff.training.run.train import train

GOOD_ENOUGH = 0.7
"""The IoU with a true building at which the analyst accepts an outline, and does not redraw it."""


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenes", type=Path)
    parser.add_argument("--corrected", type=int, default=16, help="train scenes to correct")
    parser.add_argument("--tested", type=int, help="val scenes to score; default: all")
    parser.add_argument("--samples", type=int, default=1200, help="tiles to train on")
    parser.add_argument("--model", default="bundled")
    arguments = parser.parse_args()
    dataset = open_dataset(arguments.scenes)
    seen, val = dataset.pairs("train"), dataset.pairs("val")[: arguments.tested]
    corrected = seen[:: max(len(seen) // arguments.corrected, 1)][: arguments.corrected]

    original = terradiff.load(arguments.model)
    with tempfile.TemporaryDirectory() as scratch:
        truth = compare_mosaic(original, dataset, corrected, Path(scratch))
        with closing(Session(Path(scratch))) as session:
            decisions = correct(session, truth)
            exported = export_corrections(session)
        seconds = fine_tune(exported.path, arguments.model, arguments.samples, original.card.tile)
        tuned = terradiff.load(Path(scratch, "tuned"))

        counts = ", ".join(f"{number:,} {status}" for status, number in sorted(decisions.items()))
        print(f"Corrected {len(corrected)} train scenes ({truth.size / 1e6:.1f} km²): {counts}.")
        print(f"Training on {arguments.samples:,} tiles took {seconds:.0f} s.\n")
        print(f"| Mask F1 on {len(val)} val scenes | Shifted colours | Their own colours |")
        print("|---|---|---|")
        for name, model in (("Before corrections", original), ("After corrections", tuned)):
            scores = (mask_f1(model, dataset, val, shift) for shift in (True, False))
            print(f"| {name} | {' | '.join(f'{score:.1f}' for score in scores)} |", flush=True)


def read_pair(pair: Pair, shift: bool) -> tuple[Rgb, Rgb]:
    after = read_image(pair.after)
    return read_image(pair.before), np.roll(after, 1, axis=2) if shift else after


def compare_mosaic(model: Comparer, dataset: Dataset, pairs: list[Pair], out: Path) -> Flags:
    """Compare the shifted scenes side by side, as one district. Returns its true mask."""
    paths = [out / "before.png", out / "after.png"]
    dates = zip(*(read_pair(pair, shift=True) for pair in pairs), strict=True)
    for path, images in zip(paths, dates, strict=True):
        Image.fromarray(np.hstack(images)).save(path, compress_level=1)
    model.compare(*paths, gsd=1, align=False, out=out)
    return np.hstack([dataset.read_mask(pair) > 0 for pair in pairs])


def correct(session: Session, truth: Flags) -> Counter[str]:
    """Accept good outlines, reject the rest, draw what is then missing, and mark all as checked.

    Masks give no direction. Nearly all of their buildings are new, so all are taken as built.
    """
    layers = session.result
    buildings = [shapely.geometry.shape(each) for each, _ in shapes(truth.view(np.uint8), truth)]
    missed, tree = dict(enumerate(buildings)), shapely.STRtree(buildings)
    outlines = layers.grid.to_pixels([change.geometry for change in layers.changes])
    good = set()
    for change, outline in zip(layers.changes, outlines, strict=True):
        for index in tree.query(outline):
            building = buildings[index]
            iou = outline.intersection(building).area / outline.union(building).area
            if iou >= GOOD_ENOUGH and change.direction == "built":
                good.add(change.id)
                del missed[index]
    session.judge("accept", sorted(good))
    session.judge("reject", [change.id for change in layers.changes if change.id not in good])
    for building in missed.values():
        session.draw(building, "built", session.result.classes[0])
    session.check(Box(0, 0, *truth.shape).outline)
    return Counter(session.state().statuses.values())


def fine_tune(dataset: Path, source: str, samples: int, tile: int) -> float:
    """Train into ``tuned``, beside the dataset. Returns the seconds that it took."""
    shapes = (read_image(pair.after).shape[:2] for pair in open_dataset(dataset).pairs("train"))
    tiles = sum(math.ceil(height / tile) * math.ceil(width / tile) for height, width in shapes)
    budget = [f"masks.epochs={samples / tiles}", "captions.epochs=0"]
    started = time.perf_counter()
    train(Request([dataset], dataset.with_name("tuned"), source=source, gsd=1, overrides=budget))
    return time.perf_counter() - started


def mask_f1(model: Comparer, dataset: Dataset, pairs: list[Pair], shift: bool) -> float:
    """Over all the scenes' pixels."""
    counts = np.zeros((2, 2), np.int64)
    for pair in pairs:
        mask = model.compare(*read_pair(pair, shift), gsd=1, align=False).mask
        counts += confusion(mask.clip(0, 1), dataset.read_mask(pair).clip(0, 1), 1)
    return change_f1(counts)


if __name__ == "__main__":
    main()
