"""Correcting an object: its outline, its direction and kind, and its note."""

from contextlib import closing

import pytest
from shapely import LineString

from terradiff.errors import SettingsError
from terradiff.result.summary import summarise
from terradiff.review.session import Session
from tests.review.results import HALL, HOUSE, MISSED, RUIN, SHED, id_of, make_result, pixels
from tests.survey.fakes import FakeBackend, map_box

AS_FOUND = [36, 100, 120, 400]


class Reversing(FakeBackend):
    """Another model: it takes what was built for removed, and the reverse."""

    def compare(self, before, after):
        return super().compare(after, before)


def standing(session):
    return {change.area_m2: change for change in session.reviewed().changes}


def areas(session):
    return sorted(change.area_m2 for change in session.reviewed().changes)


@pytest.mark.parametrize(
    "outline", [(18, 18, 24, 24), (22, 22, 8, 8), (5, 5, 50, 50), (25, 24, 20, 20)]
)
@pytest.mark.parametrize("direction", [None, "removed"])
def test_an_outline_drawn_over_an_object_is_the_only_one_that_counts(session, outline, direction):
    session.judge("accept", [id_of(session, HALL)])
    session.draw(pixels(outline), direction, "building")
    assert areas(session) == sorted([36, 100, 120, outline[2] * outline[3]])
    assert session.reviewed().review.rejected == ()


def test_a_mended_outline_inherits_and_can_be_mended_again(session):
    session.relabel(id_of(session, RUIN), "removed", "reduction")
    session.note(id_of(session, RUIN), "see  file 7")
    session.draw(pixels((19, 249, 12, 12)), None, "building")
    session.draw(pixels((19, 249, 13, 13)), None, "building")
    mended = standing(session)[169]
    assert areas(session) == [36, 120, 169, 400]
    assert (mended.direction, mended.kind, mended.note) == ("removed", "reduction", "see file 7")


def test_an_outline_beside_an_object_replaces_nothing(session):
    session.draw(pixels((20, 39, 20, 10)), None, "building")
    assert areas(session) == sorted([*AS_FOUND, 200])


def test_a_split_makes_two_and_erasing_both_rejects_the_object(session):
    session.split(id_of(session, HALL), LineString([(25, 0), (25, 60)]))
    assert areas(session) == [36, 100, 100, 120, 300]
    for part, left, rejected in zip(session.state().added_changes, (4, 3), (0, 1), strict=True):
        session.judge("reject", [part.id])
        assert (len(areas(session)), len(session.reviewed().review.rejected)) == (left, rejected)


def test_a_merge_closes_the_gap_and_keeps_both_notes(session):
    ids = [id_of(session, HOUSE), id_of(session, SHED)]
    for name, note in zip(ids, ("house", "shed"), strict=True):
        session.note(name, note)
    session.merge(ids)
    assert areas(session) == [100, 120 + 36 + 36, 400]
    merged = standing(session)[192]
    assert merged.geometry.equals(map_box(*HOUSE).union(map_box(100, 212, 6, 12)))
    assert merged.note == "house; shed"
    session.store.undo(max(session.state().history.done))
    assert areas(session) == AS_FOUND


def test_a_drawn_object_is_relabelled_and_noted_alone(session):
    session.judge("reject", [id_of(session, HALL)])
    session.draw(pixels((20, 20, 20, 21)), "built", "building")
    drawn = standing(session)[420].id
    session.relabel(drawn, "removed", "demolition")
    session.note(drawn, "mine")
    (rejected,), change = session.reviewed().review.rejected, standing(session)[420]
    assert (change.id, change.direction, change.note) == (drawn, "removed", "mine")
    assert (rejected.direction, rejected.note) == ("built", None)
    assert summarise(session.reviewed())["counts"] == {"built": 2, "removed": 2}
    session.note(drawn, " ")
    assert standing(session)[420].note is None


def test_corrections_outlive_a_model_that_finds_the_other_direction_or_nothing(session, tmp_path):
    for box in (HALL, SHED):
        session.relabel(id_of(session, box), "removed", "demolition")
        session.judge("accept", [id_of(session, box)])
    session.note(id_of(session, RUIN), "soon lost")
    make_result(tmp_path, backend=Reversing(), min_area=110, overwrite=True)
    with closing(Session(tmp_path / "out")) as again:
        found = {area: (each.kind, each.status) for area, each in standing(again).items()}
        assert (len(areas(again)), again.state().objectless) == (3, 1)
    assert (found[400], found[36]) == (("demolition", "accepted"), ("demolition", "kept"))


def test_a_correction_that_makes_no_sense_is_refused(session):
    hall = id_of(session, HALL)
    with pytest.raises(SettingsError, match="does not cut the object in two"):
        session.split(hall, LineString([(25, 0), (25, 30)]))
    with pytest.raises(SettingsError, match="is not a kind of built object"):
        session.relabel(hall, "built", "demolition")
    session.draw(pixels(MISSED), None, "building", replaces=["erased in another tab"])
    assert session.store.revision() == 1
