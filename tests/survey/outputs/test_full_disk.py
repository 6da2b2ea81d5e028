"""GDAL reports some failed writes and not others. None may leave a file behind."""

import numpy as np
import pytest

from terradiff import OutputError
from terradiff.imagery.scene import SceneOptions, open_scene
from terradiff.survey.crews.crew import in_this_process
from terradiff.survey.outputs import rasters, vectors
from terradiff.survey.pipeline import Survey
from terradiff.survey.scan import Scanner
from terradiff.survey.settings import Settings
from tests.survey.fakes import FakeModel, disk_full_at, picture, roofs

WRITERS = {
    "mask.tif": lambda path, found: rasters.write_mask_tif(path, found.mask, found.ground, ["a"]),
    "changes.gpkg": lambda path, found: vectors.write_geopackage(path, vectors.layers_of(found)),
}


@pytest.fixture(scope="module")
def findings():
    mask = np.kron(np.random.default_rng(0).random((40, 40)) < 0.2, np.ones((5, 5), bool))
    with open_scene(picture(mask.shape), roofs(mask), 1, SceneOptions(1, align=False)) as scene:
        scanner = Scanner.of(FakeModel(tile=128), scene, Settings())
        with in_this_process(scanner) as crew:
            return Survey(scanner, crew, min_area=20).run()


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_is_whole_or_absent_wherever_the_disk_fills(findings, name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path, findings)
    size = path.stat().st_size
    path.unlink()
    for share in (0.1, 0.5, 0.8, 0.9, 0.97):
        with pytest.raises(OutputError, match="cannot be written"), disk_full_at(int(share * size)):
            WRITERS[name](path, findings)
        assert list(tmp_path.iterdir()) == []
