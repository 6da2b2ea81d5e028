"""What the user docs show of terradiff: its commands, routes, Python names, files and JSON keys.

Nothing here imports an inner module, so the same code looks at every release.
"""

import inspect
import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pyogrio

import terradiff

PROGRAM = (sys.executable, "-m", "terradiff")
IMAGES = ("inputs/before.tif", "inputs/after.tif")
PICTURES = ("inputs/before.png", "inputs/after.png")
COMPARE = {
    "district": (
        *("compare", *IMAGES, "--model", "model", "--dates", "2016", "2020"),
        *("--zones", "inputs/wards.geojson", "--ignore", "inputs/cloud.geojson"),
    ),
    "plain": ("compare", *PICTURES, "--model", "model", "--gsd", "0.5"),
}
"""For each stored result, the command that made it, less ``--out``."""
PARCELS = (
    *("--zones", "inputs/parcels.geojson", "--zone-field", "APN", "--zone-keep", "ADDRESS,FLOORS"),
    *("--permits", "inputs/permits.csv", "--permit-key", "Parcel", "--permit-date", "Issued"),
)
COMPARE_PARCELS = ("compare", *IMAGES, "--model", "model", "--dates", "2016", "2020", *PARCELS)
"""What made the reviewed result of 0.3.0, less ``--out``."""
TRAIN = ("train", "data", "--gsd", "1", "--config", "config.toml")
ON_VAL = ("data", "--model", "model", "--split", "val", "--gsd", "1")
SCORE = ("score", "scores/captions.json", "--references", "data/captions.csv", "--no-meteor")


def run(project, *arguments):
    """What the command prints."""
    done = subprocess.run(
        [*PROGRAM, *arguments], cwd=project, capture_output=True, encoding="utf-8", check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_json(project, *arguments):
    return json.loads(run(project, *arguments, "--json"))


@contextmanager
def serve(project, *arguments):
    """A client of ``terradiff review``, for which an error status is an exception."""
    command = [*PROGRAM, "review", *arguments, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"(http://127\.0\.0\.1:\d+)\S*", server.stdout.readline())
            assert address, "the server did not start"
            # From 0.4.0 on, the printed address has a token, which it trades for a cookie.
            cookies = httpx2.get(address[0], trust_env=False, timeout=120).cookies
            hooks = {"response": [_require_success]}
            with httpx2.Client(
                base_url=address[1],
                cookies=cookies,
                event_hooks=hooks,
                timeout=120,
                trust_env=False,
            ) as client:
                yield client
        finally:
            server.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
            try:
                server.wait(30)
            finally:
                server.kill()


@contextmanager
def review(project, name):
    """A client whose routes lie below the result's own address, which 0.2.0 did not have."""
    with serve(project, name) as client:
        listed = client.get("/api/comparisons").json()["comparisons"]
        (address,) = (each["address"] for each in listed if each["name"] == name)
        client.base_url = client.base_url.join(address)
        yield client


def _require_success(response):
    assert response.is_success, (response.request.url, response.read())


def act(client, kind, **details):
    edition = client.get("/api/result").json()["edition"]
    return client.post("/api/actions", params={"edition": edition}, json={"kind": kind, **details})


def ring(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def keys(document):
    """Every path to a value, such as ``grid.width`` or ``zones[].name``."""
    return sorted({path.removeprefix(".") for path in _paths(document)})


def _paths(document):
    if isinstance(document, dict):
        for key, value in document.items():
            yield from (f".{key}{path}" for path in ("", *_paths(value)))
    elif isinstance(document, list):
        yield from ("[]" + path for each in document for path in _paths(each))


def documents(project):
    """The keys that each ``--json`` prints, the files that are written, and the layers' fields."""
    compare, out = COMPARE["district"], project / "fresh"
    commands = {
        "compare": (*compare, "--out", "fresh", "--geojson", "--csv"),
        "evaluate": ("evaluate", *ON_VAL, "--no-meteor", "--out", "evaluated"),
        "score": SCORE,
        "audit": ("audit", "data"),
    }
    found = {f"{name} --json": keys(run_json(project, *each)) for name, each in commands.items()}
    run(project, "predict", *ON_VAL, "--out", "predicted")
    for folder in (out, project / "predicted", project / "evaluated"):
        found[f"files in {folder.name}"] = sorted(path.name for path in folder.glob("[!.]*"))
    found["summary.json"] = keys(json.loads((out / "summary.json").read_bytes()))
    run(project, "export", "district", "--out", "reviewed.gpkg")
    return found | _fields(out / "changes.gpkg") | _fields(project / "reviewed.gpkg")


def python(project):
    model = terradiff.load(project / "model")
    result = model.compare(
        *(project / name for name in IMAGES), zones=project / "inputs/wards.geojson"
    )
    holders = {
        "terradiff": (terradiff, terradiff.__all__),
        "model": (model, ["compare", "estimate", "card", "sha256"]),
        "model.card": (model.card, ["name", "classes", "gsd", "tile", "terms"]),
        "Result": (result, dir(result)),
    }
    features = {"change": result.changes[0], "site": result.sites[0], "zone": result.zones[0]}
    found = {}
    for name, feature in features.items():
        fields = feature.__geo_interface__["properties"]
        attributes = ["class_name" if field == "class" else field for field in fields]
        holders[name] = (feature, [*attributes, "geometry"])
        found[f"{name}.__geo_interface__"] = keys(feature.__geo_interface__)
    for name, (holder, members) in holders.items():
        found[name] = sorted(member for member in members if hasattr(holder, member))
    functions = {
        "terradiff.compare": terradiff.compare,
        "terradiff.load": terradiff.load,
        "model.compare": model.compare,
        "model.estimate": model.estimate,
    }
    for name, function in functions.items():
        parameters = inspect.signature(function).parameters.values()
        found[f"{name}()"] = [
            f"{place}: {each.name}"
            for place, each in enumerate(parameters)
            if each.kind is each.POSITIONAL_OR_KEYWORD
        ]
    for parent in (terradiff.TerradiffError, Warning):
        members = inspect.getmembers(terradiff, inspect.isclass)
        found[f"subclasses of {parent.__name__}"] = [n for n, c in members if issubclass(c, parent)]
    return found | {"Result.summary": keys(result.summary)}


def _fields(path):
    return {
        f"{path.name} {layer}": list(pyogrio.read_info(path, layer=layer)["fields"])
        for layer, geometry in pyogrio.list_layers(path)
        if geometry
    }


PARTS = {part.__name__: part for part in (documents, python)}
