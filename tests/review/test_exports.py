import csv
from contextlib import closing

import pytest

from terradiff.formats.export import export
from terradiff.review.session import Session
from tests.review.results import HALL, HOUSE, MISSED, by_area, id_of, pixels
from tests.survey.fakes import FakeBackend, compare, map_box, picture, read_layer, write_pair

CAPTION = '=HYPERLINK("x") <script>alert(1)</script>'


@pytest.fixture
def reviewed(session):
    session.judge("reject", [id_of(session, HALL)])
    session.judge("accept", [id_of(session, HOUSE)])
    session.judge_site("reject", 4)
    session.caption(2, CAPTION)
    session.draw(pixels(MISSED), "built", "building")
    session.check(pixels((100, 0, 60, 100)))
    return session


def test_the_geopackage_holds_what_stands_and_what_was_rejected(reviewed, tmp_path):
    export(reviewed.reviewed(), path := tmp_path / "reviewed.gpkg")
    changes, sites = read_layer(path, "changes"), read_layer(path, "sites")
    statuses = {120: "accepted", 36: "unreviewed", 100: "unreviewed", 150: "drawn"}
    assert by_area(changes, "status") == statuses
    assert by_area(changes, "geometry")[150].equals(map_box(*MISSED))
    assert by_area(read_layer(path, "rejected"), "status") == {400: "rejected"}
    assert [(site["id"], site["status"]) for site in sites] == [
        (2, "unreviewed"),
        (5, "accepted"),
        (3, "unreviewed"),
    ]
    assert (sites[0]["caption"], sites[0]["model_caption"]) == (CAPTION, "156 pixels change")
    assert [zone["built_m2"] for zone in read_layer(path, "zones")] == [150, 156]
    assert [area["area_m2"] for area in read_layer(path, "checked")] == [6000]


def test_a_spreadsheet_runs_no_caption_or_zone_name(reviewed, tmp_path):
    export(reviewed.reviewed(), path := tmp_path / "reviewed.csv")
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    assert by_area(rows, "caption")["120.0"] == f"'{CAPTION}"
    assert by_area(rows, "zone")["120.0"] == "'=East <b>ward</b>"
    assert len(rows) == 4


def test_the_report_gives_the_reviewed_numbers_and_keeps_markup_as_text(reviewed, folder):
    reviewed.files.follow()
    page = (folder / "report.html").read_text("utf-8")
    assert "3 buildings were built (306 m²) and 1 removed (100 m²)" in page
    assert "1 accepted, 1 rejected, 1 drawn by hand, and 2 not reviewed" in page
    assert "&lt;script&gt;alert(1)" in page
    assert page.count("Caption edited") == 1
    for absent in ("<script", "<b>", "400 pixels change", "trees are cleared"):
        assert absent not in page


def test_with_every_decision_undone_the_report_is_as_compare_wrote_it(session, folder):
    original = (folder / "report.html").read_text("utf-8")
    session.judge("reject", [id_of(session, HALL)])
    session.files.follow()
    assert (folder / "report.html").read_text("utf-8") != original
    session.store.undo(max(session.state().history.done))
    session.files.follow()
    assert (folder / "report.html").read_text("utf-8") == original


def test_rejecting_everything_leaves_empty_layers(session, folder, tmp_path):
    session.judge("reject", [change.id for change in session.result.changes])
    export(session.reviewed(), path := tmp_path / "reviewed.gpkg")
    session.files.follow()
    assert read_layer(path, "changes") == []
    assert "No buildings were built or removed." in (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("said", "kept"),
    [("two houses are built", "two houses are built"), ("a lake appears", "1 building is built")],
)
def test_a_caption_that_the_review_made_untrue_is_not_shown(tmp_path, said, kept):
    after = picture((100, 100), (1, 1, 6, 6), (1, 12, 6, 6))
    images = write_pair(tmp_path, picture((100, 100)), after)
    compare(*images, FakeBackend(sentences=[said]), out=tmp_path / "out")
    with closing(Session(tmp_path / "out")) as session:
        one, other = session.result.changes
        session.judge("accept", [one.id])
        reviewed = session.reviewed()
        assert bool(reviewed.remark_on(reviewed.sites[0])) == (said == kept)
        session.judge("reject", [other.id])
        (site,) = (reviewed := session.reviewed()).sites
        assert (reviewed.headings[site.id], reviewed.remark_on(site)) == ("1 building is built", "")
        assert site.caption == kept
