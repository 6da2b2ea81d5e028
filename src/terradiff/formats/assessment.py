"""``assessment.json``, in which a result's folder keeps how right it is."""

import hashlib
import json
import warnings
from pathlib import Path

import shapely

from terradiff.errors import OutputError, TerradiffWarning
from terradiff.result.assessment import Assessment
from terradiff.result.result import Result
from terradiff.storage.documents import refuse_newer_format
from terradiff.storage.files import write_json

ASSESSMENT = "assessment.json"
FORMAT_VERSION = 1


def map_fingerprint(result: Result) -> str:
    """What an assessment or a sample is about: these buildings on this ground of these images."""
    changes = result.counted
    # Adding zero makes -0.0, which a file may give back for 0.0, the same.
    bounds = shapely.bounds([each.geometry for each in changes]).round(7) + 0.0
    facts = [(each.direction, float(each.area_m2)) for each in changes]
    ground = result.provenance.subject, result.grid.shape, result.observed_fraction
    return hashlib.sha256(json.dumps([ground, facts]).encode() + bounds.tobytes()).hexdigest()


def write_assessment(folder: Path, result: Result, assessment: Assessment) -> None:
    header = {"format_version": FORMAT_VERSION, "map": map_fingerprint(result)}
    write_json(folder / ASSESSMENT, header | assessment.model_dump())


def read_assessment(folder: Path, result: Result) -> Assessment | None:
    """None if there is none, or if it is of a map that another run has replaced."""
    if not (path := folder / ASSESSMENT).exists():
        return None
    try:
        document = json.loads(path.read_bytes())
        refuse_newer_format(path, document["format_version"], FORMAT_VERSION, OutputError)
        is_current = document["map"] == map_fingerprint(result)
        return Assessment.of(result.provenance, document) if is_current else None
    except (OSError, ValueError, KeyError, TypeError):
        message = f"{path} is damaged, and is ignored. Run terradiff assess again."
        warnings.warn(message, TerradiffWarning, stacklevel=2)
        return None
