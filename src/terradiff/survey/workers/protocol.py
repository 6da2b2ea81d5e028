"""What every kind of workers offers, and the kind that stays in this process.

Workers get batches of windows, and give each batch's scans in order. No scan depends on who worked
it out, so all kinds give the same result.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from terradiff.survey.scan import Scanner, Scans
from terradiff.survey.windows import Window

Batch = Sequence[Window]
Workers = Callable[[Sequence[Batch]], Iterator[Scans]]
Work = TypeVar("Work")
Pending = TypeVar("Pending")

BATCHES_PER_WORKER = 4
"""In flight at once: enough that one slow batch idles no one, and few enough to bound memory."""

MANY_BATCHES = 64
"""After so many, the objects need the network's memory. With fewer, the next scene reuses it."""


def submitted(
    submit: Callable[[Work], Pending], batches: Iterable[Work], workers: Callable[[], int]
) -> Iterator[Pending]:
    """Each batch's future in order, with the next few already under way."""
    pending: deque[Pending] = deque()
    for batch in batches:
        pending.append(submit(batch))
        while len(pending) >= BATCHES_PER_WORKER * max(workers(), 1):
            yield pending.popleft()
    while pending:
        yield pending.popleft()


@contextmanager
def thread_workers(scanner: Scanner) -> Iterator[Workers]:
    """While one thread runs the network, another reads, traces or searches for a caption."""
    callers = scanner.model.concurrency
    threads = ThreadPoolExecutor(callers)

    def perform(batches: Sequence[Batch]) -> Iterator[Scans]:
        model = scanner.model.for_calls(len(batches))
        scan = replace(scanner, model=model).scan
        futures = submitted(lambda batch: threads.submit(scan, batch), batches, lambda: callers)
        answers = map(scan, batches) if model is scanner.model else map(Future.result, futures)
        for done, answer in enumerate(answers, start=1):
            # A caller that has its last answer need not ask again.
            if done == len(batches) >= MANY_BATCHES:
                model.release_memory()
            yield answer

    try:
        yield perform
    finally:
        threads.shutdown(cancel_futures=True)
