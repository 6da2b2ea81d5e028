"""How long terradiff takes, in yardsticks: a unit that carries over to another machine.

    python benchmarks/speed.py LEVIR
    python benchmarks/speed.py --tiny      # only to see that it runs

``LEVIR`` holds 512 px scenes at 1 m per pixel in ``scenes/val/{A,B,label}``. A yardstick is one
forward pass of a Siamese ResNet-18 over a 256 px pair in ONNX Runtime. It is measured before and
after each row, so that a machine whose speed drifts still gives fair ratios. Building it needs the
train extra; what is timed beside it does not.
"""

import argparse
import io
import math
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count, product
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import onnxruntime
import rasterio
import torch
from PIL import Image
from rasterio.windows import Window
from scene_size import DATES, read_pairs, write_mosaics

import terradiff
from terradiff.geo.box import Box
from terradiff.imagery.whole import read_image
from terradiff.inference.backends.cores import thread_count
from terradiff.network.config import NetworkConfig
from terradiff.network.encoder.resnet import ResNet

TILE = 128
APART_M = 20_000

Work = Callable[[], object]


class Sizes(NamedTuple):
    tiles: int = 40
    square_km2: float = 1
    sheets_across: int = 32
    repeats: int = 3


TINY = Sizes(tiles=2, square_km2=0.02, sheets_across=2, repeats=1)


class Row(NamedTuple):
    name: str
    runs: Sequence[Work]
    """The median of their times is reported."""
    units: float = 1
    against: "Row | None" = None
    """An earlier row, as a multiple of which this one is also given."""


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    imagery = parser.add_mutually_exclusive_group(required=True)
    imagery.add_argument("levir", type=Path, nargs="?")
    imagery.add_argument("--tiny", action="store_true", help="small scenes of drawn imagery")
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--steps", type=int, help="default: the model's own")
    arguments = parser.parse_args()
    source = arguments.levir and arguments.levir / "scenes" / "val"
    sizes = TINY if arguments.tiny else Sizes()

    yardstick, measured = [build_yardstick()] * (2 * sizes.repeats - 1), {}
    print("| Work | Milliseconds | Yardstick, ms | Yardsticks |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for row in plan(source, Path(scratch), arguments.model, arguments.steps, sizes):
            earlier, seconds = median_seconds(yardstick), median_seconds(row.runs) / row.units
            unit = (earlier + median_seconds(yardstick)) / 2
            measured[row.name] = seconds / unit
            figures = f"{1000 * seconds:,.0f} | {1000 * unit:.1f} | {seconds / unit:.2f}"
            if row.against:
                figures += f", or {measured[row.name] / measured[row.against.name]:.1f} times"
            print(f"| {row.name} | {figures} |", flush=True)


def plan(
    source: Path | None, scratch: Path, name: str, steps: int | None, sizes: Sizes
) -> Iterator[Row]:
    model, tiles = terradiff.load(name), changed_tiles(source, sizes.tiles)
    folders = (scratch / f"out{number}" for number in count())

    def scene(images: Sequence[Path], comparer=model, repeats=sizes.repeats // 2 + 1) -> list[Work]:
        return [lambda: comparer.compare(*images, out=next(folders), steps=steps)] * repeats

    model.compare(*tiles[0], gsd=1, out=next(folders))
    warm = [partial(model.compare, *tile, gsd=1, steps=steps) for tile in tiles]
    yield Row("Mask and caption of one changed 128 m tile, warm", warm)

    km2 = sizes.square_km2
    square = write_mosaics(scratch / "squares", km2, source)
    yield (one := Row(f"A suburb of {km2:g} km² in one file", scene(square)))
    write_mosaics(scratch / "squares", km2, source, offset_m=round(APART_M * math.sqrt(km2 / 2)))
    apart = scene([path.parent for path in square])
    yield Row(f"Two such squares, {APART_M / 1000 * km2**0.5:.0f} km apart", apart, against=one)
    sheets = [cut(path, scratch / path.parent.name, sizes.sheets_across) for path in square]
    yield Row(f"The suburb in {sizes.sheets_across**2:,} files", scene(sheets), against=one)

    quiet = countryside(source, scratch / "quiet") if source else None
    fields = scene(write_mosaics(scratch / "fields", km2, quiet))
    yield Row("Such a square of countryside", fields)

    pictures = [scratch / f"{date}.png" for date in DATES]
    for path, tile in zip(pictures, tiles[0], strict=True):
        Image.fromarray(tile).resize((2 * TILE, 2 * TILE), Image.Resampling.BICUBIC).save(path)
    options = ["--gsd", "0.5", "--model", name, *([] if steps is None else ["--steps", str(steps)])]
    runs = [lambda: run_program("compare", *pictures, "--out", next(folders), *options)]
    yield Row("`compare` on a 256 px pair, whole process", runs * sizes.repeats)
    yield Row("`--help`, whole process", [partial(run_program, "--help")] * sizes.repeats)


def countryside(source: Path, folder: Path) -> Path:
    """Pairs of the earlier date with itself, relit, where the most was to be built: open land."""
    masks = sorted((source / "label").glob("*.png"), key=lambda mask: -read_image(mask).mean())
    for mask, (date, light) in product(masks[:4], zip(DATES, (1, 0.8), strict=True)):
        (earlier,) = (source / DATES[0]).glob(f"{mask.stem}.*")
        (folder / date).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(light * read_image(earlier))).save(folder / date / mask.name)
    return folder


def cut(mosaic: Path, folder: Path, across: int) -> Path:
    """Into ``across`` × ``across`` sheets."""
    folder.mkdir()
    with rasterio.open(mosaic) as whole:
        for box in Box(0, 0, *whole.shape).split(math.ceil(whole.width / across)):
            window = Window.from_slices(*box.slices)
            place = {"crs": whole.crs, "transform": whole.window_transform(window)}
            path, size = folder / f"{box.row}_{box.col}.tif", (box.width, box.height, 3)
            with rasterio.open(path, "w", "GTiff", *size, dtype="uint8", **place) as sheet:
                sheet.write(whole.read(window=window))
    return folder


def build_yardstick() -> Work:
    """All four stages. The weights are random, which takes as long as any others."""
    pair, graph = torch.randn(2, 3, 256, 256), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        network = ResNet(NetworkConfig(backbone_stages=4)).eval()
        torch.onnx.export(network, (pair,), graph, input_names=["pair"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    # Its threads would otherwise go on spinning, and slow whatever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph.getvalue(), options)
    return partial(session.run, None, {"pair": pair.numpy()})


def changed_tiles(source: Path | None, number: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Tiles from all over the scenes, in each of which the true mask shows a building."""
    if source is None:
        masks = (255 * (before != after) for before, after in read_pairs(source))
    else:
        masks = map(read_image, sorted((source / "label").glob("*.png")))
    tiles = []
    for (before, after), mask in zip(read_pairs(source), masks, strict=True):
        for row, col in product(range(0, len(mask), TILE), repeat=2):
            box = np.s_[row : row + TILE, col : col + TILE]
            if mask[box].mean() > 0.01 * 255:
                tiles.append((before[box].copy(), after[box].copy()))
    return tiles[:: max(len(tiles) // number, 1)]


def run_program(*arguments: object) -> None:
    command = [sys.executable, "-m", "terradiff", *map(str, arguments)]
    # An installed package has its bytecode, and is not compiled on each start.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run(command, check=True, capture_output=True, env=environment)


def median_seconds(runs: Sequence[Work]) -> float:
    times = []
    for run in runs:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return median(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore", terradiff.TerradiffWarning)
    main()
