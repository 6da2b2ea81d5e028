"""The bundled models on real imagery. The fast one serves where the pipeline is tested."""

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from rasterio.vrt import WarpedVRT
from rasterio.warp import Resampling

import terradiff
from terradiff.imagery.scene import open_scene
from terradiff.imagery.whole import read_image
from terradiff.inference.model import load_model
from terradiff.inference.sampling import Sampling
from terradiff.survey import windows
from tests.survey.fakes import WEST, write_geotiff, write_pair, write_polygons

pytestmark = [
    pytest.mark.real_data,
    pytest.mark.filterwarnings("ignore::terradiff.TerradiffWarning"),
]

SCENES_A_SIDE = 3
NAIP_BUILT = {
    ("riverside", 4): True,
    ("long_beach", 38): True,
    ("riverside", 48): False,
    ("riverside", 68): False,
    ("claremont", 39): False,
}
"""Model-labelled."""


@pytest.fixture(scope="module")
def model():
    return terradiff.load("1m")


@pytest.fixture(scope="module")
def mosaics(real_data):
    def mosaic(date):
        files = sorted((real_data / "levir" / "scenes" / "val" / date).glob("*.jpg"))
        scenes = np.stack([read_image(file) for file in files[: SCENES_A_SIDE**2]])
        return np.vstack([np.hstack(row) for row in np.split(scenes, SCENES_A_SIDE)])

    return mosaic("A"), mosaic("B")


@pytest.fixture(scope="module")
def pair(mosaics, tmp_path_factory):
    return write_pair(tmp_path_factory.mktemp("mosaic"), *mosaics)


@pytest.fixture(scope="module")
def reference(model, pair):
    result = model.compare(*pair)
    assert len(result.changes) > 100
    return result


def test_a_later_date_in_16_bits_in_degrees_and_5_m_off_gives_the_same_area(
    model, mosaics, pair, reference, tmp_path
):
    deep = (mosaics[1].astype(np.uint16) + 1) * 16
    shifted = write_geotiff(tmp_path / "shifted.tif", deep, west=WEST + 5, nodata=0)
    with (
        rasterio.open(shifted) as source,
        WarpedVRT(source, crs="EPSG:4326", resampling=Resampling.cubic) as warped,
    ):
        rasterio.shutil.copy(warped, tmp_path / "degrees.tif", driver="GTiff")
    summary = model.compare(pair[0], tmp_path / "degrees.tif").summary
    assert summary["alignment"]["offset_m"] == pytest.approx(5, abs=1.5)
    expected = reference.summary["area_m2"]["built"]
    assert summary["area_m2"]["built"] == pytest.approx(expected, rel=0.05)


def test_moving_the_windows_by_half_a_window_gives_the_same_count(
    model, pair, reference, monkeypatch
):
    half, usual_starts = windows.WINDOW_SIDE // 2, windows.frame_starts
    monkeypatch.setattr(
        windows,
        "frame_starts",
        lambda length, *rest: [0, *(half + start for start in usual_starts(length - half, *rest))],
    )
    assert len(model.compare(*pair).changes) == pytest.approx(len(reference.changes), rel=0.02)


def test_each_naip_pair_runs_and_its_infrared_band_hides_nothing(model, real_data):
    earlier = sorted((real_data / "naip").glob("*_2016_*.tif"))
    assert len(earlier) > 100
    for before in earlier:
        result = model.compare(before, before.with_name(before.name.replace("2016", "2020")))
        assert result.summary["observed_fraction"] > 0.8, before.name
        assert all(change.geometry.is_valid for change in result.changes), before.name


def test_the_default_model_sees_the_labelled_naip_pairs_whole_and_maps_them_right(real_data):
    model, built = terradiff.load(), {}
    for town, number in NAIP_BUILT:
        result = model.compare(*sorted((real_data / "naip").glob(f"{town}_*_{number}.tif")))
        assert result.observed_fraction > 0.8
        built[town, number] = bool(result.changes)
    assert built == NAIP_BUILT


def middle_if_large(path, folder):
    """One of the rasters spans tens of km², which would take minutes."""
    with open_scene(path, path, 1.0) as scene:
        grid = scene.grid
    if grid.height * grid.width < 2_000_000:
        return None
    middle = shapely.Point(grid.transform @ (grid.width / 2, grid.height / 2)).buffer(300)
    return write_polygons(folder / f"{path.stem}.gpkg", [middle], crs=grid.crs.to_wkt())


def test_each_raster_against_itself_gives_no_change_or_a_refusal_that_names_it(
    model, real_data, tmp_path
):
    def outcome(path):
        try:
            result = model.compare(path, path, aoi=middle_if_large(path, tmp_path))
            return f"{len(result.changes)} changes"
        except terradiff.ImageError as error:
            return "refused" if path.name in str(error) else str(error)

    outcomes = {path.name: outcome(path) for path in (real_data / "rasters").glob("*.tif")}
    assert set(outcomes.values()) == {"0 changes", "refused"}, outcomes


def test_one_tile_gets_exactly_the_models_own_mask_and_caption(model, mosaics, reference):
    x, y = reference.sites[0].geometry.centroid.coords[0]
    col, row = ~reference.transform @ (x, y)
    tile = reference.grid.box.around(row, col, model.card.tile)
    before, after = (mosaic[tile.slices] for mosaic in mosaics)
    network = load_model("1m")
    detection = network.detect(before, after, Sampling())
    result = model.compare(before, after, gsd=1, min_area=0, align=False)
    assert detection.labels.any()
    assert np.array_equal(result.mask, detection.labels)
    assert result.caption in [result.headings[1], *(c.text for c in network.describe(detection))]
