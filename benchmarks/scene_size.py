"""Time and peak memory of a comparison as scenes grow, and what that implies for a cluster.

    python benchmarks/scene_size.py                      # drawn imagery; 1, 10 and 100 km²
    python benchmarks/scene_size.py --pairs DIR --km2 1 10
    python benchmarks/scene_size.py --km2 1 10 --workers 2   # also the caller's share
    python benchmarks/scene_size.py --tiny               # only to see that it runs

``DIR`` holds square images at 1 m per pixel in ``A`` and ``B``, which are tiled to each size.
Each size runs in a process of its own, from GeoTIFFs on disk to every output. With
``--workers``, the memory is the caller's alone. POSIX only.
"""

import argparse
import math
import multiprocessing
import resource
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import cycle, product
from pathlib import Path

DATES = ("A", "B")
DRAWN_PAIRS = 8
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024

COUNTY_KM2, WORKERS = 10_000, 100
SCANNING = "Finding changes"
STITCHING = "Joining objects"


class Stages:
    """A progress callback that charges the time since its last call to the stage now named."""

    def __init__(self) -> None:
        self.wall: dict[str, float] = defaultdict(float)
        self.processor: dict[str, float] = defaultdict(float)
        self.workers = 0.0
        """Their processor seconds in all stages, once they have ended."""
        self._last = time.perf_counter(), time.process_time()

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.perf_counter(), time.process_time()
        self.wall[stage] += now[0] - self._last[0]
        self.processor[stage] += now[1] - self._last[1]
        self._last = now


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--km2", type=float, nargs="+", default=[1, 10, 100])
    parser.add_argument("--pairs", type=Path, metavar="DIR", help="default: drawn imagery")
    parser.add_argument("--model", default="1m")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--tiny", dest="km2", action="store_const", const=[0.1])
    arguments = parser.parse_args()

    print("| km² | Objects | Sites | Seconds | Seconds per km² | Stitching | Peak memory, MB |")
    print("|---|---|---|---|---|---|---|")
    measured = {0.0: Stages()}
    for km2 in sorted(arguments.km2):
        # A child's peak memory starts at its parent's, so this process never holds any imagery.
        with tempfile.TemporaryDirectory() as scratch:
            images = in_a_new_process(write_mosaics, Path(scratch), km2, arguments.pairs)
            stages, megabytes, summary = in_a_new_process(
                measure, images, Path(scratch), arguments.model, arguments.workers
            )
        objects, sites = (sum(summary[key].values()) for key in ("counts", "sites"))
        seconds = sum(stages.wall.values())
        times = f"{seconds:.1f} | {seconds / km2:.1f} | {stages.wall[STITCHING] / seconds:.1%}"
        print(f"| {km2:g} | {objects:,} | {sites:,} | {times} | {megabytes:,.0f} |", flush=True)
        measured[km2] = stages
    if arguments.workers > 1:
        print_county(*list(measured.items())[-2:])


def print_county(*scenes: tuple[float, Stages]) -> None:
    """Follow the line through two measured scenes, with one core to a worker.

    One scene alone would charge each km² with what is done once, such as the alignment. The caller
    gathers the scans while the workers go on, so that counts only if it is the slower.
    """
    (less, earlier), (km2, stages) = scenes

    def minutes(small: float, large: float) -> float:
        return max(large - small, 0) / (km2 - less) * COUNTY_KM2 / 60

    own = {name: minutes(earlier.processor[name], each) for name, each in stages.processor.items()}
    shared = minutes(earlier.workers, stages.workers) / WORKERS
    print(f"\n| Who | Stage | Minutes for {COUNTY_KM2:,} km² |\n|---|---|---|")
    for name, each in own.items():
        print(f"| The caller | {name} | {each:.1f} |")
    total = max(own.pop(SCANNING), shared) + sum(own.values())
    print(f"| {WORKERS} workers | All | {shared:.1f} |\n| All | | {total:.1f} |")
    print(f"\nThe caller's share: {sum(own.values()) / total:.0%}")


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(
    images: list[Path], folder: Path, model: str, workers: int
) -> tuple[Stages, float, dict]:
    """The times, the peak resident memory of this process in MB, and the summary."""
    import terradiff

    comparer, stages = terradiff.load(model), Stages()
    result = comparer.compare(*images, out=folder / "out", progress=stages, workers=workers)
    stages.workers = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return stages, peak * MAXRSS_BYTES / 1e6, result.summary


def write_mosaics(
    folder: Path, km2: float, source: Path | None, zoom: int = 1, offset_m: int = 0
) -> list[Path]:
    """``zoom`` is pixels to a metre, and ``offset_m`` moves the scene east and south."""
    import rasterio
    from rasterio.transform import from_origin
    from rasterio.windows import Window

    side = zoom * round(1000 * math.sqrt(km2))
    grid = {"width": side, "height": side, "crs": "EPSG:32614"}
    grid["transform"] = from_origin(500_000 + offset_m, 3_400_000 - offset_m, 1 / zoom, 1 / zoom)
    storage = {"count": 3, "dtype": "uint8", "tiled": True, "compress": "deflate", "zlevel": 1}
    paths = [folder / date / f"{offset_m}.tif" for date in DATES]
    for path, images in zip(paths, zip(*read_pairs(source), strict=True), strict=True):
        starts = range(0, side, zoom * len(images[0]))
        path.parent.mkdir(parents=True, exist_ok=True)
        with rasterio.open(path, "w", **grid, **storage, bigtiff="if_safer") as mosaic:
            for (row, col), image in zip(product(starts, starts), cycle(images)):
                zoomed = image.repeat(zoom, axis=0).repeat(zoom, axis=1)
                bands = zoomed[: side - row, : side - col].transpose(2, 0, 1)
                mosaic.write(bands, window=Window(col, row, bands.shape[2], bands.shape[1]))
    return paths


@cache
def read_pairs(source: Path | None) -> list:
    """With no ``source``, they are drawn."""
    from terradiff.imagery.whole import read_image

    if source is None:
        return [draw_pair(seed) for seed in range(DRAWN_PAIRS)]
    files = (source / DATES[0]).iterdir()
    names = sorted(file.name for file in files if file.suffix != ".xml")  # A viewer's sidecars.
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
