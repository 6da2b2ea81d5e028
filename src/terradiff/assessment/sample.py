"""A sample of plots with the user's judgements, as its file holds it."""

from typing import Annotated

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from terradiff.assessment.strata import Stratum
from terradiff.geo.box import Box
from terradiff.language.kinds import Direction

FORMAT_VERSION = 1

_Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]


class Outline(BaseModel):
    direction: Direction
    corners: list[tuple[_Coordinate, _Coordinate]] = Field(min_length=3, max_length=1000)
    """In the grid's pixels, as column and row."""


class Judgement(BaseModel):
    outlines: list[Outline] = Field(default=[], max_length=1000)
    """Of each changed building that reaches into the plot, whole."""
    unclear: bool = False
    """Whether cloud or shadow kept the judge from telling."""


class Plot(BaseModel):
    row: NonNegativeInt
    col: NonNegativeInt
    """Of its first pixel."""
    stratum: Stratum


class Sample(BaseModel):
    format_version: int = FORMAT_VERSION
    map: str
    """The fingerprint of the map that it was drawn from."""
    seed: int
    side: PositiveInt
    """A plot's, in the grid's pixels."""
    size: PositiveInt
    """How many plots the user means to judge."""
    populations: dict[Stratum, PositiveInt]
    plots: list[Plot]
    """More than ``size``, so that the sample can grow."""
    judgements: list[Judgement] = []
    """Of the first plots, with no gap: a judge who picked among them would bias the figures."""

    @property
    def name(self) -> str:
        """Two samples of one name have the same plots."""
        return f"{self.map[:12]}-{self.seed}-{self.side}"

    def box(self, index: int) -> Box:
        return Box(self.plots[index].row, self.plots[index].col, self.side, self.side)
