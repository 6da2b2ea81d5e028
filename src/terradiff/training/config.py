"""Training settings: presets of one code path, and the TOML file that amends them."""

import json
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from terradiff.errors import SettingsError
from terradiff.inference.card import ModelCard
from terradiff.inference.schedule import Schedule
from terradiff.network.config import NetworkConfig
from terradiff.storage.documents import faults

Settings = dict[str, Any]
Part = Literal["encoder", "encoder.diffimage", "encoder.topics", "denoiser", "captioner"]
COVER_WIDTH = 32
"""Of the head that a network gains when there are footprints to teach it."""
IMAGENET, RANDOM = "imagenet", "random"


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class StageConfig(_Section):
    epochs: NonNegativeFloat
    batch: PositiveInt
    """Pairs in one optimiser step, over all processes and accumulations."""
    optimizer: Literal["muon", "adamw", "adam"] = "muon"
    learning_rate: PositiveFloat
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0.05
    anneal: bool = True
    """Warm the learning rate up, then lower it to zero."""
    validations: PositiveInt = 8


class MaskConfig(StageConfig):
    backbone_rate: PositiveFloat = 1.0
    """The backbone's learning rate, as a share of the rest's."""
    frozen: tuple[str, ...] = ()
    """Parts that do not learn, by their names in the network."""
    mosaics: float = Field(default=0.0, ge=0, le=1)
    """The share of uncaptioned samples that are pieced together from four crops of changes."""
    car_parks: float = Field(default=0.0, ge=0, le=1)
    """The share of the other samples over which a drawn car park is laid."""
    shares: tuple[PositiveFloat, ...] = ()
    """Each dataset's part of the samples, in the command's order; by default, by their areas."""
    fill_in: bool | tuple[str, ...] = True
    """With ``--from``: whether that model labels the direction and cover that real pairs lack, or
    the names of the datasets' folders in which it does."""
    made_changes: float = Field(default=0.0, ge=0, le=1)
    """The share of real, uncaptioned pairs in which changes are made from the buildings."""
    vehicles: float = Field(default=0.0, ge=0, le=1)
    """The share of uncaptioned samples in which drawn lorries and aircraft come or go."""
    gardens: float = Field(default=0.0, ge=0, le=1)
    """The share of uncaptioned samples that gain drawn sheds, pools, courts and patios."""
    lean: float = Field(default=0.0, ge=0, le=1)
    """The share of samples in which the earlier date's roofs lie up to 8 m aside."""
    hidden: float = Field(default=0.0, ge=0, le=1)
    """The share of images that drawn cloud, shadow, snow or fill hides in part."""
    halls: float = Field(default=0.0, ge=0, le=1)
    """The share of uncaptioned samples that get a drawn hall, often with a white roof."""
    strangers: float = Field(default=0.0, ge=0, le=1)
    """The share of samples with footprints whose earlier date shows another place."""
    size_power: float = Field(default=0.0, ge=0, le=1)
    """How far an object's pixels weigh more for its being small: at 1, all objects weigh alike."""
    object_weight: NonNegativeFloat = 0.0
    """That of a loss for which a small object, found or false, counts as much as a large one."""
    denoised_share: float = Field(default=1.0, gt=0, le=1)
    """The share of each batch that the denoiser also learns from."""


class CaptionConfig(StageConfig):
    views: PositiveInt = 3
    """Swapped and recoloured versions of each pair whose features are cached."""
    made: NonNegativeInt = 0
    """Pairs that are made from footprints, and captioned from what is known of their changes."""
    min_word_count: PositiveInt = 3
    consensus: bool = False
    """Whether a caption counts for more the more it shares with the pair's others."""


