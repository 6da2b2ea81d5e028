"""A server in a thread, and the Chromium on PATH to look at it."""

import shutil
import threading
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from terradiff.review.web.server import listen, make_server

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def serving(app, port=0):
    """Yields the page's address, with the token."""
    server = make_server(app)
    with listen("127.0.0.1", port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/?token={app.state.token}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium():
    if CHROMIUM is None:
        raise FileNotFoundError("there is no chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
