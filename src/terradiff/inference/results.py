"""What a model says about a pair of images."""

from dataclasses import dataclass, field

from terradiff.arrays import Floats, Labels


@dataclass(frozen=True)
class Detection:
    """The changes in one window of H × W pixels, on the model's grid."""

    labels: Labels
    """(H, W): the diffusion sample. 0 is unchanged; k is ``card.classes[k - 1]``."""
    probability: Floats
    """(H, W): the probability of a change of any class."""
    built: Floats
    """(H, W): the probability that a change here was built rather than removed."""
    tile_change: Floats
    """(⌈H / tile⌉, ⌈W / tile⌉): the probability that a caption of each tile reports a change."""
    features: Floats = field(repr=False)
    """(C, h, w): what the caption decoder reads, over those tiles."""
    cover: Floats | None = field(default=None, repr=False)
    """(2, layers, H, W): for before and after, the probability of `BUILDING` and the others.

    None from a model with no such head. ``card.cover`` says which layers it has learned.
    """


@dataclass(frozen=True)
class Caption:
    """The decoder's sentence about one tile."""

    text: str
    """Lower-case words with no full stop; empty from a model that was trained on masks alone."""
    changed: bool
    """Whether the sentence reports a change."""
    contradicts: bool = False
    """Whether it is known to be wrong about the map."""
