"""What a worker in another process is told, and how it sets itself up from that."""

import socket
import threading
import uuid
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self

from terradiff.errors import ImageError, ModelError, TerradiffError
from terradiff.geo.box import Box
from terradiff.imagery.placing.registration import Registration
from terradiff.imagery.scene import Scene
from terradiff.imagery.series import open_dates
from terradiff.imagery.sources.urls import Url
from terradiff.inference.model import Model, load_model
from terradiff.options import FILE_OPTIONS, Options
from terradiff.progress import silent
from terradiff.survey.scan import Scanner, Scans
from terradiff.survey.workers.protocol import Batch, Workers

_OPENING = threading.Lock()
"""So that a worker's threads share one model and one scene."""

_SHARE = "make the same files readable at the same paths on every worker"


@dataclass(frozen=True)
class RemoteScanner:
    """A ``Scanner`` as a few hundred bytes. It names files, and holds no pixel and no weight."""

    options: Options = field(compare=False)
    model_fingerprint: str
    images: tuple[Path | Url, ...]
    registrations: tuple[Registration, ...]
    probe: Box
    checksum: int
    run: uuid.UUID
    """A worker that outlives a run opens the next one's images afresh, as they may have changed."""
    threads: int | None = None

    @classmethod
    def of(cls, scanner: Scanner, probe: Box) -> Self:
        """The scene must have been opened from files, and ``probe`` must hold observed ground."""
        scene, options = scanner.scene, scanner.options
        files: dict[str, Any] = {
            name: Path(path).absolute() for name in FILE_OPTIONS if (path := getattr(options, name))
        }
        return cls(
            options=replace(options, progress=silent, **files),
            model_fingerprint=scanner.model.fingerprint,
            images=tuple(source.path for source in scene.sources if source.path),
            registrations=scene.registrations,
            probe=probe,
            checksum=_checksum(scene, probe),
            run=uuid.uuid4(),
        )

    def with_threads(self, threads: int) -> Self:
        return replace(self, threads=threads)


class RemoteWorkers(Workers):
    def __init__(self, scanner: RemoteScanner) -> None:
        self._scanner = scanner

    def scan(self, batches: Sequence[Batch]) -> Iterator[Scans]:
        return self._share(partial(perform, self._scanner), batches)


def perform(remote: RemoteScanner, batch: Batch) -> Scans:
    """Runs on a worker, which loads the model once and opens the scene once."""
    try:
        with _OPENING:
            scanner = _scanner(remote)
    except TerradiffError as error:
        subject, cause, _ = error.args
        raise type(error)(subject, f"{cause} (worker on {socket.gethostname()})", _SHARE) from None
    return scanner.scan(batch)


@lru_cache(maxsize=2)
def _scanner(remote: RemoteScanner) -> Scanner:
    options = remote.options
    name = None if options.model is None else str(options.model)
    model = _model(name, options.device, remote.threads, remote.model_fingerprint)
    scene = open_dates(remote.images, model.card.gsd, options)
    scene.adopt(remote.registrations)
    if _checksum(scene, remote.probe) != remote.checksum:
        raise ImageError(
            " and ".join(map(str, remote.images)), "differ from the images seen here", _SHARE
        )
    return Scanner(model, scene, options)


@lru_cache(maxsize=2)
def _model(name: str | None, device: str, threads: int | None, fingerprint: str) -> Model:
    model = load_model(name, device, threads)
    if model.fingerprint != fingerprint:
        raise ModelError(name or "the bundled model", "is another model than here", _SHARE)
    return model


def _checksum(scene: Scene, probe: Box) -> int:
    """Tells a stale or partial copy of the inputs, without every worker hashing all of them."""
    sizes = [file.stat().st_size for source in scene.sources for file in source.stamps]
    checksum = zlib.crc32(repr((sizes, scene.grid.shape, scene.grid.transform[:6])).encode())
    for pixels in scene.read(*probe):
        checksum = zlib.crc32(pixels.tobytes(), checksum)
    return checksum
