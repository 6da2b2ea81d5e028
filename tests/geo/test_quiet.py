import warnings
from concurrent.futures import ThreadPoolExecutor

from affine import Affine

from terradiff.geo.quiet import SWAPPING
from tests.imagery.made import north_up, write_raster
from tests.survey.fakes import compare, picture


def is_locked():
    def try_it():
        if is_free := SWAPPING.acquire(blocking=False):
            SWAPPING.release()
        return is_free

    with ThreadPoolExecutor(1) as other:
        return not other.submit(try_it).result()


def test_a_comparison_swaps_the_warning_filters_only_under_the_lock(tmp_path, monkeypatch):
    jagged = picture((100, 100), *((20 + step, 20 + step, 12, 12) for step in range(20)))
    turned = north_up() @ Affine.rotation(1)
    before = write_raster(tmp_path / "a.tif", picture((100, 100)), transform=turned)
    pair = before, write_raster(tmp_path / "b.tif", jagged)
    compare(*pair, out=tmp_path / "first")  # Libraries also swap them as they are imported.
    swap, locked = warnings.catch_warnings, []

    def watched(**options):
        locked.append(is_locked())
        return swap(**options)

    with monkeypatch.context() as patch:
        patch.setattr(warnings, "catch_warnings", watched)
        result = compare(*pair, out=tmp_path / "second")
    assert len(result.changes) == 1
    assert set(locked) == {True}
