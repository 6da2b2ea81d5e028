"""What the sampled mask and FGCF each add to the masks and to the captions: the paper's table III.

    python benchmarks/ablation.py PAIRS --model 50cm --figure fgcf.png

PAIRS has masks and captions in the LEVIR-MCI layout, each pair of about one tile. The denoiser
never teaches the encoder, so the model's own serves every arm without favouring any, and each pair
is encoded once. Each seed then trains a new denoiser and a new decoder for each arm.
"""

import argparse
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy import stats
from torch import Tensor, nn

from terradiff.datasets.layouts import open_dataset
from terradiff.datasets.pairs import Pair
from terradiff.imagery.resample import resize_image, resize_labels
from terradiff.imagery.whole import read_image
from terradiff.inference.backends.onnx_backend import OnnxBackend
from terradiff.inference.backends.torch_backend import TorchBackend, stored_config
from terradiff.inference.caption_search import search_captions
from terradiff.inference.card import ModelCard
from terradiff.inference.model_files import ModelFiles, read_model
from terradiff.inference.vocabulary import MAX_TOKENS, PAD, Vocabulary
from terradiff.metrics.captions import caption_scores
from terradiff.metrics.masks import change_f1, confusion
from terradiff.network.net import MaskApproxNet, normalised
from terradiff.sequences import spread
from terradiff.training.config import StageConfig
from terradiff.training.run.optimizer import annealed, build_optimizer, set_rates
from terradiff.training.stages.caption_losses import CaptionObjective
from terradiff.training.stages.mask_losses import denoiser_loss

DENOISER = StageConfig(epochs=1, batch=4, learning_rate=4e-3)
DECODER = StageConfig(epochs=12, batch=32, learning_rate=8e-3, weight_decay=0.8)
ARMS = ("DiffImage alone", "Sampled mask", "Sampled mask, with FGCF")
COLUMNS = ("Mask F1", "BLEU-4", "CIDEr-D")


class Encoded(NamedTuple):
    pairs: Sequence[Pair]
    before: Tensor
    after: Tensor
    labels: Tensor
    diffimage: Tensor
    context: Tensor

    def pictures(self, chosen: Tensor) -> tuple[Tensor, Tensor]:
        return normalised(self.before[chosen]), normalised(self.after[chosen])


def encoded(root: Path, split: str, most: int, files: ModelFiles) -> Encoded:
    dataset, backend, shape = open_dataset(root), OnnxBackend(files), (files.card.tile,) * 2
    pairs, rows = spread(dataset.pairs(split), most), []
    for pair in pairs:
        dates = [resize_image(read_image(path), shape)[None] for path in (pair.before, pair.after)]
        compared = backend.compare(*map(backend.encode, dates))
        labels = resize_labels(np.uint8(dataset.read_mask(pair) == 1), shape)[None]
        rows.append((*dates, labels, compared.diffimage, compared.context))
    return Encoded(pairs, *(torch.tensor(np.concatenate(each)) for each in zip(*rows, strict=True)))


def fit(part: nn.Module, config: StageConfig, count: int, loss: Callable[[Tensor], Tensor]) -> None:
    """``loss`` is of the pairs at some places."""
    order = torch.cat([torch.randperm(count) for _ in range(round(config.epochs))])
    batches, optimizer = order.split(config.batch), build_optimizer(part.train(), config, 1)
    for step, chosen in enumerate(batches):
        set_rates(optimizer, annealed(step, len(batches)))
        optimizer.zero_grad()
        loss(chosen).backward()
        optimizer.step()
    part.eval()


def train_denoiser(network: MaskApproxNet, data: Encoded, card: ModelCard) -> None:
    levels = torch.tensor(card.schedule.alpha_bars()).float()

    def loss(chosen: Tensor) -> Tensor:
        labels, level = data.labels[chosen].long(), levels[torch.randint(len(levels), chosen.shape)]
        given = *data.pictures(chosen), data.diffimage[chosen], labels, torch.ones(labels.shape)
        return denoiser_loss(network.denoiser, *given, level)

    fit(network.denoiser, DENOISER, len(data.pairs), loss)


@torch.no_grad()
def sampled(network: MaskApproxNet, data: Encoded, card: ModelCard) -> tuple[Tensor, Tensor]:
    """The masks after one step from pure noise, and all that the decoder then reads."""
    level, masks, features = float(card.schedule.alpha_bars()[-1]), [], []
    for chosen in torch.arange(len(data.pairs)).split(DENOISER.batch):
        diffimage = data.diffimage[chosen]
        condition = network.denoiser.condition(*data.pictures(chosen), diffimage)
        noisy, levels = torch.randn_like(diffimage), torch.full(chosen.shape, level)
        step = network.denoise(noisy, levels, condition, diffimage)
        masks.append(step["probabilities"][:, 0] > 0.5)
        features.append(torch.cat([data.context[chosen], step["features"]], dim=1))
    return torch.cat(masks), torch.cat(features)


