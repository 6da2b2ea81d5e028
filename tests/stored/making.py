"""What the scripts that make the archives share. It runs on the code of 0.2.0 and 0.3.0."""

import csv
import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from PIL import Image
from pyproj import Transformer
from terradiff.training.plan import Request
from terradiff.training.train import train

from tests.stored import surface
from tests.stored.surface import IMAGES, PICTURES, ring, run

CRS, TRANSFORM = "EPSG:32614", Affine(1, 0, 600_000, 0, -1, 3_350_000)
COLOURS = {"house": (235, 225, 215), "road": (40, 40, 45), "pond": (40, 90, 200)}
LABELS = {"house": (255, 128, 0), "road": (64, 64, 64), "pond": (0, 0, 255)}

CONFIG = """\
name = "tiny"
backbone_weights = "random"

[network]
tile = 32
backbone_width = 8
difference_widths = [16, 16, 16, 16]
change_width = 24
denoiser_widths = [6, 8, 8, 8]
caption_width = 16
caption_heads = 2
caption_layers = 1

[masks]
epochs = 50
batch = 4
learning_rate = 0.02
backbone_rate = 1
frozen = []
mosaics = 0
validations = 20

[captions]
epochs = 20
batch = 8
views = 3
min_word_count = 1
validations = 1
"""

# (kind, top, left, height, width). The three windows meet at columns 752 and 1488.
SHAPE = (96, 1600)
GONE = [("house", 40, 300, 10, 12), ("house", 60, 1100, 9, 9)]
NEW = [
    *(("house", 10, 20, 10, 12), ("house", 10, 38, 8, 8), ("house", 66, 130, 11, 9)),
    *(("house", 40, 746, 10, 12), ("house", 20, 900, 9, 11), ("house", 70, 1540, 10, 10)),
    *(("road", 46, 480, 4, 32), ("road", 14, 1312, 4, 32)),
]


class StoppedError(Exception):
    pass


def stop_at(task, units):
    """A ``progress`` that ends the work without warning."""

    def progress(name, done, total):
        if name == task and done >= units(total):
            raise StoppedError

    return progress


def grass(shape, random):
    """In blocks of four pixels, which compress well."""
    blocks = random.integers(0, 4, (shape[0] // 4, shape[1] // 4, 1)) * 8 + (70, 100, 50)
    return blocks.repeat(4, 0).repeat(4, 1).astype(np.uint8)


def painted(ground, things, colours=COLOURS):
    pixels = ground.copy()
    for kind, top, left, height, width in things:
        pixels[top : top + height, left : left + width] = colours[kind]
    return pixels


def write_dataset(root, manifest):
    random, rows = np.random.default_rng(0), [("filename", "split", "caption")]
    for split, count in (("train", 32), ("val", 8)):
        for index in range(count):
            kind = ("house", None, "house", "road", "house", None, "road", "pond")[index % 8]
            top, left = random.integers(0, 22, 2)
            box = (top, 0, 4, 32) if kind == "road" else (top, left, *random.integers(7, 13, 2))
            things, ground = [(kind, *box)] if kind else [], grass((32, 32), random)
            name = f"{split}_{index}.png"
            layers = (ground, painted(ground, things), painted(0 * ground, things, LABELS))
            for folder, pixels in zip(("A", "B", "label"), layers, strict=True):
                (root / split / folder).mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels).save(root / split / folder / name)
            rows.append((name, split, f"a {kind} is built" if kind else "there is no difference"))
    with (root / "captions.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    (root / "dataset.toml").write_text(manifest)


def write_image(path, pixels):
    profile = {"height": pixels.shape[0], "width": pixels.shape[1], "count": 3, "dtype": "uint8"}
    with rasterio.open(
        path, "w", crs=CRS, transform=TRANSFORM, compress="deflate", **profile
    ) as file:
        file.write(pixels.transpose(2, 0, 1))


def write_inputs(folder):
    folder.mkdir()
    ground = grass(SHAPE, np.random.default_rng(1))
    for things, image, picture in zip((GONE, NEW), IMAGES, PICTURES, strict=True):
        pixels = painted(ground, things)
        write_image(image, pixels)
        Image.fromarray(pixels[:, :160].repeat(2, 0).repeat(2, 1)).save(picture)
    write_polygons(folder / "wards.geojson", {"Łąka": (0, 0, 800, 96), "East": (800, 0, 1600, 96)})
    write_polygons(folder / "cloud.geojson", {"cloud": (600, 0, 660, 40)})


def write_polygons(path, boxes, fields=lambda name: {"name": name}):
    to_degrees = Transformer.from_crs(CRS, "EPSG:4326", always_xy=True).transform
    features = [
        {
            "type": "Feature",
            "properties": fields(name),
            "geometry": {
                "type": "Polygon",
                "coordinates": [[to_degrees(*TRANSFORM @ corner) for corner in ring(*box)]],
            },
        }
        for name, box in boxes.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def train_model(project, config=CONFIG):
    """``stopped`` is the run near the end of its mask stage, and ``model`` is what it became."""
    Path("config.toml").write_text(config)
    with suppress(StoppedError):
        request = Request([Path("data")], Path("stopped"), config=Path("config.toml"), gsd=1)
        train(request, stop_at("Training masks", lambda steps: steps - 1))
    shutil.copytree("stopped", "finished")
    run(project, *surface.TRAIN, "--out", "finished", "--resume")
    shutil.move("finished/model", "model")
    shutil.rmtree("finished")


def object_at(client, col, row):
    (name,) = client.get(f"/api/outlines/{col}/{row}/1").json()
    return name
