"""``--scheduler``: dask.distributed workers. Dask reruns a dead worker's batches."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from importlib.metadata import version
from typing import Any

from distributed import Client, Future, KilledWorker, Scheduler

from terradiff.errors import SettingsError
from terradiff.survey.workers.protocol import Answer, Work, submitted
from terradiff.survey.workers.remote import RemoteScanner, RemoteWorkers
from terradiff.version import __version__

CONNECT_SECONDS = 5
SECONDS_WITHOUT_WORKERS = 30
"""Long enough for a worker that died to be restarted, or one that is paused to free memory."""
POLL_SECONDS = 1

_RESUME = "run the same command again, which goes on from where it stopped"


class DaskWorkers(RemoteWorkers):
    def __init__(self, scanner: RemoteScanner, address: str) -> None:
        # Dask gives each of a worker's threads a batch of its own.
        super().__init__(scanner.with_threads(1))
        self._option = f"--scheduler {address}"
        self._threads, self._counted_at = 0, -float("inf")
        self._is_checked = False
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SettingsError(
                self._option,
                f"no dask scheduler answers there ({error})",
                "give the address that `dask scheduler` prints, such as tcp://host:8786",
            ) from error

    def _share(self, job: Callable[[Work], Answer], works: Sequence[Work]) -> Iterator[Answer]:
        if not works:
            return
        try:
            if not self._is_checked:
                self._check_releases()
                self._is_checked = True
            submit = partial(self._client.submit, pure=False)
            # This hides the arguments from dask, which would take them apart to look for keys.
            calls = (partial(job, work) for work in works)
            for future in submitted(submit, calls, self._thread_count):
                yield self._result(future)
        except KilledWorker as error:
            raise SettingsError(
                self._option,
                "one batch has killed several workers",
                f"give each worker thread 1.5 GB of memory, and {_RESUME}",
            ) from error
        except (CancelledError, OSError) as error:
            raise SettingsError(
                self._option, f"the work was cut off ({error})", f"check it, and {_RESUME}"
            ) from error

    def close(self) -> None:
        self._client.close()

    def _check_releases(self) -> None:
        """Asked through the standard library, so that a machine without terradiff can answer."""
        releases: dict[str, Any] = self._client.run(version, "terradiff", on_error="return")
        try:
            releases["the scheduler"] = self._client.run_on_scheduler(version, "terradiff")
        except ImportError as error:
            releases["the scheduler"] = error
        if others := [machine for machine, found in releases.items() if found != __version__]:
            raise SettingsError(
                self._option,
                f"terradiff {__version__} is not installed on {', '.join(others[:3])}",
                "install this release on the scheduler and on every worker",
            )

    def _result(self, future: "Future[Answer]") -> Answer:
        staffed_at = time.monotonic()
        while time.monotonic() - staffed_at < SECONDS_WITHOUT_WORKERS:
            try:
                return future.result(timeout=POLL_SECONDS)
            except TimeoutError:
                if future.done():  # The task may have failed with a TimeoutError of its own.
                    return future.result()
                if self._client.run_on_scheduler(_is_staffed, future.key):
                    staffed_at = time.monotonic()
        raise SettingsError(
            self._option,
            f"it has had no worker for {SECONDS_WITHOUT_WORKERS} seconds, "
            "or the one with the next task is paused for lack of memory",
            f"start some with `dask worker`, with 1.5 GB for each thread, and {_RESUME}",
        )

    def _thread_count(self) -> int:
        """Workers may come and go during a run."""
        if time.monotonic() - self._counted_at >= POLL_SECONDS:
            self._threads, self._counted_at = (
                sum(self._client.nthreads().values()),
                time.monotonic(),
            )
        return self._threads


def _is_staffed(key: Any, dask_scheduler: Scheduler) -> bool:
    """Runs on the scheduler. A paused worker ends the tasks that it began, and keeps the rest."""
    task = dask_scheduler.tasks.get(key)
    if task is None or (worker := task.processing_on) is None:
        return bool(dask_scheduler.running)
    return worker in dask_scheduler.running or task in worker.executing
