"""A run's folder, and the record of what it is a run of."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from terradiff.errors import ModelError, OutputError
from terradiff.inference.card import ModelCard
from terradiff.inference.model_files import MODEL_IN_RUN, own_folder
from terradiff.storage.documents import Document, refuse_newer_format
from terradiff.storage.files import write_json
from terradiff.training.config import Config

FORMAT_VERSION = 4


class RunRecord(BaseModel):
    """``run.json``."""

    format_version: int = FORMAT_VERSION
    datasets: list[str]
    data_fingerprint: str
    data_gsd: float | None
    source: str | None
    """The model that ``--from`` named."""
    preset: str
    config: Config
    card: ModelCard

    @property
    def inherits_captioner(self) -> bool:
        return self.config.inherits("captioner", self.source)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def record(self) -> Path:
        return self.path / "run.json"

    @property
    def last(self) -> Path:
        return self.path / "last.safetensors"

    @property
    def best(self) -> Path:
        return self.path / "best.safetensors"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def sheet(self) -> Path:
        return self.path / "samples.png"

    @property
    def curves(self) -> Path:
        return self.path / "curves.png"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    @property
    def model(self) -> Path:
        return self.path / MODEL_IN_RUN

    @property
    def cache(self) -> Path:
        return self.path / "training-cache"

    def require_free(self, overwrite: bool, source: str | None) -> None:
        """Refuse to start where that would replace something unasked, or the run's own source."""
        model = own_folder(source) if source else None
        if model and model.resolve() in (self.path.resolve(), self.model.resolve()):
            raise OutputError(
                self.path, "holds the model that --from names", "choose another --out"
            )
        taken = {path for path in self._own_paths() if path.exists()}
        # A run that stopped before its first checkpoint has nothing to lose.
        if not overwrite and taken - {self.record, self.cache}:
            raise OutputError(
                self.path,
                "already holds a run, or files with the names of one",
                "add --resume to continue it or --overwrite to replace it, or choose another --out",
            )
        if not overwrite and self.record in taken:
            self.read_record()  # Someone else's run.json is not ours to replace.

    def begin(self, record: RunRecord) -> None:
        for path in self._own_paths():
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        write_json(self.record, record.model_dump(mode="json"))

    def read_record(self) -> RunRecord:
        try:
            document = json.loads(self.record.read_bytes())
            refuse_newer_format(self.record, document["format_version"], FORMAT_VERSION, ModelError)
            return RunRecord.model_validate(_migrated(document))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(
                self.record,
                "is damaged, or is not a run of terradiff",
                "restore it, or choose another --out",
            ) from error

    def _own_paths(self) -> tuple[Path, ...]:
        logs = self.metrics, self.sheet, self.curves, self.tensorboard
        return (self.last, self.best, *logs, self.model, self.cache, self.record)


def _migrated(document: Document) -> Document:
    """Version 1 does not name its preset. Of the two that it had, only the paper's used Adam."""
    is_papers = document["config"]["masks"]["optimizer"] == "adam"
    return document | {"preset": document.get("preset") or ("paper" if is_papers else "default")}
