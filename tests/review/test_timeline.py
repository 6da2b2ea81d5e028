"""In a timeline one place may change twice, and a decision is about one of the times."""

from contextlib import closing

import pytest

from terradiff.decisions.log import Span
from terradiff.review.corrections import export_corrections
from terradiff.review.session import Session
from tests.review.results import HALL, MISSED, SHAPE, copy_of, make_timeline, pairs_in, pixels


@pytest.fixture
def session(tmp_path):
    with closing(Session(copy_of(make_timeline, tmp_path))) as opened:
        yield opened


def test_corrections_keep_to_their_period(session):
    built, removed = sorted(session.changes_in(pixels(HALL)), key=lambda each: each.first_after)
    session.note(removed.id, "a tent")
    session.caption(removed.site, "it is taken down")
    session.draw(pixels((20, 20, 20, 21)), None, "building", span=Span(0, 1))
    session.draw(pixels(MISSED), None, "building")
    changes = {change.area_m2: change for change in session.reviewed().changes}
    assert {
        area: (c.direction, c.last_before, c.first_after, c.note) for area, c in changes.items()
    } == {
        420: ("built", "2016", "2018", None),
        400: ("removed", "2018", "2020", "a tent"),
        120: ("built", "2018", "2020", None),
        150: ("built", "2016", "2020", None),
    }
    assert (changes[420].site, session.state().captions) == (
        built.site,
        {removed.site: "it is taken down"},
    )


def test_what_came_and_went_is_not_taught_as_a_change(session):
    session.check(pixels((0, 0, *SHAPE)))
    assert (
        sum(mask.sum() for *_, mask in pairs_in(export_corrections(session).path).values()) == 120
    )
