"""Vector files as they are delivered."""

import gzip
import shutil
import zipfile

import numpy as np
import openpyxl
import pyogrio.raw
import pytest
import shapely
from rasterio.crs import CRS

from terradiff.errors import ImageError
from terradiff.geo.layers import read_table_or_layer
from terradiff.geo.vectors import read_polygons
from tests.imagery.made import UTM, ground_box, town, unaligned, write_raster

HALVES = [ground_box(0, 0, 50, 25), ground_box(0, 25, 50, 25)]
FORMATS = {"gpkg": "GPKG", "shp": "ESRI Shapefile", "gdb": "OpenFileGDB", "geojson": "GeoJSON"}
DRIVERS = FORMATS | {"kml": "LIBKML"}


def write(path, values=("West", "East"), shapes=HALVES, crs=UTM, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    column = np.array(values, object if isinstance(values[0], str) else None)
    options |= {"driver": DRIVERS[path.suffix[1:]], "geometry_type": "Polygon", "crs": crs}
    pyogrio.raw.write(path, shapely.to_wkb(shapes), [column], ["ward"], **options)
    return path


def wards(path, *layer):
    return read_polygons(path, CRS.from_string(UTM), *layer).attributes["ward"].tolist()


@pytest.mark.parametrize("suffix", ["gpkg", "gdb"])
def test_one_of_several_layers_must_be_chosen(tmp_path, suffix):
    path = write(tmp_path / f"county.{suffix}", ["a", "b"], layer="limits")
    write(path, layer="parcels", append=suffix == "gdb")
    with pytest.raises(ImageError, match=r"\(limits, parcels\)\. Choose one with --zone-layer"):
        wards(path, None, "--zone-layer")
    with pytest.raises(ImageError, match=r"no layer named lots\. Choose one of limits, parcels"):
        wards(path, "lots")
    assert wards(path, "PARCELS") == ["West", "East"]


def test_a_kml_files_folders_count_together(tmp_path):
    ring = "<coordinates>-98,30 -98,31 -97,31 -98,30</coordinates>"
    area = f"<Polygon><outerBoundaryIs><LinearRing>{ring}</LinearRing></outerBoundaryIs></Polygon>"
    labelled = (
        f"<MultiGeometry><Point><coordinates>-98,30</coordinates></Point>{area}</MultiGeometry>"
    )
    folders = "".join(
        f"<Folder><name>Wards</name><Placemark><name>{name}</name>{shape}</Placemark></Folder>"
        for name, shape in (("North", area), ("South", labelled))
    )
    (path := tmp_path / "wards.kml").write_text(f"<kml><Document>{folders}</Document></kml>")
    polygons = read_polygons(path, CRS.from_string(UTM))
    assert polygons.attributes["Name"].tolist() == ["North", "South"]
    assert shapely.equals(*polygons.geometries)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [("utf-8", ["Mühlenstraße", "Łąka"]), ("cp1252", ["Mühlenstraße", "Bäckerweg"])],
)
def test_a_shapefile_needs_no_cpg(tmp_path, encoding, names):
    path = write(tmp_path / "wards.shp", names, encoding=encoding)
    path.with_suffix(".cpg").unlink()
    assert wards(path) == names


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
def test_long_integers_with_a_gap_keep_every_digit(tmp_path, suffix):
    ids = [48453001100012301, 0, 48453001100012302]
    gaps = [np.array([False, True, False])]
    path = write(tmp_path / f"a.{suffix}", ids, [*HALVES, HALVES[0]], field_mask=gaps)
    assert wards(path) == [ids[0], None, ids[2]]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(("kind", "name"), [("zip", "NEW!WARDS.ZIP"), ("gztar", "wards.tar.gz")])
def test_an_archive_or_a_folder_is_searched(tmp_path, suffix, kind, name):
    write(tmp_path / "in" / "2024" / f"wards.{suffix}")
    (tmp_path / "in" / "._wards.shp").write_text("left by macOS")
    archive = shutil.move(
        shutil.make_archive(tmp_path / "a", kind, tmp_path / "in"), tmp_path / name
    )
    assert wards(archive) == wards(tmp_path / "in") == ["West", "East"]


@pytest.mark.parametrize(("name", "archive"), [("doc.kml", "a.kmz"), ("wards.gpkg", "a.zip")])
def test_an_archive_may_hold_one_file(tmp_path, name, archive):
    with zipfile.ZipFile(tmp_path / archive, "w") as packed:
        packed.write(write(tmp_path / name), name)
    assert wards(tmp_path / archive) == ["West", "East"]


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "kml"])
def test_a_layer_may_be_compressed(tmp_path, suffix):
    content = write(tmp_path / f"a.{suffix}").read_bytes()
    (path := tmp_path / f"b.{suffix}.gz").write_bytes(gzip.compress(content))
    assert wards(path) == ["West", "East"]


def test_a_workbook_with_outlines_is_a_layer(tmp_path):
    book = openpyxl.Workbook()
    for row in [("ward", "the_geom"), ("007", HALVES[0].wkt), ("none", None)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert wards(tmp_path / "a.xlsx") == ["007"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_layers_attributes_are_a_table(tmp_path, suffix):
    table = read_table_or_layer(write(tmp_path / f"a.{suffix}", [1200345.0, 2.5]), ["Ward"])
    assert [row.cell(["ward"]) for row in table.rows] == ["1200345", "2.5"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_signs_in_a_path_mean_nothing(tmp_path, suffix):
    write(tmp_path / "plain" / f"wards.{suffix}")
    folder = (tmp_path / "plain").rename(tmp_path / "a!b #1")
    for file in list(folder.iterdir()):
        file.rename(folder / f"NEW!;{file.name}")
    assert wards(folder / f"NEW!;wards.{suffix}") == wards(folder) == ["West", "East"]


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_ignore_with_no_crs_must_reach_the_scene(tmp_path):
    photo = write_raster(tmp_path / "photo.tif", town(60, 60))
    clouds = write(tmp_path / "clouds.shp", ["a"], [shapely.box(3e6, 1e7, 3.1e6, 1.1e7)], None)
    with pytest.raises(ImageError, match="names no CRS, and none of its polygons lies"):
        unaligned(photo, ignore=clouds)
