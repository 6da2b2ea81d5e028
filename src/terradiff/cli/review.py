"""``terradiff review``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from terradiff.cli.options import with_options
from terradiff.errors import SettingsError
from terradiff.extras import require_extra
from terradiff.options import Options

Folder = Annotated[
    Path | None,
    Argument(metavar="[DIR]", help="A result of compare. Without it, the home page opens."),
]
Port = Annotated[
    int | None, Option(min=0, max=65535, help="0 is any free port.", show_default="8765 if free")
]
Host = Annotated[str, Option(help="The address to listen on.")]
NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the page's address.")]
Before = Annotated[
    str | None, Option(metavar="PATH", help="Where the earlier image is, if it has moved.")
]
After = Annotated[
    str | None, Option(metavar="PATH", help="Where the later image is, if it has moved.")
]


@with_options("model")
def review(
    options: Options,
    folder: Folder = None,
    port: Port = None,
    host: Host = "127.0.0.1",
    no_browser: NoBrowser = False,
    before: Before = None,
    after: After = None,
) -> None:
    """Check a result in the browser: accept, reject, correct and export its changes."""
    require_extra("terradiff review", "review", "starlette", "uvicorn")
    if folder is None and (before or after):
        raise SettingsError("--before and --after", "belong to a result", "give its folder too")
    if folder is not None and options.model is not None:
        raise SettingsError(
            "--model", "is for images dropped on the home page", "leave it out, or give no folder"
        )
    from terradiff.api import load
    from terradiff.review.web.app import review_app, start_app
    from terradiff.review.web.server import serve

    if folder is None:
        app = start_app(load(options.model) if options.model else None, Path(), host)
    else:
        app = review_app(folder, {"before": before, "after": after}, host)
    serve(app, host, port, open_browser=not no_browser)
