"""In Chromium: a decision lands on what the user meant, and on nothing else."""

import pytest
from playwright.sync_api import expect

import terradiff
from terradiff.review.web.app import review_app
from tests.review.web.driving import (
    click_at,
    expect_colour,
    opened,
    point,
    press,
    shows,
    with_outlines,
    write,
)
from tests.survey.fakes import ROOF, compare, map_box, picture, write_pair, write_polygons


@pytest.fixture
def page(visit, folder):
    return with_outlines(visit(review_app(folder)))


def saved(page, folder):
    shows(page, saved="Saved")
    return terradiff.open(folder)


def drawn(page, folder):
    return [each for each in saved(page, folder).changes if each.status == "drawn"]


def draw(page, left, top):
    press(page, "d")
    click_at(page, (left, top), (left + 15, top), (left + 15, top + 15), (left, top + 15))
    press(page, "Enter", "Escape")
    shows(page, saved="Saved")


def pull_a_corner(page, to):
    press(page, "v")
    page.mouse.move(*point(page, 40, 40))
    page.mouse.down()
    page.mouse.move(*point(page, to, to), steps=2)
    page.mouse.up()


def test_an_address_that_is_part_of_another_finds_its_own_parcel(visit, tmp_path):
    addresses = ["11 Main St", "1 Main St North", "1 Main St"]
    lots = [map_box(0, col, 40, 30) for col in (0, 30, 60)]
    parcels = write_polygons(tmp_path / "lots.gpkg", lots, name=[*"abc"], SITUS=addresses)
    images = write_pair(tmp_path, picture((40, 90)), picture((40, 90), (10, 10, 10, 10)))
    compare(*images, zones=parcels, zone_keep="SITUS", out=tmp_path / "out")
    page = opened(visit(review_app(tmp_path / "out")))
    for address in addresses[::-1]:
        write(page, "/", address)
        shows(page, details=address, shown="1 of 3 parcels")


def test_a_drawn_site_keeps_its_number_when_another_goes(page, folder):
    for left in (60, 110, 160):
        draw(page, left, 120)
    other = page.context.new_page()
    other.goto(page.url)
    click_at(page, (117, 127))
    shows(page, **{"site-name": "Site 6"})
    opened(other).locator("#site-5").click()
    press(other, "r")
    shows(page, objects="2 drawn · 4 to review", **{"site-name": "Site 6"})
    write(page, "e", "the middle one")
    by_place = sorted(drawn(page, folder), key=lambda each: each.geometry.bounds)
    assert [each.caption for each in by_place] == ["the middle one", ""]
    press(page, "r")
    assert drawn(page, folder) == by_place[1:]


def test_a_note_and_a_kind_follow_an_object_whose_reshaping_is_not_saved_yet(page, folder):
    held = []
    page.route("**/api/actions*", lambda route: held.append(route), times=1)
    pull_a_corner(page, 50)
    with page.expect_request("**/api/actions*"):
        press(page, "Enter")
    press(page, "t", "n")
    page.keyboard.type("a ra")
    held[0].continue_()
    expect(page.locator("#facts")).to_contain_text("drawn")
    page.keyboard.type("re barn")
    press(page, "Enter")
    assert [(each.kind, each.note) for each in drawn(page, folder)] == [("new", "a rare barn")]
    assert not saved(page, folder).review.rejected


@pytest.mark.parametrize(("choice", "area"), [("Keep", 600), ("Use", 800)])
def test_two_tabs_that_reshape_one_object_are_asked_which_to_keep(page, folder, choice, area):
    other = page.context.new_page()
    other.goto(page.url)
    pull_a_corner(page, 60)
    pull_a_corner(with_outlines(other), 50)
    press(other, "Enter")
    shows(page, objects="1 drawn · 3 to review")
    press(page, "Enter")
    page.get_by_role("button", name=choice).click()
    assert [each.area_m2 for each in drawn(page, folder)] == [pytest.approx(area, rel=0.05)]


