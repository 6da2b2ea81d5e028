"""The recipe's own script, data and settings, on drawn images and a narrow network."""

import json
import math
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import terradiff
from terradiff.demo.drawing import GSD, draw_pair
from terradiff.inference.model_files import read_model
from terradiff.language import composing
from tests.drawn_data import draw_data
from tests.tiny import SIZES, TRANSFORMER
from tests.training.runs import metrics

RECIPE = Path(__file__).parents[1] / "recipe"
LISTING = """#!/usr/bin/env bash
{ printf "%q " "$@"; echo; } >> commands
"""

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the recipe is a bash script")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Where ``retrain`` has gathered the data, and has only listed its commands.

    One process then runs them all, and imports PyTorch once.
    """
    data, programs, out = (tmp_path_factory.mktemp(name) for name in ("data", "bin", "out"))
    (programs / "terradiff").write_text(LISTING)
    (programs / "terradiff").chmod(0o755)
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [RECIPE / "retrain", draw_data(data), out]
    subprocess.run(command, check=True, env=os.environ | {"PATH": path})
    return out


@pytest.fixture
def commands(out):
    return [shlex.split(line) for line in (out / "commands").read_text().splitlines()]


def value_of(flag, command):
    return command[command.index(flag) + 1]


def test_no_settings_of_the_recipe_go_unused(commands):
    used = {Path(value_of("--config", command)) for command in commands}
    assert used == set(RECIPE.glob("*.toml"))


def test_the_recipe_makes_two_models_that_share_a_backbone(cli, commands, out, monkeypatch):
    monkeypatch.chdir(out)
    sizes = SIZES | TRANSFORMER | {"tile": 64}
    narrow = [f"--set=network.{key}={json.dumps(value)}" for key, value in sizes.items()]
    brief = ["--set=backbone_weights=random", "--set=validation_tiles=4", "--set=loader_workers=0"]
    brief += [
        "--set=captions.made=4",
        "--set=captions.epochs=1",
        "--set=network.transformer_depth=6",
    ]
    for command in commands:
        finished = cli(*command, *narrow, *brief)
        assert finished.status == 0, finished.stderr
        lines = metrics(out / value_of("--out", command))
        assert lines
        assert all(math.isfinite(loss) for line in lines for loss in line["losses"].values())

    free, academic = read_model(out / "open"), read_model(out / "50cm")
    assert free.card.cover == academic.card.cover == ("building", "road", "hidden")
    assert ("LEVIR" in free.card.terms, "Google" in free.card.terms) == (False, False)
    assert "LEVIR" in academic.card.terms
    assert set(composing.WORDS) == set(free.card.words) < set(academic.card.words)
    shared = {
        name for name in free.weights if np.array_equal(free.weights[name], academic.weights[name])
    }
    assert {name for name in free.weights if ".backbone.blocks.0." in name} <= shared
    assert "encoder.cover.logits.weight" not in shared
    result = terradiff.compare(*draw_pair(), gsd=GSD, model=out / "50cm", cloud_mask=False)
    assert result.grid.resolution == 0.5
