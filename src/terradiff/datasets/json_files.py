"""The JSON files of other programs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from terradiff.errors import DatasetError
from terradiff.storage.documents import faults
from terradiff.tabular.text import read_bytes


@contextmanager
def reading_json(path: Path, kind: str, remedy: str) -> Iterator[Any]:
    """Its content. If that fails validation within the block, the file is not of that ``kind``."""
    try:
        yield json.loads(read_bytes(path))
    except ValidationError as error:
        raise DatasetError(path, f"is not {kind}: {faults(error)}", remedy) from error
    except (ValueError, RecursionError) as error:
        raise DatasetError(path, f"is not valid JSON ({error})", remedy) from error
