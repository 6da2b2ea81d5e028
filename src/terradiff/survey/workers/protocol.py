"""What every kind of workers offers, and the kind that stays in this process.

Workers get a task and batches of its arguments, and give each batch's answer in order. No answer
depends on who worked it out, so all kinds give the same result.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any, Protocol, TypeVar, get_type_hints

from terradiff.geo.box import Box
from terradiff.sequences import batched
from terradiff.storage.journal import Journal
from terradiff.survey.scan import Scan, Scanner, unobserved
from terradiff.survey.windows import Window

Batch = TypeVar("Batch")
Answer = TypeVar("Answer")
Pending = TypeVar("Pending")

Task = Callable[[Scanner, Batch], Answer]
"""A method of ``Scanner``."""

BATCHES_PER_WORKER = 4
"""In flight at once: enough that one slow batch idles no one, and few enough to bound memory."""

MANY_BATCHES = 64
"""After so many, the objects need the network's memory. With fewer, the next scene reuses it."""


class Workers(Protocol):
    def __call__(self, task: Task[Batch, Answer], batches: Sequence[Batch]) -> Iterator[Answer]: ...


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

    def answers(task: Task[Batch, Answer], batches: Sequence[Batch]) -> Iterator[Answer]:
        if min(callers, len(batches)) < 2:
            return (task(scanner, batch) for batch in batches)
        shared = replace(scanner, model=scanner.model.shared())
        futures = submitted(
            lambda batch: threads.submit(task, shared, batch), batches, lambda: callers
        )
        return (future.result() for future in futures)

    def perform(task: Task[Batch, Answer], batches: Sequence[Batch]) -> Iterator[Answer]:
        for done, answer in enumerate(answers(task, batches), start=1):
            # A caller that has its last answer need not ask again.
            if done == len(batches) >= MANY_BATCHES:
                scanner.model.release_memory()
            yield answer

    try:
        yield perform
    finally:
        threads.shutdown(cancel_futures=True)


def journaled(workers: Workers, journal: Journal | None) -> Workers:
    """Record each answer as it comes, and ask ``workers`` only for those that the journal lacks."""
    if journal is None:
        return workers

    def recall(task: Task[Batch, Answer], batches: Sequence[Batch]) -> Iterator[Answer]:
        kind: Any = get_type_hints(task)["return"]
        keys = [f"{task.__name__} {batch}" for batch in batches]
        missing = {key: each for key, each in zip(keys, batches, strict=True) if key not in journal}
        fresh = workers(task, list(missing.values()))
        for key in keys:
            if missing.pop(key, None) is None:
                yield journal.get(key, kind)
            else:
                answer = next(fresh)
                journal.put(key, answer, kind)
                yield answer

    return recall


def scan_windows(
    workers: Workers, windows: Sequence[Window], scanner: Scanner
) -> list[tuple[Scan, ...]]:
    """For each period, its scan of each window. Those that no imagery reaches go to no worker."""
    covered = [window for window in windows if scanner.scene.covers(window.core)]
    scans, progress = dict[Box, tuple[Scan, ...]](), scanner.options.progress
    progress("Finding changes", 0, len(covered))
    batches = workers(Scanner.scan, batched(covered, scanner.model.batch))
    for window, own in zip(covered, chain.from_iterable(batches), strict=True):
        scans[window.core] = own
        progress("Finding changes", len(scans), len(covered))
    count = len(scanner.scene.periods)
    by_window = (scans.get(core) or [unobserved(core)] * count for _, core in windows)
    return list(zip(*by_window, strict=True))
