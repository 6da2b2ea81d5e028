import numpy as np
import pytest

from terradiff.datasets.layouts import open_dataset
from terradiff.progress import silent
from terradiff.training.data.corpus import open_corpus
from terradiff.training.data.preparation import Preparation
from terradiff.training.stages.views import views_of
from tests.datasets import builders


@pytest.fixture
def examples(tmp_path):
    root = builders.write_whu_cdc(tmp_path / "data", count=8)
    preparation = Preparation(1, 1, open_dataset(root).classes, None)
    return preparation.examples(open_corpus([root]), tmp_path / "cache", silent).train


def test_every_view_of_a_pair_has_true_captions(examples):
    views = views_of(examples, 10, seed=0)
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
