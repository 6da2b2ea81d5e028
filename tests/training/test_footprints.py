"""Training on imagery of one date, on unchanged pairs, and on labels that say their direction."""

import shutil

import numpy as np
import pytest
import shapely
from PIL import Image

from terradiff.arrays import BUILDING, ROAD
from terradiff.errors import DatasetError, SettingsError, TerradiffWarning
from terradiff.inference.backends.torch_backend import TorchBackend
from terradiff.inference.model import Model, load_model
from terradiff.inference.sampling import Sampling
from terradiff.progress import silent
from terradiff.training.config import resolve_config
from terradiff.training.data.corpus import open_corpus
from terradiff.training.data.examples import NO, UNLABELLED, YES, Example
from terradiff.training.data.preparation import Preparation
from terradiff.training.export.model import export_model
from terradiff.training.run.plan import Request
from terradiff.training.run.train import train
from terradiff.training.stages.mask_samples import MaskSamples
from tests.datasets import builders
from tests.datasets.test_footprints import write_town
from tests.tiny import random_network
from tests.training.runs import run

LEARN = {"learning_rate": 0.02, "backbone_rate": 1}


def unchanged_pairs(root):
    builders.write_mask_folders(root)
    for labels in root.glob("*/label"):
        shutil.rmtree(labels)
    (root / "dataset.toml").write_text("unchanged = true\ngsd = 0.5")
    return root


def demolitions(root, manifest=""):
    builders.write_mask_folders(root)
    for split in builders.SPLITS:
        for old, new in ("AC", "BA", "CB"):
            (root / split / old).rename(root / split / new)
    (root / "dataset.toml").write_text(manifest)
    return root


def prepared(roots, cache):
    return Preparation(1, 1, ("building",), None).examples(open_corpus(roots), cache, silent).train


def built_share(model, before, after, changed):
    return (load_model(model).detect(before, after, Sampling()).built[changed] > 0.5).mean()


def test_footprints_alone_teach_buildings_roads_and_change(tmp_path, config_file):
    town = builders.write_footprints(tmp_path / "town")
    (town / "TERMS.txt").write_text("CC0.")
    # Roads are learned last. A run cut short of them passes or fails by the processor's rounding.
    masks = LEARN | {"epochs": 120, "object_weight": 0.5}
    config = config_file({"cover_width": 16}, masks=masks)
    run(town, tmp_path / "run", config)
    model = load_model(tmp_path / "run")
    assert (model.card.cover, model.card.words) == (("building", "road"), ())
    assert model.card.terms == "CC0."

    after, houses, road = (
        np.array(Image.open(town / "val" / layer / "0.png"))
        for layer in ("image", "buildings", "roads")
    )
    new = houses > 0
    new[32:] = False
    before = np.where(new[..., None], np.uint8(55), after)
    found = model.detect(before, after, Sampling())
    for mapped, truth in [
        (found.cover[1, BUILDING] > 0.5, houses > 0),
        (found.cover[1, ROAD] > 0.5, road > 0),
        (found.labels > 0, new),
    ]:
        assert (mapped & truth).sum() / (mapped | truth).sum() > 0.6


def test_an_absent_layer_is_unlabelled_except_where_the_other_rules_it_out(tmp_path):
    town = builders.write_footprints(tmp_path / "town")
    shutil.rmtree(town / "train/roads")
    cover = prepared([town], tmp_path / "cache")[0].whole().after_cover
    houses = cover[..., BUILDING] == YES
    assert houses.sum() == 4 * 140
    assert np.array_equal(cover[..., ROAD], np.where(houses, NO, UNLABELLED))


def test_datasets_mix_in_their_shares_each_at_its_own_pixel_size(tmp_path):
    roots = [builders.write_footprints(tmp_path / "town"), unchanged_pairs(tmp_path / "same")]
    examples = prepared(roots, tmp_path / "cache")
    assert {(each.dataset, each.height) for each in examples} == {(0, 64), (1, 16)}
    config = resolve_config("default", None, None).masks
    samples = MaskSamples(examples, config, random_network()[1], shares=(1, 3))
    drawn = [samples.tile(0, index)[0].dataset for index in range(600)]
    assert np.mean(drawn) == pytest.approx(0.75, abs=0.05)


