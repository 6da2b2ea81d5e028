import numpy as np
import pytest

from terradiff.imagery.resample import resize_image, resize_labels


def test_fine_stripes_shrink_to_grey_without_aliasing():
    stripes = np.zeros((90, 90, 3), np.uint8)
    stripes[:, ::2] = 200
    shrunk = resize_image(stripes, (30, 20))
    assert shrunk.shape == (30, 20, 3)
    assert np.abs(shrunk[:, 2:-2].astype(int) - 100).max() <= 2


def test_enlarged_labels_repeat_and_shrink_back():
    labels = np.array([[0, 2, 0], [1, 0, 2]], np.uint8)
    enlarged = resize_labels(labels, (4, 6))
    np.testing.assert_array_equal(enlarged, labels.repeat(2, 0).repeat(2, 1))
    np.testing.assert_array_equal(resize_labels(enlarged, (2, 3)), labels)


@pytest.mark.parametrize("offset", [0, 1])
def test_halving_keeps_an_objects_area_and_invents_no_class(offset):
    labels = np.zeros((40, 40), np.uint8)
    labels[4 + offset : 24 + offset, 6 + offset : 26 + offset] = 2
    halved = resize_labels(labels, (20, 20))
    assert set(np.unique(halved)) == {0, 2}
    assert np.count_nonzero(halved) in (99, 100)
