import re
import shutil

import pytest

from terradiff.api import Comparer
from terradiff.review.web.app import review_app
from terradiff.review.web.endpoints import STATIC
from tests.review.results import HALL, copy_of, make_result
from tests.review.web.clients import client_of
from tests.survey.covers import CoverBackend
from tests.survey.fakes import picture, write_geotiff


def make_titled(folder):
    make_result(folder, title="Ward <7>", dates=("2016", "2020"))


@pytest.fixture
def client(tmp_path):
    """Started on ``out``. Beside it lies a copy with the same times, ``twin``."""
    folder = copy_of(make_titled, tmp_path)
    shutil.copytree(folder, tmp_path / "twin")
    (tmp_path / "unfinished").mkdir()
    with client_of(review_app(folder)) as opened:
        yield opened


def addresses(client):
    listed = client.get("/api/comparisons").json()["comparisons"]
    return {each["name"]: each["address"] for each in listed}


@pytest.mark.filterwarnings("ignore:The folder's files do not show")
def test_each_comparison_is_listed_and_takes_only_its_own_decisions(client, tmp_path):
    out, twin = map(addresses(client).get, ("out", "twin"))
    assert len(addresses(client)) == 2
    result = client.get(f"{twin}api/result").json()
    hall = [change["id"] for change in result["changes"] if change["area"] == 400]
    action = {"kind": "judge", "verdict": "reject", "changes": hall}
    client.post(f"{twin}api/actions?edition={result['edition']}", json=action)
    (tmp_path / "before.tif").unlink()  # The list needs no image.
    assert client.get(f"{twin}api/entry").json() == {
        "title": "Ward <7>",
        "place": "300 m by 160 m around 33.9798° N, 116.9984° W",
        "period": "2016 to 2020",
        "dates": ["2016", "2020"],
        "counts": {"built": 2, "removed": 1},
        "isInventory": False,
        "total": 4,
        "reviewed": 1,
    }
    assert client.get(f"{out}api/entry").json()["reviewed"] == 0
    assert client.get(f"{out}api/state").json()["statuses"] == {}


def test_a_tab_keeps_to_its_comparison_when_the_server_is_started_on_another(client, tmp_path):
    tab = client.get("/").url.path
    assert tab == addresses(client)["out"]
    (tmp_path / "elsewhere").mkdir()
    for folder, status in ((tmp_path / "twin", 200), (make_result(tmp_path / "elsewhere"), 404)):
        with client_of(review_app(folder)) as restarted:
            response = restarted.get(f"{tab}api/result")
        assert response.status_code == status
        assert response.json().get("name") == ("Ward <7>" if status == 200 else None)


def test_a_new_title_leaves_the_buildings_of_one_image_all_their_files(tmp_path):
    image = write_geotiff(tmp_path / "image.tif", picture((100, 100), HALL))
    comparer, out = Comparer(CoverBackend().model()), tmp_path / "out"
    files = comparer.buildings(image, out=out, csv=True, geojson=True).files
    with client_of(review_app(out), below=True) as client:
        assert client.post("api/entry", json={"title": "Ward 7", "dates": ["", ""]}).is_success
    assert "Ward 7" in (out / "report.html").read_text("utf-8")
    assert [file.name for file in files if not file.exists()] == []


def test_a_damaged_result_is_named_and_hides_no_other(client, tmp_path):
    (tmp_path / "twin" / "summary.json").write_text("{")
    listed = addresses(client)
    assert "is damaged" in client.get(f"{listed['twin']}api/entry").json()["error"]
    assert client.get(f"{listed['out']}api/entry").is_success


def test_another_site_may_link_to_a_page_but_not_read_the_list(client):
    paths = ("/home", addresses(client)["twin"], "/api/comparisons")
    answers = [client.get(path, headers={"Sec-Fetch-Site": "cross-site"}) for path in paths]
    assert [answer.status_code for answer in answers] == [200, 200, 403]


def test_the_review_pages_use_no_address_that_could_be_another_comparisons():
    files = [*STATIC.glob("*.html"), *STATIC.glob("js/**/*.js")]
    absolute = re.compile(r"""["`](/(?!static/|home")[a-z][\w./]{3,})""")
    found = {
        file.name: paths
        for file in files
        if file.parent.name != "home" and (paths := absolute.findall(file.read_text("utf-8")))
    }
    assert found == {}
