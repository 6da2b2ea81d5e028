"""The command itself."""

import re
import socket
import subprocess
import sys

import httpx2
import pytest

from terradiff.review.session import Session
from terradiff.review.web import server


def test_a_decision_survives_a_kill(folder):
    command = [sys.executable, "-m", "terradiff", "review", folder, "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/\?token=\w+", process.stdout.readline())[
                0
            ]
            with httpx2.Client(follow_redirects=True, trust_env=False, timeout=60) as client:
                client.base_url = client.get(address).url
                edition = client.get("api/state").json()["edition"]
                action = {"kind": "caption", "site": 1, "text": "a hall"}
                client.post(f"api/actions?edition={edition}", json=action)
        finally:
            process.kill()
    assert Session(folder).state().captions == {1: "a hall"}


def test_a_taken_port_is_refused_if_named_and_passed_over_if_not(cli, folder, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("review", folder, "--no-browser", "--port", port)
        monkeypatch.setattr(server, "USUAL_PORT", port)
        with server.listen("127.0.0.1", None) as other:
            assert other.getsockname()[1] != port
    assert done.status == 2
    assert "another --port" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "holds no finished result"),
        (["--before", "a.tif"], "give its folder too"),
        (["nowhere", "--model", "run"], "is for images dropped"),
    ],
)
def test_a_mistake_is_explained(cli, arguments, cause):
    done = cli("review", "--no-browser", *arguments)
    assert done.status == 2
    assert cause in done.stderr.lower()
