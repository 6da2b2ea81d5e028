"""In Chromium: no work is lost to another tab, a stopped server or a slip of the finger."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from terradiff.review.session import Session
from terradiff.review.web.app import review_app
from terradiff.review.web.server import listen
from tests.review.web.browser import serving
from tests.review.web.driving import opened, press, shows, write

UNREACHED = ("net::ERR_", "status of 401", "The server does not answer")


def second_tab(page):
    other = page.context.new_page()
    other.goto(page.url)
    return opened(other)


def test_decisions_wait_for_a_stopped_server_and_outlast_the_tab_and_the_port(visit, folder):
    with serving(review_app(folder)) as address:
        page = opened(visit(address, UNREACHED))
    expect(page.locator("#trouble")).to_contain_text("Cannot save. The server does not answer.")
    press(page, "r", "a", "a", "u")
    write(page, "e", "a ruin")
    expect(page.locator(".mark")).to_have_text(["✕", "✓", "", ""])
    expect(page.locator("#trouble")).to_contain_text("5 steps waiting")

    with serving(review_app(folder), urlsplit(address).port) as again:
        expect(page.locator("#trouble")).to_contain_text("with its token")
        page.request.get(again)  # As the tab that the command opens does.
        shows(page, saved="Saved", objects="2 accepted · 1 rejected · 1 to review")
        expect(page.locator("#trouble")).to_be_hidden()
    press(page, "r")
    shows(page, saved="Not saved")
    context = page.context
    page.close()

    # The old port is taken.
    with listen("127.0.0.1", urlsplit(address).port), serving(review_app(folder)) as elsewhere:
        (page := context.new_page()).goto(elsewhere)
        shows(page, saved="Saved", objects="2 accepted · 2 rejected")
    assert Session(folder).state().captions == {3: "a ruin"}


def test_an_action_whose_answer_was_lost_is_not_applied_twice(visit, folder):
    page = opened(visit(review_app(folder), UNREACHED))
    page.route("**/api/actions*", lambda route: (route.fetch(), route.abort()), times=1)
    with page.expect_response("**/api/actions*"):  # Only the second try gets one.
        write(page, "e", "a hall")
    shows(page, saved="Saved")
    assert len(Session(folder).state().history.done) == 1


@pytest.mark.parametrize(("choice", "kept"), [("Keep", "theirs"), ("Use", "mine")])
def test_two_tabs_that_edit_one_caption_are_asked_which_to_keep(visit, folder, choice, kept):
    page = opened(visit(review_app(folder)))
    other = second_tab(page)
    press(page, "e")
    page.keyboard.insert_text("mine")
    write(other, "e", "theirs")
    shows(page, news="Elsewhere: Edited the caption in site 1")
    press(page, "Enter")
    expect(page.locator("#conflict-rows td")).to_have_text(["theirs", "mine"])
    page.get_by_role("button", name=choice).click()
    for tab in (page, other):
        shows(tab, saved="Saved")
        expect(tab.locator("#caption")).to_have_value(kept)


def test_opposite_verdicts_conflict_only_on_the_object_that_both_judged(visit, folder):
    page = opened(visit(review_app(folder)))
    other = second_tab(page)
    news = "**/api/state*"
    edition = page.request.get(f"{page.url}api/state").json()["edition"]
    page.route(news, lambda route: route.fulfill(json={"edition": edition}))
    press(other, "j", "l", "r")
    shows(other, objects="1 rejected · 3 to review")
    press(page, "a", "a")
    page.unroute(news)
    expect(page.locator("#conflict-rows td")).to_have_text(["rejected", "accepted"])
    press(page, "Tab", "Enter")
    for tab in (page, other):
        shows(tab, objects="2 accepted · 1 rejected · 1 to review")


def test_every_action_is_undone_and_redone_by_name(visit, folder):
    page = opened(visit(review_app(folder)))
    write(page, "e", "a hall")
    write(page, "n", "no permit seen")
    press(page, "f", "r", "j", "j", "a", "c", "Enter")
    shows(page, saved="Saved")
    page.reload()
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    steps = [
        "Edited the caption in site 1",
        "Edited the note on an object in site 1",
        "Relabelled an object as removed in site 1",
        "Rejected 1 object in site 1",
        "Accepted the caption in site 4",
        "Marked an area as checked",
    ]
    session = Session(folder)
    for key, verb, order, left in [("u", "Undid", steps[::-1], 0), ("y", "Redid", steps, 6)]:
        for words in order:
            press(page, key)
            shows(page, news=f"{verb}: {words}")
        shows(page, saved="Saved")
        assert len(session.state().history.done) == left
