"""STAC as its specification allows it, and as servers send it."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from terradiff.errors import ImageError, TerradiffError
from terradiff.imagery.sources.stac import read_pictures
from tests.imagery.made import COG, SECRET, WEST, north_up, town, unaligned, whole, write_raster

PHOTO, EAST = town(64, 64), town(64, 64, seed=1)
BGR = [{"eo:common_name": name} for name in ("blue", "green", "red")]


@pytest.fixture(scope="module", autouse=True)
def sheets(server):
    for name in ("a.tif", "my a.tif"):
        write_raster(server.folder / name, PHOTO, **COG)
    write_raster(server.folder / "east.tif", EAST, transform=north_up(1, WEST + 64), **COG)
    write_raster(server.folder / "bgr.tif", PHOTO[..., ::-1])
    write_raster(server.folder / "mask.tif", PHOTO[..., 0])
    write_raster(server.folder / "a.jp2", PHOTO, driver="JP2OpenJPEG", quality=100, reversible=True)


def item(assets="a.tif", name="x", links=(), **properties):
    return {
        **{"type": "Feature", "stac_version": "1.0.0", "id": name, "geometry": None},
        "links": list(links),
        "properties": {"datetime": "2020-05-17T10:00:00Z", **properties},
        "assets": {"visual": {"href": assets}} if isinstance(assets, str) else assets,
    }


def page(*items, links=(), **more):
    return {"type": "FeatureCollection", "features": list(items), "links": list(links), **more}


def link(relation, href, **more):
    return {"rel": relation, "href": href, **more}


def publish(web, document, name="item"):
    (web.folder / name).write_text(json.dumps(document))
    return f"{web.url}/{name}"


def assert_shows(image, *parts):
    np.testing.assert_array_equal(whole(unaligned(image)).after, np.hstack(parts))


@pytest.mark.parametrize(
    "assets",
    [
        {"data": {"href": "missing.tif"}, "rgb": {"href": "./a.tif", "roles": ["visual"]}},
        {
            "m": {"href": "mask.tif", "roles": ["data-mask"]},
            "v": {"href": "a.tif", "roles": ["visual", "overview"]},
        },
        {"m": {"href": "mask.tif", "roles": ["cloud"]}, "v": {"href": "a.jp2", "roles": ["data"]}},
        {"image": {"href": "bgr.tif", "eo:bands": BGR}, "qa": {"href": "mask.tif"}},
    ],
)
def test_the_picture_is_chosen_among_the_assets(web, assets):
    assert_shows(publish(web, item(assets)), PHOTO)


def test_an_asset_inherits_the_items_bands(web):
    assert_shows(publish(web, item("bgr.tif", bands=BGR) | {"stac_version": "1.1.0"}), PHOTO)


def test_the_bands_of_all_assets_together_are_not_the_visual_ones(web):
    assets = {"visual": {"href": "a.tif"}, "blue": {"href": "mask.tif"}}
    assert_shows(publish(web, item(assets, **{"eo:bands": BGR})), PHOTO)


RANGE = {"start_datetime": "2020-12-31T11:00:00Z", "end_datetime": "2022-03-01T11:00:00Z"}


@pytest.mark.parametrize(
    ("document", "date"),
    [
        (item(), "2020-05-17"),
        (item(datetime=None, **RANGE), "2020-12-31/2022-03-01"),
        (item({"visual": {"href": "a.tif", "datetime": "2021-02-03T00:00:00Z"}}), "2021-02-03"),
        (
            page(item(), item("east.tif", "y", datetime="2020-06-01T00:00:00Z")),
            "2020-05-17/2020-06-01",
        ),
    ],
)
def test_the_date_is_the_whole_time_of_the_flight(web, document, date):
    assert unaligned(publish(web, document)).sources[0].date == date


def test_items_of_two_years_are_refused(web):
    items = item(name="old", datetime="2016-05-01T00:00:00Z"), item("east.tif", "new")
    with pytest.raises(ImageError, match=r"mixes flights of 2016 \(old .* and 2020 \(new "):
        unaligned(publish(web, page(*items)))


@pytest.mark.parametrize("more", [{}, {"method": "POST", "body": {"page": 2}}])
def test_a_search_is_read_to_its_empty_last_page(web, more):
    last = publish(web, page(), "last")
    for name in ("next", "next-2"):
        publish(web, page(item("east.tif", "y"), links=[link("next", last)]), name)
    assert_shows(publish(web, page(item(), links=[link("next", "next", **more)])), PHOTO, EAST)


def test_a_static_catalogue_is_read_from_the_web_and_from_disk(web):
    publish(web, item(), "x.json")
    publish(web, item("east.tif", "y"), "y.json")
    links = [link("item", "./x.json"), link("item", "y.json"), link("child", "root.json")]
    publish(web, {"type": "Collection", "links": links}, "c.json")
    url = publish(web, {"type": "Catalog", "links": [link("child", "c.json")]}, "root.json")
    assert_shows(url, PHOTO, EAST)
    assert_shows(web.folder / "root.json", PHOTO, EAST)


def test_hrefs_start_from_the_self_link_or_the_address_after_redirects(web, tmp_path):
    own = link("self", f"{web.url}/item")
    (tmp_path / "item.json").write_text(json.dumps(item(links=[own])))
    assert_shows(tmp_path / "item.json", PHOTO)
    write_raster(tmp_path / "a.tif", EAST)
    assert_shows(tmp_path / "item.json", EAST)
    publish(web, item())
    (picture,) = read_pictures(unaligned(f"{web.url}/moved/item").sources[0].path)
    assert str(picture.location) == f"{web.url}/only-here/a.tif"


def test_a_local_href_is_a_uri(web):
    for href in ("my%20a.tif", "my a.tif", (web.folder / "my a.tif").as_uri()):
        publish(web, item(href), "local.json")
        assert_shows(web.folder / "local.json", PHOTO)


def test_any_address_that_a_browser_takes_will_do(web):
    publish(web, item("../my a.tif"), "zürich.json")
    assert_shows(f"{web.url}/gzip/zürich.json?filter=a b", PHOTO)


def test_a_password_serves_the_item_and_its_asset(web):
    publish(web, item(links=[link("self", f"{web.url}/private/item")]))
    assert_shows(f"{web.url}/private/item".replace("//", f"//me:{SECRET}@"), PHOTO)


def test_a_busy_catalogue_is_asked_again(web):
    web.bad.value, web.status.value = 1, 503
    assert_shows(publish(web, item()), PHOTO)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (page(), "holds no STAC item"),
        (page(item(), {"type": "Feature", "id": "odd"}), "its feature odd is no valid STAC item"),
        (item({"b1": {"href": "1.tif"}, "b2": {"href": "2.tif"}}), "no visual.*b1, b2"),
        (item({"m": {"href": "mask.tif", "roles": ["data", "water-mask"]}}), "no visual"),
        (page(item(), links=[link("next", "next", merge=True)]), "first page"),
        (page(item(), links=[link("next", "gone")]), "gone: its server answers HTTP 403"),
        (page(item(), numberMatched=9), "holds 1 of the 9 items"),
        (page(item(), numberMatched=10**6), "has over 10,000 items"),
        (item("file:///a.tif"), "not on the web"),
    ],
)
def test_a_document_that_names_no_whole_picture_is_refused(web, document, cause):
    with pytest.raises(ImageError, match=cause):
        unaligned(publish(web, document))


def test_stac_in_a_bucket_is_refused_before_any_request():
    with pytest.raises(ImageError, match="Give its https address"):
        unaligned("s3://bucket/collection.json")


WORDS = ["type", "Feature", "features", "links", "rel", "href", "item", "next", "self", "context"]
WORDS += ["assets", "roles", "bands", "properties", "datetime", "numberMatched", "id", "a.tif", ""]
VALUES = st.recursive(
    st.sampled_from([*WORDS, None, 1, -1.5, True, "\0", "x" * 300]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS), inner),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(WORDS), VALUES, max_size=2))
def test_a_malformed_document_is_read_or_refused(server, odd):
    path, asset = server.folder / "odd.json", {"href": "a.tif"} | odd
    for document in (odd, item() | odd, page(item()) | odd, item({"v": asset}), item(links=[odd])):
        path.write_text(json.dumps(document))
        with suppress(TerradiffError):
            assert unaligned(path).grid.shape == (64, 64)
