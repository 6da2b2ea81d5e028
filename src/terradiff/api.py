"""The Python API. ``terradiff`` itself exports all of it."""

from pathlib import Path
from typing import Any

from terradiff.imagery.picture import ImageLike
from terradiff.imagery.scene import open_scene
from terradiff.inference.model import Model, load_model
from terradiff.progress import Progress, silent
from terradiff.survey.crews.assignment import ModelSource
from terradiff.survey.estimate import estimate
from terradiff.survey.job import Job
from terradiff.survey.result import Result
from terradiff.survey.scan import Scanner
from terradiff.survey.settings import PathName, Settings


class Comparer:
    """A model that stays loaded between comparisons. ``terradiff.load`` makes one."""

    def __init__(self, model: Model, source: ModelSource | None = None) -> None:
        self._model = model
        self._source = source or ModelSource()
        self.card = model.card
        self.sha256 = model.sha256

    def compare(
        self,
        before: ImageLike,
        after: ImageLike,
        *,
        out: PathName | None = None,
        overwrite: bool = False,
        progress: Progress = silent,
        **options: Any,
    ) -> Result:
        """As ``terradiff.compare``, with this model."""
        settings = Settings(**options)
        with open_scene(before, after, self.card.gsd, settings.scene_options) as scene:
            job = Job(Scanner.of(self._model, scene, settings), self._source, settings, progress)
            return job.run() if out is None else job.run_into(Path(out), overwrite)

    def estimate(self, before: ImageLike, after: ImageLike, **options: Any) -> dict[str, Any]:
        """The overlap, the grid and the time that ``compare`` would take, as ``--dry-run`` has."""
        settings = Settings(**options)
        with open_scene(before, after, self.card.gsd, settings.scene_options) as scene:
            return estimate(self._model, scene, settings)


def load(model: PathName | None = None, device: str = "cpu") -> Comparer:
    """Load a run folder, a model folder or a Hugging Face id; by default, the bundled model."""
    name = model if model is None or isinstance(model, str) else Path(model)
    loaded = load_model(name, device)
    loaded.warm_up()
    # Workers load it too, and may have another working directory.
    if name is not None and (folder := Path(name).expanduser()).exists():
        name = folder.absolute()
    return Comparer(loaded, ModelSource(None if name is None else str(name), device))


def compare(
    before: ImageLike,
    after: ImageLike,
    *,
    model: PathName | None = None,
    device: str = "cpu",
    **options: Any,
) -> Result:
    """Map and describe what changed between two images of one place.

    Each image is a file, a folder of georeferenced tiles, an array or a PIL image. Nothing is
    written unless ``out`` names a folder. The options are those of ``terradiff compare``:
    ``out``, ``overwrite``, ``gsd``, ``bands``, ``aoi``, ``ignore``, ``align``, ``steps``,
    ``samples``, ``seed``, ``min_area``, ``zones``, ``zone_field``, ``dates``, ``geojson``,
    ``csv``, ``workers`` and ``scheduler``. ``progress`` is called with a task's name, the units
    done and the units in all.

    Raises a ``TerradiffError`` for input that you can mend.
    """
    return load(model, device).compare(before, after, **options)
