from dataclasses import dataclass

import numpy as np
import pytest

import terradiff
from terradiff.api import Comparer
from terradiff.survey import changes, sites, windows
from terradiff.survey.objects import stitch
from terradiff.training.export.model import export_model
from tests.survey.fakes import contents, write_pair
from tests.tiny import random_network


@dataclass
class Trial:
    """A real model and a scene of 16 windows, with the files that one process makes of them."""

    model: Comparer
    pair: tuple
    expected: dict | None = None

    def files(self, out, **options):
        self.model.compare(*self.pair, out=out, min_area=3, **options)
        return contents(out)


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    export_model(*random_network(), folder / "model")
    ground = np.random.default_rng(0).integers(1, 256, (80, 80, 3), np.uint8)
    ground = ground.repeat(2, axis=0).repeat(2, axis=1)
    # The dates are 3 pixels apart, which the workers must correct as the caller does.
    pair = write_pair(folder, np.roll(ground, 3, axis=1), ground)
    made = Trial(terradiff.load(folder / "model"), pair)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "WINDOW_SIDE", 64)
        made.expected = made.files(folder / "alone")
        # So that the workers also get their part of what follows the scan.
        patch.setattr(stitch, "OBJECTS_AT_ONCE", 5)
        patch.setattr(sites, "SITES_AT_ONCE", 5)
        patch.setattr(changes, "WINDOWS_AT_ONCE", 2)
        yield made
