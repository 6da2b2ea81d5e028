"""``model.json``: all that is needed to run a model, apart from its weights and graphs."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from terradiff.inference.calibration import Calibration
from terradiff.inference.schedule import Schedule

FORMAT_VERSION = 4

Call = Literal["encode", "compare", "denoise", "remember", "next_token"]
"""A method of ``MaskApproxNet``, and the ONNX graph of the same name."""


class ModelCard(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    name: str
    terms: str
    """The terms of use that the weights inherit from their training data."""
    gsd: PositiveFloat
    """Metres per pixel at which the model works."""
    tile: PositiveInt
    """Side in pixels of the ground that one caption describes."""
    classes: tuple[str, ...] = Field(min_length=1)
    """The change classes. Label k in a mask is ``classes[k - 1]``."""
    cover: tuple[str, ...] = ()
    """Which of "building", "road" and "hidden" the model has learned to map at each date."""
    steps: PositiveInt
    """Denoising steps, unless the user chooses."""
    beams: PositiveInt
    """Width of the caption search; 1 is greedy."""
    schedule: Schedule
    signal: PositiveFloat
    """Masks are coded as ±signal."""
    calibration: Calibration = Calibration()
    least_confidence: float = Field(default=0.0, ge=0, lt=1)
    """Objects that are less likely than this to be real are not mapped."""
    no_change_caption: str = ""
    """What the decoder says of a tile in which nothing changed."""
    words: tuple[str, ...]
    """The vocabulary. A model that was trained on masks alone has none."""
    network: dict[str, Any]
    """The ``NetworkConfig``, which only torch needs."""
    outputs: dict[str, tuple[str, ...]] = {}
    """The names of each graph's outputs, in the graph's order."""
    graph_weights: dict[str, tuple[str, ...]] = {}
    """The weights that each graph reads."""
    sha256: dict[str, str] = {}
    """Each other file's hash, by which damage is found."""

    @property
    def is_gated(self) -> bool:
        """Whether change is judged from each date's buildings."""
        return bool(self.network.get("gated"))
