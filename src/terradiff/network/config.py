"""The sizes and switches that fix a network's shape."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

FourWidths = tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]


class NetworkConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    tile: int = Field(default=128, gt=0, multiple_of=32)
    """Side in pixels of a training crop, of an FGCF block, and of what one caption describes."""

    backbone: Literal["resnet18", "resnet50"] = "resnet18"
    backbone_stages: Literal[3, 4] = 3
    """With three stages the stem is the first of the four levels."""
    backbone_width: PositiveInt = 64
    """Channels of the stem. ImageNet weights need 64."""
    difference_widths: FourWidths = (32, 32, 64, 96)
    change_width: int = Field(default=48, gt=0, multiple_of=6)
    """Channels of the fused change encoding; DiffImage's decoder narrows to a half and a sixth."""

    denoiser_widths: FourWidths = (24, 32, 48, 64)
    fgcf: bool = True
    prediction: Literal["mask", "noise"] = "mask"
    signal: PositiveFloat = 0.1
    """Masks are coded as ±signal. A weak signal makes the denoiser look at the images."""

    caption_width: PositiveInt = 128
    caption_heads: PositiveInt = 4
    caption_layers: PositiveInt = 3
    dropout: float = Field(default=0.2, ge=0, lt=1)

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.caption_width % self.caption_heads:
            raise ValueError("caption_width must be a multiple of caption_heads")
        return self

    @property
    def deepest_stride(self) -> int:
        """Pixels per cell of the last backbone level, and of the grid that captions attend to."""
        return 2 ** (self.backbone_stages + 1)
