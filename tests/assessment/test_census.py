import html
import json

import numpy as np
import pyproj
import pytest
import shapely
from PIL import Image

import terradiff
from terradiff.assessment.census import check_against
from terradiff.geo.box import Box
from tests.assessment.judging import FIGURES, TRUTH, exact
from tests.review.results import HALL, HOUSE, MISSED, RUIN, SHAPE, SHED, make_result
from tests.survey.fakes import (
    UTM,
    compare,
    map_box,
    picture,
    read_layer,
    write_geotiff,
    write_pair,
    write_polygons,
)


def polygons(folder, boxes=TRUTH, **columns):
    return write_polygons(folder / "truth.gpkg", [map_box(*box) for box in boxes], **columns)


def in_degrees(folder):
    project = pyproj.Transformer.from_crs(UTM, "EPSG:4326", always_xy=True).transform
    shapes = shapely.transform([map_box(*box) for box in TRUTH], project, interleaved=False)
    return write_polygons(folder / "truth.geojson", shapes, crs="EPSG:4326")


def mask(value=255, scale=1):
    values = np.zeros((*SHAPE, 1), np.uint8)
    for box in TRUTH:
        values[Box(*box).slices] = value
    return values.repeat(scale, 0).repeat(scale, 1)


def plain_mask(folder):
    Image.fromarray(mask(scale=2)[..., 0]).save(folder / "truth.png")
    return folder / "truth.png"


def values(assessment):
    return {name: getattr(assessment, name).value for name in FIGURES}


def test_the_command_gives_figures_sizes_and_mistakes_and_the_report_quotes_them(cli, folder):
    found = json.loads(cli("assess", folder, "--truth", polygons(folder), "--json").stdout)
    assert {name: found[name] for name in FIGURES} == exact(FIGURES)
    assert found["area_precision"]["value"] == round(620 / 656, 4)
    assert found["area_recall"]["value"] == round(620 / 770, 4)
    sizes = {each["from_m2"]: (each["precision"], each["recall"]) for each in found["sizes"]}
    assert [sizes[0], sizes[100], sizes[1000]] == [(0, None), (1, 0.6667), (None, None)]
    for layer, box in (("missed", MISSED), ("false", SHED)):
        (row,) = read_layer(found["misses"], layer)
        assert row["geometry"].equals(map_box(*box))
    assert terradiff.open(folder).assessment.sentence == found["sentence"]
    assert "in truth 3 buildings were built, covering 670 m²" in found["sentence"]
    assert "in truth 3 buildings were built" in (folder / "report.html").read_text()


@pytest.mark.parametrize(
    "write",
    [
        in_degrees,
        plain_mask,
        lambda folder: polygons(folder, [*TRUTH, HALL]),
        lambda folder: write_geotiff(folder / "truth.tif", mask(), nodata=0),
        lambda folder: write_geotiff(folder / "truth.tif", mask(1, 2), pixel=0.5),
    ],
    ids=["degrees", "plain mask", "a repeated row", "0 as nodata", "finer mask"],
)
def test_every_form_of_the_truth_gives_the_same_figures(made, tmp_path, write):
    census = check_against(terradiff.open(made), write(tmp_path))
    assert values(census.assessment) == pytest.approx(FIGURES, abs=0.01)


def test_a_change_in_the_wrong_direction_is_false_and_missed(made, tmp_path):
    truth = polygons(
        tmp_path, [HALL, HOUSE, SHED, RUIN], Direction=["Removed", "built", "", "built"]
    )
    found = values(check_against(terradiff.open(made), truth).assessment)
    assert (found["precision"], found["recall"], found["built"]) == (0.5, 0.5, 3)


def test_the_common_words_for_a_direction_are_read_and_others_refused(made, tmp_path):
    words = ["New", "added", "extension", " Demolished"]
    truth = polygons(tmp_path, [HALL, HOUSE, SHED, MISSED], direction=words)
    found = check_against(terradiff.open(made), truth).assessment
    assert (found.built.value, found.removed.value) == (3, 1)
    truth.unlink()
    truth = polygons(tmp_path, [HALL], direction=["changed"])
    with pytest.raises(terradiff.ImageError, match="holds “changed”, which is neither"):
        check_against(terradiff.open(made), truth)


