import pytest

from tests.survey.fakes import map_box, picture, write_pair, write_polygons

SHAPE = (40, 120)


@pytest.fixture
def street(tmp_path):
    """Four parcels of 30 m and a fifth beyond the scene. The first three get ever larger houses."""
    after = picture(SHAPE, (10, 10, 10, 10), (10, 40, 10, 12), (10, 70, 10, 14))
    zones = write_polygons(
        tmp_path / "parcels.gpkg",
        [map_box(0, col, 40, 30) for col in (0, 30, 60, 90, 500)],
        APN=[f"012-003-0{number}" for number in range(1, 6)],
        SITUS=["1 Elm St", "=2+2", "<b>3</b> Elm & Oak", "4 Elm St", "Far away"],
    )
    before, after = write_pair(tmp_path, picture(SHAPE), after)
    return {"before": before, "after": after, "zones": zones, "zone_field": "APN"}
