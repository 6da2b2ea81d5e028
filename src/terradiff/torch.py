"""The network, a dataset, the losses and the sampler, for a training loop of your own."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypedDict

from terradiff.extras import require_extra

require_extra("terradiff.torch", "train", "torch", "onnx")

import numpy as np
import torch
from pydantic import ValidationError
from torch import Tensor

from terradiff.datasets.layouts import open_dataset
from terradiff.datasets.reading import open_pair
from terradiff.errors import DatasetError, OutputError, SettingsError
from terradiff.imagery.resample import regrid_labels
from terradiff.inference.backends.torch_backend import stored_config
from terradiff.inference.card import ModelCard
from terradiff.inference.model_files import CARD, read_model
from terradiff.inference.samplers import ddim, ddpm
from terradiff.inference.schedule import Schedule
from terradiff.inference.vocabulary import Vocabulary
from terradiff.network.config import NetworkConfig
from terradiff.network.encoder.encoder import TOPICS
from terradiff.network.net import MaskApproxNet, normalised
from terradiff.options import PathName
from terradiff.storage.documents import faults
from terradiff.training.config import resolve_config
from terradiff.training.data.examples import NO, UNLABELLED, YES
from terradiff.training.export.model import export_model
from terradiff.training.run.plan import UNKNOWN_TERMS
from terradiff.training.stages.mask_losses import UNKNOWN, MaskObjective

__all__ = ["Batch", "Network", "PairDataset", "ddim", "ddpm", "mask_losses", "sample_masks"]


class Batch(TypedDict):
    """One item of a `PairDataset`, or N of them stacked."""

    before: Tensor
    after: Tensor
    """8-bit (H, W, 3)."""
    labels: Tensor
    """(H, W): 0 where unchanged, and k for the k-th class."""
    removed: Tensor
    """(H, W): whether a change there is a removal."""


class Network(MaskApproxNet):
    """Mask Approximation Net with random weights. ``settings`` are the keys of ``[network]``."""

    def __init__(
        self, classes: Sequence[str] = ("building",), resolution: float = 1.0, **settings: Any
    ) -> None:
        try:
            config = NetworkConfig(**settings)
        except ValidationError as error:
            remedy = "see the table of settings in docs/training.md"
            raise SettingsError(
                "Network", f"has wrong settings: {faults(error)}", remedy
            ) from error
        super().__init__(config, len(classes), len(Vocabulary(())))
        self.card = ModelCard(
            name="untitled",
            terms=UNKNOWN_TERMS,
            gsd=resolution,
            tile=config.tile,
            classes=tuple(classes),
            steps=1,
            beams=1,
            schedule=Schedule(),
            signal=config.signal,
            words=(),
            network=config.model_dump(mode="json"),
        )

    @classmethod
    def load(cls, model: PathName | None = None, backbone: str | None = None) -> Self:
        """Any model that ``compare`` takes. Naming its own ``backbone`` allows that import."""
        files = read_model(model)
        card, network = files.card, cls.__new__(cls)
        sizes = len(card.classes), len(Vocabulary(card.words))
        MaskApproxNet.__init__(network, stored_config(card, backbone), *sizes)
        network.load_state_dict({name: torch.tensor(each) for name, each in files.weights.items()})
        network.card = card
        return network.eval()

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        """Two 8-bit (N, H, W, 3) stacks → DiffImage's logits against no change, (N, K, H, W)."""
        return self.encoder(normalised(before), normalised(after)).diffimage

    def save(self, folder: PathName, *, terms: str = "", overwrite: bool = False) -> None:
        """Write a model that ``compare`` loads. ``terms`` of use join those that it has."""
        path = Path(folder)
        if path.is_file() or (any(path.glob("*")) and not (overwrite and (path / CARD).exists())):
            remedy = "choose a new folder, or replace a model with overwrite=True"
            raise OutputError(path, "is not an empty folder", remedy)
        known = self.card.terms.removeprefix(UNKNOWN_TERMS)
        terms = f"{known} {'' if terms in known else terms}".strip() or UNKNOWN_TERMS
        card = self.card.model_copy(update={"name": path.resolve().name, "terms": terms})
        export_model(self, card, path)


