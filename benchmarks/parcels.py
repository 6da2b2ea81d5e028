"""The processor time and peak memory that a county's parcels and permits add to a comparison.

    python benchmarks/parcels.py                     # 100,000 parcels and 50,000 permits
    python benchmarks/parcels.py --parcels 1000000   # with half as many permits
    python benchmarks/parcels.py --tiny              # only shows that this runs

Their cost follows their number, so the parcels are shrunk to fit in a drawn scene of 1.6 km², and
each house then spans many. A fifth as many flats are stacked on them, half of those on one outline.
They are in another CRS, and the permits' keys have lost their zeros and dashes. Both measured runs
reuse the model's work, and write every output. POSIX only.
"""

import argparse
import math
import resource
import tempfile
import time
import warnings
from datetime import datetime, timedelta
from pathlib import Path

from scene_size import MAXRSS_BYTES, in_a_new_process

CRS, WEST, NORTH = "EPSG:32614", 600_000, 3_400_000


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--parcels", type=int, default=100_000)
    arguments = parser.parse_args()
    parcels, tiles = (64, 1) if arguments.tiny else (arguments.parcels, 10)
    permits = parcels // 2
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        in_a_new_process(write_county, folder, parcels, permits, tiles)
        _, plain, full = (in_a_new_process(measure, folder, each) for each in (False, False, True))
    print("| Run | Zones | Processor seconds | Peak memory, MB |\n|---|---|---|---|")
    added = [more - less for more, less in zip(full, plain, strict=True)]
    for name, row in {"Plain": plain, f"With {permits:,} permits": full, "Added": added}.items():
        print("| {} | {:,} | {:.1f} | {:,.0f} |".format(name, *row))


def write_county(folder: Path, parcels: int, permits: int, tiles: int) -> None:
    import numpy as np
    import pyogrio.raw
    import rasterio
    import shapely
    from pyproj import Transformer

    from terradiff.demo.drawing import GSD, SIDE, draw_pair

    place = rasterio.Affine(GSD, 0, WEST, 0, -GSD, NORTH)
    for name, tile in zip(("before.tif", "after.tif"), draw_pair(), strict=True):
        pixels = np.tile(tile.transpose(2, 0, 1), (1, tiles, tiles))
        with rasterio.open(
            folder / name, "w", "GTiff", *pixels.T.shape, CRS, place, "uint8"
        ) as file:
            file.write(pixels)

    across = math.ceil(math.sqrt(parcels))
    side = tiles * SIDE / across
    tower, blocks = np.full(parcels // 10, parcels // 2), np.arange(parcels // 10) // 10 * 100
    rows, cols = np.divmod(np.concatenate([np.arange(parcels), tower, blocks]), across)
    west, north = WEST + side * cols, NORTH - side * rows
    outlines = shapely.segmentize(shapely.box(west, north - side, west + side, north), side / 2.5)
    to_degrees = Transformer.from_crs(CRS, "EPSG:4326", always_xy=True).transform
    fields = {
        "APN": [f"{number // 1000 + 1:04}-{number % 1000:04}" for number in range(len(rows))],
        "ADDRESS": [f"{col} Sample Street {row}" for row, col in zip(rows, cols, strict=True)],
        "VALUE": list(range(len(rows))),
    }
    pyogrio.raw.write(
        folder / "parcels.gpkg",
        shapely.to_wkb(shapely.transform(outlines, to_degrees, interleaved=False)),
        [np.array(values, int if name == "VALUE" else object) for name, values in fields.items()],
        list(fields),
        geometry_type="Polygon",
        crs="EPSG:4326",
    )

    random, lines = np.random.default_rng(0), ["Permits issued", "Permit;APN;Issued;Work"]
    for number, (parcel, minutes) in enumerate(random.integers((parcels, 8e6), size=(permits, 2))):
        key = int(fields["APN"][parcel].replace("-", ""))
        issued = datetime(2010, 1, 1) + timedelta(minutes=int(minutes))
        lines.append(f"B-{number};{key};{issued:%m/%d/%Y %H:%M};New dwelling")
    (folder / "permits.csv").write_text("\n".join(lines))


def measure(folder: Path, with_parcels: bool) -> tuple[int, float, float]:
    """The zones, the processor's seconds and the peak megabytes of one comparison."""
    import terradiff

    options = {"out": folder / "out", "overwrite": True, "dates": (2016, 2022), "align": False}
    options |= {"model": "1m"}
    if with_parcels:
        options |= {"zones": folder / "parcels.gpkg", "zone_field": "APN"}
        options |= {"permits": folder / "permits.csv", "permit_date": "Issued"}
        options |= {"zone_keep": "ADDRESS,VALUE"}
    with warnings.catch_warnings(action="ignore"):
        result = terradiff.compare(folder / "before.tif", folder / "after.tif", **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_BYTES / 1e6
    return len(result.zones), time.process_time(), peak


if __name__ == "__main__":
    main()
