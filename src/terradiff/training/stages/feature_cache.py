"""The captioner's inputs, sampled once from the finished mask network and kept on disk.

They come from sampling, never from a noised true mask, which would leak the answer.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from terradiff.inference.model import Model
from terradiff.progress import Progress
from terradiff.storage.files import atomic_path
from terradiff.training.data.detecting import detections
from terradiff.training.stages.views import View

SHARD = 256
"""Views in one file, which is the most work that a kill can lose."""


class FeatureCache:
    def __init__(self, views: Sequence[View], folder: Path) -> None:
        self.views = views
        self._folder = folder

    def fill(self, model: Model, progress: Progress, share: tuple[int, int] = (0, 1)) -> None:
        """Compute the missing shards; with ``share`` (i, n), the i-th of every n."""
        for first in range(0, len(self.views), SHARD)[share[0] :: share[1]]:
            views = self.views[first : first + SHARD]
            if not self._shard(first).exists():
                crops = (view.crop(model.card.tile) for view in views)
                features = [found.features for _, found in detections(model, crops, first)]
                with atomic_path(self._shard(first)) as scratch:
                    np.save(scratch, np.array(features, dtype=np.float16))
            progress(f"Sampling {self._folder.name} features", first + len(views), len(self.views))

    def __getitem__(self, index: int) -> NDArray[np.float16]:
        """(C, h, w)."""
        return np.array(np.load(self._shard(index), mmap_mode="r")[index % SHARD])

    def _shard(self, index: int) -> Path:
        return self._folder / f"{index // SHARD}.npy"
