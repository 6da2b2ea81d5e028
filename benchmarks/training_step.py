"""Where the time of a step of mask training goes, in milliseconds for each pair.

    python benchmarks/training_step.py SCENES --gsd 1

``SCENES`` is any dataset with masks. One row is the default preset, and one the network of the
model `1m`. The weights are random, which takes as long as any others.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import numpy as np
import torch
from torch.utils.data import default_collate

from terradiff.inference.card import ModelCard
from terradiff.inference.model_files import read_model
from terradiff.network.net import MaskApproxNet
from terradiff.progress import silent
from terradiff.training.config import Config, resolve_config
from terradiff.training.data.corpus import open_corpus
from terradiff.training.data.examples import Examples
from terradiff.training.data.preparation import Preparation
from terradiff.training.run.optimizer import build_optimizer
from terradiff.training.stages.mask_stage import MaskStage

SETTINGS = {
    "The default preset": None,
    "The model `1m`": "1m",
}
PAIRS = 20


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenes", type=Path)
    parser.add_argument("--gsd", type=float, default=0.5)
    parser.add_argument("--steps", type=int, default=6, help="whose median is taken")
    parser.add_argument("--set", action="append", default=[], help="as in terradiff train")
    arguments = parser.parse_args()
    corpus = open_corpus([arguments.scenes])
    classes = tuple(corpus.classes())
    corpus = replace(corpus, train=corpus.train[:PAIRS], val=corpus.val[:1])

    print("| Milliseconds a pair | Data | Forward | Backward | Optimiser |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        preparation = Preparation(arguments.gsd, 1.0, classes, labeller=None)
        examples = preparation.examples(corpus, Path(scratch), silent)
        card = read_model("1m").card.model_copy(update={"classes": classes})
        for name, source in SETTINGS.items():
            config = resolve_config(
                "default", None, card if source else None, overrides=arguments.set
            )
            parts = step_times(config, examples, card, arguments.steps)
            print(f"| {name} | {' | '.join(f'{part:.0f}' for part in parts)} |", flush=True)


def step_times(config: Config, examples: Examples, card: ModelCard, steps: int) -> np.ndarray:
    network = MaskApproxNet(config.network, len(card.classes), 1).to(
        memory_format=torch.channels_last
    )
    stage, size = MaskStage(network, config, examples, card), config.masks.batch
    objective = stage.objective().train()
    optimizer = build_optimizer(objective, stage.config, stage.backbone_rate)
    rows = []
    for step in range(steps):
        times = [perf_counter()]
        batch = default_collate([stage[step * size + index] for index in range(size)])
        times.append(perf_counter())
        loss = sum(objective(batch).values())
        times.append(perf_counter())
        loss.backward()
        times.append(perf_counter())
        optimizer.step()
        optimizer.zero_grad()
        rows.append(np.diff([*times, perf_counter()]))
    return 1000 * np.median(rows, axis=0) / size


if __name__ == "__main__":
    main()
