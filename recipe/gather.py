"""Lay the recipe's data out as datasets of links, with some places held out as ``val``.

    python recipe/gather.py DATA PAIRS OUT

docs/development.md says what ``DATA`` holds. ``PAIRS`` has LEVIR's captioned pairs at 1 m.
"""

import argparse
import csv
import json
import re
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from PIL import Image

from terradiff.datasets.dataset import LEVIR_TERMS
from terradiff.storage.files import atomic_folder

MASSACHUSETTS = (
    "Massachusetts Buildings and Roads (Mnih, 2013; MassGIS; OpenStreetMap contributors): "
    "terms not checked."
)
# For each set: metres per pixel, the names of the images that are held out, and the terms.
FOOTPRINTS = {
    "pardubice": (
        0.47,
        r"x[89]_.*",
        "Pardubice (ČÚZK; OpenStreetMap contributors): CC BY 4.0 and ODbL.",
    ),
    "world": (
        0.35,
        r"09(4[4-9]|[5-9].)",
        "Buildings Instance Segmentation (Roboflow Universe Projects, 2023): CC BY 4.0; "
        "the imagery's origin is not stated.",
    ),
    "boston": (1.0, r"00(29|30)", MASSACHUSETTS),
    "boston-roads": (1.0, r"00(6[89]|7.)", MASSACHUSETTS),
    "drone": (
        0.5,
        r"000[12]",
        "HOT's fAIr samples and Open Cities AI (OpenAerialMap and OpenStreetMap contributors): "
        "terms not checked, believed CC BY 4.0 and ODbL.",
    ),
    "city-roads": (
        0.5,
        r"009[1-9]|0100",
        "Road segmentation course data (ETH Zurich and EPFL): Google's imagery.",
    ),
    "cologne": (0.4, r"", "Cologne (Geobasis NRW): Data licence Germany, Zero 2.0."),
}
AERIAL_SIZE = (461, 461)
"""Of `world`'s aerial images. The labels of its satellite ones take in facades, shadows and bare
foundations, so these become a dataset of their own, which can be given a smaller share."""
NAIP_TERMS = "USDA NAIP, as cut by Ventura et al. (2024): CC BY 4.0."
NAIP_CHANGED = {"claremont": {6, 14, 15, 16, 17}, "long_beach": {6, 25}}
"""Places in which a model that looked at both images saw building work."""
NAIP_HELD_OUT = 10
"""One place in this many."""


def tunes(scene: str) -> bool:
    """Whether a LEVIR val scene is of the half that chooses checkpoints and fits the confidence.

    The other half is only reported on.
    """
    return int(scene.removeprefix("val_")) % 4 == 1


def link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.symlink_to(source.resolve())


def part_of_world(file: Path) -> str:
    with Image.open(file) as image:
        return "world" if image.size == AERIAL_SIZE else "satellite"


def gather_footprints(data: Path, out: Path) -> None:
    for name, (gsd, held_out, terms) in FOOTPRINTS.items():
        datasets = set()
        for file in (data / "footprints" / name).glob("*/*"):
            dataset = out / (part_of_world(file) if name == "world" else name)
            split = "val" if re.fullmatch(held_out, file.stem) else "train"
            link(file, dataset / split / file.parent.name / file.name)
            datasets.add(dataset)
        for dataset in datasets:
            (dataset / "dataset.toml").write_text(f"gsd = {gsd}\n")
            (dataset / "TERMS.txt").write_text(terms, "utf-8")


def gather_naip(data: Path, out: Path) -> None:
    years = defaultdict(list)
    for image in sorted((data / "naip-years").iterdir()):
        town, _, number = image.stem.rsplit("_", 2)
        if int(number) not in NAIP_CHANGED.get(town, ()):
            years[town, int(number)].append(image)
    for (_, number), images in years.items():
        split = out / "naip" / ("val" if number % NAIP_HELD_OUT == NAIP_HELD_OUT - 1 else "train")
        for dates in combinations(images, 2):
            name = "-".join(image.stem for image in dates) + dates[0].suffix
            for folder, image in zip("AB", dates, strict=True):
                link(image, split / folder / name)
    (out / "naip" / "dataset.toml").write_text("gsd = 0.6\nunchanged = true\n")
    (out / "naip" / "TERMS.txt").write_text(NAIP_TERMS)


def gather_scenes(data: Path, out: Path) -> None:
    for name, folder, gsd in (("levir-1m", "levir/scenes", 1), ("levir-50cm", "levir-50cm", 0.5)):
        for file in (data / folder).glob("*/*/*"):
            split = file.parents[1].name
            split = "test" if split == "val" and not tunes(file.stem) else split
            link(file, out / name / split / file.parent.name / file.name)
        (out / name / "dataset.toml").write_text(f'gsd = {gsd}\ndirection = "built"\n')
        (out / name / "TERMS.txt").write_text(LEVIR_TERMS)


def gather_pairs(data: Path, pairs: Path, out: Path) -> None:
    with (data / "levir/pairs.csv").open() as table:
        scenes = {row["filename"]: row["scene"] for row in csv.DictReader(table)}
    entries = json.loads((pairs / "LevirCCcaptions.json").read_text())["images"]
    for entry in entries:
        name, split = entry["filename"], entry["split"]
        if split == "val" and not tunes(scenes[name]):
            entry["split"] = entry["filepath"] = "test"
        for layer in ("A", "B", "label"):
            target = out / "pairs/images" / entry["split"] / layer / name
            link(pairs / "images" / split / layer / name, target)
    (out / "pairs/LevirCCcaptions.json").write_text(json.dumps({"images": entries}))
    (out / "pairs/dataset.toml").write_text('gsd = 1\ndirection = "built"\n')


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("data", "pairs", "out"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} exists; choose a new folder")
    with atomic_folder(arguments.out) as out:
        gather_scenes(arguments.data, out)
        gather_pairs(arguments.data, arguments.pairs, out)
        gather_footprints(arguments.data, out)
        gather_naip(arguments.data, out)


if __name__ == "__main__":
    main()
