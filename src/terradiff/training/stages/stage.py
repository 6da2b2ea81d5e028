"""What the training loop needs of a stage."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from torch import nn

from terradiff.arrays import Integers, Labels
from terradiff.inference.model import Model
from terradiff.training.config import StageConfig
from terradiff.training.data.examples import Crop

SHEET_ROWS = 6


@dataclass(frozen=True)
class Shown:
    """One row of the sheet of samples."""

    truth: Crop
    labels: Labels
    caption: str = ""
    reference: str = ""


@dataclass(frozen=True)
class Validation:
    merit: float
    """What picks the best checkpoint; higher is better."""
    scores: dict[str, float]
    shown: list[Shown]


class Stage(ABC):
    """A stream of samples, each a function of its index alone, so that any run can be replayed."""

    name: str
    config: StageConfig
    epoch_size: int
    backbone_rate = 1.0

    @property
    def steps(self) -> int:
        return int(np.ceil(self.config.epochs * self.epoch_size / self.config.batch))

    def __getstate__(self) -> dict[str, Any]:
        """For a spawned loader process, which draws samples and cannot share a GPU's tensors."""
        return {name: part for name, part in vars(self).items() if not isinstance(part, nn.Module)}

    @abstractmethod
    def __getitem__(self, index: int) -> dict[str, Any]:
        """The arguments of the objective for one sample."""

    @abstractmethod
    def objective(self) -> nn.Module:
        """A module that maps a batch to named losses, with only this stage's weights learning."""

    @abstractmethod
    def validate(self, model: Model) -> Validation: ...


def shuffled_position(seed: int, size: int, index: int) -> int:
    """Where the ``index``-th sample lies, when each epoch visits ``size`` items in a new order."""
    epoch, offset = divmod(index, size)
    return int(_order(seed, size, epoch)[offset])


@lru_cache(maxsize=32)
def _order(seed: int, size: int, epoch: int) -> Integers:
    return np.random.default_rng([seed, size, epoch]).permutation(size)
