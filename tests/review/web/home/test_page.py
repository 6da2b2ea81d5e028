"""The home in real Chromium, by keyboard alone."""

import threading

import pytest
from playwright.sync_api import expect

import terradiff
from terradiff.api import Comparer
from terradiff.review.web.app import review_app, start_app
from tests.review.results import HALL, HOUSE, SHAPE, make_timeline
from tests.review.web.driving import drop, opened, press, shows
from tests.review.web.home.sending import encoded
from tests.survey.fakes import picture

expect.set_options(timeout=30_000)

TITLE = "Ward <b>7</b>"


def tab_to(page, target):
    element = target.element_handle()
    for _ in range(60):
        if element.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {target}")


def use(page, role, name):
    tab_to(page, page.get_by_role(role, name=name))
    page.keyboard.press("Enter")


def write(page, label, text):
    tab_to(page, page.get_by_label(label))
    page.keyboard.insert_text(text)


def choose(page, label, name, content):
    tab_to(page, page.get_by_label(label))
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files({"name": name, "mimeType": "image/png", "buffer": content})


@pytest.mark.filterwarnings("ignore::terradiff.errors.TerradiffWarning")
def test_each_mistake_has_a_way_on_and_the_result_is_listed(visit, backend, work):
    encode, may_go_on = backend.encode, threading.Event()
    backend.encode = lambda *pair: (may_go_on.wait(60), encode(*pair))[-1]
    page = visit(start_app(Comparer(backend.model()), work), ["status of 400"], 768, 1024)
    home = page.url
    page.on("filechooser", lambda _: None)  # So that it is caught from the first key on.
    expect(page.get_by_label("Model")).not_to_be_empty()
    choose(page, "The earlier image", "notes.png", b"no picture")
    expect(page.get_by_role("alert")).to_contain_text("notes.png: is not a PNG")
    choose(page, "The earlier image", "hall.png", encoded(picture(SHAPE, HALL)))
    write(page, "Earlier date", "2020")
    choose(page, "The later image", "field.png", encoded(picture(SHAPE)))
    write(page, "Later date", "2016")
    expect(page.get_by_role("img", name="field.png")).to_be_visible()

    expect(page.get_by_role("alert")).to_contain_text("2016 comes before 2020")
    use(page, "button", "Swap the two images")
    expect(page.get_by_label("Earlier date")).to_have_value("2016")
    expect(page.get_by_role("alert")).to_be_hidden()
    use(page, "button", "Compare")
    expect(page.get_by_label("Metres per pixel")).to_be_focused()
    page.keyboard.insert_text("1")
    write(page, "Title", TITLE)
    page.keyboard.press("Enter")

    expect(page.get_by_role("status")).to_have_text("Finding changes…")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        use(page, "button", "Cancel")
    may_go_on.set()
    expect(page.get_by_role("button", name="Compare")).to_be_focused()
    assert list(work.iterdir()) == []
    page.keyboard.press("Enter")
    expect(page.locator("#totals")).to_contain_text("1 built (400 m²)")
    expect(page.get_by_role("heading", level=1)).to_have_text(TITLE)
    review = page.url

    page.goto(home)
    entry = page.get_by_role("link", name=TITLE)
    expect(entry).to_contain_text("2016 to 2020")
    expect(entry).to_contain_text("1 built, 0 removed · 0 of 1 reviewed")
    assert page.evaluate("document.documentElement.scrollWidth") == 768
    use(page, "link", TITLE)
    expect(page).to_have_url(review)


def filled(visit, backend, work, images, expected=()):
    page = visit(start_app(Comparer(backend.model()), work), expected)
    expect(page.get_by_label("Model")).not_to_be_empty()
    drop(page, {name: encoded(picture(SHAPE, *built)) for name, built in images.items()})
    expect(page.locator(".filled")).to_have_count(len(images))
    page.get_by_label("Metres per pixel").fill("1")
    return page


@pytest.mark.filterwarnings("ignore::terradiff.errors.TerradiffWarning")
def test_no_slip_loses_a_file_or_reverses_the_images(visit, backend, work):
    page = filled(visit, backend, work, {"2016.png": (), "2020.png": (HALL,)}, ["status of 400"])
    for place in ("body", "#zones .well"):
        drop(page, {"lots.shp": b"1", "lots.dbf": b"2"}, place)
        expect(page.locator("#trouble")).to_be_visible()
        expect(page.locator(".filled .name")).to_have_text(["2016.png", "2020.png"])
    drop(page, {"lots.gpkg": b"no parcels"}, "#zones .well")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_label("Parcels", exact=True)).to_be_focused()
    page.get_by_role("button", name="Remove the parcels").click()

    page.get_by_role("button", name="Swap the two images").click()
    page.get_by_label("Earlier date").fill("2016")
    page.get_by_label("Later date").fill("2020")
    page.get_by_role("button", name="Compare").click()
    page.get_by_role("button", name="Swap the images").click()
    expect(page.locator("#totals")).to_have_text("1 built (400 m²)")
    shows(page, **{"before-label": "Before · 2016"})


@pytest.mark.filterwarnings("ignore::terradiff.errors.TerradiffWarning")
def test_a_timeline_is_started_and_a_double_click_does_not_cancel_it(visit, backend, work):
    page = filled(visit, backend, work, {"a.png": (), "b.png": (HALL,), "c.png": (HALL, HOUSE)})
    for label, year in (("Earlier date", "2016"), ("Its date", "2018"), ("Later date", "2020")):
        page.get_by_label(label).fill(year)
    page.get_by_role("button", name="Compare").hover()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#compare")).to_be_hidden()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.locator("#period option")).to_have_text(
        ["All periods", "2016 to 2018", "2018 to 2020"]
    )


def test_a_comparison_is_renamed_redated_and_deleted_with_its_review(visit, tmp_path):
    folder = make_timeline(tmp_path)
    page = opened(visit(review_app(folder), ["status of 400"]))
    press(page, "r")
    shows(page, objects="1 rejected · 2 to review")
    page.get_by_role("link", name="Home").click()
    page.get_by_role("button", name="Edit out").click()
    page.get_by_label("Name", exact=True).fill(TITLE)
    page.get_by_label("Date of image 2").fill("2021")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("2020 comes before 2021")
    page.get_by_label("Date of image 2").fill("2019")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("link", name=TITLE)).to_contain_text("1 of 3 reviewed")
    result = terradiff.open(folder)
    assert "2019" in {each.last_before for each in result.changes}
    assert len(result.review.rejected) == 1

    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Edit out").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#earlier")).to_be_hidden()
    assert terradiff.open(tmp_path / "deleted-comparisons/out").changes == result.changes


def test_an_error_names_the_pages_fields_and_never_a_flag(visit, backend, work):
    page = visit(start_app(Comparer(backend.model()), work))
    worded = {
        "a: has no size. Give --gsd, or add --crs.": "a: has no size. Give “Metres per pixel”.",
        "--permit-lead: is wrong. Run it with --overwrite.": "permit lead: is wrong.",
        "out: is open. Close it, or choose another --out.": "out: is open. Close it.",
    }
    script = "async all => all.map((await import('/static/js/http.js')).withoutFlags)"
    assert page.evaluate(script, list(worded)) == list(worded.values())
