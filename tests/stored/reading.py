"""Reading stored work, for the tests and for the scripts that record what those expect."""

import csv
import hashlib
import json

import numpy as np
import pyogrio.raw
import pytest
import shapely
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

FIGURES = (
    *("precision", "recall", "area_precision", "area_recall"),
    *("built", "built_m2", "removed", "removed_m2"),
)


def read_json(path):
    return json.loads(path.read_bytes())


def cut_to(found, old):
    """``found`` without the keys that ``old`` lacks, as a later release may add some."""
    if isinstance(found, dict) and isinstance(old, dict):
        return {key: cut_to(found[key], old[key]) for key in old if key in found}
    if isinstance(found, list) and isinstance(old, list) and len(found) == len(old):
        return list(map(cut_to, found, old))
    return found


def assert_holds(found, old):
    assert cut_to(found, old) == old


def layer_of(path, layer):
    meta, _, outlines, columns = pyogrio.raw.read(path, layer=layer)
    names = ("geometry", *meta["fields"])
    rows = zip(shapely.from_wkb(outlines), *(each.tolist() for each in columns), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def changes_in(folder):
    return {row["id"]: row for row in layer_of(folder / "changes.gpkg", "changes")}


def assert_same_objects(found, old):
    """Another processor may round an edge pixel the other way."""
    assert found.keys() == old.keys()
    for name, change in old.items():
        assert_holds(found[name], {field: change[field] for field in ("direction", "site", "zone")})
        assert found[name]["area_m2"] == pytest.approx(change["area_m2"], rel=0.1)
        assert found[name]["geometry"].hausdorff_distance(change["geometry"]) < 3


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def plain(row):
    """As JSON keeps it: an outline is WKT, to the millimetre, and a missing number is None."""
    outline = shapely.to_wkt(shapely.normalize(row["geometry"]), rounding_precision=3)
    fields = {key: None if value != value else value for key, value in row.items()}
    return fields | {"geometry": outline}


def layers_of(path):
    names = (name for name, geometry in pyogrio.list_layers(path) if geometry)
    return {name: [plain(row) for row in layer_of(path, name)] for name in names}


def held_by(result):
    """All of a `terradiff.Result` but its summary. The arrays are hashed."""
    held = {"caption": result.caption, "account": result.account}
    held["transform"] = list(result.transform)[:6]
    for layer in ("changes", "sites", "zones", "roads"):
        held[layer] = [
            plain({**each.__geo_interface__["properties"], "geometry": each.geometry})
            for each in getattr(result, layer)
        ]
    held["kept"] = [dict(each.kept) for each in (*result.changes, *result.zones)]
    percent = np.nan_to_num(result.confidence * 100, nan=255).round()
    for name, values in (("mask", result.mask), ("confidence", percent)):
        held[name] = [*values.shape, hashlib.sha256(values.astype(np.uint8).tobytes()).hexdigest()]
    return held


def figures_of(assessment):
    """From `Result.assessment`, in the form that ``assess --json`` prints."""
    return {
        name: {end: getattr(getattr(assessment, name), end) for end in ("value", "low", "high")}
        for name in FIGURES
    }


def mark_checkpoint(run_folder):
    """A mark in the checkpoint's history tells going on from starting again."""
    checkpoint = run_folder / "last.safetensors"
    with safe_open(checkpoint, "numpy") as file:
        metadata = file.metadata()
    position = json.loads(metadata["position"])
    position["history"][0]["pairs_seen"] = -1
    save_file(load_file(checkpoint), checkpoint, metadata | {"position": json.dumps(position)})
    return position
