"""The output folder of ``predict`` and ``evaluate``. Its files appear together or not at all."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from terradiff.arrays import Flags, Labels
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.pairs import Pair
from terradiff.errors import OutputError
from terradiff.evaluation.predictor import mask_on
from terradiff.geo.grid import Grid
from terradiff.imagery.whole import read_values
from terradiff.result.result import Result
from terradiff.storage.files import unwritable, write_json
from terradiff.storage.folders import claim_folder, require_free

MASKS, CAPTIONS, REPORT, GALLERY = "masks", "captions.json", "report.json", "gallery.html"
TABLES = {"markdown": "table.md", "latex": "table.tex"}

_OWNED = (MASKS, CAPTIONS, *TABLES.values(), GALLERY, REPORT)


@contextmanager
def staged_folder(out: Path, dataset: Dataset, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch folder, whose files replace the result in ``out`` if the block succeeds."""
    _check_apart(out, dataset)
    with claim_folder(out):
        require_free(out, () if overwrite else _OWNED)
        try:
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
                yield Path(scratch)
                require_free(out, () if overwrite else _OWNED)
                _publish(Path(scratch), out)
        except OSError as error:
            raise unwritable(out, error) from error


def saved(
    answers: Iterable[tuple[Pair, Result, Grid]], folder: Path
) -> Iterator[tuple[Pair, Result, Grid]]:
    """Pass a predictor's answers on, writing each mask as it goes by and then the captions."""
    (folder / MASKS).mkdir()
    captions = []
    for pair, result, native in answers:
        greys = mask_greys(len(result.classes))
        Image.fromarray(greys[mask_on(result, native)]).save(_mask_path(folder, pair))
        captions.append({"image_id": pair.name, "caption": result.caption})
        yield pair, result, native
    write_json(folder / CAPTIONS, captions)


def mask_greys(class_count: int) -> Labels:
    """Each label's grey. Two classes are white and mid-grey, as building and road in LEVIR-MCI."""
    return np.array([0, *np.linspace(255, 0, class_count, endpoint=False).round()], np.uint8)


def read_saved_change(folder: Path, pair: Pair) -> Flags:
    _, greys = read_values(_mask_path(folder, pair))
    return greys[..., 0] > 0


def _mask_path(folder: Path, pair: Pair) -> Path:
    return folder / MASKS / f"{Path(pair.name).stem}.png"


def _check_apart(out: Path, dataset: Dataset) -> None:
    """A dataset may have a ``masks`` and a ``captions.json`` too, which are not ours to replace."""
    beside_images = {split.folders.parent.resolve() for split in dataset.contents.values()}
    root, target = dataset.root.resolve(), out.resolve()
    if target in {root, *beside_images} or root.is_relative_to(target / MASKS):
        raise OutputError(out, "holds the dataset itself", "give --out a folder of its own")


def _present(folder: Path) -> Sequence[str]:
    return [name for name in _OWNED if (folder / name).exists()]


def _publish(scratch: Path, out: Path) -> None:
    """Move the whole of the old result aside first, so that two runs are never mixed."""
    replaced = scratch / "replaced"
    replaced.mkdir()
    for name in reversed(_present(out)):
        shutil.move(out / name, replaced / name)
    for name in _present(scratch):
        shutil.move(scratch / name, out / name)
