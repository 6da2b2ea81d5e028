"""Make a dataset of NAIP pairs in which no building changed, to train against false alarms.

    python recipe/naip_negatives.py NAIP OUT

``NAIP`` holds ``<city>_2016_<n>.tif`` and ``<city>_2020_<n>.tif`` from the Urban Tree Detection
Data. The pairs are model-labelled, by looking at both dates. Other cities stay free for checks.
"""

import argparse
import csv
import shutil
from pathlib import Path

import rasterio
from PIL import Image

from terradiff.files import atomic_folder

UNCHANGED = {
    "claremont": sorted(set(range(36)) - {6, 14, 15, 16, 17}),
    "long_beach": sorted(set(range(36)) - {6, 25}),
}
CAPTIONS = (
    "there is no difference",
    "the two scenes seem identical",
    "the scene is the same as before",
    "no change has occurred",
    "almost nothing has changed",
)
TERMS = "Also trained on USDA NAIP imagery, as cut by Ventura et al. (2024), CC BY 4.0.\n"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("naip", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} exists; choose a new folder")

    pairs = [(city, number) for city, numbers in UNCHANGED.items() for number in numbers]
    with atomic_folder(arguments.out) as out:
        for folder in ("A", "B", "label"):
            (out / folder).mkdir()
        for city, number in pairs:
            for folder, year in (("A", 2016), ("B", 2020)):
                source = arguments.naip / f"{city}_{year}_{number}.tif"
                if not source.is_file():
                    parser.error(f"{source} is missing; give the folder that holds it")
                shutil.copyfile(source, out / folder / f"{city}_{number}.tif")
            with rasterio.open(source) as image:
                mask = Image.new("L", (image.width, image.height))
            mask.save(out / "label" / f"{city}_{number}.png")
        with (out / "captions.csv").open("w", newline="") as file:
            rows = [(f"{city}_{number}", caption) for city, number in pairs for caption in CAPTIONS]
            csv.writer(file).writerows([("filename", "caption"), *rows])
        (out / "TERMS.txt").write_text(TERMS)


if __name__ == "__main__":
    main()
