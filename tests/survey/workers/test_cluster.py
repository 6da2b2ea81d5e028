"""A real scheduler and real worker processes, on loopback."""

import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from terradiff import ImageError, SettingsError
from tests.survey.fakes import compare, picture

distributed = pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("terradiff.survey.workers.cluster.CONNECT_SECONDS", 2)
    monkeypatch.setattr("terradiff.survey.workers.cluster.SECONDS_WITHOUT_WORKERS", 2)


def start_scheduler(**more):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    return distributed.LocalCluster(**{"n_workers": 0} | options | more)


@pytest.fixture(scope="module")
def cluster():
    """The scheduler's address, and two workers that nothing restarts."""
    with ExitStack() as stack:
        address = stack.enter_context(start_scheduler()).scheduler_address
        command = [sys.executable, "-m", "dask", "worker", address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0"]
        workers = [stack.enter_context(subprocess.Popen(command)) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_a_cluster_gives_the_same_files_though_a_worker_is_killed(trial, cluster, tmp_path):
    address, workers = cluster

    def kill(task, done, total):
        if (task, done) == ("Finding changes", 2):
            workers[0].kill()

    assert trial.files(tmp_path, scheduler=address, progress=kill) == trial.expected
    assert workers[0].poll() is not None


def test_a_worker_that_cannot_see_an_image_says_so(trial, cluster, tmp_path):
    after = shutil.copy(trial.pair[1], tmp_path / "after.tif")

    def hide(task, done, total):
        if (task, done) == ("Finding changes", 0):
            after.unlink()

    with pytest.raises(ImageError, match=r"after\.tif: there is no such file \(worker on .* paths"):
        trial.model.compare(trial.pair[0], after, scheduler=cluster[0], progress=hide)


def test_another_release_is_refused(trial, cluster, monkeypatch):
    monkeypatch.setattr("terradiff.survey.workers.cluster.__version__", "99")
    with pytest.raises(SettingsError, match="terradiff 99 is not installed on tcp://127"):
        trial.model.compare(*trial.pair, scheduler=cluster[0])


def test_a_scheduler_with_no_worker_is_given_up(trial):
    with start_scheduler() as empty, pytest.raises(SettingsError, match="no worker for 2 seconds"):
        trial.model.compare(*trial.pair, scheduler=empty.scheduler_address)


def time_out(*_):
    raise TimeoutError("the share timed out")


@pytest.mark.parametrize(
    ("is_paused", "cause"), [(True, "paused for lack of memory"), (False, "the share timed out")]
)
def test_a_paused_worker_or_a_task_that_times_out_ends_the_run(
    trial, monkeypatch, is_paused, cause
):
    monkeypatch.setattr("terradiff.survey.workers.remote.perform", time_out)
    worker = {"processes": False, "memory_limit": 0, "worker_dashboard_address": "127.0.0.1:0"}
    with start_scheduler(n_workers=1, protocol="tcp://", **worker) as own:
        if is_paused:
            own.loop.add_callback(setattr, own.workers[0], "status", distributed.Status.paused)
        with pytest.raises(SettingsError, match=cause):
            trial.model.compare(*trial.pair, scheduler=own.scheduler_address)


def test_a_scheduler_that_stops_is_reported(trial):
    with start_scheduler() as doomed, pytest.raises(SettingsError, match="the work was cut off"):
        trial.model.compare(
            *trial.pair,
            scheduler=doomed.scheduler_address,
            progress=lambda task, *_: task == "Finding changes" and doomed.close(),
        )


def test_an_unreachable_scheduler_exits_2_and_writes_nothing(trial, cli, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        run = cli("compare", *trial.pair, "--out", tmp_path / "out", "--scheduler", address)
    assert run.status == 2
    assert f"--scheduler {address}: no dask scheduler answers there" in run.stderr
    assert not (tmp_path / "out").exists()


def test_arrays_are_refused(cluster):
    with pytest.raises(SettingsError, match="workers cannot read arrays"):
        compare(picture((9, 9)), picture((9, 9)), scheduler=cluster[0])
