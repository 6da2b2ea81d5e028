"""Whatever is done to a table, a vector file or an option's value, a failure is explained."""

import gzip
import random
import shutil
from contextlib import suppress

import openpyxl
import pytest
from affine import Affine
from rasterio.crs import CRS

from terradiff import TerradiffError
from terradiff.geo.grid import Grid
from terradiff.options import Options
from terradiff.parcels.zones import tally_zones, zones_of
from terradiff.survey.vector_files import read_vector_files
from tests.survey.fakes import NORTH, UTM, WEST, map_box, write_polygons

pytestmark = pytest.mark.filterwarnings("ignore")

GRID = Grid(60, 100, Affine(1, 0, WEST, 0, -1, NORTH), CRS.from_string(UTM), 1, 1)
HALVES = [map_box(0, 0, 60, 50), map_box(0, 50, 60, 50)]
TABLE = "APN,Issued,Type,Size\n01-1,3/14/2017,New,120\n01-2,1/2/2018,Fence,\n11,2019,New,1.5\n"
ODD = (
    *("", " ", ",", "+", "=", "*", "[", '"', "\n", "\r", "\0", "é", "²", "٣", "-", ".", "0", "\\"),
    *("9" * 400, "1e999", "1E+99", "nan", "null", "all", "APN", "Type", "0001-01-01", "99999"),
    *("utf-16", "idna", "hex", "undefined", "\udcff"),
)
TRIALS = 60


@pytest.fixture
def given(tmp_path):
    (permits := tmp_path / "permits.csv").write_text(TABLE)
    zones = write_polygons(tmp_path / "zones.gpkg", HALVES, APN=["01-1", "01-2"], n=[1, 2])
    return {
        **{"zones": zones, "zone_field": "APN", "zone_keep": "n", "permits": permits},
        **{"permit_key": "APN", "permit_date": "Issued", "permit_area": "Size"},
        **{"permit_where": "Type=New", "encoding": "cp1252", "units": "m"},
    }


def attempt(dates=("2016", "2022"), **given):
    """Whether the input was accepted."""
    with suppress(TerradiffError):
        options = Options(**given)
        polygons, _ = read_vector_files(options, GRID)
        zones, _ = zones_of(polygons["zones"], options, GRID, dates)
        return bool(tally_zones(zones, [], ["building"]))
    return False


def spoiled(content, chance):
    start = chance.randrange(len(content) + 1)
    odd = chance.choice([chance.choice(ODD).encode(errors="surrogateescape"), chance.randbytes(2)])
    end = start + chance.choice([0, len(odd), len(odd), 5, len(content)])
    return content[:start] + odd + content[end:]


def files(tmp_path, name):
    path = tmp_path / name
    if name.endswith("xlsx"):
        book = openpyxl.Workbook()
        for line in TABLE.splitlines():
            book.active.append(line.split(","))
        book.save(path)
    elif name.startswith("permits"):
        path.write_bytes(gzip.compress(TABLE.encode()) if "gz" in name else TABLE.encode())
    elif name.endswith("csv"):
        path.write_text(f'the_geom,APN,n\n"{HALVES[0]}",01-1,1\n"{HALVES[1]}",01-2,2\n')
    else:
        (folder := tmp_path / "layer").mkdir()
        path = folder / name.replace("dbf", "shp").replace("zip", "shp")
        write_polygons(path, HALVES, APN=["01-1", "01-2"], n=[1, 2])
        if name.endswith("zip"):
            path = tmp_path / shutil.make_archive(tmp_path / "zones", "zip", folder)
    return path, path.with_name(name)


@pytest.mark.parametrize(
    "name",
    [
        *(f"permits.{suffix}" for suffix in ("csv", "csv.gz", "xlsx")),
        *(f"zones.{suffix}" for suffix in ("geojson", "shp", "dbf", "gpkg", "zip", "csv")),
    ],
)
def test_a_spoiled_file(given, tmp_path, name):
    path, victim = files(tmp_path, name)
    given |= {path.name.partition(".")[0]: path, "encoding": None}
    assert attempt(**given)
    clean, chance = victim.read_bytes(), random.Random(name)
    accepted = []
    for _ in range(TRIALS):
        victim.write_bytes(spoiled(clean, chance))
        accepted.append(attempt(**given))
    assert not all(accepted)


def test_odd_values_of_options(given):
    assert attempt(**given)
    chance, accepted = random.Random(0), []
    names = [name for name, value in given.items() if isinstance(value, str)]
    for _ in range(4 * TRIALS):
        name = chance.choice([*names, "dates"])
        value = "".join(chance.choices([*ODD, *[given.get(name, "")] * 9], k=chance.randint(1, 3)))
        accepted.append(attempt(**given | {name: (value, "2022") if name == "dates" else value}))
    assert not all(accepted)