class PairDataset(torch.utils.data.Dataset[Batch]):
    """A split's pairs that have masks, at ``resolution`` metres per pixel.

    Each item is a random square of ``tile`` pixels, black past a smaller pair's edge. ``gsd`` is
    the pixel size of images that have no georeference.
    """

    def __init__(
        self,
        root: PathName,
        split: str = "train",
        *,
        tile: int = 128,
        resolution: float = 1.0,
        gsd: float | None = None,
    ) -> None:
        self._dataset = dataset = open_dataset(Path(root))
        self._pairs = [pair for pair in dataset.pairs(split) if pair.mask]
        if not self._pairs:
            raise DatasetError(root, f"has no masks in {split}", "add them in label/")
        self._tile, self._resolution, self._gsd = tile, resolution, gsd or dataset.gsd
        self.classes, self.terms = dataset.classes, dataset.terms

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, index: int) -> Batch:
        pair, tile = self._pairs[index], self._tile
        with open_pair(pair, self._resolution, self._gsd) as scene:
            top, left = (int(torch.randint(max(n - tile, 0) + 1, ())) for n in scene.grid.shape)
            before, after, observed = scene.read(top, left, tile, tile)

        def cropped(labels: Any) -> Tensor:
            whole = np.pad(regrid_labels(labels, scene.native, scene.grid), (0, tile))
            return torch.tensor(whole[top : top + tile, left : left + tile] * observed)

        labels = self._dataset.read_mask(pair, scene.native)
        removed = self._dataset.read_removals(pair, labels)
        return Batch(
            before=torch.tensor(before),
            after=torch.tensor(after),
            labels=cropped(labels).long(),
            removed=cropped(labels * (False if removed is None else removed)) > 0,
        )


def mask_losses(network: Network, batch: Batch) -> dict[str, Tensor]:
    """The named losses of ``train``'s first stage, to be summed. Half the pairs are swapped."""
    labels = batch["labels"]
    count, device = len(labels), labels.device
    levels = torch.tensor(network.card.schedule.alpha_bars(), dtype=torch.float32, device=device)
    no_cover = torch.full_like(batch["before"], UNLABELLED)
    config = resolve_config("default", None, None, overrides=["augment=false", "masks.frozen=[]"])
    return MaskObjective(network, config)(
        {
            "before": batch["before"],
            "after": batch["after"],
            "labels": labels,
            "built": torch.where(batch["removed"], NO, YES),
            "before_cover": no_cover,
            "after_cover": no_cover,
            "emphasis": torch.ones(labels.shape, device=device),
            "changed": labels.flatten(1).any(dim=1).float(),
            "topics": torch.full((count, len(TOPICS)), UNKNOWN, device=device),
            "alpha_bar": levels[torch.randint(len(levels), (count,))],
        }
    )


@torch.no_grad()
def sample_masks(
    network: Network,
    before: Tensor,
    after: Tensor,
    steps: int = 1,
    sampler: Callable[..., Tensor] = ddim,
) -> Tensor:
    """Run the reverse process from pure noise: each class's probability, (N, K, H, W)."""
    card, pairs = network.card, network.compare_images(before, after)
    if not 0 < steps <= (most := card.schedule.timesteps):
        raise SettingsError("steps", f"{steps} is out of range", f"give 1 to {most}")

    def denoise(noisy: Tensor, alpha_bar: float) -> Tensor:
        levels = noisy.new_full((len(noisy),), alpha_bar)
        found = network.denoise(noisy, levels, pairs["condition"], pairs["diffimage"])
        return card.signal * (2 * found["probabilities"] - 1)

    def noise(_: int) -> Tensor:
        return card.schedule.temperature * torch.randn_like(pairs["diffimage"])

    return (sampler(denoise, noise, card.schedule.sampling_levels(steps)) / card.signal + 1) / 2
