"""A server on this machine that counts bytes, and fails on purpose."""

import gzip
import hashlib
import re
from base64 import b64encode
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

import pytest

from terradiff.imagery.sources import urls
from tests.imagery.made import SECRET
from tests.imagery.serving import serving


class Handler(BaseHTTPRequestHandler):
    """After ``good`` GETs, the next ``bad`` ones get ``status``, or break off halfway if it is 0.

    A folder in the address, which is not on disk, gives the server a trait.
    """

    def do_GET(self):
        folder = self.server.state.folder
        path, _, query = unquote(self.path[1:]).partition("?")
        trait, _, name = path.rpartition("/")
        if trait == "moved":
            return self.answer(302, Location=f"/only-here/{name}")
        password = "Basic " + b64encode(f"me:{SECRET}".encode()).decode()
        if (
            not (folder / name).is_file()
            or (name.startswith("signed") and SECRET not in query)
            or (trait == "no-head" and self.command == "HEAD")
            or (trait == "private" and self.headers["Authorization"] != password)
            or (trait == "public-bucket" and self.headers["Authorization"])
        ):
            return self.answer(403)
        content = (folder / name).read_bytes()
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        if trait == "dated":
            headers = {"Last-Modified": self.date_time_string((folder / name).stat().st_mtime)}
        if trait == "gzip":
            return self.answer(200, gzip.compress(content), **{"Content-Encoding": "gzip"})
        wanted = re.match(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if trait == "no-ranges" or not wanted:
            return self.answer(200, content, **headers)
        start, last = map(int, wanted.groups())
        body = content[start : last + 1]
        headers["Content-Range"] = f"bytes {start}-{start + len(body) - 1}/{len(content)}"
        return self.answer(206, body, **headers)

    def do_POST(self):
        self.path += "-" + self.rfile.read(int(self.headers["Content-Length"])).decode()[-2]
        self.do_GET()

    def answer(self, code, body=b"", **headers):
        state, length = self.server.state, len(body)
        if body and self.command != "HEAD":
            state.good.value -= 1
            if state.good.value < 0 < state.bad.value:
                state.bad.value -= 1
                body = body[: length // 2]
                if state.status.value:
                    code, body, length, headers = state.status.value, b"", 0, {}
            state.sent.value += len(body)
        self.send_response(code)
        for name, value in {**headers, "Content-Length": length}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(request, tmp_path_factory):
    with serving(getattr(request, "param", Handler), tmp_path_factory.mktemp("served")) as state:
        yield state


@pytest.fixture
def web(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(urls, "FIRST_PAUSE", 0.001)
    server.sent.value = server.good.value = server.bad.value = server.status.value = 0
    return server
