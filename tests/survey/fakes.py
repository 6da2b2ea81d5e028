"""A model that needs no weights, and scenes whose changes are known to the pixel."""

import zlib
from contextlib import contextmanager

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from affine import Affine

from terradiff.api import Comparer
from terradiff.formats.folder import JOURNAL
from terradiff.inference.backends.backend import Backend, Compared, Denoised
from terradiff.inference.card import ModelCard
from terradiff.inference.model import Model
from terradiff.inference.model_files import WEIGHTS
from terradiff.inference.schedule import Schedule
from terradiff.inference.vocabulary import Vocabulary
from terradiff.storage.folders import LOCK

GROUND, ROOF, ROAD, CLEARING = (90, 90, 90), (240, 240, 240), (90, 90, 240), (90, 120, 90)
UTM = "EPSG:32611"
WEST, NORTH = 500_000, 3_760_000
UNCHANGED = "the scene is the same as before"


SENTENCES = (UNCHANGED, "pixels change", "trees are cleared")


class FakeBackend(Backend):
    """Maps what became much brighter or darker. Only its captions notice a ``CLEARING``.

    It answers the back end's five calls, so that the real `Model` runs over it. With
    ``sentences``, those are its beams for any change, the best first.
    """

    def __init__(self, tile=32, classes=("building",), sees_change=True, sentences=(), **card):
        self.tile, self.classes = tile, classes
        self.sees_change, self.sentences = sees_change, sentences
        words = {word for sentence in (*SENTENCES, *sentences) for word in sentence.split()}
        self.card = ModelCard(
            **{
                "name": "fake",
                "terms": "for tests only",
                "gsd": 1.0,
                "tile": tile,
                "classes": classes,
                "steps": 1,
                "beams": 5,
                "schedule": Schedule(),
                "signal": 0.1,
                "no_change_caption": UNCHANGED,
                "words": (*sorted(words), *map(str, range(min(tile**2, 1024) + 1))),
                "network": {},
                "sha256": {WEIGHTS: "f" * 64},
            }
            | card
        )
        self.vocabulary = Vocabulary(self.card.words)
        self.dates_encoded = 0
        self.seen = []
        """A checksum of each pair that was compared."""

    def model(self):
        return Model(self.card, self)

    def run(self, call, *inputs):
        raise AssertionError("each of the five calls is answered by its own method")

    def labels(self, before, after):
        """(N, H, W), from (N, H, W, 3) floats."""
        difference = after - before
        labels = (np.abs(difference).max(axis=3) > 75).astype(np.uint8)
        if len(self.classes) > 1:
            labels[(labels > 0) & (np.abs(difference[..., 0]) < 75)] = 2
        return labels

    def encode(self, images):
        self.dates_encoded += len(images)
        return (images,)

    def compare(self, before, after):
        (before,), (after,) = before, after
        self.seen += [zlib.crc32(np.stack(pair)) for pair in zip(before, after, strict=True)]
        before, after = before.astype(np.float32), after.astype(np.float32)
        labels, count = self.labels(before, after), len(self.classes)
        planes = np.stack([labels == label for label in range(1, count + 1)], axis=1)
        probabilities = np.where(planes, 0.9, 0.1 / count * (labels == 0)[:, None])
        per_tile = (len(labels), 1, -1, self.tile, labels.shape[2] // self.tile, self.tile)
        noticed = np.abs(after - before).max(axis=3) > 20
        return Compared(
            diffimage=probabilities.astype(np.float32),
            condition=(labels > 0)[:, None].astype(np.float32),
            probabilities=probabilities.astype(np.float32),
            built=((after - before).sum(axis=3) > 0)[:, None].astype(np.float32),
            tile_change=noticed.reshape(per_tile).any(axis=(3, 5)).astype(np.float32),
            context=noticed[:, None].astype(np.float32),
        )

    def denoise(self, noisy, alpha_bar, pairs):
        return Denoised(pairs.probabilities, features=pairs.condition)

    def remember(self, features):
        """Whether anything was noticed, and how many pixels are mapped."""
        return features.sum(axis=(1, 2)).reshape(1, 1, 1, 1, 2, 1)

    def beams(self, noticed, mapped):
        """Whether it would report a change, and its sentences for one."""
        own = f"{min(mapped, 1024)} pixels change" if mapped else "trees are cleared"
        return self.sees_change and bool(noticed or self.sentences), self.sentences or [own]

    def next_token(self, last, memory, past):
        """``past`` holds each beam's earlier tokens."""
        past = np.concatenate([past, np.reshape(last, (1, 1, -1, 1, 1, 1))], axis=4)
        changed, beams = self.beams(*map(int, memory.ravel()))
        encode = self.vocabulary.encode
        scripts = [(encode(UNCHANGED.split(), False), -9 * changed)] + [
            (encode(text.split(), True), 1 - 3**rank - 9 * (not changed))
            for rank, text in enumerate(beams)
        ]

        def best(tokens):
            scores = (score for script, score in scripts if script[: len(tokens)] == tokens)
            return max(scores, default=-np.inf)

        scores = np.full((len(last), len(self.vocabulary)), -np.inf, np.float32)
        for beam, said in enumerate(past[0, 0, :, 0, :, 0].astype(int).tolist()):
            for token in {script[len(said)] for script, _ in scripts if len(script) > len(said)}:
                scores[beam, token] = best([*said, token]) - best(said)
        return scores, past


def picture(shape, *boxes, colour=ROOF):
    """Bare ground with a rectangle at each (row, col, height, width)."""
    image = np.full((*shape, 3), GROUND, np.uint8)
    for row, col, height, width in boxes:
        image[row : row + height, col : col + width] = colour
    return image


def roofs(mask):
    return np.where(mask[..., None], ROOF, GROUND).astype(np.uint8)


def write_geotiff(path, image, west=WEST, north=NORTH, pixel=1.0, crs=UTM, nodata=None):
    height, width, count = image.shape
    transform = Affine(pixel, 0, west, 0, -pixel, north)
    with rasterio.open(
        path, "w", "GTiff", width, height, count, crs, transform, image.dtype, nodata
    ) as file:
        file.write(image.transpose(2, 0, 1))
    return path


def map_box(row, col, height, width):
    return shapely.box(WEST + col, NORTH - row - height, WEST + col + width, NORTH - row)


def write_polygons(path, polygons, crs=UTM, **columns):
    values = [
        np.array(each, object if isinstance(each[0], str) else None) for each in columns.values()
    ]
    pyogrio.raw.write(
        path, shapely.to_wkb(polygons), values, list(columns), geometry_type="Polygon", crs=crs
    )
    return path


def read_layer(path, layer=None):
    """The rows of a layer, each a dict with its ``geometry``."""
    meta, _, geometries, columns = pyogrio.raw.read(path, layer=layer)
    names = ["geometry", *meta["fields"]]
    rows = zip(shapely.from_wkb(geometries), *columns, strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def compare(before, after, backend=None, **options):
    """At 1 m per pixel, and unaligned: bare ground gives nothing to align by."""
    return Comparer((backend or FakeBackend()).model()).compare(
        before, after, **{"gsd": 1, "align": False} | options
    )


def write_pair(folder, before, after, **place):
    return (
        write_geotiff(folder / "before.tif", before, **place),
        write_geotiff(folder / "after.tif", after, **place),
    )


@contextmanager
def disk_full_at(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    """A GeoPackage records when it was written, so its rows stand for its bytes."""
    return {
        file.name: [read_layer(file, layer) for layer in ("changes", "sites")]
        if file.suffix == ".gpkg"
        else file.read_bytes()
        for file in folder.iterdir()
        if not file.name.startswith((JOURNAL, LOCK))
    }
