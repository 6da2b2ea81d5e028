"""A model with no weights that is right about the drawn datasets, and a way to load it."""

import numpy as np

from terradiff.inference.results import Caption
from tests.datasets.builders import HOUSE
from tests.survey.fakes import UNCHANGED, FakeModel


class HouseFinder(FakeModel):
    """Calls every house "top left", which is true of the first pair of a split only."""

    def __init__(self, classes=("building",), speaks=True):
        super().__init__(classes=classes)
        self.card.steps = 1
        self.card.words = ("house",) if speaks else ()
        self.samplings = []

    def detect_batch(self, befores, afters, sampling, origins):
        self.samplings.append(sampling)
        afters = list(map(self._with_roads, befores, afters))
        return super().detect_batch(befores, afters, sampling, origins)

    def _with_roads(self, before, after):
        # Paint the drawn roads in the colour that the parent class takes for its second class.
        road = (after.max(axis=2) < 50) & (before.max(axis=2) > 50)
        after = after.copy()
        after[road] = before[road] + np.uint8([0, 0, 150]) * (len(self.card.classes) > 1)
        return after

    def describe(self, detection, changed=None):
        changed = bool(detection.labels.any())
        text = HOUSE[0].format("top left") if changed else UNCHANGED
        return [Caption(text if self.card.words else "", changed)]


def install(monkeypatch, **options):
    model = HouseFinder(**options)
    monkeypatch.setattr("terradiff.api.load_model", lambda name, device: model)
    return model
