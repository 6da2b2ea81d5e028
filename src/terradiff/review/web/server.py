"""Listening on a port until the user stops the program."""

import os
import socket
import threading
import warnings
import webbrowser
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette

from terradiff.errors import SettingsError, TerradiffWarning
from terradiff.review.web.guard import EVERY_ADDRESS, LOOPBACK_NAMES

USUAL_PORT = 8765
"""Tried first, so that a tab left open finds the server again after a restart."""


def listen(host: str, port: int | None) -> socket.socket:
    """With no ``port``, the usual one, or any free one if that is taken."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with suppress(OSError):
            return socket.create_server((host, USUAL_PORT), family=family)
    try:
        return socket.create_server((host, port or 0), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise SettingsError(
            f"{host}:{port or 0}",
            f"cannot be listened on ({reason})",
            "choose another --port or --host, or leave them out",
        ) from error


def make_server(app: Starlette) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        lifespan="on",
        ws="none",
        timeout_graceful_shutdown=5,
        h11_max_incomplete_event_size=2**19,  # Decisions that wait for the server are in cookies.
    )
    return uvicorn.Server(config)


def serve(app: Starlette, host: str, port: int | None, open_browser: bool) -> None:
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        name = "localhost" if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        url = f"http://{name}:{listener.getsockname()[1]}/?token="
        if host not in LOOPBACK_NAMES:
            message = "The connection is not encrypted, so others on the network may read it."
            warnings.warn(message, TerradiffWarning, stacklevel=2)
        print(f"Open {url}{app.state.token} in a browser. Ctrl+C stops the server.", flush=True)
        if open_browser:  # Some browsers hold their caller until they are closed.
            threading.Thread(
                target=webbrowser.open, args=[url + app.state.ticket], daemon=True
            ).start()
        make_server(app).run([listener])