def test_buildings_are_added_to_the_older_survey_as_often_as_to_the_newer(tmp_path):
    roots = [builders.write_footprints(tmp_path / "town"), unchanged_pairs(tmp_path / "same")]
    examples = prepared(roots, tmp_path / "cache")
    older, newer = 40, 200
    planes = np.zeros((64, 64, 14), np.uint8)
    planes[..., :3], planes[..., 3:6] = older, newer
    np.save(path := tmp_path / "surveys.npy", planes)
    pair = Example.stored(examples[-1].pair, path, dataset=1)
    config = resolve_config("default", None, None).masks
    samples, random = MaskSamples(examples, config, random_network()[1]), np.random.default_rng(0)
    crops = [samples.varied(pair, None, random)[0] for _ in range(200)]
    with_buildings = [np.median(crop.after) for crop in crops if crop.labels.any()]
    assert np.mean(np.equal(with_buildings, older)) == pytest.approx(0.5, abs=0.15)


def test_the_head_joins_a_trained_model_without_changing_its_masks(tmp_path, config_file):
    export_model(*random_network(), tiny_model := tmp_path / "model")
    roots = [builders.write_footprints(tmp_path / "town"), unchanged_pairs(tmp_path / "same")]
    config = config_file(masks={"epochs": 0})
    train(Request(roots, tmp_path / "run", config=config, source=str(tiny_model), gsd=1))
    example = builders.draw_examples()[0]
    old, new = (
        load_model(each).detect(example.before, example.after, Sampling())
        for each in (tiny_model, tmp_path / "run")
    )
    np.testing.assert_allclose(new.probability, old.probability, atol=1e-5)
    assert new.cover is not None


def test_a_model_fills_in_only_the_layers_that_it_has_learned(tmp_path):
    network, card = random_network(cover_width=8)
    network.encoder.cover.logits.bias.data.fill_(20)
    labeller = Model(card.model_copy(update={"cover": ("building",)}), TorchBackend(network))
    corpus = open_corpus([unchanged_pairs(tmp_path / "same")])
    preparation = Preparation(1, 1, ("building",), labeller, corpus.datasets)
    cover = preparation.examples(corpus, tmp_path / "cache", silent).train[0].whole().before_cover
    assert (cover == (YES, YES, UNLABELLED)).all()


def test_a_layer_that_misses_every_image_is_refused(tmp_path):
    town = write_town(tmp_path / "town", [shapely.box(0, 0, 10, 10)])
    with pytest.warns(TerradiffWarning), pytest.raises(DatasetError, match="no feature on any"):
        prepared([town], tmp_path / "cache")


def test_unchanged_pairs_alone_are_refused(tmp_path, config_file):
    with pytest.raises(DatasetError, match="no change to learn"):
        run(unchanged_pairs(tmp_path / "same"), tmp_path / "run", config_file())


def test_destroyed_buildings_are_learned_as_removed(tmp_path, config_file):
    config = config_file(augment=False, masks=LEARN | {"epochs": 60})
    run(demolitions(tmp_path / "stated", 'direction = "removed"'), tmp_path / "first", config)
    # These labels state no direction, so they take the one that the first model sees.
    silent_labels = demolitions(tmp_path / "silent")
    run(silent_labels, tmp_path / "tuned", config, source=str(tmp_path / "first"))
    example = builders.draw_examples()[0]
    for model in (tmp_path / "first", tmp_path / "tuned"):
        assert built_share(model, example.after, example.before, example.labels > 0) == 0
        assert built_share(model, example.before, example.after, example.labels > 0) == 1


def test_filling_in_may_be_kept_to_some_datasets(tmp_path, config_file, monkeypatch):
    export_model(*random_network(), source := tmp_path / "source")
    roots = [demolitions(tmp_path / name) for name in ("first", "second")]
    filled_in, real = [], Preparation.examples

    def examples(self, *arguments):
        filled_in.extend(dataset.name for dataset in self.filled_in)
        return real(self, *arguments)

    def tune(name):
        config = config_file(masks={"epochs": 0.1, "fill_in": [name]})
        train(Request(roots, tmp_path / f"run-{name}", config=config, source=str(source), gsd=1))

    monkeypatch.setattr(Preparation, "examples", examples)
    tune("second")
    assert filled_in == ["second"]
    with pytest.raises(SettingsError, match=r"names third.*Choose among first, second"):
        tune("third")
