import numpy as np
import pytest
from scipy import ndimage

from terradiff.imagery.scene import open_scene
from terradiff.options import Options
from tests.imagery.made import town, unaligned, warnings_of, whole

PHOTO = (town(300, 400) * (0.75, 0.75, 0.5)).astype(np.uint8)
ROWS, COLS = np.indices(PHOTO.shape[:2])


def billows(seed, steepness):
    rng = np.random.default_rng(seed)
    noise = sum(ndimage.gaussian_filter(rng.normal(size=ROWS.shape), s) * s**1.7 for s in (5, 25))
    return ((noise - np.quantile(noise, 0.65)) / noise.std() * steepness).clip(0, 1)


def under(opacity, colour):
    grain = np.random.default_rng(0).integers(0, 3, (*ROWS.shape, 1))
    return (PHOTO + opacity[..., None] * (grain + colour - PHOTO)).clip(0, 255).astype(np.uint8)


CLOUDS = {
    "sharp": (billows(0, 4), 240),
    "grey and soft": (billows(1, 1.5), (190, 195, 205)),
    "saturated": (billows(2, 2), 255),
    "long": ((2 - np.hypot((ROWS - 150) / 25, (COLS - 250) / 70)).clip(0, 1), 235),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_opaque_cloud_is_not_observed(name):
    opacity, colour = CLOUDS[name]
    scene = unaligned(PHOTO, under(opacity, colour), gsd=1)
    observed = whole(scene).observed
    assert observed[opacity > 0.6].mean() < 0.03
    assert observed[opacity == 0].mean() > 0.75
    (warning,) = warnings_of(scene)
    assert f"the later image: cloud hides about {1 - observed.mean():.0%}" in warning


def test_cloud_on_the_earlier_date_is_found_at_any_resolution_unless_denied():
    opacity, colour = CLOUDS["sharp"]
    scene = open_scene(under(opacity, colour), PHOTO, 0.5, Options(gsd=1, align=False))
    assert whole(scene).observed[::2, ::2][opacity > 0.6].mean() < 0.03
    assert whole(unaligned(under(opacity, colour), PHOTO, gsd=1, cloud_mask=False)).observed.all()


@pytest.mark.parametrize(
    "roof",
    [
        (abs(ROWS - 150) < 50) & (abs(COLS - 250) < 80),
        (abs(ROWS + COLS - 350) < 40) & (abs(ROWS - COLS + 50) < 90),
        np.hypot(ROWS - 150, COLS - 200) < 30,
    ],
    ids=["warehouse", "turned", "tank"],
)
def test_a_new_white_roof_is_no_cloud(roof):
    later = under(ndimage.gaussian_filter(roof * 1.0, 0.6), 240)
    assert whole(unaligned(PHOTO, later, gsd=1)).observed.all()
