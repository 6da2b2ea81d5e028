"""Taking a long sequence in parts, or in a sample."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Protocol, TypeVar

T = TypeVar("T")
U = TypeVar("U")


class Mapper(Protocol):
    """Like `map`. It may pickle the function and the items, and have other machines do the work."""

    def __call__(self, job: Callable[[T], U], works: Sequence[T], /) -> Iterator[U]: ...


def batched(items: Iterable[T], size: int) -> list[tuple[T, ...]]:
    remaining = iter(items)
    return list(iter(lambda: tuple(islice(remaining, size)), ()))


def map_batches(
    mapper: Mapper, job: Callable[[Sequence[T]], list[U]], items: Iterable[T], size: int
) -> list[U]:
    """What ``job`` gives for all of the items, which are too small to be sent one by one."""
    return list(chain.from_iterable(mapper(job, batched(items, size))))


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most ``most`` of the items, evenly apart."""
    chosen = min(len(items), most)
    return [items[index * len(items) // chosen] for index in range(chosen)]
