"""What a worker in another process is told, and how it sets itself up from that."""

import socket
import uuid
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

from terradiff.errors import ImageError, ModelError, TerradiffError
from terradiff.imagery.lock import RASTERIO_LOCK
from terradiff.imagery.raster import Box
from terradiff.imagery.registration import Registration
from terradiff.imagery.scene import Scene, SceneOptions, open_scene
from terradiff.inference.model import Model, load_model
from terradiff.inference.sampling import Sampling
from terradiff.survey.crews.crew import Answer, Batch, Task
from terradiff.survey.scan import Scanner

_SHARE = "make the same files readable at the same paths on every worker"


@dataclass(frozen=True)
class ModelSource:
    """The arguments of ``load_model``."""

    name: str | None = None
    device: str = "cpu"
    threads: int | None = None


@dataclass(frozen=True)
class Assignment:
    """A ``Scanner`` as a few hundred bytes. It names files, and holds no pixel and no weight."""

    model: ModelSource
    model_sha256: str
    images: tuple[Path, ...]
    options: SceneOptions
    registration: Registration
    sampling: Sampling
    fewest_pixels: float
    probe: Box
    fingerprint: int
    run: uuid.UUID
    """A worker that outlives a run opens the next one's images afresh, as they may have changed."""

    @classmethod
    def of(cls, scanner: Scanner, model: ModelSource, options: SceneOptions, probe: Box) -> Self:
        """The scene must have been opened from files, and ``probe`` must hold observed ground."""
        scene = scanner.scene
        aoi, ignore = (path and path.absolute() for path in (options.aoi, options.ignore))
        return cls(
            model=model,
            model_sha256=scanner.model.sha256,
            images=tuple(source.path.absolute() for source in scene.inputs if source.path),
            options=replace(options, aoi=aoi, ignore=ignore),
            registration=scene.registration,
            sampling=scanner.sampling,
            fewest_pixels=scanner.fewest_pixels,
            probe=probe,
            fingerprint=_fingerprint(scene, probe),
            run=uuid.uuid4(),
        )

    def with_threads(self, threads: int) -> Self:
        return replace(self, model=replace(self.model, threads=threads))


def perform(assignment: Assignment, task: Task[Batch, Answer], batch: Batch) -> Answer:
    """Runs on a worker, which loads the model once and opens the scene once."""
    try:
        with RASTERIO_LOCK:
            scanner = _scanner(assignment)
    except TerradiffError as error:
        subject, cause, _ = error.args
        raise type(error)(subject, f"{cause} (worker on {socket.gethostname()})", _SHARE) from None
    return task(scanner, batch)


@lru_cache(maxsize=2)
def _scanner(assignment: Assignment) -> Scanner:
    model = _model(assignment.model, assignment.model_sha256)
    before, after = assignment.images
    scene = open_scene(before, after, model.card.gsd, assignment.options)
    scene.registration = assignment.registration
    if _fingerprint(scene, assignment.probe) != assignment.fingerprint:
        raise ImageError(f"{before} and {after}", "differ from the images seen here", _SHARE)
    return Scanner(model, scene, assignment.sampling, assignment.fewest_pixels)


@lru_cache(maxsize=2)
def _model(source: ModelSource, sha256: str) -> Model:
    model = load_model(source.name, source.device, source.threads)
    if model.sha256 != sha256:
        raise ModelError(source.name or "the bundled model", "has other weights than here", _SHARE)
    return model


def _fingerprint(scene: Scene, probe: Box) -> int:
    """Tells a stale or partial copy of the inputs, without every worker hashing all of them."""
    sizes = [file.stat().st_size for source in scene.inputs for file in source.data_files]
    checksum = zlib.crc32(repr((sizes, scene.grid.shape, scene.grid.transform[:6])).encode())
    for pixels in scene.read(*probe):
        checksum = zlib.crc32(pixels.tobytes(), checksum)
    return checksum
