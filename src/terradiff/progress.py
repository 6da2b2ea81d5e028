"""How long jobs report their progress without knowing who is watching."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a task's name, the units done, and the units in all."""


def silent(task: str, done: int, total: int) -> None:
    """Report to no one."""
