"""Calling the application directly. No socket is opened."""

from contextlib import contextmanager

from starlette.testclient import TestClient


@contextmanager
def client_of(app, below=False):
    """It has opened the printed address. Its paths may lie ``below`` where that led."""
    with TestClient(app, "http://127.0.0.1:8765") as client:
        page = client.get("/", params={"token": app.state.token})
        if below:
            client.base_url = page.url
        yield client
