import numpy as np
import pytest

from terradiff.imagery import scene
from terradiff.imagery.resample import resize_image
from tests.imagery.made import difference, town
from tests.survey.fakes import compare, write_pair

PHOTO = town(300, 400).clip(min=1)


@pytest.fixture
def large(monkeypatch, small_windows):
    """Every scene is large, and has no other way to a preview than its windows."""
    monkeypatch.setattr(scene, "_HELD_BLOCKS", 0)
    monkeypatch.delattr(scene.Scene, "_render_whole")


@pytest.mark.parametrize("shape", [(300, 400), (87, 116), (30, 40)])
def test_a_large_scene_is_previewed_from_its_windows(large, monkeypatch, shape):
    monkeypatch.setattr(scene, "_PREVIEW_PIXELS", shape[0] * shape[1])
    monkeypatch.setattr("terradiff.survey.run.panel_side", lambda _: shape[1])
    before, after, observed = compare(PHOTO, PHOTO[::-1]).preview
    assert observed.all()
    assert difference(before, resize_image(PHOTO, shape)) < 0.5
    assert difference(after, resize_image(PHOTO[::-1], shape)) < 0.5


def test_a_window_may_be_smaller_than_a_pixel_of_the_preview(large, monkeypatch):
    monkeypatch.setattr(scene, "_PREVIEW_PIXELS", 12)
    assert compare(PHOTO, PHOTO[::-1]).preview.observed.all()


def test_the_preview_shows_what_is_not_observed_also_when_resumed(large, tmp_path):
    after = PHOTO[::-1] * (np.arange(400) < 250)[:, None]
    pair = write_pair(tmp_path, PHOTO, after.astype(np.uint8), nodata=0)
    for _ in range(2):
        preview = compare(*pair, gsd=None, out=tmp_path / "out").preview
        np.testing.assert_array_equal(preview.after, after)
        np.testing.assert_array_equal(preview.observed, after.any(axis=2))
