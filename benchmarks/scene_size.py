"""Time and peak memory of ``terradiff compare`` on scenes of growing size.

    python benchmarks/scene_size.py                      # drawn imagery; 1, 10 and 100 km²
    python benchmarks/scene_size.py --pairs DIR --km2 1 10

``DIR`` holds square images at 1 m per pixel in ``A`` and ``B``, which are tiled to each size.
Each size runs in a process of its own, from GeoTIFFs on disk to every output. POSIX only.
"""

import argparse
import json
import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, product
from pathlib import Path

DATES = ("A", "B")
DRAWN_PAIRS = 8
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--km2", type=float, nargs="+", default=[1, 10, 100])
    parser.add_argument("--pairs", type=Path, metavar="DIR", help="default: drawn imagery")
    parser.add_argument("--model", help="default: the bundled model")
    arguments = parser.parse_args()
    options = ["--model", arguments.model] if arguments.model else []

    print("| km² | Objects | Sites | Seconds | Seconds per km² | Peak memory, MB |")
    print("|---|---|---|---|---|---|")
    for km2 in arguments.km2:
        # A child's peak memory starts at its parent's, so this process never holds any imagery.
        with tempfile.TemporaryDirectory() as scratch:
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(write_mosaics, (Path(scratch), km2, arguments.pairs))
            seconds, megabytes, summary = measure(Path(scratch), options)
        objects, sites = (sum(summary[key].values()) for key in ("counts", "sites"))
        times = f"{seconds:.1f} | {seconds / km2:.1f}"
        print(f"| {km2:g} | {objects:,} | {sites:,} | {times} | {megabytes:,.0f} |", flush=True)


def measure(folder: Path, options: list[str]) -> tuple[float, float, dict]:
    """The wall time and the peak resident memory of one whole process, and its summary."""
    images = [folder / f"{date}.tif" for date in DATES]
    command = [sys.executable, "-m", "terradiff", "compare", *images, "--out", folder / "out"]
    started = time.perf_counter()
    with subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit("terradiff compare failed")
    summary = json.loads((folder / "out" / "summary.json").read_text(encoding="utf-8"))
    return seconds, usage.ru_maxrss * MAXRSS_BYTES / 1e6, summary


def write_mosaics(folder: Path, km2: float, source: Path | None) -> None:
    import rasterio
    from rasterio.transform import from_origin
    from rasterio.windows import Window

    side = round(1000 * math.sqrt(km2))
    grid = {"width": side, "height": side, "crs": "EPSG:32614"}
    grid["transform"] = from_origin(500_000, 3_400_000, 1, 1)
    storage = {"count": 3, "dtype": "uint8", "tiled": True, "compress": "deflate", "zlevel": 1}
    pairs = read_pairs(source) if source else [draw_pair(seed) for seed in range(DRAWN_PAIRS)]
    for date, images in zip(DATES, zip(*pairs, strict=True), strict=True):
        starts = range(0, side, len(images[0]))
        with rasterio.open(folder / f"{date}.tif", "w", **grid, **storage) as mosaic:
            for (row, col), image in zip(product(starts, starts), cycle(images)):
                bands = image[: side - row, : side - col].transpose(2, 0, 1)
                mosaic.write(bands, window=Window(col, row, bands.shape[2], bands.shape[1]))


def read_pairs(source: Path) -> list:
    from terradiff.imagery.plain import read_image

    names = sorted(file.name for file in (source / DATES[0]).iterdir())
    return [[read_image(source / date / name) for date in DATES] for name in names]


def draw_pair(seed: int) -> list:
    """Rough grass, on which a row of houses with shadows appears."""
    import numpy as np
    from scipy.ndimage import gaussian_filter

    random = np.random.default_rng(seed)
    texture = sum(gaussian_filter(random.normal(size=(512, 512)), s) * s for s in (1, 4, 16))
    before = ((105, 110, 80) + 30 * texture[..., None]).clip(0, 255).astype(np.uint8)
    after, row = before.copy(), random.integers(30, 460)
    after[row + 24 : row + 32] = 165
    for col in range(20, 480, 24):
        after[row - 2 : row + 14, col + 2 : col + 18] = 35
        after[row : row + 16, col : col + 16] = random.integers(110, 190)
    return [before, after]


if __name__ == "__main__":
    main()
