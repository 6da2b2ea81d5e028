"""The output folder of ``predict`` and ``evaluate``. Its files appear together or not at all."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image

from terradiff.arrays import Flags
from terradiff.datasets.dataset import Dataset
from terradiff.datasets.pairs import Pair
from terradiff.errors import OutputError
from terradiff.evaluation.predictor import Prediction
from terradiff.files import unwritable, write_json

MASKS, CAPTIONS, REPORT, GALLERY = "masks", "captions.json", "report.json", "gallery.html"
TABLES = {"markdown": "table.md", "latex": "table.tex"}

_OWNED = (MASKS, CAPTIONS, *TABLES.values(), GALLERY, REPORT)


@contextmanager
def staged_folder(out: Path, dataset: Dataset, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch folder, whose files replace the result in ``out`` if the block succeeds."""
    _check_apart(out, dataset)
    _check_free(out, overwrite)
    is_new = not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
            yield Path(scratch)
            _check_free(out, overwrite)
            _publish(Path(scratch), out)
    except OSError as error:
        raise unwritable(out, error) from error
    finally:
        if is_new:
            with suppress(OSError):
                out.rmdir()


def saved(predictions: Iterable[Prediction], folder: Path, classes: int) -> Iterator[Prediction]:
    """Pass the predictions on, writing each mask as it goes by and the captions at the end."""
    # The first class is white and the second mid-grey, as building and road are in LEVIR-MCI.
    greys = np.array([0, *np.linspace(255, 0, classes, endpoint=False).round()], np.uint8)
    (folder / MASKS).mkdir()
    captions = []
    for prediction in predictions:
        Image.fromarray(greys[prediction.mask]).save(_mask_path(folder, prediction.pair))
        captions.append({"image_id": prediction.pair.name, "caption": prediction.caption})
        yield prediction
    write_json(folder / CAPTIONS, captions)


def read_saved_change(folder: Path, pair: Pair) -> Flags:
    with Image.open(_mask_path(folder, pair)) as image:
        return np.asarray(image) > 0


def _mask_path(folder: Path, pair: Pair) -> Path:
    return folder / MASKS / f"{Path(pair.name).stem}.png"


def _check_apart(out: Path, dataset: Dataset) -> None:
    """A dataset may have a ``masks`` and a ``captions.json`` too, which are not ours to replace."""
    beside_images = {split.folders.parent.resolve() for split in dataset.contents.values()}
    root, target = dataset.root.resolve(), out.resolve()
    if target in {root, *beside_images} or root.is_relative_to(target / MASKS):
        raise OutputError(out, "holds the dataset itself", "give --out a folder of its own")


def _check_free(out: Path, overwrite: bool) -> None:
    if out.is_file():
        raise OutputError(out, "is a file", "give --out a folder")
    if not overwrite and (taken := _present(out)):
        raise OutputError(
            out,
            f"already holds {', '.join(taken)}",
            "choose another folder, or add --overwrite to replace them",
        )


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
