"""The paper's noise prediction, as it is written and preconditioned, beside its DiffImage.

    python benchmarks/noise_prediction.py PAIRS

PAIRS holds pairs of 128 px at 1 m, with masks, in the splits train and val. Each setting trains a
small denoiser on the bundled encoder's DiffImage, with the loss and the samplers of ``train``.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from terradiff.datasets.layouts import open_dataset
from terradiff.imagery.whole import read_image
from terradiff.inference.schedule import Schedule
from terradiff.metrics.masks import confusion, pixel_tally
from terradiff.metrics.significance import estimate, paired_test
from terradiff.network.denoiser import Denoiser
from terradiff.network.net import normalised
from terradiff.torch import Network, ddim, ddpm, sample_masks
from terradiff.training.stages.mask_losses import denoiser_loss

BATCH, WIDTHS = 8, (12, 16, 24, 32)
SAMPLINGS = {
    "preconditioned": [(ddim, 50, 1.0), (ddim, 50, 0.7), (ddpm, 1000, 0.7)],
    "noise": [(ddim, 50, 1.0), (ddim, 50, 0.7), (ddpm, 1000, 1.0)],
}
"""For each prediction: samplers, with their steps and temperatures."""


def changed_pairs(root: Path, split: str, every: int) -> list[torch.Tensor]:
    """Both dates and the labels, of one pair in ``every`` if it has a change."""
    dataset = open_dataset(root)
    masks = ((pair, dataset.read_mask(pair)) for pair in dataset.pairs(split)[every // 2 :: every])
    rows = [
        (read_image(pair.before), read_image(pair.after), mask.astype(np.int64))
        for pair, mask in masks
        if mask.any()
    ]
    return [torch.tensor(np.stack(column)) for column in zip(*rows, strict=True)]


@torch.no_grad()
def diffimages(network: Network, before: torch.Tensor, after: torch.Tensor) -> torch.Tensor:
    return torch.cat(list(map(network, before.split(BATCH), after.split(BATCH))))


def trained(network: Network, prediction: str, data: list[torch.Tensor], steps: int) -> Denoiser:
    torch.manual_seed(0)
    changes = {"prediction": prediction, "signal": 1.0, "denoiser_widths": WIDTHS}
    denoiser = Denoiser(network.config.model_copy(update=changes), network.class_count)
    optimizer = torch.optim.Adam(denoiser.to(memory_format=torch.channels_last).parameters(), 3e-3)
    decline = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    levels = torch.tensor(Schedule().alpha_bars(), dtype=torch.float32)
    for _ in range(steps):
        chosen = torch.randint(len(data[0]), (BATCH,))
        before, after, labels, diffimage = (each[chosen] for each in data)
        images, alpha_bar = map(normalised, (before, after)), levels[torch.randint(1000, (BATCH,))]
        optimizer.zero_grad()
        weights = torch.ones_like(labels)
        denoiser_loss(denoiser, *images, diffimage, labels, weights, alpha_bar).backward()
        optimizer.step()
        decline.step()
    return denoiser.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--model", default="1m", help="The model whose encoder is kept.")
    parser.add_argument("--steps", type=int, default=150, help="Of training, 8 pairs each.")
    parser.add_argument("--every", type=int, default=14, help="Score one val pair in this many.")
    arguments = parser.parse_args()

    network = Network.load(arguments.model)
    data = changed_pairs(arguments.pairs, "train", 6)
    data.append(diffimages(network, *data[:2]))
    before, after, labels = changed_pairs(arguments.pairs, "val", arguments.every)

    def tally(changed: torch.Tensor):
        found = changed[:, 0].numpy().astype(np.uint8)
        counts = [confusion(*both, 1) for both in zip(found, labels.numpy(), strict=True)]
        return pixel_tally(np.array(counts), ["building"])

    reference = tally(diffimages(network, before, after) > 0)
    print(f"{len(data[0])} pairs train, {len(labels)} score. DiffImage:", estimate(reference)["f1"])
    for prediction, samplings in SAMPLINGS.items():
        network.denoiser = trained(network, prediction, data, arguments.steps)
        for sampler, steps, temperature in samplings:
            changes = {"signal": 1.0, "schedule": Schedule(temperature=temperature)}
            network.card = network.card.model_copy(update=changes)
            own = tally(sample_masks(network, before, after, steps, sampler) > 0.5)
            f1, gap = estimate(own)["f1"], paired_test(own, reference)["f1"]
            print(
                f"| {prediction} | {steps} ({sampler.__name__.upper()}) | {temperature:g} "
                f"| {f1.value:.1f} [{f1.low:.1f}, {f1.high:.1f}] "
                f"| {gap.value:+.1f} [{gap.low:+.1f}, {gap.high:+.1f}] |",
                flush=True,
            )


if __name__ == "__main__":
    main()
