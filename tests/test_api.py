import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import terradiff
from terradiff.language.words import claims_change, tokenize
from tests.survey.fakes import ROAD, UNCHANGED, FakeBackend, compare, picture

BARE, BUILT = picture((32, 32)), picture((32, 32), (4, 6, 10, 8))


def test_one_tile_runs_the_network_once_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = FakeBackend()
    result = compare(BARE, BUILT, model)
    assert (result.caption, result.mask.sum()) == ("80 pixels change", 80)
    assert len(model.seen) == 1
    assert result.files == tuple(tmp_path.iterdir()) == ()


@pytest.mark.parametrize(
    ("said", "left"), [("a house appears", UNCHANGED), ("a road appears", "a road appears")]
)
def test_when_min_area_drops_a_tiles_only_building_its_caption_speaks_of_none(said, left):
    model = FakeBackend(sentences=[said])
    assert compare(BARE, BUILT, model).changes
    result = compare(BARE, BUILT, model, min_area=100)
    assert (result.caption, result.changes, result.mask.any()) == (left, (), False)


@pytest.mark.parametrize("shape", [(1, 1), (100, 700), (257, 255)])
@pytest.mark.parametrize("gsd", [0.5, 1])
def test_the_mask_has_the_images_size(shape, gsd, tmp_path):
    after = picture(shape, (0, 0, 20, 20))
    result = compare(picture(shape), after, gsd=gsd, min_area=0, out=tmp_path)
    assert np.array_equal(result.mask, after[..., 0] > 200)
    assert Image.open(tmp_path / "mask.png").size == shape[::-1]


def test_paths_arrays_and_pil_images_agree(tmp_path):
    images = [Image.fromarray(each) for each in (BARE, BUILT)]
    paths = [tmp_path / "a.png", str(tmp_path / "b.png")]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    (change,) = compare(BARE, BUILT).changes
    assert compare(*paths).changes == compare(*images).changes == (change,)


def test_a_pixel_size_is_never_assumed():
    with pytest.raises(terradiff.ImageError, match=r"size of its pixels is unknown.*--gsd"):
        compare(BARE, BUILT, gsd=None)


def test_a_change_is_a_feature_to_other_libraries():
    feature = compare(BARE, BUILT).changes[0].__geo_interface__
    assert feature["geometry"]["coordinates"] == (((6, 4), (14, 4), (14, 14), (6, 14), (6, 4)),)
    assert (feature["properties"]["class"], feature["properties"]["area_m2"]) == ("building", 80)


def test_a_result_can_be_pickled_and_shows_itself_in_a_notebook():
    result = pickle.loads(pickle.dumps(compare(BARE, BUILT)))
    assert result._repr_html_().startswith('<img src="data:image/jpeg;base64,/9j/')
    assert 'alt="80 pixels change. 1 building was built (80 m²)' in result._repr_html_()


@pytest.mark.parametrize(
    ("options", "culprit"),
    [
        ({"min_area": -1}, "--min-area"),
        ({"min_area": float("nan")}, "--min-area"),
        ({"dates": "20"}, "--dates"),
        ({"zone_field": "name"}, "--zone-field"),
        ({"samples": 0}, "--samples"),
        ({"workers": 0}, "--workers"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "--workers"),
    ],
)
def test_bad_options_are_named(options, culprit):
    with pytest.raises(terradiff.SettingsError, match=culprit):
        compare(BARE, BUILT, **options)


def test_importing_the_package_loads_no_numerical_library():
    code = "import sys, terradiff; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_bundled_model_finds_nothing_between_an_image_and_itself():
    ground = np.random.default_rng(0).integers(70, 130, (16, 16, 3), np.uint8)
    image = Image.fromarray(ground).resize((256, 256), Image.Resampling.BICUBIC)
    result = terradiff.compare(image, image, gsd=0.5)
    assert (result.changes, result.sites) == ((), ())
    assert not claims_change(tokenize(result.caption))
    assert "academic" in result.summary["model"]["terms"].lower()


def test_the_options_are_named_keywords_and_a_misspelt_one_is_refused():
    keywords = inspect.signature(terradiff.compare).parameters
    assert list(keywords)[:2] == ["before", "after"]
    assert (keywords["min_area"].default, keywords["min_area"].annotation) == (20, float)
    with pytest.raises(TypeError, match="minarea"):
        compare(BARE, BUILT, minarea=3)


def test_numbers_from_numpy_are_taken(tmp_path):
    options = {"seed": np.int64(3), "min_area": np.float32(8), "gsd": np.float32(1)}
    compare(BARE, BUILT, out=tmp_path, **options)
    assert terradiff.open(tmp_path).summary["settings"].items() >= options.items()


def test_roads_are_not_counted_as_buildings():
    after = picture((64, 64), (4, 6, 10, 8))
    after[20:24, :30] = ROAD
    result = compare(picture((64, 64)), after, FakeBackend(classes=("building", "road")))
    summary = result.summary
    assert (summary["counts"]["built"], summary["area_m2"]["built"]) == (1, 80)
    assert summary["classes"]["road"]["area_m2"]["built"] == 120
    assert [site.built for site in result.sites] == [1]