class Config(_Section):
    name: str | None = None
    """The model's name in results; by default, the run folder's."""
    seed: NonNegativeInt = 0
    gsd: PositiveFloat | Literal["data"]
    """Metres per pixel at which the model works; "data" keeps the dataset's own."""
    backbone_weights: str = IMAGENET
    """"imagenet" (from the Hugging Face hub), "random", or a safetensors file."""
    restart: tuple[Part, ...] = ()
    """With ``--from``: the parts to train afresh, whose shape may then differ."""
    augment: bool = True
    steps: PositiveInt
    """Denoising steps that the model takes by default."""
    beams: PositiveInt = 5
    least_confidence: float = Field(default=0.0, ge=0, lt=1)
    """The model maps no object that is less likely than this to be real."""
    validation_steps: PositiveInt | None = None
    """Denoising steps for validation and for the captioner's features; by default, ``steps``."""
    validation_tiles: PositiveInt = 512
    accumulation: PositiveInt = 1
    precision: Literal["no", "bf16", "fp16"] | None = None
    """Mixed precision; by default, what accelerate is set to."""
    eight_bit: bool = False
    """Whether the finished model's encoder runs mostly in 8 bits on a CPU."""
    loader_workers: NonNegativeInt = 0
    network: NetworkConfig = NetworkConfig()
    schedule: Schedule = Schedule()
    masks: MaskConfig
    captions: CaptionConfig

    def inherits(self, part: Part, source: object) -> bool:
        """Whether a run from the model ``source``, if any, keeps that part of it."""
        return source is not None and part not in self.restart

    @model_validator(mode="after")
    def _steps_fit_the_schedule(self) -> Self:
        if max(self.steps, self.validation_steps or 0) > self.schedule.timesteps:
            raise ValueError("steps and validation_steps cannot exceed schedule.timesteps")
        return self


_EARLY_BACKBONE = tuple(f"encoder.backbone.{part}" for part in ("conv1", "bn1", "layer1"))
_EARLY_TRANSFORMER = tuple(
    f"encoder.backbone.{part}" for part in ("embeddings", "blocks.0", "blocks.1", "blocks.2")
)
_CAPTION_STAGE = {
    "epochs": 8,
    "batch": 32,
    "learning_rate": 1e-2,
    "weight_decay": 0.8,
    "consensus": True,
}
_PAPER_STAGE = {
    "epochs": 200,
    "batch": 8,
    "optimizer": "adam",
    "learning_rate": 5e-5,
    "momentum": 0.99,
    "weight_decay": 5e-4,
    "anneal": False,
    "validations": 40,
}
PRESETS: dict[str, Settings] = {
    "default": {
        "gsd": 1.0,
        "steps": 1,
        "masks": {
            "epochs": 5,
            "batch": 16,
            "learning_rate": 6e-3,
            "backbone_rate": 2.5,
            "weight_decay": 0.02,
            "frozen": _EARLY_BACKBONE,
            "mosaics": 0.5,
        },
        "captions": _CAPTION_STAGE,
    },
    "dinov2": {
        "gsd": 0.5,
        "steps": 1,
        "least_confidence": 0.7,
        "eight_bit": True,
        "validation_tiles": 96,
        "network": {
            "tile": 256,
            "backbone": "dinov2",
            "difference_widths": (8, 24, 48, 64),
            "change_width": 36,
            "edge_width": 8,
            "cover_width": COVER_WIDTH,
            "gated": True,
            "topics": True,
            "hue_cell": 4,
            "denoiser_widths": (12, 24, 32, 48),
            "caption_pooling": 2,
        },
        "masks": {
            "epochs": 5,
            "batch": 4,
            "learning_rate": 4e-3,
            "backbone_rate": 0.015,
            "weight_decay": 0.02,
            "frozen": _EARLY_TRANSFORMER,
            "mosaics": 0.3,
            "made_changes": 0.45,
            "car_parks": 0.04,
            "vehicles": 0.12,
            "gardens": 0.2,
            "lean": 0.25,
            "hidden": 0.07,
            "halls": 0.05,
            "strangers": 0.4,
            "size_power": 0.4,
            "object_weight": 0.15,
            "denoised_share": 0.5,
        },
        "captions": _CAPTION_STAGE | {"views": 2},
    },
    "paper": {
        "gsd": "data",
        "steps": 1000,
        "validation_steps": 50,
        "schedule": {"temperature": 0.7},
        "network": {
            "tile": 256,
            "backbone": "resnet50",
            "backbone_stages": 4,
            "difference_widths": (128, 128, 256, 256),
            "change_width": 192,
            "denoiser_widths": (96, 128, 256, 512),
            "prediction": "preconditioned",
            "signal": 1.0,
            "caption_width": 512,
            "caption_heads": 8,
            "caption_layers": 3,
            "dropout": 0.1,
        },
        "masks": _PAPER_STAGE,
        "captions": _PAPER_STAGE,
    },
}
FINE_TUNING_RATE = 0.25
"""With ``--from``, the share of the preset's learning rates that applies."""