def test_ground_that_the_truth_does_not_speak_for_does_not_count(made, tmp_path):
    blanked = mask(1)
    blanked[:, 150:] = 255
    west = write_polygons(tmp_path / "west.gpkg", [map_box(0, 0, 160, 150)])
    for truth, aoi in (
        (write_geotiff(tmp_path / "half.tif", mask()[:, :150]), None),
        (write_geotiff(tmp_path / "blanked.tif", blanked, nodata=255), None),
        (polygons(tmp_path), west),
    ):
        found = values(check_against(terradiff.open(made), truth, aoi=aoi).assessment)
        assert (found["precision"], found["recall"], found["built"]) == (1, 0.5, 2)


def test_a_building_on_ground_that_was_not_observed_is_no_miss(tmp_path):
    after = picture(SHAPE, HALL)
    after[110:, :100] = 0
    result = compare(*write_pair(tmp_path, picture(SHAPE), after, nodata=0))
    census = check_against(result, polygons(tmp_path, [HALL, MISSED, (500, 500, 9, 9)]))
    assert (census.assessment.recall.value, census.assessment.built.value) == (1, 1)


def test_an_empty_map_has_no_precision(tmp_path):
    result = compare(picture(SHAPE), picture(SHAPE))
    found = check_against(result, plain_mask(tmp_path)).assessment
    assert (found.precision, found.recall.value) == (None, 0)
    assert "shows no change and it finds 0% of the real ones" in found.sentence


def test_a_truth_of_one_corner_puts_the_doubt_in_the_sentence(cli, folder):
    done = cli("assess", folder, "--truth", polygons(folder, [HALL]))
    doubt = "which may cover only part of the scene, at least 25% of"
    assert "--aoi" in done.stderr
    assert doubt in done.stdout
    assert doubt in terradiff.open(folder).assessment.sentence
    assert doubt in (folder / "report.html").read_text("utf-8")


def test_the_sentence_is_in_the_units_of_the_result_wherever_it_is_told(cli, tmp_path):
    folder = make_result(tmp_path, units="ft")
    sentence = cli("assess", folder, "--truth", polygons(folder)).stdout.splitlines()[0]
    assert sentence.endswith("in truth 3 buildings were built, covering 7,210 sq ft.")
    assert sentence == terradiff.open(folder).assessment.sentence
    assert sentence in html.unescape((folder / "report.html").read_text("utf-8"))


def test_saving_a_result_that_was_opened_earlier_keeps_a_later_assessment(cli, folder):
    cli("assess", folder, "--truth", polygons(folder, [HALL, HOUSE, SHED, RUIN]))
    opened = terradiff.open(folder)
    (folder / "truth.gpkg").unlink()
    cli("assess", folder, "--truth", polygons(folder))
    opened.save(folder, overwrite=True)
    assert terradiff.open(folder).assessment.precision.value == 0.75
    assert "75% of the automatic" in (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda folder: polygons(folder, [(900, 900, 9, 9)]), "nothing on the ground"),
        (lambda folder: write_geotiff(folder / "far.tif", mask(), west=0), "nothing on the ground"),
        (lambda folder: write_geotiff(folder / "odd.tif", mask(7)), "value 7"),
        (lambda folder: folder / "absent.tif", "absent.tif"),
    ],
)
def test_a_truth_that_cannot_be_used_is_refused(cli, folder, write, cause):
    finished = cli("assess", folder, "--truth", write(folder))
    assert finished.status == 2
    assert cause in finished.stderr
    assert terradiff.open(folder).assessment is None


def test_earlier_misses_are_replaced_only_if_asked(cli, folder):
    (folder / "misses.gpkg").write_text("edited")
    assert "misses-2.gpkg" in cli("assess", folder, "--truth", polygons(folder)).stdout
    assert (folder / "misses.gpkg").read_text() == "edited"
    cli("assess", folder, "--truth", folder / "truth.gpkg", "--overwrite")
    assert len(read_layer(folder / "misses.gpkg", "missed")) == 1
