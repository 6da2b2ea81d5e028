from dataclasses import replace
from itertools import pairwise

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from terradiff.parcels.zones import tally_zones, zones_by_period
from terradiff.result.features import Change, Zone

FOOT = 0.3048


def tally(spans, left, right, depth=12, unit=1.0):
    """Zones and one building, by where they begin and end along a street, in metres."""
    zones = [
        Zone(name=str(start), geometry=shapely.box(start / unit, 0, end / unit, 40 / unit))
        for start, end in spans
    ]
    outline = shapely.box(left / unit, 0, right / unit, depth / unit)
    details = {"class_name": "building", "direction": "built", "confidence": 1, "site": 1}
    building = Change(id="a", geometry=outline, area_m2=(right - left) * depth, **details)
    return tally_zones(zones, [building], ["building"])


@pytest.mark.parametrize("unit", [1, FOOT])
@pytest.mark.parametrize(
    ("spans", "building", "expected"),
    [
        pytest.param([(0, 20), (20, 40)], (11, 23), [(1, 144), (0, 0)], id="sliver"),
        pytest.param([(0, 20), (20, 40)], (8, 30), [(1, 144), (0, 120)], id="merged neighbours"),
        pytest.param([(0, 20), (20, 40)], (18, 21), [(1, 36), (0, 0)], id="shed"),
        pytest.param([(0, 20)], (18, 30), [(0, 0)], id="sliver of one outside"),
        pytest.param([(0, 20)], (10, 22), [(1, 144)], id="sliver outside"),
        pytest.param([(0, 20)], (10, 40), [(1, 120)], id="spans the last boundary"),
        pytest.param([(0, 20), (0, 20), (20, 40)], (10, 22), [(1, 144)] * 2 + [(0, 0)], id="flats"),
        pytest.param([(0, 40), (0, 20)], (10, 22), [(1, 144), (1, 144)], id="nested"),
        pytest.param([(0, 20), (20, 20.5), (20.5, 40)], (5, 22), [(1, 204), (0, 0), (0, 0)]),
    ],
)
def test_who_gets_the_count_and_the_area(spans, building, expected, unit):
    zones, _ = tally(spans, *building, unit=unit)
    assert [(zone.built, zone.built_m2) for zone in zones] == expected


def test_a_terrace_reaches_each_of_its_narrow_parcels():
    zones, (terrace,) = tally([(4.5 * n, 4.5 * n + 4.5) for n in range(4)], 0, 18, depth=16)
    assert [(zone.built, zone.built_m2) for zone in zones] == [(1, 72), *[(0, 72)] * 3]
    assert terrace.zone == zones[0].name
    assert (
        zones[1].account == "72 m² was built as part of a change that is counted in another zone."
    )


def test_a_period_shares_a_change_as_the_whole_does():
    zones, (shed,) = tally([(0, 20), (20, 23), (23, 40)], 17.5, 25.5, depth=4)
    dated = replace(shed, last_before="2016", first_after="2019")
    (row,) = zones_by_period(zones, [dated], ["building"])
    assert (row.name, row.built, row.built_m2) == ("20", 1, 32)


@given(st.sets(st.integers(1, 59), max_size=9), st.integers(0, 29), st.integers(1, 30))
def test_zones_that_tile_the_ground_add_up(cuts, left, width):
    edges = [0, *sorted(cuts), 60]
    zones, _ = tally(pairwise(edges), left, left + width)
    assert sum(zone.built for zone in zones) == 1
    assert sum(zone.built_m2 for zone in zones) == pytest.approx(12 * width, abs=0.5)