def resolve_config(
    preset: str,
    file: Path | None,
    source: ModelCard | None,
    footprints: bool = False,
    overrides: Sequence[str] = (),
) -> Config:
    """The preset, amended by the model to fine-tune, by the data, by the file and by ``--set``."""
    if preset not in PRESETS:
        raise SettingsError(f"--preset {preset}", "is unknown", f"give {' or '.join(PRESETS)}")
    settings = PRESETS[preset]
    if source:
        settings = _amended(settings, _fine_tuning(settings, source))
    if footprints and not settings.get("network", {}).get("cover_width"):
        settings = _amended(settings, {"network": {"cover_width": COVER_WIDTH}})
    asked = asked_settings(file, overrides)
    if _validated(_amended(settings, asked), file, overrides).network.has_own_backbone:
        settings = _amended(settings, {"masks": {"frozen": ()}})  # Those are parts of a ResNet.
    return _validated(_amended(settings, asked), file, overrides)


def asked_settings(file: Path | None, overrides: Sequence[str]) -> Settings:
    """What the user wrote: in the file, and then as ``key=value``."""
    return reduce(_amended, map(_parse_override, overrides), _read_toml(file) if file else {})


def keeps_to(config: Config, file: Path | None, overrides: Sequence[str]) -> bool:
    """Whether the user asks for nothing but what ``config`` has."""
    asked = _amended(config.model_dump(), asked_settings(file, overrides))
    return _validated(asked, file, overrides) == config


def _parse_override(text: str) -> Settings:
    """A value that is not TOML is a word, as a shell takes its quotation marks away."""
    key, _, value = text.partition("=")
    for spelling in (value, json.dumps(value.strip(), ensure_ascii=False)) if value else ():
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(f"{key} = {spelling}")
    raise SettingsError(f"--set {text}", "is not key=value", "write it like masks.epochs=20")


def _validated(settings: Settings, file: Path | None, overrides: Sequence[str]) -> Config:
    origin = " or ".join(filter(None, [str(file or ""), "--set" * bool(overrides)])) or "--from"
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise SettingsError(
            origin, faults(error), "see the table of settings in docs/training.md"
        ) from error


def _fine_tuning(preset: Settings, source: ModelCard) -> Settings:
    rates = {
        stage: {"learning_rate": preset[stage]["learning_rate"] * FINE_TUNING_RATE}
        for stage in ("masks", "captions")
    }
    rates["masks"]["mosaics"] = 0  # Corrections hold few changes, which would be learned by heart.
    kept = {"gsd", "steps", "beams", "least_confidence", "network", "schedule"}
    return rates | source.model_dump(include=kept)


def _amended(settings: Settings, changes: Settings) -> Settings:
    return settings | {
        key: _amended(settings[key], value)
        if isinstance(value, dict) and isinstance(settings.get(key), dict)
        else value
        for key, value in changes.items()
    }


def _read_toml(file: Path) -> Settings:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(file, f"cannot be read ({error.strerror})", "check the path") from error
    except ValueError as error:
        raise SettingsError(file, f"is not TOML ({error})", "mend it; save it as UTF-8") from error
