import io

import numpy as np
import pytest
from PIL import Image

from terradiff.review.web.app import MOST_JSON_BYTES, review_app
from tests.review.results import make_result
from tests.review.web.clients import client_of
from tests.survey.fakes import GROUND, ROOF, FakeBackend, disk_full_at


@pytest.fixture
def client(folder):
    with client_of(review_app(folder), below=True) as opened:
        yield opened


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """For the tests that decide nothing."""
    with client_of(review_app(make_result(tmp_path_factory.mktemp("read"))), below=True) as opened:
        yield opened


def picture_at(client, url, mode="RGB"):
    return np.asarray(Image.open(io.BytesIO(client.get(url).content)).convert(mode), int)


def reject_hall(client):
    result = client.get("/api/result").json()
    hall = [change["id"] for change in result["changes"] if change["area"] == 400]
    action = {"kind": "judge", "verdict": "reject", "changes": hall}
    return client.post(f"/api/actions?edition={result['edition']}", json=action)


def test_tiles_show_each_date_in_its_place_at_each_zoom(reader):
    assert reader.get("/api/result").json()["grid"]["steps"] == [2, 1]
    for url, place, colour in [
        ("after/1/0/0", (30, 30), ROOF),
        ("before/1/0/0", (30, 30), GROUND),
        ("before/1/1/0", (25, 1), ROOF),
        ("after/0/0/0", (15, 15), ROOF),
        ("after/0/0/0", (30, 30), GROUND),
    ]:
        assert picture_at(reader, f"/tiles/{url}")[place] == pytest.approx(colour, abs=12)


def test_confidence_is_bright_on_a_change_and_clear_beyond_the_scene(reader):
    tile = picture_at(reader, "/tiles/confidence/0/0/0", "RGBA")
    assert [tile[place][3] for place in [(15, 15), (40, 40), (200, 200)]] == [210, 52, 0]


def test_a_thumbnail_has_before_on_the_left_and_after_on_the_right(reader):
    thumbnail = picture_at(reader, "/thumbnails/10/10/40")
    assert thumbnail[64, [64, 192], 0] == pytest.approx([GROUND[0], ROOF[0]], abs=3)


def test_outlines_come_for_the_square_that_is_asked_for(reader):
    ((ring,),) = reader.get("/api/outlines/0/0/100").json().values()
    assert set(map(tuple, ring)) == {(20, 20), (20, 40), (40, 40), (40, 20)}


@pytest.mark.parametrize(
    "path",
    [
        "/summary.json",
        "/exports/review.sqlite",
        "http://127.0.0.1:8765/static/%2e%2e/app.py",
        "http://127.0.0.1:8765/api/result",
        "/tiles/mask/0/0/0",
        "/api/shapes/files/0/0/100",
        "/tiles/after/2/0/0",
        "/tiles/after/1/2/0",
        "/thumbnails/0/0/99999",
    ],
)
def test_nothing_else_is_served(reader, path):
    assert reader.get(path).status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:8765"}, 200),
        ({"Host": "elsewhere.invalid:8765"}, 403),
        ({"Host": "127.0.0.1.elsewhere.invalid"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Origin": "http://elsewhere.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_only_its_own_page_is_answered(reader, headers, status):
    token = {"token": reader.app.state.token}
    assert reader.get("/api/state", params=token, headers=headers).status_code == status


def test_nothing_is_answered_without_the_token(client):
    client.cookies.clear()
    for path in ("/", "/?token=é", "/api/state", "/report.html", "/tiles/after/0/0/0"):
        assert client.get(path).status_code == 401
    assert client.post("/api/actions", json={}).status_code == 401
    page = client.get("/", params={"token": client.app.state.token})
    assert (page.status_code, page.url.query) == (200, b"")
    assert client.get("/api/state").is_success


def test_the_address_that_starts_a_browser_admits_only_once(client):
    statuses = []
    for _ in range(2):
        client.cookies.clear()
        statuses.append(client.get("/", params={"token": client.app.state.ticket}).status_code)
    assert statuses == [200, 401]


def test_on_every_address_it_answers_to_addresses_but_not_to_names(folder):
    with client_of(review_app(folder, host="0.0.0.0"), below=True) as client:
        hosts = ("192.0.2.1:8765", "elsewhere.invalid")
        assert [
            client.get(
                "/api/state", params={"token": client.app.state.token}, headers={"Host": host}
            ).status_code
            for host in hosts
        ] == [200, 403]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b'{"kind": "check", "ring": [[0, 0], [9, 0], [NaN, 9], [0, 0]]}', 400),
        (b'{"kind": "caption", "site": 1, "text": "%s"}' % (b"x" * 501), 400),
        (b'{"kind": "caption", "site": 1, "text": "\\ud800"}', 400),
        (b'{"kind": "caption", "site": 99, "text": ""}', 400),
        (iter([b" " * (MOST_JSON_BYTES + 1)]), 413),
    ],
    ids=["not JSON", "NaN", "long", "not Unicode", "unknown site", "huge"],
)
def test_a_malformed_action_is_explained_and_not_saved(reader, body, status):
    edition = reader.get("/api/state").json()["edition"]
    response = reader.post(f"/api/actions?edition={edition}", content=body)
    assert (response.status_code, list(response.json())) == (status, ["error"])
    assert reader.get("/api/state").json()["revision"] == 0


