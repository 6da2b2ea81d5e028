"""The open handles of one raster. GDAL lets only one thread at a time use each."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from queue import Empty, LifoQueue

import rasterio
from rasterio.io import DatasetReader

from terradiff.geo.environment import use_own_data


class Handles:
    def __init__(self) -> None:
        self._idle = LifoQueue[DatasetReader]()

    @contextmanager
    def borrowed(
        self, opener: Callable[[], DatasetReader], settings: Mapping[str, object]
    ) -> Iterator[DatasetReader]:
        """An idle handle or a new one, under GDAL's ``settings``. One that fails is not kept."""
        use_own_data()
        with rasterio.Env(**settings):
            dataset = self._take() or opener()
            try:
                yield dataset
            except BaseException:
                dataset.close()
                raise
            self._idle.put(dataset)

    def close(self) -> None:
        while dataset := self._take():
            dataset.close()

    def _take(self) -> DatasetReader | None:
        try:
            return self._idle.get_nowait()
        except Empty:
            return None
