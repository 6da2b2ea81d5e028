"""The flags of `Options`, for any command that takes some of them."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from terradiff.options import FLAGS, Options, PathName, flag_name

Command = Callable[..., None]

Json = Annotated[bool, Option("--json", help="Print one JSON document on stdout.")]


def with_options(*names: str) -> Callable[[Command], Command]:
    """Give a command these flags, which reach it as one argument, ``options``."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            options = Options(**{name: values.pop(name) for name in names})
            command(options=options, **values)

        own = inspect.signature(command).parameters
        parameters = [own[name] for name in own if name != "options"] + list(map(_flag, names))
        keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
        run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in keywords}
        return run

    return decorate


def _flag(name: str) -> inspect.Parameter:
    (field,) = (each for each in fields(Options) if each.name == name)
    flag, spelling = FLAGS[name], flag_name(name)
    details = dict(flag.details)
    kind = details.pop("type", Path | None if field.type == PathName | None else field.type)
    if field.default is True:
        spelling += f"/--no-{spelling[2:]}"
    option = Option(spelling, help=flag.help, rich_help_panel=flag.section, **details)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=field.default,
        annotation=Annotated[kind, option],
    )
