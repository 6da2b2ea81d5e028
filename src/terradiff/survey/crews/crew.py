"""Who does the network's work: this process, other processes, or a cluster.

A crew gets a task and batches of its arguments, and gives each batch's answer in order. No answer
depends on who worked it out, so every crew gives the same result.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol, TypeVar, get_type_hints

from terradiff.survey.journal import Journal
from terradiff.survey.scan import Scanner

Batch = TypeVar("Batch")
Answer = TypeVar("Answer")
Pending = TypeVar("Pending")

Task = Callable[[Scanner, Batch], Answer]
"""A method of ``Scanner``."""

BATCHES_PER_WORKER = 4
"""In flight at once: enough that one slow batch idles no one, and few enough to bound memory."""


class Crew(Protocol):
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
def in_this_process(scanner: Scanner) -> Iterator[Crew]:
    """While one thread runs the network, another reads, traces or searches for a caption."""
    lanes = scanner.model.lanes
    threads = ThreadPoolExecutor(lanes)

    def crew(task: Task[Batch, Answer], batches: Sequence[Batch]) -> Iterator[Answer]:
        if min(lanes, len(batches)) < 2:
            return (task(scanner, batch) for batch in batches)
        shared = replace(scanner, model=scanner.model.shared())
        futures = submitted(
            lambda batch: threads.submit(task, shared, batch), batches, lambda: lanes
        )
        return (future.result() for future in futures)

    try:
        yield crew
    finally:
        threads.shutdown(cancel_futures=True)


def remembering(crew: Crew, journal: Journal) -> Crew:
    """Record each answer as it comes, and ask ``crew`` only for those that the journal lacks."""

    def recall(task: Task[Batch, Answer], batches: Sequence[Batch]) -> Iterator[Answer]:
        kind: Any = get_type_hints(task)["return"]
        keys = [f"{task.__name__} {batch}" for batch in batches]
        missing = {key: each for key, each in zip(keys, batches, strict=True) if key not in journal}
        fresh = crew(task, list(missing.values()))
        for key in keys:
            if missing.pop(key, None) is None:
                yield journal.get(key, kind)
            else:
                answer = next(fresh)
                journal.put(key, answer, kind)
                yield answer

    return recall
