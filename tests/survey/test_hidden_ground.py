import numpy as np
import pytest
from scipy import ndimage

import terradiff
from terradiff import ImageError, TerradiffWarning
from terradiff.api import Comparer
from terradiff.demo.drawing import GSD, draw_pair
from terradiff.render.pictures import Painter, hatching
from tests.imagery.made import town
from tests.survey.covers import CoverBackend
from tests.survey.fakes import FakeBackend, compare, picture

PHOTO = (town(300, 400) * (0.75, 0.75, 0.5)).astype(np.uint8)
WARM_CLOUD = (250, 220, 180)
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
    "warm": (billows(3, 3), (244, 230, 205)),
    "saturated": (billows(2, 2), 255),
    "long": ((2 - np.hypot((ROWS - 150) / 25, (COLS - 250) / 70)).clip(0, 1), 235),
}


def seen(result):
    return ~np.isnan(result.confidence)


class SeesCloud(CoverBackend):
    """Takes one colour for ground that is hidden."""

    def __init__(self):
        super().__init__()
        self.card = self.card.model_copy(update={"cover": ("building", "road", "hidden")})

    def compare(self, before, after):
        found = super().compare(before, after)
        hidden = (np.stack([*before, *after], axis=1) == WARM_CLOUD).all(axis=-1)
        return found._replace(cover=np.concatenate([found.cover, hidden[:, :, None]], axis=2))


def test_the_model_says_what_is_hidden_and_it_is_counted_exactly(small_windows):
    house, shape = (40, 40, 10, 10), (200, 200)
    after = picture(shape, (20, 20, 100, 100), (170, 170, 8, 8), colour=WARM_CLOUD)
    with pytest.warns(TerradiffWarning, match=r"the later image: .* hides 11,700 m², or 29%"):
        result = compare(picture(shape, house), after, SeesCloud())
    expected = np.ones(shape, bool)
    expected[16:124, 16:124] = False
    np.testing.assert_array_equal(seen(result), expected)
    assert result.summary["counts"]["removed"] == 0
    assert seen(compare(picture(shape, house), after, SeesCloud(), cloud_mask=False)).all()


@pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")
def test_hidden_ground_is_hatched_in_the_picture_of_the_changes():
    after = picture((64, 64), (0, 0, 64, 28), colour=WARM_CLOUD)
    result = compare(picture((64, 64)), after, SeesCloud())
    panels = Painter(result).panels(result.preview, result.grid.box, 64, fill=0.8)
    np.testing.assert_array_equal(np.array(panels.changes)[:, :32], hatching((64, 32)))
    assert panels.after.getpixel((5, 5)) == WARM_CLOUD


def test_a_blown_out_roof_that_is_mapped_in_part_is_mapped_whole():
    class SeesTheEaves(CoverBackend):
        def labels(self, before, after):
            return super().labels(before, after) * (np.arange(after.shape[2]) >= 50)

    after = picture((96, 96), (20, 20, 40, 50), colour=(255, 255, 255))
    (hall,) = compare(picture((96, 96)), after, SeesTheEaves()).changes
    assert (hall.direction, hall.kind, hall.area_m2) == ("built", "new", 2000)


@pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")
@pytest.mark.parametrize("model", [None, "open"])
def test_warm_cloud_is_seen_and_no_demolition_is_reported_under_it(model):
    _, houses = draw_pair()
    cloud = np.zeros(houses.shape[:2], bool)
    cloud[:, : houses.shape[1] // 2] = True
    ripple = 12 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=cloud.shape), 2)
    opacity = ndimage.gaussian_filter(cloud * 1.0, 5)[..., None]
    later = (houses + opacity * (WARM_CLOUD + ripple[..., None] - houses)).clip(0, 255)
    result = terradiff.compare(houses, later.astype(np.uint8), gsd=GSD, model=model)
    assert not result.changes
    assert 0.35 < result.observed_fraction < 0.6


@pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")
@pytest.mark.parametrize("model", [None, "open"])
@pytest.mark.parametrize("sigma", [10, 16])
def test_wisps_of_cloud_from_the_least_width_that_is_recognised_are_no_change(model, sigma):
    _, houses = draw_pair()
    rows, cols = np.indices(houses.shape[:2])
    squares = (
        (rows - row) ** 2 + (cols - col) ** 2 for row, col in ((62, 40), (150, 120), (70, 165))
    )
    opacity = (1.2 * sum(np.exp(-each / 2 / sigma**2) for each in squares)).clip(0, 1)
    later = houses + opacity[..., None] * (np.array(WARM_CLOUD) - houses)
    assert not terradiff.compare(houses, later.astype(np.uint8), gsd=GSD, model=model).changes


def test_a_scene_that_is_all_hidden_is_refused():
    after = picture((60, 60), (0, 0, 60, 60), colour=WARM_CLOUD)
    with pytest.raises(ImageError, match="hides all of the ground"):
        compare(picture((60, 60)), after, SeesCloud())


@pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")
def test_a_timeline_looks_past_a_date_that_was_hidden():
    shape, cloud = (96, 96), (0, 0, 96, 48)
    images = (
        picture(shape),
        picture(shape, cloud, colour=WARM_CLOUD),
        picture(shape, (20, 20, 10, 10)),
    )
    options = {"gsd": 1, "align": False, "dates": ["2016", "2018", "2020"]}
    result = Comparer(SeesCloud().model()).timeline(images, **options)
    assert [(c.direction, c.last_before, c.first_after) for c in result.changes] == [
        ("built", "2016", "2020")
    ]
    assert result.caption == "100 pixels change"  # The hidden date would show it a cloud.
    assert result.observed_by_period == (pytest.approx(44 / 96), 1)


@pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")
def test_plain_cloud_is_kept_from_the_decoder_too():
    opacity, colour = CLOUDS["long"]
    after = under(opacity, colour)
    after[50:60, 245:255] = np.where(PHOTO[50:60, 245:255] < 100, 200, 1)
    result = compare(PHOTO, after, FakeBackend(tile=256), fill="none")
    captioned = max(int(site.caption.split()[0]) for site in result.sites)
    assert 100 <= captioned <= np.count_nonzero(result.mask) + 50 < 1000


@pytest.mark.parametrize("name", CLOUDS)
def test_plain_cloud_is_not_observed_by_a_model_that_cannot_tell(name):
    opacity, colour = CLOUDS[name]
    with pytest.warns(TerradiffWarning, match="the later image: cloud") as caught:
        observed = seen(compare(PHOTO, under(opacity, colour), fill="none"))
    assert observed[opacity > 0.6].mean() < 0.03
    assert observed[opacity == 0].mean() > 0.75
    assert f"or {1 - observed.mean():.0%} of the scene" in str(caught[-1].message)


@pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning")
def test_plain_cloud_on_the_earlier_date_is_found_at_any_resolution_unless_denied():
    opacity, colour = CLOUDS["sharp"]
    pair = under(opacity, colour), PHOTO
    assert seen(compare(*pair, FakeBackend(gsd=0.5)))[::2, ::2][opacity > 0.6].mean() < 0.03
    assert seen(compare(*pair, cloud_mask=False)).all()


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
    assert seen(compare(PHOTO, later)).all()
