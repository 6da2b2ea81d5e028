"""The sizes and switches that fix a network's shape."""

from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from terradiff.network.coding import Prediction

FourWidths = tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]


class NetworkConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    tile: int = Field(default=128, gt=0, multiple_of=32)
    """Side in pixels of a training crop, of an FGCF block, and of what one caption describes."""

    backbone: str = Field(default="resnet18", pattern=r"^(resnet18|resnet50|dinov2|[\w.]+:[\w.]+)$")
    """A ResNet, DINOv2, or the import path of one's own."""
    backbone_stages: Literal[3, 4] = 3
    """With three stages the stem is the first of the four levels."""
    backbone_width: PositiveInt = 64
    """Channels of the stem. ImageNet weights need 64."""
    block_share: float = Field(default=1.0, gt=0, le=1)
    """The share of its inner channels that each of the backbone's blocks keeps."""
    transformer_width: PositiveInt = 384
    """Channels of DINOv2's tokens. Its published weights need 384."""
    transformer_depth: int = Field(default=9, gt=0, le=12, multiple_of=3)
    """How many of its blocks are kept."""
    difference_widths: FourWidths = (32, 32, 64, 96)
    change_width: int = Field(default=48, gt=0, multiple_of=6)
    """Channels of the fused change encoding; DiffImage's decoder narrows to a half and a sixth."""
    edge_width: NonNegativeInt = 0
    """Channels at which DiffImage's decoder also reads the stem; 0 is the paper's decoder."""
    topics: bool = False
    """Whether the encoder also learns what a tile's captions speak of, such as roads."""
    cover_width: int = Field(default=0, ge=0, multiple_of=2)
    """Channels of the head that maps each date's buildings and roads; 0 is no such head."""
    gated: bool = False
    """Whether a building changes only where one date's map has it and the other shows open
    ground. The head then also maps where a date shows no ground."""

    hue_cell: Literal[1, 2, 4, 8] = 1
    """Outside training, hue is averaged over squares of this side. Compressed imagery has no fine
    hues, and a network that learned from it takes those of other imagery for changes."""
    caution: NonNegativeFloat = 0.0
    """The logit that a change must reach somewhere near a pixel for that pixel to be mapped."""

    denoiser_widths: FourWidths = (24, 32, 48, 64)
    fgcf: bool = True
    prediction: Prediction = "mask"
    signal: PositiveFloat = 0.1
    """Masks are coded as ±signal. A weak signal makes the denoiser look at the images."""

    caption_pooling: PositiveInt = 1
    """Captions attend to means of this many cells a side, so finer pixels need no more cells."""
    caption_width: PositiveInt = 128
    caption_heads: PositiveInt = 4
    caption_layers: PositiveInt = 2
    dropout: float = Field(default=0.0, ge=0, lt=1)

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.caption_width % self.caption_heads:
            raise ValueError("caption_width must be a multiple of caption_heads")
        return self

    @model_validator(mode="after")
    def _edges_have_the_stem(self) -> Self:
        if self.edge_width and self.backbone_stages != 3:
            raise ValueError("edge_width must be 0 unless backbone_stages is 3")
        return self

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if self.has_transformer and self.backbone_stages != 3:
            raise ValueError("backbone_stages must be 3 for dinov2")
        if self.gated and not self.cover_width:
            raise ValueError("gated needs a cover_width")
        return self

    @model_validator(mode="after")
    def _cells_fill_the_tile(self) -> Self:
        if self.tile % self.caption_stride:
            raise ValueError(
                f"this caption_pooling needs a tile divisible by {self.caption_stride}"
            )
        return self

    @property
    def has_own_backbone(self) -> bool:
        return ":" in self.backbone

    @property
    def has_transformer(self) -> bool:
        return self.backbone == "dinov2"

    @property
    def deepest_stride(self) -> int:
        """Pixels per cell of the last backbone level."""
        return 2 ** (self.backbone_stages + 1)

    @property
    def caption_stride(self) -> int:
        """Pixels per cell of the grid that captions attend to."""
        return self.deepest_stride * self.caption_pooling
