import pytest
import shapely

from tests.survey.fakes import CLEARING, UNCHANGED, FakeBackend, compare, picture

SHAPE = (200, 200)
BARE = picture(SHAPE)


def test_near_objects_share_a_site_whose_caption_sees_them_all():
    result = compare(BARE, picture(SHAPE, (10, 10, 6, 6), (70, 70, 8, 8), (85, 85, 8, 8)))
    assert [change.site for change in result.changes] == [2, 1, 1]
    found = [(site.id, site.caption, site.built, site.built_m2) for site in result.sites]
    assert found == [(1, "128 pixels change", 2, 128), (2, "36 pixels change", 1, 36)]
    assert result.caption == "128 pixels change"


def test_seams_do_not_divide_a_site(small_windows):
    result = compare(BARE, picture(SHAPE, (10, 10, 6, 6), (70, 70, 8, 8), (85, 85, 8, 8)))
    assert [(site.built, site.evidence) for site in result.sites] == [(2, "both"), (1, "both")]


@pytest.mark.parametrize(
    ("col", "caption"), [(100, "a house appears in the middle"), (210, "a house appears")]
)
def test_a_caption_of_a_tile_that_lies_aside_names_no_place(small_windows, col, caption):
    backend = FakeBackend(tile=128, sentences=("a house appears in the middle", "a house appears"))
    (site,) = compare(picture((128, 400)), picture((128, 400), (58, col, 12, 12)), backend).sites
    assert site.caption == caption


def test_a_long_street_is_cut_into_sites_that_fit_a_tile():
    result = compare(BARE, picture(SHAPE, *((50, col, 6, 6) for col in range(0, 200, 8))))
    assert [site.built for site in result.sites] == [4] * 6 + [1]
    for change in result.changes:
        assert result.sites[change.site - 1].geometry.covers(change.geometry)


def test_an_object_larger_than_a_tile_is_described_where_it_lies():
    after = picture(SHAPE, (20, 20, 150, 150))
    after[25:165, 25:165] = BARE[0, 0]
    (site,) = compare(BARE, after).sites
    assert (site.caption, site.evidence) == ("160 pixels change", "both")


def test_what_only_the_captioner_sees_is_a_site_once_even_in_an_overlap(small_windows):
    result = compare(BARE, picture(SHAPE, (70, 70, 20, 20), colour=CLEARING))
    (site,) = result.sites
    assert (site.caption, site.evidence, site.built) == ("trees are cleared", "caption", 0)
    assert site.geometry.equals(shapely.box(64, 64, 96, 96))
    assert (result.caption, result.changes) == ("trees are cleared", ())
    assert result.account == (
        "No buildings were built or removed. "
        "At 1 site the caption reports a change that is not mapped."
    )


def test_a_hint_that_the_caption_denies_is_no_site():
    after = picture(SHAPE, (70, 70, 20, 20), colour=CLEARING)
    result = compare(BARE, after, FakeBackend(sees_change=False))
    assert (result.sites, result.caption) == ((), UNCHANGED)


def test_a_caption_that_denies_a_mapped_building_gives_way_to_the_maps_words():
    result = compare(BARE, picture(SHAPE, (10, 10, 4, 5)), FakeBackend(sees_change=False))
    assert (result.caption, result.sites[0].evidence) == ("1 building is built", "mask")
    assert result.summary["warnings"] == []


@pytest.mark.parametrize(
    ("caption", "mapped", "untrue"),
    [
        ("a house is built beside the road", "removed", True),
        ("the houses are removed", "built", True),
        ("a house is built beside the road", "built", False),
        ("the houses are removed", "removed", False),
        ("the houses are removed", "both", False),
        ("trees are removed and a house appears", "built", False),
        ("the old house is replaced by a villa", "both", False),
        ("a parking lot is built", "built", True),
        ("two houses are built", "built", True),
        ("the trees are removed", "built", True),
    ],
)
def test_a_caption_that_is_not_true_of_the_map_is_not_shown(caption, mapped, untrue):
    model = FakeBackend(sentences=[caption])
    old, new = picture(SHAPE, (10, 10, 6, 6)), picture(SHAPE, (20, 20, 6, 6))
    pair = {"built": (BARE, new), "removed": (old, BARE), "both": (old, new)}[mapped]
    result = compare(*pair, model)
    (site,), heading = result.sites, result.headings[1]
    assert (site.caption, site.evidence) == ((heading, "mask") if untrue else (caption, "both"))
    assert result.remark_on(site) == ("" if untrue else caption)
    assert heading.startswith("1 building is")


def test_unchanged_ground_is_never_captioned():
    model = FakeBackend()
    result = compare(BARE, BARE, model)
    assert (result.caption, result.account) == (UNCHANGED, "No buildings were built or removed.")
    assert len(model.seen) == 1


def test_a_model_trained_on_masks_alone_has_sites_but_nothing_to_disagree_with():
    model = FakeBackend(words=())
    result = compare(BARE, picture(SHAPE, (10, 10, 9, 9)), model)
    assert [(site.caption, site.evidence) for site in result.sites] == [
        ("1 building is built", "mask")
    ]
    assert (result.summary["warnings"], len(model.seen)) == ([], 1)