def test_a_double_click_is_one_verdict(page):
    page.get_by_role("button", name="Accept").dblclick()
    shows(page, saved="Saved", objects="1 accepted · 3 to review")
    page.get_by_role("link", name="Assess").click()
    page.get_by_role("button", name="Nothing changed").click()
    shows(page, **{"plot-name": "Plot 2."})
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(page, "k")
    shows(page, **{"plot-name": "Plot 1 (judged)."}, tally="1 of 15 plots judged")


def test_r_rejects_while_the_menu_of_directions_has_the_focus(page, folder):
    page.locator("#label").focus()
    press(page, "r")
    assert [each.direction for each in saved(page, folder).review.rejected] == ["built"]


def test_a_merge_spares_the_building_between(visit, tmp_path):
    houses = (10, 6, 10, 6), (7, 16, 16, 5), (10, 25, 10, 5)
    images = write_pair(tmp_path, picture((40, 60)), picture((40, 60), *houses))
    found = compare(*images, out=tmp_path / "out")
    page = with_outlines(visit(review_app(tmp_path / "out")))
    for area, key in ((60, "m"), (50, "Enter")):
        for _ in range(4):
            press(page, "l")
            if f"built ({area} m²) · 90" in page.locator("#facts").inner_text():
                break
        press(page, key)
    shows(page, objects="1 drawn · 1 to review")
    (merged,) = drawn(page, tmp_path / "out")
    covered = {
        each.area_m2: each.geometry.intersection(merged.geometry).area for each in found.changes
    }
    assert covered == pytest.approx({60: 60, 80: 0, 50: 50})


def test_the_parts_of_a_rejected_object_keep_its_note_and_direction(page, folder):
    write(page, "n", "ask")
    press(page, "f", "r", "k", "0", "x")
    click_at(page, (30, 10), (30, 50))
    press(page, "Enter")
    assert [(each.direction, each.note) for each in drawn(page, folder)] == [("removed", "ask")] * 2


def test_undo_while_drawing_takes_back_a_corner_and_no_decision(page, folder):
    press(page, "a", "0", "d")
    click_at(page, (60, 100), (90, 100), (90, 130), (20, 150))
    press(page, "Control+z", "Enter")
    assert [each.area_m2 for each in drawn(page, folder)] == [pytest.approx(450, rel=0.05)]
    shows(page, objects="1 accepted · 1 drawn · 3 to review")


def test_after_drawing_the_list_goes_on_from_its_place(page):
    press(page, "j", "j", "0")
    draw(page, 60, 120)
    shows(page, **{"site-name": "Site 5"})
    press(page, "j")
    shows(page, **{"site-name": "Site 3"})


@pytest.mark.parametrize("keys", ["k", "jj"], ids=["built", "removed"])
def test_a_selected_building_shows_on_the_date_that_has_it(page, keys):
    press(page, "o", *keys)
    box = page.locator("#map").bounding_box()
    middle = box["x"] + (box["width"] - 176 + 52) / 2, box["y"] + box["height"] / 2
    for across in (-25, 25):
        expect_colour(page, (middle[0] + across, middle[1]), ROOF)


def test_the_contact_sheet_accepts_a_page_but_for_its_exceptions(visit, tmp_path):
    shape = (40, 40 * 23)
    after = picture(shape, *((10, col, 6, 6) for col in range(10, shape[1], 40)))
    compare(*write_pair(tmp_path, picture(shape), after), out=tmp_path / "out")
    page = opened(visit(review_app(tmp_path / "out")))
    press(page, "g", "Space", "ArrowRight", "Space", "Space")
    shows(page, **{"sheet-plan": "18 to accept · 1 to reject · 1 for later"})
    page.get_by_role("button", name="Save this page").dblclick()
    shows(
        page, objects="18 accepted · 1 rejected · 4 to review", **{"sheet-left": "3 objects to go"}
    )
    press(page, "u")
    shows(page, objects="23 to review", **{"sheet-left": "23 objects to go"})
