"""What every kind of workers offers, and the kind that stays in this process.

Workers get batches of windows, and give each batch's scans in order. No scan depends on who worked
it out, so all kinds give the same result.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TypeVar

from terradiff.geo.box import Box
from terradiff.sequences import batched
from terradiff.storage.journal import Journal
from terradiff.survey.scan import Scan, Scanner, Scans, unobserved
from terradiff.survey.windows import Window

Batch = Sequence[Window]
Workers = Callable[[Sequence[Batch]], Iterator[Scans]]
Pending = TypeVar("Pending")

BATCHES_PER_WORKER = 4
"""In flight at once: enough that one slow batch idles no one, and few enough to bound memory."""

MANY_BATCHES = 64
"""After so many, the objects need the network's memory. With fewer, the next scene reuses it."""


def submitted(
    submit: Callable[[Batch], Pending], batches: Iterable[Batch], workers: Callable[[], int]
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
        futures = submitted(partial(threads.submit, scan), batches, lambda: callers)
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


def scan_windows(
    workers: Workers, windows: Sequence[Window], scanner: Scanner, journal: Journal | None
) -> list[tuple[Scan, ...]]:
    """For each period, its scan of each window. Those that no imagery reaches go to no worker."""
    covered = [window for window in windows if scanner.scene.covers(window.core)]
    scans, progress = dict[Box, tuple[Scan, ...]](), scanner.options.progress
    progress("Finding changes", 0, len(covered))
    batches = batched(covered, scanner.model.batch)
    answers = workers(batches) if journal is None else _recorded(workers, batches, journal)
    for window, own in zip(covered, chain.from_iterable(answers), strict=True):
        scans[window.core] = own
        progress("Finding changes", len(scans), len(covered))
    count = len(scanner.scene.periods)
    by_window = (scans.get(core) or [unobserved(core)] * count for _, core in windows)
    return list(zip(*by_window, strict=True))


def _recorded(workers: Workers, batches: Sequence[Batch], journal: Journal) -> Iterator[Scans]:
    """Record each answer as it comes, and ask ``workers`` only for those that the journal lacks."""
    missing = {batch: None for batch in batches if repr(batch) not in journal}
    fresh = workers(list(missing))
    for batch in batches:
        if batch in missing:
            journal.put(repr(batch), answer := next(fresh), Scans)
            yield answer
        else:
            yield journal.get(repr(batch), Scans)
