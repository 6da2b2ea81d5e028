"""Running a model over many crops, a batch at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice

from terradiff.inference.model import Model
from terradiff.inference.results import Detection
from terradiff.inference.sampling import Sampling
from terradiff.training.examples import Crop

BATCH = 8


def detections(
    model: Model, crops: Iterable[Crop], first: int = 0
) -> Iterator[tuple[Crop, Detection]]:
    """Sample each crop's mask from pure noise. Each has its own, numbered from ``first``."""
    numbered = enumerate(crops, start=first)
    while batch := dict(islice(numbered, BATCH)):
        befores = [crop.before for crop in batch.values()]
        afters = [crop.after for crop in batch.values()]
        origins = [(number * model.card.tile, 0) for number in batch]
        found = model.detect_batch(befores, afters, Sampling(), origins)
        yield from zip(batch.values(), found, strict=True)
