import pytest
from shapely import box

from terradiff.decisions.log import Decision
from terradiff.decisions.matching import ObjectMatcher, match_sites
from terradiff.result.features import Change, Site, totals


def strip(span):
    return box(span[0], 0, span[1], 10)


def change(name, span, direction="built"):
    facts = {"class_name": "building", "area_m2": 0, "confidence": 1, "site": 1}
    return Change(id=name, direction=direction, geometry=strip(span), **facts)


CASES = {
    # The new objects' spans, the decisions in order, the objects' statuses, the outlines that stay.
    "moved": ([(2, 12)], [("accept", (0, 10))], ["accepted"], []),
    "moved too far": ([(6, 16)], [("reject", (0, 10))], [None], []),
    "split": ([(0, 4), (5, 10)], [("accept", (0, 10))], ["accepted", "accepted"], []),
    "joined": ([(0, 20)], [("accept", (0, 9)), ("accept", (11, 20))], ["accepted"], []),
    "joined, undecided": ([(0, 20)], [("accept", (0, 9)), ("reject", (11, 20))], [None], [(0, 9)]),
    "gone": ([], [("accept", (0, 10)), ("reject", (20, 30))], [], [(0, 10)]),
    "gone, then rejected": ([], [("accept", (0, 10)), ("reject", (0, 10))], [], []),
    "shrunk": ([(0, 3)], [("accept", (0, 10))], ["replaced"], [(0, 10)]),
    "overruled": ([(2, 12)], [("accept", (0, 10)), ("reject", (2, 12))], ["rejected"], []),
    "accepted within a rejection": (
        [(0, 30)],
        [("reject", (0, 30)), ("accept", (0, 10))],
        ["rejected"],
        [(0, 10)],
    ),
    "drawn, now found": ([(1, 11)], [("draw", (0, 10))], ["replaced"], [(0, 10)]),
    "redrawn": ([(0, 9)], [("reject", (0, 9)), ("draw", (0, 10))], ["rejected"], [(0, 10)]),
    "erased": ([(1, 11)], [("draw", (0, 10)), ("erase", (0, 10))], [None], []),
}


@pytest.mark.parametrize(("spans", "log", "statuses", "staying"), CASES.values(), ids=CASES)
def test_verdicts_follow_the_ground(spans, log, statuses, staying):
    changes = [change(str(span), span) for span in spans]
    decisions = [Decision(kind, strip(span), "building") for kind, span in log]
    verdicts = ObjectMatcher(changes).verdicts(decisions)
    assert [verdicts.statuses.get(each.id) for each in changes] == statuses
    assert [outline.geometry.bounds[::2] for outline in verdicts.outlines] == staying


def test_a_verdict_does_not_pass_to_the_other_direction():
    matcher = ObjectMatcher([change("a", (0, 10), "removed")])
    assert matcher.verdicts([Decision("reject", strip((0, 10)), "building")]).statuses == {}


def test_a_caption_goes_to_the_site_that_is_most_like_its_own():
    sites = [
        Site(id=number, caption="", evidence="both", geometry=strip(span), **totals([]))
        for number, span in enumerate([(0, 100), (8, 22)], 1)
    ]
    notes = [Decision("caption", strip(span)) for span in [(10, 20), (40, 60), (95, 120)]]
    assert match_sites(sites, notes) == [2, 1, None]
