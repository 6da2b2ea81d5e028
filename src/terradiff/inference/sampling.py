"""How many diffusion steps and samples to draw, and from which seed."""

from dataclasses import dataclass

from terradiff.errors import SettingsError

MAX_SAMPLES = 64
MAX_SEED = 2**63 - 1


@dataclass(frozen=True)
class Sampling:
    steps: int | None = None
    """Denoiser passes per sample. None is the model's own choice; 0 is DiffImage's own mask."""
    samples: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        if self.steps is not None and self.steps < 0:
            raise SettingsError("--steps", f"{self.steps} is negative", "give 0 or more")
        if not 1 <= self.samples <= MAX_SAMPLES:
            raise SettingsError(
                "--samples", f"{self.samples} is out of range", f"give 1 to {MAX_SAMPLES}"
            )
        if not 0 <= self.seed <= MAX_SEED:
            raise SettingsError("--seed", f"{self.seed} is out of range", f"give 0 to {MAX_SEED}")
