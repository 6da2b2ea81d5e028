import csv
import json
from datetime import date, datetime

import numpy as np
import pyogrio
import pytest
import shapely

import terradiff
from tests.survey.fakes import UTM, compare, map_box

LONG = 48453001100012301
FIELDS = {
    "ZIP": np.array(["01234", None], object),
    "units": np.ma.array([LONG, 0], mask=[False, True]),
    "vacant": np.ma.array([True, False], mask=[False, True]),
    "acres": np.array([0.1, np.nan], np.float32),
    "sold": np.array(["2019-05-31", "NaT"], "datetime64[D]"),
    "edited": np.array(["2020-01-02T03:04:05", "NaT"], "datetime64[ms]"),
    "ID": np.array([7, 8]),
    "Built": np.array([1950, 1960]),
}
FIRST = {
    "ZIP": "01234",
    "units": LONG,
    "vacant": True,
    "acres": 0.1,
    "sold": date(2019, 5, 31),
    "edited": datetime(2020, 1, 2, 3, 4, 5),
    "zone_ID": 7,
    "zone_Built": 1950,
}


def typed(kept):
    return {name: (type(value), value) for name, value in kept.items()}


def test_kept_fields_reach_every_output_with_their_types(street, tmp_path):
    pyogrio.raw.write(
        tmp_path / "lots.gpkg",
        shapely.to_wkb([map_box(0, 0, 40, 30), map_box(0, 30, 40, 30)]),
        list(map(np.ma.getdata, FIELDS.values())),
        list(FIELDS),
        field_mask=list(map(np.ma.getmaskarray, FIELDS.values())),
        geometry_type="Polygon",
        crs=UTM,
    )
    out, wanted = tmp_path / "out", ", ".join(FIELDS).lower()
    given = street | {"zones": tmp_path / "lots.gpkg", "zone_field": "id", "zone_keep": wanted}
    result = compare(**given, out=out, csv=True, geojson=True)

    second, outside = (
        dict.fromkeys(FIRST) | {"zone_ID": 8, "zone_Built": 1960},
        dict.fromkeys(FIRST),
    )
    for each in (result, terradiff.open(out)):
        assert [typed(zone.kept) for zone in each.zones] == [typed(FIRST), typed(second)]
        assert [typed(c.kept) for c in each.changes] == list(map(typed, (FIRST, second, outside)))
        assert each.zones[0].built == 1
    in_json = FIRST | {"sold": "2019-05-31", "edited": "2020-01-02T03:04:05"}
    summary = json.loads((out / "summary.json").read_text())
    (feature, *_) = json.loads((out / "changes.geojson").read_text())["features"]
    for properties in (summary["zones"][0], feature["properties"]):
        assert typed(in_json).items() <= typed(properties).items()
    rows = list(csv.DictReader((out / "changes.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["ZIP"], row["units"]) for row in rows] == [("01234", str(LONG)), *[("", "")] * 2]


def test_an_unknown_field_is_refused_with_the_choices(street):
    with pytest.raises(terradiff.SettingsError, match=r"named OWNER\. Choose one of APN, SITUS"):
        compare(**street, zone_keep=["SITUS", "OWNER"])