def test_an_action_that_is_sent_again_is_applied_once(client):
    url = f"/api/actions?edition={client.get('/api/state').json()['edition']}"
    ring = [[60, 60], [80, 60], [80, 80], [60, 60]]
    draw = {"kind": "draw", "ring": ring, "class": "building", "token": "a", "revision": 0}
    undo = {"kind": "undo", "action": "a", "token": "b"}
    redo = {"kind": "redo", "action": "a", "token": "c"}
    answers = [client.post(url, json=each).json() for each in (draw, draw, undo, draw, redo, undo)]
    assert [each["revision"] for each in answers] == [1, 1, 2, 2, 3, 3]
    assert [len(each["changes"]) for each in answers] == [1, 1, 0, 0, 1, 1]


def test_an_action_that_has_not_seen_the_latest_is_turned_away(client):
    url = f"/api/actions?edition={reject_hall(client).json()['edition']}"
    action = {"kind": "caption", "site": 1, "text": "late"}
    assert client.post(url, json=action | {"revision": 0}).status_code == 412
    assert client.post(url, json=action | {"revision": 1}).json()["captions"] == {"1": "late"}


def test_a_full_disk_asks_the_page_to_try_again(client):
    with disk_full_at(100):
        assert reject_hall(client).status_code == 503
    assert reject_hall(client).json()["revision"] == 1


def test_a_rerun_is_picked_up_and_a_page_from_before_it_is_turned_away(client, tmp_path):
    old = reject_hall(client).json()
    make_result(tmp_path, min_area=50, overwrite=True)
    assert len(client.get("/api/result").json()["changes"]) == 3
    undo = {"kind": "undo", "action": old["done"][-1]["name"]}
    assert client.post(f"/api/actions?edition={old['edition']}", json=undo).status_code == 409
    assert client.get("/api/state").json()["statuses"] == old["statuses"]
    assert "1 rejected" in client.get("/report.html").text


@pytest.mark.filterwarnings("ignore:.*is coarse")
@pytest.mark.parametrize(
    ("name", "gsd", "model"), [("own", 1, "50cm"), ("terradiff-open", 0.5, "open")]
)
def test_training_is_suggested_from_the_results_model_or_one_like_it(tmp_path, name, gsd, model):
    folder = make_result(tmp_path, backend=FakeBackend(name=name, gsd=gsd))
    with client_of(review_app(folder), below=True) as client:
        url = f"/api/actions?edition={client.get('/api/state').json()['edition']}"
        client.post(url, json={"kind": "check", "ring": [[0, 0], [150, 0], [150, 150], [0, 0]]})
        client.post("/api/dataset", json={})
    command = (folder / "corrections/README.txt").read_text("utf-8")
    assert f"--from {model} --gsd {gsd} " in command


def test_the_report_is_rewritten_as_the_server_stops(folder):
    with client_of(review_app(folder), below=True) as client:
        reject_hall(client)
    assert "1 rejected" in (folder / "report.html").read_text("utf-8")
