"""The Python API. ``terradiff`` itself exports all of it."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from terradiff.decisions.folder import ReviewedFolder, take_edits_in
from terradiff.errors import SettingsError
from terradiff.formats.opening import open_result
from terradiff.imagery.placing.place import place
from terradiff.imagery.scene import Scene
from terradiff.imagery.series import open_dates
from terradiff.imagery.sources.source import ImageLike
from terradiff.inference.model import Model, load_model
from terradiff.inference.model_files import best_for, own_folder
from terradiff.options import Options, PathName
from terradiff.public import Result
from terradiff.storage.documents import Document
from terradiff.survey.estimate import estimate
from terradiff.survey.footprints.layer import is_layer
from terradiff.survey.run import require_possible, survey
from terradiff.survey.windows import first_observed, plan_windows

P = ParamSpec("P")
R_co = TypeVar("R_co", covariant=True)


class _OfTwoImages(Protocol[P, R_co]):
    def __call__(
        self, before: ImageLike, after: ImageLike, *args: P.args, **options: P.kwargs
    ) -> R_co: ...


class _OfOneImage(Protocol[P]):
    def __call__(self, image: ImageLike, *args: P.args, **options: P.kwargs) -> Result: ...


class _OfManyImages(Protocol[P]):
    def __call__(
        self, images: Sequence[ImageLike], *args: P.args, **options: P.kwargs
    ) -> Result: ...


def _keywords_of(
    model: Callable[P, object],
) -> Callable[[Callable[..., R_co]], _OfTwoImages[P, R_co]]:
    """Show the fields of ``model`` in place of ``**options``, to type checkers and to ``help``."""

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        keywords = inspect.signature(model).parameters.values()
        function.__signature__ = signature.replace(parameters=[*own, *keywords])
        return function

    return decorate


def _series_keywords_of(model: Callable[P, object]) -> Callable[[Any], _OfManyImages[P]]:
    return cast("Any", _keywords_of(model))


def _image_keywords_of(model: Callable[P, object]) -> Callable[[Any], _OfOneImage[P]]:
    return cast("Any", _keywords_of(model))


class Comparer:
    """A model that stays loaded between comparisons. ``terradiff.load`` makes one."""

    def __init__(self, model: Model, name: PathName | None = None, device: str = "cpu") -> None:
        self._model, self._name, self._device = model, name, device
        self.card = model.card
        self.sha256 = model.sha256

    @_keywords_of(Options)
    def compare(self, before: ImageLike, after: ImageLike, **options: Any) -> Result:
        """As ``terradiff.compare``, with this model and its device."""
        return self.survey([before, after], **options)

    @_image_keywords_of(Options)
    def buildings(self, image: ImageLike, **options: Any) -> Result:
        """As ``terradiff.buildings``, with this model and its device."""
        return self.survey([image], **options)

    @_keywords_of(Options)
    def estimate(self, before: ImageLike, after: ImageLike, **options: Any) -> Document:
        """The overlap, the grid and the time that ``compare`` would take, as ``--dry-run`` has."""
        with self._open([before, after], options) as (scene, chosen):
            return estimate(self._model, scene, chosen)

    @_series_keywords_of(Options)
    def timeline(self, images: Sequence[ImageLike], **options: Any) -> Result:
        """As ``terradiff.timeline``, with this model and its device."""
        _require_series(images)
        return self.survey(images, **options)

    def survey(self, images: Sequence[ImageLike], **options: Any) -> Result:
        """Whichever of the three suits so many images."""
        with self._open(images, options) as (scene, chosen):
            take_edits_in(chosen.out)
            return Result.written(survey(self._model, scene, chosen), chosen.out, scene)

    @contextmanager
    def _open(
        self, images: Sequence[ImageLike], keywords: dict[str, Any]
    ) -> Iterator[tuple[Scene, Options]]:
        options = Options(model=self._name, device=self._device, **keywords)
        if is_layer(images[0]):
            if len(images) != 2 or options.footprints:
                cause = "is a layer, which can only be compared with one image"
                raise SettingsError(str(images[0]), cause, "give compare a layer and an image")
            images, options = images[1:], replace(options, footprints=cast("PathName", images[0]))
        require_possible(self.card, len(images), options)
        with open_dates(images, self.card.gsd, options) as scene:
            windows = plan_windows(scene.grid.shape, self.card)
            self._model.for_calls(len(windows)).warm_up()
            first_observed(scene, windows)
            yield scene, options


def load(model: PathName | None = None, device: str = "cpu") -> Comparer:
    """Load "50cm" (the default), "open", "1m", a run or model folder, or a Hugging Face id."""
    # Workers load it too, and may have another working directory.
    return Comparer(load_model(model, device), model and (own_folder(model) or model), device)


def chosen_for(images: Sequence[Any], options: dict[str, Any]) -> tuple[Comparer, Sequence[Any]]:
    """Take ``model`` and ``device`` out of ``options``. With no model, the pixel size chooses.

    That opens the images, which are given back so that they need not be opened again.
    """
    model, device = options.pop("model", None), options.pop("device", Options.device)
    if model is None:
        layers = list(filter(is_layer, images[:1]))
        placement = place(images[len(layers) :], None, Options(**options))
        model = best_for(placement.grid.gsd, len(images) - len(layers))
        images = [*layers, *(date.mosaic.source for date in placement.dates)]
    return load(model, device), images


def _require_series(images: Sequence[ImageLike]) -> None:
    if isinstance(images, str) or len(images) < 3:
        raise SettingsError("timeline", "needs three or more images", "use compare for two")


@_keywords_of(Options)
def compare(before: ImageLike, after: ImageLike, **options: Any) -> Result:
    """Map and describe what changed between two images of one place.

    Each image is a file, a folder of georeferenced tiles, an array or a PIL image. ``before``
    may instead be a vector file of building footprints, which is brought up to date. The options
    are those of ``terradiff compare``, and nothing is written unless ``out`` names a folder.
    ``progress`` is called with a task's name, the units done and the units in all.

    Raises a ``TerradiffError`` for input that you can mend.
    """
    comparer, images = chosen_for([before, after], options)
    return comparer.compare(*images, **options)


@_image_keywords_of(Options)
def buildings(image: ImageLike, **options: Any) -> Result:
    """Map the buildings in one image, with `compare`'s options. They are the result's `changes`."""
    comparer, (opened,) = chosen_for([image], options)
    return comparer.buildings(opened, **options)


@_series_keywords_of(Options)
def timeline(images: Sequence[ImageLike], **options: Any) -> Result:
    """Map what changed over three or more images, the earliest first, with `compare`'s options.

    Each change comes out once, with ``last_before`` and ``first_after``.
    """
    _require_series(images)
    comparer, opened = chosen_for(images, options)
    return comparer.timeline(opened, **options)


def open(
    folder: PathName,
    *,
    reviewed: bool = True,
    before: ImageLike | None = None,
    after: ImageLike | None = None,
) -> Result:
    """Read back the result that ``compare`` wrote in a folder. No model is loaded.

    It is as reviewed, on the page or in a GIS. ``reviewed=False`` gives the model's own map.
    Only its pictures need the images. ``before`` and ``after`` say where they are, if they moved.
    """
    found = open_result(Path(folder), {"before": before, "after": after})
    return Result.reviewed_in(ReviewedFolder(Path(folder), found)) if reviewed else Result.of(found)
