from pathlib import Path

import numpy as np
import pytest

from terradiff.geo.vectors import Polygons
from terradiff.parcels.zone_names import name_field, zone_names

TEXT, SAME, ROWS = ["a", "b", "c"], ["a", "a", "a"], [1, 2, 3]


def layer(**fields):
    return Polygons(np.full(3, None), {name: np.array(each) for name, each in fields.items()})


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"OWNER_NAME": TEXT, "SITUS": TEXT, "APN": TEXT}, "APN"),
        ({"OBJECTID": ROWS, "NAME": TEXT, "Parcel_No": ["a", "a", "b"]}, "Parcel_No"),
        ({"OBJECTID": ROWS, "OwnerName": TEXT, "GEO_ID": TEXT}, "GEO_ID"),
        ({"code": TEXT, "CITY_NAME": SAME, "WARD_NAME": TEXT}, "WARD_NAME"),
        ({"Name": ["", "", ""], "acres": [1.5, 2.5, 3.5], "ward": ROWS}, "ward"),
        ({"OWNER": TEXT, "Shape_Area": [10.0, 20.0, 30.0]}, None),
    ],
)
def test_a_key_or_a_name_is_chosen_and_never_a_person(fields, expected):
    assert name_field(layer(**fields), Path("zones.gpkg"), None) == expected


def test_names_keep_every_digit():
    parcels = layer(id=[48453001100012301, None, 7], real=[1200345.0, 0.25, np.nan])
    assert zone_names(parcels, "id") == ["48453001100012301", "Zone 2", "7"]
    assert zone_names(parcels, "real") == ["1200345", "0.25", "Zone 3"]
