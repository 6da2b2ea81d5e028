"""The routes of the sample, and its page in real Chromium."""

import pytest
from playwright.sync_api import expect

import terradiff
from terradiff.assessment.sample import Judgement
from terradiff.assessment.sampler import Sampler
from terradiff.geo.box import Box
from terradiff.review.web.app import review_app
from tests.assessment.judging import true_outlines
from tests.review.results import make_result
from tests.review.web.clients import client_of
from tests.review.web.driving import opened

PLOTS = "/api/sample/plots"


@pytest.fixture
def client(folder):
    with client_of(review_app(folder), below=True) as started:
        yield started


def send(client, name, index, outlines=(), corrects=False):
    sent = {"sample": name, "judgement": {"outlines": outlines}, "corrects": corrects}
    return client.post(f"{PLOTS}/{index}", json=sent)


def test_the_map_is_withheld_until_a_plot_is_judged_and_the_report_follows(client):
    sample, shown = client.post("/api/sample", json={}).json(), 0
    of_the_result = {"units", "isInventory", "panels", "dates"}
    assert sample.keys() - of_the_result == {"name", "size", "most", "judged", "assessment"}
    for index in range(sample["size"]):
        plot = client.get(f"{PLOTS}/{index}").json()
        assert plot.keys() == {"box", "view"}
        saved = send(client, sample["name"], index, true_outlines(Box(**plot["box"]))).json()
        shown += len(client.get(f"{PLOTS}/{index}").json()["mapped"])
    assert shown >= 4
    assert saved["assessment"]["built"] == {"value": 3, "low": 3, "high": 3}
    assert "Judged on 15 random plots" in client.get("/report.html").text


def test_no_plot_is_skipped_overwritten_unseen_or_judged_for_another_run(client, tmp_path):
    name = client.post("/api/sample", json={}).json()["name"]
    roof = [{"direction": "built", "corners": [[0, 0], [9, 0], [9, 9]]}]
    assert client.get(f"{PLOTS}/1").status_code == 404
    assert "not the next one" in send(client, name, 1).text
    assert "malformed" in send(client, name, 0, [{"direction": "built", "corners": []}]).text
    assert send(client, name, 0).json()["judged"] == send(client, name, 0).json()["judged"] == 1
    assert "another tab" in send(client, name, 0, roof).text
    assert send(client, name, 0, roof, corrects=True).json()["judged"] == 1
    make_result(tmp_path, overwrite=True, min_area=50)
    assert "replaced" in send(client, name, 1).text


def test_the_keyboard_alone_judges_corrects_and_survives_a_failed_save(visit, folder):
    sampler = Sampler(folder, terradiff.open(folder))
    page = opened(visit(review_app(folder), ["net::ERR_"]))
    page.get_by_role("link", name="Assess").click()

    def press(*keys, then):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("main")).to_contain_text(then, use_inner_text=True)

    press(then="Plot 1.")
    roof = "Space", "Shift+ArrowRight", "Space", "Shift+ArrowDown", "ArrowDown", "Space"
    press(*roof, "Enter", then="Finish the outline")
    page.context.set_offline(True)
    press("b", "Enter", then="Plot 1 is not saved")
    assert sampler.read().judgements == []
    page.context.set_offline(False)
    press("Enter", then="Plot 2.")
    for key, side in (("+", 64), ("-", 128)):
        page.keyboard.press(key)
        expect(page.locator("image").first).to_have_attribute("height", str(side))
    press("k", then="Plot 1 (judged)")
    press("r", "j", then="Save this plot")
    press("Enter", then="Plot 2.")
    (outline,) = sampler.read().judgements[0].outlines
    (left, top), _, (right, bottom), last = outline.corners
    assert (outline.direction, right - left, bottom - top) == ("removed", 6, 7)
    assert last == (left, bottom)

    for index in range(1, 13):
        sampler.judge(sampler.read().name, index, Judgement(), corrects=False)
    page.reload()
    press(then="Plot 14.")
    press("Enter", then="Plot 15.")
    press("c", then="The sample is judged")
    sentence = terradiff.open(folder).assessment.sentence
    expect(page.locator("#sentence")).to_have_text(sentence)
    assert "Judged on 14 random plots" in (folder / "report.html").read_text()
