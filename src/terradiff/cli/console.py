"""The terminal: results on stdout; progress and warnings on stderr."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from terradiff.progress import Progress

if TYPE_CHECKING:
    from terradiff.survey.result import Result

SECONDS_BETWEEN_LOG_LINES = 30


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_result(result: "Result", out: Path | None) -> None:
    print(*filter(None, [result.caption, result.account]), sep="\n")
    print(f"Wrote {', '.join(file.name for file in result.files)} in {out}")


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Bars with the time left on a terminal; an occasional plain line in a log file."""
    if not sys.stderr.isatty():
        yield _LogLines()
        return

    from rich import console, progress

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    bars = progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    )
    tasks: dict[str, progress.TaskID] = {}

    def report(task: str, done: int, total: int) -> None:
        if task not in tasks:
            tasks[task] = bars.add_task(task, total=total, completed=done)
        bars.update(tasks[task], completed=done, total=total, visible=done < total)

    with bars:
        yield report


class _LogLines:
    def __init__(self) -> None:
        self._starts: dict[str, tuple[float, int]] = {}
        self._last_line = time.monotonic()

    def __call__(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        started, done_at_start = self._starts.setdefault(task, (now, done))
        if done > done_at_start and now - self._last_line >= SECONDS_BETWEEN_LOG_LINES:
            left = round((now - started) * (total - done) / (done - done_at_start))
            print(f"{task}: {done}/{total}, {timedelta(seconds=left)} left", file=sys.stderr)
            self._last_line = now
