"""What every kind of workers offers, and the kind that stays in this process.

No answer depends on who worked it out, so all kinds give the same result.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from terradiff.survey.scan import Scanner, Scans
from terradiff.survey.windows import Window

Batch = Sequence[Window]
Work = TypeVar("Work")
Answer = TypeVar("Answer")
Pending = TypeVar("Pending")

BATCHES_PER_WORKER = 4
"""In flight at once: enough that one slow batch idles no one, and few enough to bound memory."""

MANY_BATCHES = 64
"""After so many, the objects need the network's memory. With fewer, the next scene reuses it."""


class Workers(ABC):
    @abstractmethod
    def scan(self, batches: Sequence[Batch]) -> Iterator[Scans]:
        """Each batch's scans, in order."""

    def map(self, job: Callable[[Work], Answer], works: Sequence[Work], /) -> Iterator[Answer]:
        """A `Mapper` for what follows the scan. A lone piece of work is not worth sending."""
        return self._share(job, works) if len(works) > 1 else map(job, works)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _share(self, job: Callable[[Work], Answer], works: Sequence[Work]) -> Iterator[Answer]: ...


def submitted(
    submit: Callable[[Work], Pending], works: Iterable[Work], workers: Callable[[], int]
) -> Iterator[Pending]:
    """Each one's future in order, with the next few already under way."""
    pending: deque[Pending] = deque()
    for work in works:
        pending.append(submit(work))
        while len(pending) >= BATCHES_PER_WORKER * max(workers(), 1):
            yield pending.popleft()
    while pending:
        yield pending.popleft()


class ThreadWorkers(Workers):
    """While one thread runs the network, another reads, traces or searches for a caption."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner, self._count = scanner, scanner.model.concurrency
        self._threads = ThreadPoolExecutor(self._count)

    def scan(self, batches: Sequence[Batch]) -> Iterator[Scans]:
        model = self._scanner.model.for_calls(len(batches))
        scan = replace(self._scanner, model=model).scan
        answers = map(scan, batches) if model is self._scanner.model else self._share(scan, batches)
        for done, answer in enumerate(answers, start=1):
            # A caller that has its last answer need not ask again.
            if done == len(batches) >= MANY_BATCHES:
                model.release_memory()
            yield answer

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _share(self, job: Callable[[Work], Answer], works: Sequence[Work]) -> Iterator[Answer]:
        futures = submitted(
            lambda each: self._threads.submit(job, each), works, lambda: self._count
        )
        return map(Future.result, futures)
