"""The terminal: results on stdout; progress and warnings on stderr."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from terradiff.progress import Progress

if TYPE_CHECKING:
    from terradiff.public import Result

SECONDS_BETWEEN_LOG_LINES = 30
SECONDS_BETWEEN_JSON_LINES = 0.2

_format = "text"


def set_progress_format(chosen: str) -> str:
    """For all that goes to stderr, as errors and warnings arise far from the command's flags."""
    global _format
    _format = chosen
    return chosen


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_result(result: "Result", as_json: bool) -> None:
    if as_json:
        print_json(result.summary)
        return
    of_zones, leads = result.summary.get("zone_account"), result.summary.get("unexplained", {})
    caption = None if result.provenance.is_one_image else result.caption
    of_layer = result.summary.get("footprint_account")
    print(
        *filter(None, [caption, result.account, of_layer, of_zones, leads.get("account")]), sep="\n"
    )
    print(f"Wrote {', '.join(file.name for file in result.files)} in {result.files[-1].parent}")
    print(f"The model was {result.provenance.model.name.removeprefix('terradiff-')}.")


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    _show("warning", message)


def show_error(error: Exception) -> None:
    _show("error", error)


def _show(kind: str, message: object) -> None:
    if _format == "json":
        _write_event(type=kind, message=str(message))
    else:
        print(f"{kind}: {message}", file=sys.stderr)


def _write_event(**event: object) -> None:
    """In one write, so that two threads never share a line."""
    sys.stderr.write(json.dumps(event) + "\n")
    sys.stderr.flush()


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Bars with the time left on a terminal; an occasional plain line in a log file."""
    if _format == "json" or not sys.stderr.isatty():
        yield _JsonLines() if _format == "json" else _LogLines()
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


class _JsonLines:
    def __init__(self) -> None:
        self._task, self._last_line = "", 0.0

    def __call__(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        is_due = now - self._last_line >= SECONDS_BETWEEN_JSON_LINES
        if is_due or task != self._task or done == total:
            _write_event(type="progress", task=task, done=done, total=total)
            self._task, self._last_line = task, now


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
