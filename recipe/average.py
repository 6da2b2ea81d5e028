"""Average a model's weights with those of one that was fine-tuned from it.

    python recipe/average.py MODEL TUNED OUT

The mean keeps most of what tuning taught, and loses less of what the model knew.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from terradiff.inference.model_files import read_model
from terradiff.inference.torch_backend import network_of
from terradiff.training.export import export_model

TUNED_SHARE = 0.3


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("model", "tuned", "out"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} exists; choose a new folder")

    model, tuned = read_model(arguments.model), read_model(arguments.tuned)
    weights = {
        name: (1 - TUNED_SHARE) * own.astype(float)
        + TUNED_SHARE * tuned.weights[name].astype(float)
        for name, own in model.weights.items()
    }
    export_model(network_of(replace(tuned, weights=weights)), tuned.card, arguments.out)


if __name__ == "__main__":
    main()
