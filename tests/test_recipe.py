"""The recipe's own script, data and settings, on drawn images and a narrow network."""

import json
import math
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import terradiff
from terradiff.demo.drawing import GSD, draw_pair
from terradiff.training.export.model import export_model
from tests.drawn_data import draw_data
from tests.tiny import SIZES, random_network
from tests.training.runs import metrics

RECIPE = Path(__file__).parents[1] / "recipe"
TOWN = RECIPE / "town.toml"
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
    export_model(*random_network(["building"], tile=128, edge_width=4, topics=True), out / "0.2.0")
    (programs / "terradiff").write_text(LISTING)
    (programs / "terradiff").chmod(0o755)
    (out / "blend").mkdir()  # It can be made only once the stages before it have run.
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [RECIPE / "retrain", draw_data(data), out]
    subprocess.run(command, check=True, env=os.environ | {"PATH": path})
    return out


@pytest.fixture
def commands(out):
    return [shlex.split(line) for line in (out / "commands").read_text().splitlines()]


@pytest.fixture
def train(cli, out, monkeypatch):
    """Run a command in ``out``, see that it took a step, and return its model's folder."""
    monkeypatch.chdir(out)

    def run(*command):
        finished = cli(*command)
        assert finished.status == 0, finished.stderr
        folder = out / value_of("--out", command)
        if not folder.name.startswith("5-"):  # The last stages only calibrate.
            losses = [loss for line in metrics(folder) for loss in line["losses"].values()]
            assert losses
            assert all(map(math.isfinite, losses))
        return folder / "model"

    return run


def value_of(flag, command):
    return command[command.index(flag) + 1]


def test_no_settings_of_the_recipe_go_unused(commands):
    used = {Path(value_of("--config", command)) for command in commands}
    assert {*used, TOWN} == set(RECIPE.glob("*.toml"))


def test_the_stages_end_in_a_model_for_each_resolution(train, commands, out):
    (out / "blend").rmdir()
    for command in commands:
        if value_of("--from", command) == "blend":
            blend = [sys.executable, RECIPE / "blend.py", "3-1m", "0.2.0", "blend"]
            subprocess.run(blend, check=True, cwd=out)
        train(*command, "--set=precision=no")  # Many processors are very slow at bfloat16.

    for name, gsd in (("1m", 1), ("50cm", 0.5)):
        model = terradiff.load(out / f"5-{name}")
        assert (model.card.name, model.card.cover) == (f"terradiff-{name}", ("building", "road"))
        assert model.compare(*draw_pair(), gsd=GSD, align=False).grid.resolution == gsd


def test_a_town_trains_without_levir(train):
    datasets = [f"data/{name}" for name in ("boston", "boston-roads", "world", "drone", "naip")]
    narrow = [f"--set=network.{key}={json.dumps(SIZES[key])}" for key in SIZES.keys() - {"tile"}]
    options = ["--config", TOWN, "--out", "town", "--set=backbone_weights=random", *narrow]

    card = terradiff.load(train("train", *datasets, *options)).card

    assert card.cover == ("building", "road")
    assert "LEVIR" not in card.terms
