"""Threads, batches and processes on one machine."""

import json
import multiprocessing
import os
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from terradiff import ImageError, ModelError, SettingsError
from terradiff.imagery.raster import Box
from terradiff.imagery.scene import open_scene
from terradiff.inference.model import load_model
from terradiff.survey.agreement import Subject
from terradiff.survey.crews import assignment, processes
from terradiff.survey.crews.assignment import Assignment, ModelSource, perform
from terradiff.survey.crews.crew import BATCHES_PER_WORKER, submitted
from terradiff.survey.scan import Scanner
from terradiff.survey.settings import Settings
from tests.survey.fakes import FakeModel, compare, picture, roofs, write_geotiff

TILE = Box(32, 32, 32, 32)


@pytest.mark.parametrize(("batch", "lanes"), [(1, 2), (8, 1), (3, 2)])
def test_batches_and_threads_change_nothing(small_windows, batch, lanes):
    mask = np.kron(np.random.default_rng(0).random((40, 45)) < 0.1, np.ones((5, 5), bool))
    pair, model = (picture(mask.shape), roofs(mask)), FakeModel()
    model.batch, model.lanes = batch, lanes
    ours, plain = compare(*pair, model), compare(*pair)
    assert (ours.changes, ours.sites) == (plain.changes, plain.sites)
    np.testing.assert_array_equal(ours.mask, mask)


def test_only_a_few_batches_are_ever_in_flight():
    sent = []
    futures = submitted(lambda batch: sent.append(batch) or batch, range(100), lambda: 3)
    ahead = [len(sent) - batch for batch in futures]
    assert (len(ahead), max(ahead)) == (100, 3 * BATCHES_PER_WORKER)


def test_workers_give_the_same_files_though_one_is_killed(trial, tmp_path):
    summary = json.loads(trial.expected["summary.json"])
    assert summary["alignment"]["status"] == "corrected"
    assert sum(summary["sites"].values()) > 16

    def kill(task, done, total):
        if (task, done) == ("Finding changes", 2):
            multiprocessing.active_children()[0].kill()

    assert trial.files(tmp_path, workers=2, progress=kill) == trial.expected
    assert multiprocessing.active_children() == []


def test_workers_that_keep_dying_are_given_up(trial, tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_follow_parent", partial(os._exit, 1))
    monkeypatch.setattr(processes, "MOST_DEATHS_IN_A_ROW", 1)
    with pytest.raises(SettingsError, match="--workers 2: the workers keep dying"):
        trial.files(tmp_path, workers=2)


def test_arrays_stay_in_this_process(small_windows):
    after = picture((200, 200), (70, 70, 20, 20))
    assert compare(picture((200, 200)), after, workers=2).summary["area_m2"]["built"] == 400


@pytest.fixture
def order(trial, tmp_path):
    """An assignment over a copy of the images."""
    folder = trial.pair[0].parent / "model"
    with open_scene(*(shutil.copy(image, tmp_path) for image in trial.pair), 1) as scene:
        scanner = Scanner.of(load_model(folder), scene, Settings())
        return Assignment.of(scanner, ModelSource(str(folder)), Settings().scene_options, TILE)


def test_a_worker_loads_the_model_once(order, monkeypatch):
    loads = []
    monkeypatch.setattr(assignment, "load_model", lambda *a: loads.append(a) or load_model(*a))
    answers = [perform(order.with_threads(5), Scanner.describe, [Subject(TILE)]) for _ in range(3)]
    assert (len(loads), len(set(answers))) == (1, 1)


def test_a_worker_refuses_another_image_of_the_same_size(order):
    write_geotiff(order.images[1], picture((160, 160)))
    with pytest.raises(ImageError, match=r"differ from the images .* \(worker on "):
        perform(order, Scanner.describe, [Subject(TILE)])


def test_a_worker_refuses_other_weights(order):
    with pytest.raises(ModelError, match="has other weights"):
        perform(replace(order, model_sha256="0" * 64), Scanner.describe, [Subject(TILE)])
