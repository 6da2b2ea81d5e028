"""The plugin, from its zip, in a real QGIS with no screen."""

import ast
import json
import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from PIL import Image

import terradiff
from terradiff.render.palette import DIRECTION_COLOURS, rgb
from tests.survey.fakes import NORTH, UTM, WEST, map_box, picture, write_pair, write_polygons

QGIS_PYTHON = os.environ.get("TERRADIFF_QGIS_PYTHON", "/usr/bin/python3")
NO_PERMIT = "#D55E00"
ROOT = Path(__file__).parents[2]

PROGRAM = """
from terradiff import api
from terradiff.cli.app import main
from tests.survey.fakes import FakeBackend

api.load_model = lambda *_: FakeBackend().model()
main()
"""


def has_qgis():
    probe = [QGIS_PYTHON, "-c", "import qgis"]
    return Path(QGIS_PYTHON).exists() and not subprocess.run(probe, capture_output=True).returncode


def write_command(path):
    """``terradiff`` with a fake model. It fails if QGIS's variables reach it."""
    folders = os.pathsep.join(map(str, (Path(terradiff.__file__).parents[1], ROOT)))
    run = shlex.join(["env", f"PYTHONPATH={folders}", sys.executable, "-c", PROGRAM])
    path.write_text(f'#!/bin/sh\n[ -z "$PYTHONPATH" ] && exec {run} "$@"\n')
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


@pytest.mark.qgis
def test_the_toolbox_runs_a_comparison_and_loads_its_styled_layers(cli, tmp_path):
    if not has_qgis():
        pytest.skip(f"{QGIS_PYTHON} has no QGIS")
    built, removed, beyond = (20, 20, 20, 20), (60, 80, 16, 16), (20, 170, 20, 20)
    write_pair(tmp_path, picture((100, 200), removed), picture((100, 200), built, beyond))
    lots = [map_box(0, 0, 100, 50), map_box(0, 50, 100, 100)]
    write_polygons(
        tmp_path / "parcels.shp", lots, fid=[1, 1], apn=["007", "008"], street=["Elm", "Oak"]
    )
    (tmp_path / "permits.csv").write_text("Parcel\n8\n")
    values = {
        "EXTENT": f"{WEST},{WEST + 150},{NORTH - 100},{NORTH} [{UTM}]",
        "ZONE_FIELD": "apn",
        "ZONE_KEEP": ["street"],
        "PERMITS": str(tmp_path / "permits.csv"),
        "PERMIT_KEY": "Parcel",
        "TITLE": '--Łąka "7"',
        "GSD": "3",
        "EXTRA": "--no-align --min-area 5",
    }
    (tmp_path / "values.json").write_text(json.dumps(values))
    cli("qgis", "--out", tmp_path / "plugin.zip")
    with zipfile.ZipFile(tmp_path / "plugin.zip") as archive:
        archive.extractall(tmp_path)

    script = Path(__file__).with_name("in_qgis.py")
    settings = {"QT_QPA_PLATFORM": "offscreen", "HOME": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    command = [QGIS_PYTHON, script, write_command(tmp_path / "command")]
    subprocess.run(command, cwd=tmp_path, env=os.environ | settings, check=True, timeout=300)

    seen = json.loads((tmp_path / "seen.json").read_text())
    assert "pip install" in seen["missing"]
    assert seen["refused"].startswith("--gsd: -1 is not a pixel size")
    assert not (tmp_path / "cancelled" / "summary.json").exists()
    assert seen["refused"] in seen["log"]
    assert any("--gsd is ignored" in line for line in seen["log"])
    assert {0, 100} <= set(seen["progress"])
    assert (seen["layers"]["Changes"], seen["layers"]["Parcels"]) == (2, 2)
    assert seen["reviewed"] == values["TITLE"]
    summary = terradiff.open(seen["outputs"]["OUTPUT"]).summary
    assert (summary["settings"]["title"], summary["unexplained"]["zones"]) == (values["TITLE"], 1)
    assert {zone["name"]: zone["street"] for zone in summary["zones"]} == {
        "007": "Elm",
        "008": "Oak",
    }
    with Image.open(tmp_path / "map.png") as drawn:
        colours = {colour[:3] for _, colour in drawn.getcolors(100_000)}
    assert set(map(rgb, [*DIRECTION_COLOURS.values(), NO_PERMIT])) <= colours
