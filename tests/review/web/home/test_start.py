import threading

import pytest

import terradiff
from terradiff.api import Comparer
from terradiff.review.web.app import start_app
from tests.imagery.made import town
from tests.review.results import HALL, SHAPE
from tests.review.web.clients import client_of
from tests.review.web.home.sending import encoded, ending, outcome, upload
from tests.survey.fakes import FakeBackend, map_box, picture, write_pair, write_polygons

pytestmark = pytest.mark.filterwarnings("ignore::terradiff.errors.TerradiffWarning")


def send_pair(client):
    images = {"before": picture(SHAPE), "after": picture(SHAPE, HALL)}
    return {side: upload(client, side, encoded(each)).json()["id"] for side, each in images.items()}


def test_two_uploads_become_a_result_that_keeps_its_images(client, work):
    ids = send_pair(client)
    ids["before"] = upload(
        client, "before", encoded(picture(SHAPE), "JPEG"), "../../escape.vrt"
    ).json()["id"]
    result = client.get(f"{outcome(client, **ids)['address']}api/result").json()
    assert [change["area"] for change in result["changes"]] == [400]
    (folder,) = work.iterdir()
    assert {"before-escape.jpg", "after-photo.png"} <= {path.name for path in folder.iterdir()}


def test_the_form_reaches_the_result(client, work, tmp_path):
    files = dict(
        zip(
            ("before", "after"),
            write_pair(tmp_path, picture(SHAPE), picture(SHAPE, HALL)),
            strict=True,
        )
    )
    files["zones"] = write_polygons(
        tmp_path / "lots.gpkg", [map_box(0, 0, 50, 50)], name=["A"], apn=["007"]
    )
    files["permits"] = tmp_path / "permits.csv"
    files["permits"].write_text("Permits, by date\nParcel;Issued\n7;2009-01-31\n")
    ids = {
        role: upload(client, role, path.read_bytes(), path.name).json()["id"]
        for role, path in files.items()
    }
    done = outcome(
        client,
        **ids,
        title="Łąka",
        dates=["2016", "2020"],
        zone_field="apn",
        zone_keep=["name"],
        permit_key="Parcel",
        permit_date="Issued",
    )
    summary = terradiff.open(*work.iterdir()).summary
    assert summary["settings"]["title"] == "Łąka"
    assert [source["date"] for source in summary["inputs"].values()] == ["2016", "2020"]
    assert [(zone["name"], zone["built"]) for zone in summary["zones"]] == [("007", 1)]
    assert summary["unexplained"]["area_m2"] == 400
    assert "no permit" in client.get(f"{done['address']}report.html").text.lower()


def test_a_failure_names_the_users_files_and_keeps_them_for_another_try(client, work):
    ids = {"before": upload(client, "before", encoded(picture((50, 200))), "wide.png").json()["id"]}
    assert client.post("/api/start", json=ids).status_code == 400
    ids["after"] = upload(client, "after", encoded(picture((200, 50))), "tall.png").json()["id"]
    assert outcome(client, **ids)["error"].startswith("wide.png and tall.png: their sizes")
    assert list(work.iterdir()) == []
    ids["after"] = upload(client, "after", encoded(picture((50, 200), HALL))).json()["id"]
    assert outcome(client, **ids)["state"] == "done"


def test_a_tab_compares_its_own_files_whatever_another_has_sent(client):
    ids = send_pair(client)
    send_pair(client)
    address = outcome(client, before=ids["after"], after=ids["before"])["address"]
    assert client.get(f"{address}api/entry").json()["counts"] == {"built": 0, "removed": 1}


@pytest.mark.parametrize(
    ("later", "names", "causes"),
    [
        (0, ("a.png", "b.png"), ["same_image"]),
        (1, ("a.png", "b.png"), ["other_place"]),
        (0, ("a 2020.png", "a 2016.png"), ["same_image", "reversed"]),
    ],
)
def test_doubts_are_raised_before_any_work(client, work, later, names, causes):
    form = {"gsd": 1}
    for side, seed, name in zip(("before", "after"), (0, later), names, strict=True):
        form[side] = upload(client, side, encoded(town(200, 200, seed=seed)), name).json()["id"]
    doubts = client.post("/api/start/check", json=form).json()["doubts"]
    assert [doubt["cause"] for doubt in doubts] == causes
    assert list(work.iterdir()) == []


def test_a_cancelled_run_leaves_nothing_and_can_be_started_again(client, backend, work):
    encode, has_begun, may_go_on = backend.encode, threading.Event(), threading.Event()
    backend.encode = lambda *pair: (has_begun.set(), may_go_on.wait(30), encode(*pair))[-1]
    form = send_pair(client) | {"gsd": 1}
    client.post("/api/start", json=form)
    assert has_begun.wait(30)
    assert client.post("/api/start", json=form).status_code == 409
    client.delete("/api/start")
    may_go_on.set()
    assert ending(client)["state"] == "cancelled"
    assert list(work.iterdir()) == []
    assert outcome(client, **form)["state"] == "done"


@pytest.mark.parametrize("field", ["model", "before", "zones", "permits"])
def test_a_request_cannot_name_a_file(client, work, tmp_path, field):
    ids = send_pair(client)
    for route in ("/api/start", "/api/start/check"):
        assert client.post(route, json=ids | {field: str(tmp_path)}).is_client_error
    assert list(work.iterdir()) == []


def test_a_comparison_goes_on_from_where_the_server_was_stopped(backend, work, small_windows):
    encode, app = backend.encode, start_app(Comparer(backend.model()), work)
    has_begun = threading.Event()

    def encode_until_stopped(*pair):
        if len(backend.seen) == 3:
            has_begun.set()
            assert app.state.starter.cancelled.wait(30)
        return encode(*pair)

    backend.encode = encode_until_stopped
    with client_of(app) as client:
        client.post("/api/start", json=send_pair(client) | {"gsd": 1, "title": "Kept"})
        assert has_begun.wait(30)
    app.state.starter.thread.join()
    (folder,), resumed, unbroken = work.iterdir(), FakeBackend(), FakeBackend()
    with client_of(start_app(Comparer(resumed.model()), work)) as client:
        assert client.get("/api/start").json()["unfinished"] == folder.name
        client.post("/api/start/unfinished")
        done = ending(client)
        assert (done["state"], done["unfinished"]) == ("done", None)
        assert client.get(f"{done['address']}api/entry").json()["title"] == "Kept"
    Comparer(unbroken.model()).compare(*sorted(folder.glob("*-photo.png"), reverse=True), gsd=1)
    assert 0 < len(resumed.seen) < len(unbroken.seen)
