"""The folder of real data that docs/development.md describes, with a few drawn images in it."""

import json
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from terradiff.demo.drawing import GSD, HOUSES, SIDE, draw_pair

BUILT = (
    "many houses are built along the road at the top",
    "several houses and a road appear at the top of the scene",
    "many buildings are built at the top",
)
UNCHANGED = ("there is no difference", "the two scenes seem identical", "nothing has changed")
PAIRS = {"train": (BUILT, UNCHANGED, BUILT, BUILT), "val": (BUILT, UNCHANGED)}
FOOTPRINTS = {
    "pardubice": (0.47, ["buildings"], ["x0_y0", "x9_y0"]),
    "world": (0.35, ["buildings"], ["0001", "0002", "0950", "0990"]),
    "drone": (0.5, ["buildings"], ["0001", "0003"]),
    "cologne": (0.4, ["buildings"], ["0001"]),
    "boston": (1, ["buildings"], ["0001", "0029"]),
    "boston-roads": (1, ["buildings", "roads"], ["0001"]),
    "city-roads": (0.5, ["roads"], ["0001"]),
}
"""For each set: metres per pixel, its layers, and its images' names, which choose the split."""
CUT_PAIRS = """\
import pathlib, shutil, sys
shutil.copytree(pathlib.Path(__file__).with_name("pairs"), sys.argv[1])
"""


def draw_data(root: Path) -> Path:
    """Each image shows the demo's street. ``levir/pairs`` has what ``cut_pairs.py`` writes."""
    # Ground that both dates share is what aligns them.
    noise = np.random.default_rng(0).normal(size=(round(SIDE / GSD),) * 2)
    ground = 50 * ndimage.gaussian_filter(noise, 3)[..., None]
    before, after = (np.uint8((each + ground).clip(1, 255)) for each in draw_pair())
    # The last houses have no label, so that a model's objects are not all right.
    layers = {"buildings": _mask(HOUSES[:-2]), "roads": _mask([(0, 52, 104, 61)])}
    changed = {"A": before, "B": after, "label": layers["buildings"]}
    unchanged = {"A": before, "B": before + (before < 250) * np.uint8(5), "label": _mask([])}

    entries = []
    for split, captions in PAIRS.items():
        for number, sentences in enumerate(captions):
            name = f"{split}_{number}.png"
            for layer, image in (changed if sentences is BUILT else unchanged).items():
                _save(image, 1, root / "levir/pairs/images" / split / layer / name)
            tokens = [{"tokens": sentence.split()} for sentence in sentences]
            entries.append({"filename": name, "split": split, "sentences": tokens})
    (root / "levir/pairs/LevirCCcaptions.json").write_text(json.dumps({"images": entries}))
    rows = (f"{each['filename']},{each['split']}_1\n" for each in entries)
    (root / "levir/pairs.csv").write_text("filename,scene\n" + "".join(rows))
    (root / "levir/cut_pairs.py").write_text(CUT_PAIRS)
    answers = [{"image_id": each["filename"], "caption": BUILT[0]} for each in entries]
    (root / "scores").mkdir()
    (root / "scores/test_captions.json").write_text(json.dumps(answers[-len(PAIRS["val"]) :]))

    for layer, image in changed.items():
        for split, number in (("train", 1), ("val", 1), ("val", 3)):
            _save(image, 1, root / "levir/scenes" / split / layer / f"{split}_{number}.png")
            _save(image, 0.5, root / "levir-50cm" / split / layer / f"{split}_{number}.png")
        _save(image[:128, :128], 0.2, root / "abroad/new-zealand/test" / layer / "1.png")
    for year, image in ((2016, unchanged["A"]), (2020, unchanged["B"])):
        _save(image, 0.6, root / f"naip/palm_springs_{year}_1.tif")
        _save(image, 0.6, root / f"naip-years/chico_{year}_1.webp")
    for name, (gsd, labelled, stems) in FOOTPRINTS.items():
        for layer, stem in product(["image", *labelled], stems):
            file = f"{stem}.{'webp' if layer == 'image' else 'png'}"
            image = layers.get(layer, after)[:128, :128]
            # The recipe knows world's aerial images by their 461 pixels.
            own = 128 * GSD / 461 if stem in ("0002", "0950") else gsd
            _save(image, own, root / "footprints" / name / layer / file)
    return root


def _mask(rectangles) -> np.ndarray:
    mask = np.zeros((round(SIDE / GSD),) * 2, np.uint8)
    for rectangle in rectangles:
        left, top, right, bottom = (round(metres / GSD) for metres in rectangle)
        mask[top:bottom, left:right] = 255
    return mask


def _save(image: np.ndarray, gsd: float, path: Path) -> None:
    side = round(len(image) * GSD / gsd)
    resampling = Image.Resampling.NEAREST if image.ndim == 2 else Image.Resampling.BILINEAR
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).resize((side, side), resampling).save(path)
