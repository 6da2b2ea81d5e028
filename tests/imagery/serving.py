"""Running a server of the tests' own, on the loopback address."""

import multiprocessing
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

import pytest


@contextmanager
def serving(handler, folder):
    """In another process, as GDAL may hold the interpreter's lock while it waits."""
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("the server is started by forking")
    context = multiprocessing.get_context("fork")
    counters = {name: context.Value("q") for name in ("sent", "good", "bad", "status")}
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        server.state = SimpleNamespace(folder=folder, url=url, **counters)
        process = context.Process(target=server.serve_forever, daemon=True)
        process.start()
    try:
        yield server.state
    finally:
        process.kill()
