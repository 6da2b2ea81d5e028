"""Weighing a pair's captions by how far the others bear each one out."""

from collections.abc import Sequence

import numpy as np

from terradiff.arrays import Floats
from terradiff.metrics.captions import Corpus
from terradiff.training.stages.views import Captions

FLOOR = 0.1
"""Added to each CIDEr-D, of about 0.6, so that a caption that is like no other still counts."""


class Consensus:
    def __init__(self, pairs: Sequence[Captions]) -> None:
        self._corpus = Corpus(pairs)

    def weights(self, captions: Captions) -> Floats:
        """For the captions of one of the pairs. Their mean is 1."""
        if len(captions) == 1:
            return np.ones(1, np.float32)
        scores = [
            FLOOR + self._corpus.cider_d(caption, captions[:index] + captions[index + 1 :])
            for index, caption in enumerate(captions)
        ]
        return np.divide(scores, np.mean(scores), dtype=np.float32)
