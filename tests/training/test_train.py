import json
import os
import re
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from terradiff.inference.model import load_model
from terradiff.inference.model_files import read_model
from terradiff.inference.sampling import Sampling
from terradiff.training.run import loop
from terradiff.training.run.checkpoints import load_checkpoint
from terradiff.training.run.plan import Request
from tests.datasets import builders
from tests.training.runs import metrics, run, run_until, weights

STATISTIC = re.compile("running_mean|running_var|num_batches_tracked")


@pytest.fixture
def dataset(tmp_path):
    return builders.write_levir_mci(tmp_path / "data")


def test_a_tiny_network_overfits_and_samples_from_pure_noise(dataset, tmp_path, config_file):
    config = config_file(
        augment=False,
        masks={"epochs": 150, "learning_rate": 0.02, "backbone_rate": 1},
        captions={"epochs": 120, "learning_rate": 0.01},
    )
    run(dataset, tmp_path / "run", config)
    model = load_model(tmp_path / "run")

    assert model.card.classes == ("building", "road")
    assert model.card.no_change_caption in builders.NO_CHANGE
    for example in builders.draw_examples(roads=True)[:4]:
        changed = example.labels > 0
        for steps in (1, 4, 1000):
            found = model.detect(example.before, example.after, Sampling(steps, seed=steps))
            assert (found.labels != example.labels).sum() <= 4
        found = model.detect(example.before, example.after, Sampling())
        assert model.describe(found)[0].text in example.sentences
        assert (found.tile_change.item() > 0.5) == changed.any()
        swapped = model.detect(example.after, example.before, Sampling())
        assert (found.built[changed] > 0.5).all()
        assert (swapped.built[changed] < 0.5).all()


def test_a_resumed_run_equals_an_unbroken_one(dataset, tmp_path, config_file, monkeypatch):
    stage, network = {"epochs": 4, "validations": 2}, {"edge_width": 4, "topics": True}
    config = config_file(network, masks=stage | {"denoised_share": 0.5}, captions=stage)
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    run(dataset, whole, config)

    request = Request([dataset], broken, config=config, gsd=1, resume=True)
    run_until("Reading pairs", 3, request)
    run_until("Training masks", 3, request)  # One step past its last checkpoint.
    assert load_model(broken).card.words == ()
    reported = run_until("Sampling train features", 1, request)
    # Starting again would give the same weights too, so see that it did not.
    assert [done for task, done in reported if task == "Training masks"] == [3, 4]
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    run_until("Training captions", 1, request)
    reported = run_until("Calibrating", 1, request)
    assert next(each for each in reported if "Training" in each[0]) == ("Training captions", 2)
    run(dataset, broken, config, resume=True)

    torch.testing.assert_close(weights(broken), weights(whole), rtol=0, atol=0)
    assert metrics(broken) == metrics(whole)
    assert load_model(broken).sha256 == load_model(whole).sha256
    assert sorted(path.name for path in broken.iterdir() if path.name != "tensorboard") == [
        "best.safetensors",
        "curves.png",
        "last.safetensors",
        "metrics.jsonl",
        "model",
        "run.json",
        "samples.png",
    ]


