"""The plugin, from its zip, in a real QGIS with no screen."""

import ast
import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import rasterio
import rasterio.shutil
from PIL import Image

import terradiff
from terradiff.cli.qgis import qgis
from terradiff.render.palette import DIRECTION_COLOURS, rgb
from tests.imagery import tile_server
from tests.imagery.made import SECRET, difference, unaligned, whole
from tests.imagery.serving import serving
from tests.survey.fakes import NORTH, UTM, WEST, map_box, picture, write_pair, write_polygons

QGIS_PYTHON = os.environ.get("TERRADIFF_QGIS_PYTHON", "/usr/bin/python3")
NO_PERMIT = "#D55E00"
TITLE = '--Łąka "7"'
ROOT = Path(__file__).parents[2]

PROGRAM = """
from terradiff import api
from terradiff.cli.app import main
from tests.survey.covers import CoverBackend

api.load_model = lambda *_: CoverBackend().model()
main()
"""


def has_qgis():
    probe = [QGIS_PYTHON, "-c", "import qgis"]
    return Path(QGIS_PYTHON).exists() and not subprocess.run(probe, capture_output=True).returncode


def write_command(path):
    """``terradiff`` with a fake model. It fails if QGIS's variables reach it."""
    folders = os.pathsep.join(map(str, (Path(terradiff.__file__).parents[1], ROOT)))
    run = shlex.join(["env", f"PYTHONPATH={folders}", sys.executable, "-c", PROGRAM])
    path.write_text(f'#!/bin/sh\n[ -z "$PYTHONPATH$PYTHONEXECUTABLE" ] && exec {run} "$@"\n')
    path.chmod(0o755)
    return path


def test_the_zip_holds_one_plugin_that_an_older_python_can_read(cli, tmp_path):
    path = tmp_path / "plugin.zip"
    assert cli("qgis", "--out", path).status == 0
    with zipfile.ZipFile(path) as archive:
        assert {name.partition("/")[0] for name in archive.namelist()} == {"terradiff_qgis"}
        metadata = archive.read("terradiff_qgis/metadata.txt").decode()
        sources = [archive.read(name) for name in archive.namelist() if name.endswith(".py")]
    assert f"version={terradiff.__version__}\n" in metadata
    for source in sources:
        ast.parse(source, feature_version=(3, 9))
        assert b"from terradiff" not in source
    assert "add --overwrite" in cli("qgis", "--out", path).stderr


def test_the_plugin_is_told_the_folders_of_its_own_environment_alone(tmp_path, monkeypatch):
    own = str(Path(sys.prefix, "Library", "bin"))
    monkeypatch.setenv("PATH", os.pathsep.join([own, str(tmp_path)]))
    qgis(tmp_path / "plugin.zip")
    builder = zipfile.Path(tmp_path / "plugin.zip", "terradiff_qgis/builder.json").read_text()
    assert json.loads(builder)["variables"]["PATH"] == own


def test_the_values_to_tick_are_those_of_the_permits_alone(cli, tmp_path):
    table = "Parcel,Type,Status\n1,Płot,Final\n2,Dom,Final\n3,Dom,Final\nTotal,,\n"
    (tmp_path / "permits.csv").write_text(table, "cp1250")
    done = cli("qgis", "--permits", tmp_path / "permits.csv", "--encoding", "cp1250")
    assert json.loads(done.stdout) == {"Type": [["Dom", 2], ["Płot", 1]]}


def test_a_whole_layer_passes_the_plugins_check(cli, tmp_path):
    done = cli("qgis", "--check", write_polygons(tmp_path / "a.geojson", [map_box(0, 0, 9, 9)]))
    assert (done.status, done.stdout, done.stderr) == (0, "", "")


