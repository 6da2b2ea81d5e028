"""``--workers``: processes on this machine."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

from terradiff.errors import SettingsError
from terradiff.inference.backends.cores import thread_count
from terradiff.survey.workers.protocol import Answer, Work, submitted
from terradiff.survey.workers.remote import RemoteScanner, RemoteWorkers

MOST_DEATHS_IN_A_ROW = 2
_MOST_ON_WINDOWS = 61
"""The largest pool that Python allows there."""


class ProcessWorkers(RemoteWorkers):
    """They share the cores equally. If one dies, all start again from the last answer."""

    def __init__(self, scanner: RemoteScanner, workers: int) -> None:
        workers = min(workers, _MOST_ON_WINDOWS) if sys.platform == "win32" else workers
        super().__init__(scanner.with_threads(max(thread_count() // workers, 1)))
        self._workers = workers
        self._pool = self._new_pool()

    def _share(self, job: Callable[[Work], Answer], works: Sequence[Work]) -> Iterator[Answer]:
        def submit(work: Work) -> Future[Answer]:
            return self._pool.submit(job, work)

        done = deaths = 0
        while done < len(works):
            try:
                for future in submitted(submit, works[done:], lambda: self._workers):
                    yield future.result()
                    done, deaths = done + 1, 0
            except BrokenProcessPool as error:
                if (deaths := deaths + 1) > MOST_DEATHS_IN_A_ROW:
                    raise SettingsError(
                        f"--workers {self._workers}",
                        "the workers keep dying",
                        "give fewer, as each needs about 1 GB of memory; in a script, "
                        'call compare under if __name__ == "__main__"',
                    ) from error
                self.close()
                self._pool = self._new_pool()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _new_pool(self) -> ProcessPoolExecutor:
        # A forked child would inherit the locks of GDAL and ONNX Runtime without their threads.
        context = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(self._workers, context, initializer=_follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and don't outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_after_parent, daemon=True).start()


def _exit_after_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
