"""How long terradiff takes, in yardsticks: a unit that carries over to another machine.

    python benchmarks/speed.py LEVIR

``LEVIR`` holds 512 px scenes at 1 m per pixel in ``scenes/val/{A,B,label}``. A yardstick is one
forward pass of a Siamese ResNet-18 over a 256 px pair in ONNX Runtime. It is measured before and
after each row, so that a machine whose speed drifts still gives fair ratios. Building it needs the
train extra; what is timed beside it does not.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, product
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import onnxruntime
import torch
from PIL import Image
from scene_size import DATES, read_pairs, write_mosaics

import terradiff
from terradiff.imagery.plain import read_image
from terradiff.inference.cores import thread_count
from terradiff.network.backbone import ResNet
from terradiff.network.config import NetworkConfig

TILE = 128
TILES = 40
SCENE_KM2 = 8
REPEATS = 5

Work = Callable[[], object]


class Row(NamedTuple):
    name: str
    target: float
    runs: Sequence[Work]
    """The median of their times is reported."""
    units: float = 1


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("levir", type=Path)
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--steps", type=int, help="default: the model's own")
    arguments = parser.parse_args()

    yardstick = [build_yardstick()] * 9
    print("| Work | Milliseconds | Yardstick, ms | Yardsticks | Target |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        source = arguments.levir / "scenes" / "val"
        for row in plan(source, Path(scratch), arguments.model, arguments.steps):
            earlier, seconds = median_seconds(yardstick), median_seconds(row.runs) / row.units
            unit = (earlier + median_seconds(yardstick)) / 2
            figures = f"{1000 * seconds:,.0f} | {1000 * unit:.1f} | {seconds / unit:.2f}"
            print(f"| {row.name} | {figures} | {row.target:g} |", flush=True)


def plan(source: Path, scratch: Path, name: str, steps: int | None) -> list[Row]:
    compare = partial(terradiff.load(name).compare, steps=steps)
    tiles = changed_tiles(source)
    compare(*tiles[0], gsd=1, out=scratch / "warm-up")
    write_mosaics(scratch, SCENE_KM2, source)
    mosaics, pictures = ([scratch / f"{date}.{kind}" for date in DATES] for kind in ("tif", "png"))
    for path, tile in zip(pictures, tiles[0], strict=True):
        Image.fromarray(tile).resize((2 * TILE, 2 * TILE), Image.Resampling.BICUBIC).save(path)

    folders = (scratch / f"out{number}" for number in count())
    options = ["--gsd", "0.5", "--model", name, *([] if steps is None else ["--steps", str(steps)])]

    def whole_process(images: list[Path]) -> Work:
        return lambda: run_program("compare", *images, "--out", next(folders), *options)

    warm = [partial(compare, *tile, gsd=1) for tile in tiles]
    scene = [lambda: compare(*mosaics, out=next(folders))]
    return [
        Row("Mask and caption of one changed 128 m tile, warm", 0.8, warm),
        Row("A scene from GeoTIFFs to every output, per km²", 40, scene, SCENE_KM2),
        Row("`compare` on a 256 px pair, whole process", 25, [whole_process(pictures)] * REPEATS),
        Row("`--help`, whole process", 5, [partial(run_program, "--help")] * REPEATS),
    ]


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


def changed_tiles(source: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Tiles from all over the scenes, in each of which the true mask shows a building."""
    masks = map(read_image, sorted((source / "label").glob("*.png")))
    tiles = []
    for (before, after), mask in zip(read_pairs(source), masks, strict=True):
        for row, col in product(range(0, len(mask), TILE), repeat=2):
            box = np.s_[row : row + TILE, col : col + TILE]
            if mask[box].mean() > 0.01 * 255:
                tiles.append((before[box].copy(), after[box].copy()))
    return tiles[:: max(len(tiles) // TILES, 1)]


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