def write_inputs(folder):
    built, removed, beyond = (20, 20, 20, 20), (60, 80, 16, 16), (20, 170, 20, 20)
    write_pair(folder, picture((100, 200), removed), picture((100, 200), built, beyond))
    rasterio.shutil.copy(folder / "after.tif", folder / "after.gpkg", driver="GPKG")
    shutil.make_archive(folder / "after", "zip", folder, "after.tif")
    with rasterio.open(shutil.copy(folder / "after.tif", folder / "mistagged.tif"), "r+") as copy:
        copy.crs = "EPSG:32612"
    write_polygons(
        folder / "parcels.shp", [map_box(0, 0, 100, 50)], fid=[1], apn=["007"], street=["Elm"]
    )
    (folder / "parcels.prj").write_text(rasterio.CRS.from_epsg(32612).to_wkt())
    (folder / "permits.csv").write_text(
        'Parcel,Type,Status,Area\n7,Fence,Issued,\n7,"House, new",Void,5000\n'
        '8,"House, new",Issued,900\n'
    )
    page = write_polygons(folder / "page.geojson", [map_box(0, 0, 100, 50)])
    page.write_text(json.dumps(json.loads(page.read_text()) | {"exceededTransferLimit": True}))
    (folder / "visits.csv").write_text("name,outcome,visited\n007,assessed,2024-05-06\n")
    values = {
        "lot": map_box(0, 50, 100, 100).wkt,
        "EXTENT": f"{WEST},{WEST + 150},{NORTH - 100},{NORTH} [{UTM}]",
        "ZONE_FIELD": "apn",
        "ZONE_KEEP": ["street"],
        "PERMITS": str(folder / "permits.csv"),
        "PERMIT_KEY": "Parcel",
        "PERMIT_AREA": "Area",
        "UNITS": "ft",
        "ENCODING": "cp1250",
        "TITLE": TITLE,
        "GSD": "3",
        "EXTRA": "--no-align --min-area 5",
    }
    (folder / "values.json").write_text(json.dumps(values))


@pytest.fixture
def session(tmp_path, monkeypatch):
    """The folder in which QGIS has run ``in_qgis.py``. The tile server outlasts it."""
    if not has_qgis():
        pytest.skip(f"{QGIS_PYTHON} has no QGIS")
    write_inputs(tmp_path)
    qgis(tmp_path / "plugin.zip")
    shutil.unpack_archive(tmp_path / "plugin.zip", tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    settings = {"QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    script, program = Path(__file__).with_name("in_qgis.py"), write_command(tmp_path / "command")
    with serving(tile_server.Handler, tmp_path) as server:
        command = [QGIS_PYTHON, script, program, server.url, SECRET]
        subprocess.run(command, cwd=tmp_path, env=os.environ | settings, check=True, timeout=600)
        yield tmp_path


@pytest.mark.qgis
def test_the_toolbox_in_a_real_qgis(session):
    seen = json.loads((session / "seen.json").read_text())
    assert "pip install" in seen["missing"]
    assert seen["refused"].startswith("--gsd: -1 is not a pixel size")
    assert "page.geojson: is only the first page" in seen["first page"]
    assert not (session / "cancelled" / "summary.json").exists()
    assert seen["refused"] in seen["log"]
    assert any("--gsd is ignored" in line for line in seen["log"])
    assert {0, 100} <= set(seen["progress"])

    assert set(seen["where"].splitlines()) == {"Type=House, new", "Status=Issued"}
    assert Path(seen["outputs"]["OUTPUT"]).parent == session / "terradiff"
    assert (seen["layers"]["Changes"], seen["layers"]["Parcels"]) == (2, 2)
    with Image.open(session / "map.png") as drawn:
        colours = {colour[:3] for _, colour in drawn.getcolors(100_000)}
    assert set(map(rgb, [*DIRECTION_COLOURS.values(), NO_PERMIT])) <= colours

    assert any(line.startswith("Changes: has unsaved edits") for line in seen["log"])
    assert "other_permit" in (session / "leads.csv").read_text("utf-8")
    assert seen["zones"] == {"007": [0, "assessed"], "008": [0, None]}
    assert seen["count"] == 2 + len(seen["layers"])
    assert seen["reviewed"] == TITLE
    result = terradiff.open(seen["outputs"]["OUTPUT"])
    assert result.assessment.precision.value == 0.5
    given = {"title": TITLE, "units": "ft", "permit_area": "Area", "encoding": "cp1250"}
    assert given.items() <= result.summary["settings"].items()
    streets = {zone["name"]: zone["street"] for zone in result.summary["zones"]}
    assert streets == {"007": "Elm", "008": "Łąka"}

    assert (seen["buildings"], seen["footprints"]) == (2, ["confirmed", "confirmed"])
    for image in seen["images"]:
        window = whole(unaligned(image, session / "after.tif"))
        assert window.observed.mean() > 0.9
        assert difference(window.before, window.after, window.observed) < 3
    dated = terradiff.open(seen["timeline"]["OUTPUT"]).changes
    assert {(each.last_before, each.first_after) for each in dated} == {("2016", "2018")}
