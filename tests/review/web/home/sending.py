"""What the home page sends."""

import io
import time

from PIL import Image


def encoded(pixels, kind="PNG"):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, kind)
    return content.getvalue()


def upload(client, role, content, name="photo.png", **query):
    return client.put(f"/api/start/{role}", params={"name": name, **query}, content=content)


def outcome(client, **form):
    client.post("/api/start", json={"gsd": 1} | form).raise_for_status()
    return ending(client)


def ending(client):
    while (progress := client.get("/api/start").json())["state"] == "running":
        time.sleep(0.02)
    return progress
