import json

import pytest
from PIL import Image

from terradiff import api
from tests.survey.fakes import FakeBackend, map_box, picture, write_pair, write_polygons

SHAPE = (100, 200)
BARE, BUILT = picture(SHAPE), picture(SHAPE, (10, 10, 20, 20))


@pytest.fixture(autouse=True)
def fake_model(monkeypatch):
    monkeypatch.setattr(api, "load_model", lambda name, device: FakeBackend().model())


@pytest.fixture
def pair(tmp_path):
    return write_pair(tmp_path, BARE, BUILT)


def test_a_plain_pair_prints_its_caption_and_writes_its_files(cli, tmp_path):
    Image.fromarray(BARE).save(tmp_path / "a.png")
    Image.fromarray(BUILT).save(tmp_path / "b.png")
    command = "compare", tmp_path / "a.png", tmp_path / "b.png", "--out", tmp_path / "out"
    assert "b.png: has no georeference" in cli(*command).stderr
    run = cli(*command, "--gsd", 0.5)
    assert run.status == 0
    assert run.stdout.splitlines()[:2] == [
        "100 pixels change",
        "1 building was built (100 m²), at the top left.",
    ]
    assert sorted(file.name for file in (tmp_path / "out").glob("[!.]*")) == [
        "changes.gpkg",
        "confidence.tif",
        "mask.png",
        "overview.png",
        "report.html",
        "summary.json",
    ]


def test_json_prints_the_summary_with_the_settings_that_the_flags_gave(cli, pair, tmp_path):
    zones = write_polygons(tmp_path / "z.gpkg", [map_box(0, 0, 50, 50)], a=["x"], b=["y"])
    flags = "--no-align --steps 2 --samples 3 --seed 4 --min-area 5 --bands 3,2,1 --dates 2016 2020"
    files = ["--zones", zones, "--zone-field", "b", "--aoi", zones, "--out", tmp_path / "out"]
    files += ["--ignore", write_polygons(tmp_path / "cloud.gpkg", [map_box(40, 0, 10, 50)])]
    run = cli("compare", *pair, *flags.split(), *files, "--json", "--csv", "--geojson")
    summary = json.loads(run.stdout)
    assert summary == json.loads((tmp_path / "out" / "summary.json").read_text())
    names = ("align", "steps", "samples", "seed", "min_area", "bands")
    assert [summary["settings"][name] for name in names] == [False, 2, 3, 4, 5, "3,2,1"]
    assert (summary["inputs"]["before"]["date"], summary["grid"]["width"]) == ("2016", 50)
    assert summary["observed_fraction"] == 0.8
    assert (summary["zones"][0]["name"], summary["zones"][0]["built"]) == ("y", 1)
    assert {file.suffix for file in (tmp_path / "out").glob("zones.*")} == {".csv", ".geojson"}


def test_a_dry_run_prints_the_plan_and_writes_nothing(cli, pair, tmp_path):
    lines = cli("compare", *pair, "--dry-run", "--out", tmp_path / "out").stdout.splitlines()
    assert lines[0] == "Overlap:       0.02 km² (100% of the earlier image, 100% of the later)"
    assert lines[1] == "Grid:          200 × 100 pixels of 1 m, EPSG:32611"
    assert lines[3].startswith("Expected time: 0:00:")
    assert not (tmp_path / "out").exists()
    assert json.loads(cli("compare", *pair, "--dry-run", "--json").stdout)["windows"] == 1


@pytest.mark.parametrize("keep", [None, 0, 30_000], ids=["missing", "empty", "truncated"])
def test_a_bad_image_is_named_and_nothing_is_written(cli, pair, tmp_path, keep):
    bad = tmp_path / "bad.tif"
    if keep is not None:
        bad.write_bytes(pair[1].read_bytes()[:keep])
    run = cli("compare", pair[0], bad, "--out", tmp_path / "out")
    assert (run.status, run.stdout) == (2, "")
    assert run.stderr.startswith(f"error: {bad}: ")
    assert not (tmp_path / "out").exists()


def test_out_is_needed(cli, pair):
    run = cli("compare", *pair)
    assert (run.status, run.stderr[:24]) == (2, "error: --out: is missing")


@pytest.mark.parametrize(("pixel", "model"), [(0.3, "50cm"), (1, "50cm"), (2, "1m")])
def test_with_no_model_the_pixel_size_chooses(cli, tmp_path, pixel, model, monkeypatch):
    asked, fake = [], FakeBackend().model()
    monkeypatch.setattr(api, "load_model", lambda name, _: asked.append(name.name) or fake)
    run = cli("compare", *write_pair(tmp_path, BARE, BUILT, pixel=pixel), "--dry-run")
    assert (run.status, asked) == (0, [model])


def test_a_tilde_and_a_pattern_that_the_shell_left_are_expanded(cli, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for year, image in ((2016, BARE), (2019, BARE), (2022, BUILT)):
        Image.fromarray(image).save(tmp_path / f"{year}.png")
    assert cli("timeline", "~/*.png", "--gsd", 1, "--out=~/out", "--title", "~5 m").status == 0
    result = api.open(tmp_path / "out")
    assert [change.first_after for change in result.changes] == ["2022"]
    assert result.provenance.settings["title"] == "~5 m"