def unsampled(data: Encoded, width: int) -> tuple[Tensor, Tensor]:
    """Like `sampled`, with DiffImage's masks, and zeros for what the denoiser would tell."""
    missing = width - data.context.shape[1]
    return data.diffimage[:, 0] > 0, nn.functional.pad(data.context, (0, 0, 0, 0, 0, missing))


def train_decoder(network: MaskApproxNet, data: Encoded, features: Tensor, words: Vocabulary):
    objective = CaptionObjective(network.captioner)

    def loss(chosen: Tensor) -> Tensor:
        sentences = torch.full((len(chosen), 1, MAX_TOKENS), PAD)
        for row, pair in enumerate(data.pairs[index] for index in chosen):
            caption = pair.captions[torch.randint(len(pair.captions), ())]
            tokens = words.encode(caption, bool(pair.changed))
            sentences[row, 0, : len(tokens)] = torch.tensor(tokens)
        batch = {"features": features[chosen], "sentences": sentences}
        return sum(objective(batch | {"weights": torch.ones(len(chosen), 1)}).values())

    fit(objective, DECODER, len(data.pairs), loss)


def trial(
    arm: str, seed: int, train: Encoded, test: Encoded, card: ModelCard
) -> tuple[list[float], Tensor]:
    """The scores of `COLUMNS`, and the masks."""
    torch.manual_seed(seed)
    words = Vocabulary(sorted({w for pair in train.pairs for said in pair.captions for w in said}))
    config = stored_config(card).model_copy(update={"fgcf": arm == ARMS[2]})
    network = MaskApproxNet(config, len(card.classes), len(words)).eval()
    if arm == ARMS[0]:
        width = network.captioner.reader.project[0].num_features
        (_, learned), (masks, features) = (unsampled(data, width) for data in (train, test))
    else:
        train_denoiser(network, train, card)
        (_, learned), (masks, features) = (sampled(network, data, card) for data in (train, test))
    train_decoder(network, train, learned, words)
    found = (search_captions(TorchBackend(network), each, card.beams) for each in features.numpy())
    captions = [words.decode(sentences[0]).split() for _, sentences in found]
    scores = caption_scores(captions, [pair.captions for pair in test.pairs])
    f1 = change_f1(confusion(masks.byte().numpy(), test.labels.numpy(), 1))
    return [f1, scores["bleu4"], scores["cider_d"]], masks


def row(name: str, by_seed: np.ndarray, sign: str = "") -> str:
    """With Student's interval, which counts the luck of training."""
    cells = []
    for column in by_seed.T:
        mean, reach = (
            statistics.mean(column),
            stats.t.ppf(0.975, len(column) - 1) * stats.sem(column),
        )
        cells.append(f"{mean:{sign}.1f} [{mean - reach:{sign}.1f}, {mean + reach:{sign}.1f}]")
    return f"| {name} | {' | '.join(cells)} |"


def draw_figure_8(test: Encoded, masks: Sequence[Tensor], path: Path) -> None:
    """Five changed pairs: both dates, the true mask, and each arm's."""
    chosen = spread(test.labels.flatten(1).any(dim=1).nonzero()[:, 0].tolist(), 5)
    greys = (
        255 * each[chosen, ..., None].byte().repeat(1, 1, 1, 3) for each in (test.labels, *masks)
    )
    panels = torch.cat([test.before[chosen], test.after[chosen], *greys], dim=2)
    Image.fromarray(panels.flatten(0, 1).numpy()).save(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--model", default="bundled")
    parser.add_argument("--split", default="val", help="the one that is scored")
    parser.add_argument("--most", type=int, default=800, help="pairs of each split")
    parser.add_argument("--seeds", type=int, default=3, help="two or more")
    parser.add_argument("--figure", type=Path)
    arguments = parser.parse_args()

    files, scores, masks = read_model(arguments.model), defaultdict(list), {}
    splits = "train", arguments.split
    train, test = (encoded(arguments.pairs, split, arguments.most, files) for split in splits)
    print(f"| {len(test.pairs)} pairs | {' | '.join(COLUMNS)} |\n|---|---|---|---|")
    for arm in ARMS:
        for seed in range(arguments.seeds):
            own, masks[arm] = trial(arm, seed, train, test, files.card)
            scores[arm].append(own)
        print(row(arm, np.array(scores[arm])), flush=True)
    gains = np.diff(list(scores.values()), axis=0)
    for name, gain in zip(("The sampled mask adds", "FGCF adds"), gains, strict=True):
        print(row(name, gain, "+"))
    if arguments.figure:
        draw_figure_8(test, list(masks.values()), arguments.figure)


if __name__ == "__main__":
    main()
