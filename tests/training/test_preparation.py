import numpy as np
import pytest
import rasterio
from affine import Affine

from terradiff.arrays import BUILDING
from terradiff.errors import DatasetError, ImageError, TerradiffWarning
from terradiff.progress import silent
from terradiff.training.data.corpus import open_corpus
from terradiff.training.data.examples import LIKELY
from terradiff.training.data.preparation import Preparation
from tests.datasets import builders
from tests.survey.covers import CoverBackend
from tests.survey.fakes import WEST, map_box, picture, write_geotiff, write_polygons


def prepared(root, cache, data_gsd=1, classes=("building",)):
    return Preparation(data_gsd, 1, classes, None).examples(open_corpus([root]), cache, silent)


def test_geotiffs_are_resampled_by_their_own_pixel_size_and_a_tenth_validates(tmp_path):
    profile = {"width": 200, "height": 120, "count": 3, "dtype": "uint8", "crs": "EPSG:32614"}
    transform = Affine(0.25, 0, 600_000, 0, -0.25, 3_300_000)
    for name in range(20):
        builders.save(tmp_path / "data" / "label" / f"{name}.png", np.zeros((120, 200), np.uint8))
        for date in "AB":
            path = tmp_path / "data" / date / f"{name}.tif"
            path.parent.mkdir(exist_ok=True)
            with rasterio.open(path, "w", transform=transform, **profile) as file:
                file.write(np.full((3, 120, 200), 90, np.uint8))

    with pytest.warns(TerradiffWarning, match="has no val split"):
        examples = prepared(tmp_path / "data", tmp_path / "cache")
    assert [(each.height, each.width) for each in examples.train] == [(30, 50)] * 18
    assert len({each.pair.name for each in (*examples.train, *examples.val)}) == 20
    assert len(examples.val) == 2


def test_labels_are_renumbered_to_the_models_classes(tmp_path):
    root = builders.write_levir_mci(tmp_path / "data")
    example = prepared(root, tmp_path / "cache", classes=("road", "pool", "building")).train[0]
    truth = builders.draw_examples(roads=True)[0].labels
    np.testing.assert_array_equal(example.crop(0, 0, 32).labels, np.array([0, 3, 1])[truth])


def test_imagery_far_coarser_than_the_model_is_refused(tmp_path):
    with pytest.raises(ImageError, match="too coarse"):
        prepared(builders.write_mask_folders(tmp_path / "data"), tmp_path / "cache", data_gsd=10)


@pytest.mark.filterwarnings("ignore:.*a strip of its imagery")
def test_a_lone_mosaic_gives_a_strip_to_validate_on(tmp_path):
    image = np.random.default_rng(0).integers(1, 250, (40, 300, 3), np.uint8)
    builders.save(tmp_path / "town/image/all.png", image)
    builders.save(tmp_path / "town/buildings/all.png", np.eye(40, 300, dtype=np.uint8) * 255)
    examples = prepared(tmp_path / "town", tmp_path / "cache")
    (train,), (val,) = examples.train, examples.val
    assert val.width == 128
    np.testing.assert_array_equal(np.hstack([train.whole().after, val.whole().after]), image)
    with pytest.raises(DatasetError, match="is the only image, and is under 256 m wide"):
        prepared(tmp_path / "town", tmp_path / "finer", data_gsd=0.5)


@pytest.mark.filterwarnings("ignore:.*has no val split")
def test_a_layer_is_moved_onto_the_roofs_of_held_out_images_too(tmp_path):
    image, town = picture((60, 60), (20, 20, 20, 20)), tmp_path / "town"
    (town / "image").mkdir(parents=True)
    for index in range(2):
        write_geotiff(town / f"image/{index}.tif", image, west=WEST + 60 * index)
    write_polygons(town / "buildings.gpkg", [map_box(22, col, 20, 20) for col in (23, 83)])
    corpus = open_corpus([town])
    preparation = Preparation(None, 1, ("building",), CoverBackend().model(), corpus.datasets)
    examples = preparation.examples(corpus, tmp_path / "cache", silent)
    for example in (*examples.train, *examples.val):
        drawn = example.whole().after_cover[..., BUILDING] > LIKELY
        np.testing.assert_array_equal(drawn, image[..., 0] > 200)
