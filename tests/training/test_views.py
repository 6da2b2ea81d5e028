import pickle

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from terradiff.datasets.layouts import open_dataset
from terradiff.language.words import tokenize
from terradiff.network.net import MASK_CELLS, MaskApproxNet
from terradiff.progress import silent
from terradiff.training.data.corpus import open_corpus
from terradiff.training.data.preparation import Preparation
from terradiff.training.run.plan import Request, plan_run
from terradiff.training.stages.caption_stage import CaptionStage
from terradiff.training.stages.mask_stage import MaskStage
from terradiff.training.stages.views import flipped, views_of
from tests.datasets import builders


@pytest.fixture
def examples(tmp_path):
    root = builders.write_whu_cdc(tmp_path / "data", count=8)
    preparation = Preparation(1, 1, open_dataset(root).classes, None)
    return preparation.examples(open_corpus([root]), tmp_path / "cache", silent).train


def stages(root, folder, config):
    corpus = open_corpus([root])
    record = plan_run(Request([root], folder, config=config, gsd=1), corpus)
    card, network = record.card, MaskApproxNet(record.config.network, 1, 10)
    examples = Preparation(1, 1, card.classes, None).examples(corpus, folder / "cache", silent)
    masks = MaskStage(network, record.config, examples, card)
    return masks, CaptionStage(network, record.config, examples, masks.samples, card, folder)


def test_every_view_of_a_pair_has_true_captions(examples):
    views = views_of(examples, 10, 0, tuple(map(tokenize, builders.NO_CHANGE)))
    assert {view.swapped for view in views if view.changed} == {True, False}
    for view in views:
        crop = view.crop(32)
        assert view.changed == crop.labels.any()
        if not view.changed:
            assert {" ".join(words) for words in view.captions} == set(builders.NO_CHANGE)
            continue
        row, column = np.argwhere(crop.labels).mean(axis=0)
        place = {"top" if row < 16 else "bottom", "left" if column < 16 else "right"}
        house = crop.labels > 0
        stands_out = [
            image[house].mean() - image[~house].mean() for image in (crop.before, crop.after)
        ]
        for words in view.captions:
            assert place <= set(words)
            says_removed = not {"removed", "disappears", "demolished"}.isdisjoint(words)
            assert says_removed == (stands_out[0] > stands_out[1])


@pytest.mark.parametrize(
    ("flips", "place"), [((True, False), "top right"), ((False, True), "bottom left")]
)
def test_mirrored_features_are_those_of_the_mirrored_mask(flips, place):
    def features(mask):
        cells = F.pixel_unshuffle(torch.tensor(mask.copy())[None], MASK_CELLS)
        return torch.cat([cells.sum(dim=0, keepdim=True), cells]).numpy()

    mask = np.random.default_rng(0).integers(9, size=(8, 8)).astype(np.float16)
    turned, (words,) = flipped(features(mask), (tokenize("a house at the top left"),), *flips)
    np.testing.assert_array_equal(turned, features(np.flip(mask, 1 if flips[0] else 0)))
    assert " ".join(words) == f"a house at the {place}"


def test_captions_in_another_language_go_by_the_mask_and_are_not_reworded(tmp_path, config_file):
    root = builders.write_mask_folders(tmp_path / "data")
    names = {path.name for path in root.glob("*/A/*")}
    rows = "".join(f"{name},une maison à gauche\n" for name in sorted(names))
    (root / "captions.csv").write_text(f"file,caption\n{rows}", "utf-8")
    _, stage = stages(root, tmp_path, config_file())
    views = stage.train.views
    assert [view.changed for view in views] == [view.crop(32).labels.any() for view in views]
    assert {view.changed for view in views} == {True, False}
    assert len(views) == stage.epoch_size


def test_a_spawned_loader_draws_the_same_samples_without_the_network(tmp_path, config_file):
    stage, _ = stages(builders.write_whu_cdc(tmp_path / "data"), tmp_path, config_file())
    sent = pickle.dumps(stage)
    assert b"MaskApproxNet" not in sent
    np.testing.assert_equal(pickle.loads(sent)[3], stage[3])
