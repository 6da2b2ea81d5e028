"""GDAL reports some failed writes and not others. None may leave a file behind."""

import numpy as np
import pytest

from terradiff import OutputError
from terradiff.formats import rasters, vectors
from terradiff.render.layers import layers_of
from tests.survey.fakes import FakeBackend, compare, disk_full_at, picture, roofs, write_pair

WRITERS = {
    "mask.tif": rasters.write_mask,
    "changes.gpkg": lambda path, found: vectors.write_geopackage(
        path, [*layers_of(found).values()]
    ),
}


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    mask = np.kron(np.random.default_rng(0).random((40, 40)) < 0.2, np.ones((5, 5), bool))
    pair = write_pair(tmp_path_factory.mktemp("pair"), picture(mask.shape), roofs(mask))
    return compare(*pair, FakeBackend(tile=128))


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
