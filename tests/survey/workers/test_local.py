"""Threads, batches and processes on one machine."""

import json
import multiprocessing
import os
import shutil
from dataclasses import replace
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest

import terradiff
from terradiff import ImageError, ModelError, SettingsError
from terradiff.formats import cog
from terradiff.geo.box import Box
from terradiff.imagery.scene import open_scene
from terradiff.inference.model import load_model
from terradiff.options import Options
from terradiff.survey import windows
from terradiff.survey.scan import Scanner
from terradiff.survey.windows import Window
from terradiff.survey.workers import processes, protocol, remote
from terradiff.survey.workers.protocol import BATCHES_PER_WORKER, submitted
from terradiff.survey.workers.remote import RemoteScanner, perform
from tests.survey.fakes import (
    FakeBackend,
    compare,
    contents,
    picture,
    roofs,
    write_geotiff,
    write_pair,
)

TILE = Box(32, 32, 32, 32)


@pytest.mark.parametrize(("width", "released_after"), [(100, []), (1000, [2])])
def test_memory_is_released_once_many_windows_are_scanned(monkeypatch, width, released_after):
    monkeypatch.setattr(protocol, "MANY_BATCHES", 2)
    backend, releases = FakeBackend(), []
    backend.release_memory = lambda: releases.append(len(backend.seen))
    mask = np.zeros((64, width), bool)
    mask[10:20, 10:20] = True
    compare(picture(mask.shape), roofs(mask), backend)
    assert releases == released_after


def test_windows_that_the_journal_gives_release_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(protocol, "MANY_BATCHES", 2)
    backend, releases = FakeBackend(), []
    backend.release_memory = lambda: releases.append(len(backend.seen))
    mask = np.zeros((64, 1000), bool)
    mask[10:20, 10:20] = True
    for _ in range(2):
        compare(picture(mask.shape), roofs(mask), backend, out=tmp_path / "out", overwrite=True)
    assert releases == [2]


@pytest.mark.parametrize(("batch", "threads"), [(1, 2), (8, 1), (3, 2)])
def test_batches_and_threads_change_nothing(small_windows, batch, threads):
    mask = np.kron(np.random.default_rng(0).random((40, 45)) < 0.1, np.ones((5, 5), bool))
    pair, model = (picture(mask.shape), roofs(mask)), FakeBackend()
    model.batch, model.concurrency = batch, threads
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

    killed = []

    def kill(task, done, total):
        if (task, done) == ("Finding changes", 2):
            killed.append(multiprocessing.active_children()[0])
            killed[0].kill()

    assert trial.files(tmp_path, workers=2, progress=kill) == trial.expected
    assert (len(killed), multiprocessing.active_children()) == (1, [])


def test_workers_compress_the_same_rasters(trial, tmp_path, monkeypatch):
    monkeypatch.setattr(cog, "SHEET", cog.BLOCK)
    monkeypatch.setattr(windows, "WINDOW_SIDE", 256)
    pair = write_pair(tmp_path, picture((32, 600)), picture((32, 600), (10, 505, 12, 12)))
    for count in (1, 2):
        trial.model.compare(*pair, out=tmp_path / str(count), workers=count)
    assert contents(tmp_path / "2") == contents(tmp_path / "1")


def test_workers_give_the_same_timeline(trial):
    dates = *trial.pair, trial.pair[0]
    alone, shared = (trial.model.timeline(dates, min_area=3, workers=count) for count in (1, 2))
    assert alone.changes
    assert (shared.changes, shared.sites) == (alone.changes, alone.sites)


def test_workers_do_not_take_a_folder_of_results_for_the_bundled_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1m").mkdir()
    monkeypatch.setattr(windows, "WINDOW_SIDE", 256)
    pair = write_pair(tmp_path, picture((32, 300)), picture((32, 300), (10, 10, 12, 12)))
    alone, shared = (terradiff.compare(*pair, model="1m", workers=count) for count in (1, 2))
    assert shared.summary == alone.summary


def test_workers_that_keep_dying_are_given_up(trial, tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_follow_parent", partial(os._exit, 1))
    monkeypatch.setattr(processes, "MOST_DEATHS_IN_A_ROW", 1)
    with pytest.raises(SettingsError, match="--workers 2: the workers keep dying"):
        trial.files(tmp_path, workers=2)


def test_arrays_stay_in_this_process(small_windows):
    after, children = picture((200, 200), (70, 70, 20, 20)), []
    result = compare(
        picture((200, 200)),
        after,
        workers=2,
        progress=lambda *_: children.extend(multiprocessing.active_children()),
    )
    assert (result.summary["area_m2"]["built"], children) == (400, [])


@pytest.fixture
def order(trial, tmp_path):
    """A scanner over a copy of the images."""
    folder = trial.pair[0].parent / "model"
    with open_scene(*(shutil.copy(image, tmp_path) for image in trial.pair), 1) as scene:
        scanner = Scanner(load_model(folder), scene, Options(model=folder))
        return RemoteScanner.of(scanner, TILE)


def test_a_worker_loads_the_model_once(order, monkeypatch):
    loads = []
    monkeypatch.setattr(remote, "load_model", lambda *a: loads.append(a) or load_model(*a))
    answers = [perform(order.with_threads(5), [Window(TILE, TILE)]) for _ in range(3)]
    assert (len(loads), len(set(answers))) == (1, 1)


def test_a_worker_refuses_another_image_of_the_same_size(order):
    write_geotiff(order.images[1], picture((160, 160)))
    with pytest.raises(ImageError, match=r"differ from the images .* \(worker on "):
        perform(order, [Window(TILE, TILE)])


def test_a_worker_refuses_another_model(order):
    with pytest.raises(ModelError, match="is another model"):
        perform(replace(order, model_fingerprint="0" * 64), [Window(TILE, TILE)])


def test_a_pool_is_no_larger_than_windows_allows(monkeypatch):
    monkeypatch.setattr(processes, "sys", Mock(platform="win32"))
    monkeypatch.setattr(processes, "ProcessPoolExecutor", pool := Mock())
    processes.ProcessWorkers(Mock(), 64)
    assert pool.call_args.args[0] == 61