@pytest.mark.parametrize("skipped", ["captions", "masks"])
def test_two_processes_equal_one_that_accumulates(dataset, tmp_path, config_file, skipped):
    one_stage = {skipped: {"epochs": 0}}
    run(dataset, tmp_path / "one", config_file(accumulation=2, **one_stage))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "terradiff", "train", dataset, "--gsd", "1"]
    command += ["--out", tmp_path / "two", "--config", config_file(**one_stage)]
    group = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "WORLD_SIZE": "2",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "ACCELERATE_USE_CPU": "true",
        "OMP_NUM_THREADS": "1",
    }
    workers = [subprocess.Popen(command, env=group | {"RANK": n, "LOCAL_RANK": n}) for n in "01"]
    try:
        assert [worker.wait(timeout=300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()

    # Batch norm's running statistics follow the first process's share of the pairs.
    one, two = (
        {name: tensor for name, tensor in weights(out).items() if not STATISTIC.search(name)}
        for out in (tmp_path / "one", tmp_path / "two")
    )
    torch.testing.assert_close(two, one, atol=1e-5, rtol=1e-4)


def test_mixed_precision_trains(dataset, tmp_path, config_file):
    # A process can choose its precision only once.
    masks = {"epochs": 6, "validations": 2}
    # Varied crops would differ in their losses by more than so short a run lowers them.
    config = config_file(precision="bf16", masks=masks, augment=False)
    command = ["train", dataset, "--gsd", "1", "--out", tmp_path / "run", "--config", config]
    subprocess.run([sys.executable, "-m", "terradiff", *command], check=True, timeout=300)
    first, second, _ = (sum(line["losses"].values()) for line in metrics(tmp_path / "run"))
    assert second < first
    run(
        dataset,
        tmp_path / "single",
        config_file(masks=masks, captions={"epochs": 0}, augment=False),
    )
    single = sum(metrics(tmp_path / "single")[0]["losses"].values())
    assert 1e-5 < abs(first / single - 1) < 0.1


@pytest.mark.parametrize(
    "write", [builders.write_levir_mci, builders.write_levir_cc, builders.write_whu_cdc]
)
def test_the_paper_preset_trains_resumes_and_evaluates(write, tmp_path, config_file, cli):
    dataset, out = write(tmp_path / "data"), tmp_path / "run"
    config = config_file(validation_steps=2, masks={"validations": 2})
    run_until("Training masks", 1, Request([dataset], out, preset="paper", config=config, gsd=1))
    assert cli("train", dataset, "--out", out, "--resume").status == 0
    assert [line["stage"] for line in metrics(out)] == ["masks", "masks", "captions"]

    card = read_model(out).card
    assert (card.steps, card.network["prediction"]) == (1000, "preconditioned")
    options = ("--split", "val", "--gsd", 1, "--steps", 3, "--no-meteor", "--json")
    report = json.loads(cli("evaluate", dataset, "--model", out, *options).stdout)
    assert report["pairs"]["all"] == 4
    assert f"|model:run@{load_model(out).sha256[:8]}|gsd:1|steps:3|" in report["signature"]
    assert (report["masks"] is None) == (write is builders.write_levir_cc)


def test_fine_tuning_adds_classes_and_words_and_keeps_what_was_learned(
    dataset, tmp_path, config_file
):
    run(builders.write_whu_cdc(tmp_path / "buildings"), tmp_path / "old", config_file())
    no_steps = config_file(masks={"epochs": 0}, captions={"epochs": 1, "learning_rate": 1e-12})
    run(dataset, tmp_path / "new", no_steps, source=str(tmp_path / "old"))
    old, new = read_model(tmp_path / "old"), read_model(tmp_path / "new")

    assert new.card.classes == (*old.card.classes, "road")
    assert new.card.words == (*old.card.words, "beside", "road")
    assert new.card.terms.count("Academic use only") == 1
    for name, tensor in old.weights.items():
        if "reader.project.0" not in name:  # Its statistics follow the new data.
            kept = new.weights[name][tuple(map(slice, tensor.shape))]
            np.testing.assert_allclose(kept, tensor, atol=1e-6, err_msg=name)


def test_masks_alone_give_a_model_without_captions(tmp_path, config_file, cli):
    dataset, out = builders.write_mask_folders(tmp_path / "data", size=80), tmp_path / "run"
    command = "train", dataset, "--out", out, "--config", config_file(), "--json"
    assert "the size of its pixels is unknown" in cli(*command).stderr
    finished = cli(*command, "--gsd", 0.5)
    assert list(json.loads(finished.stdout)["val"]) == ["mask_f1"]
    assert metrics(out)[0]["pairs_seen"] == 2 * 4 * 4  # 80 px at 0.5 m is 40 px: four tiles.

    model, example = load_model(out), builders.draw_examples()[0]
    assert model.describe(model.detect(example.before, example.after, Sampling()))[0].text == ""


def test_a_second_command_is_refused_and_a_killed_one_does_not_block(
    dataset, tmp_path, config_file, cli
):
    out, config = tmp_path / "run", config_file(captions={"epochs": 0})
    arguments = ["train", str(dataset), "--out", str(out), "--config", str(config), "--gsd", "1"]
    pause_at_work = (
        "import sys; from terradiff.training.run import train;"
        "from terradiff.cli.app import main;"
        "train._run_stages = lambda *_: (print(flush=True), sys.stdin.read()); main()"
    )
    command = [sys.executable, "-c", pause_at_work, *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        refusals = [cli(*arguments, flag) for flag in ("--resume", "--overwrite")]
        first.kill()
    for refusal in refusals:
        assert refusal.status == 2
        assert "another terradiff command is writing here" in refusal.stderr

    assert cli(*arguments, "--resume").status == 0
    assert load_checkpoint(out / "last.safetensors").position.stage == "finished"


def test_a_run_is_never_replaced_or_resumed_as_something_else(dataset, tmp_path, config_file, cli):
    out, config = tmp_path / "run", config_file(captions={"epochs": 0})
    run(dataset, out, config)
    (out / "notes.txt").write_text("mine")
    saved = (out / "last.safetensors").read_bytes()
    other = builders.write_whu_cdc(tmp_path / "other")
    for arguments, cause in [
        ((dataset,), "already holds a run"),
        ((other, "--resume"), "a change to the data"),
        ((dataset, "--resume", "--config", config_file(seed=1)), "a change to the settings"),
        ((dataset, "--resume", "--preset", "paper"), "a change to --preset"),
        ((dataset, "--resume", "--gsd", 2), "a change to --gsd"),
        ((dataset, "--overwrite", "--from", out, "--gsd", 1), "the model that --from names"),
        ((dataset, "--overwrite", "--from", out / "model/model.json"), "that --from names"),
    ]:
        finished = cli("train", *arguments, "--out", out)
        assert (finished.status, cause in finished.stderr) == (2, True), finished.stderr
    assert (out / "last.safetensors").read_bytes() == saved

    run(dataset, out, config_file(seed=1, captions={"epochs": 0}), overwrite=True)
    assert (out / "last.safetensors").read_bytes() != saved
    assert (out / "notes.txt").read_text() == "mine"

    (out / "last.safetensors").write_bytes(saved[:-100])
    assert (
        "last.safetensors: is missing or damaged"
        in cli("train", dataset, "--out", out, "--resume").stderr
    )


@pytest.mark.parametrize(
    ("settings", "culprits"),
    [
        ({"epoks": 1, "masks": {"lr": 1}}, ["unknown key epoks", "unknown key masks.lr"]),
        ({"network": {"tile": 100}}, ["network.tile", "multiple of 32"]),
        ({"accumulation": 3}, ["masks.batch", "multiple of 3"]),
        ({"masks": {"frozen": ["neck"]}}, ["no part neck"]),
        ({"backbone_weights": "absent.safetensors"}, ["absent.safetensors"]),
    ],
)
def test_bad_settings_are_named(dataset, tmp_path, config_file, cli, settings, culprits):
    flags = "--gsd", 1, "--config", config_file(**settings)
    finished = cli("train", dataset, "--out", tmp_path / "run", *flags)
    assert finished.status == 2
    assert all(culprit in finished.stderr for culprit in culprits), finished.stderr
    assert not (tmp_path / "run").exists()


def test_a_mask_of_the_wrong_size_is_named_and_can_be_mended(dataset, tmp_path, config_file, cli):
    mask = next(dataset.glob("images/val/label/*"))
    good = mask.read_bytes()
    Image.new("L", (16, 32)).save(mask)
    command = (
        "train",
        dataset,
        "--out",
        tmp_path / "run",
        "--gsd=1",
        "--config",
        config_file(captions={"epochs": 0}),
    )
    finished = cli(*command)
    assert (finished.status, f"{mask}: is 16×32 pixels" in finished.stderr) == (2, True)
    mask.write_bytes(good)
    assert cli(*command).status == 0
