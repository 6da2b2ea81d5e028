"""From what the user asked for to the record of a run, new or resumed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from terradiff.datasets.reading import open_pair
from terradiff.errors import DatasetError, OutputError
from terradiff.inference.calibration import Calibration
from terradiff.inference.card import ModelCard
from terradiff.inference.model_files import read_model
from terradiff.language import composing
from terradiff.network.encoder.own_backbone import require_consent
from terradiff.training.config import Config, asked_settings, keeps_to, resolve_config
from terradiff.training.data.corpus import Corpus, without_repeats
from terradiff.training.run.folder import RunFolder, RunRecord

UNKNOWN_TERMS = "The terms of the training data apply."


@dataclass(frozen=True)
class Request:
    """The arguments of ``terradiff train``."""

    datasets: list[Path]
    out: Path
    preset: str | None = None
    config: Path | None = None
    source: str | None = None
    gsd: float | None = None
    resume: bool = False
    overwrite: bool = False
    overrides: Sequence[str] = ()


def plan_run(request: Request, corpus: Corpus) -> RunRecord:
    source = read_model(request.source).card if request.source else None
    has_transformer = source and source.network.get("backbone") == "dinov2"
    preset = request.preset or ("dinov2" if has_transformer else "default")
    config = resolve_config(preset, request.config, source, bool(corpus.cover()), request.overrides)
    require_consent(config.network, request.source, _named_backbone(request))
    own_gsd = _first_pairs_gsd(corpus, request.gsd)
    # A model that predicts the missing masks passes on its classes and its terms too.
    parent = source or (read_model(None).card if corpus.lacks_masks else None)
    first = ["building"] * config.network.gated  # The gate acts on the first class.
    classes = without_repeats([*first, *(parent.classes if parent else ()), *corpus.classes()])
    if not classes:
        raise DatasetError(
            corpus.datasets[0].root,
            "shows no change to learn from, and no building to make one of",
            "add a dataset with masks or with footprints, or fine-tune a model with --from",
        )
    inherited = parent.terms if parent else ""
    added = (dataset.terms for dataset in corpus.datasets if dataset.terms not in inherited)
    terms = without_repeats([inherited, *added])
    words = [*source.words] if source and config.inherits("captioner", source) else []
    if config.captions.epochs:
        words += _new_words(corpus, config)
        words += composing.WORDS if config.captions.made else ()
    known_cover = source.cover if source and config.inherits("encoder", source) else ()
    drawn = ["hidden"] if config.network.gated and config.masks.hidden else []
    card = ModelCard(
        name=config.name or request.out.resolve().name,
        terms=" ".join(terms) or UNKNOWN_TERMS,
        gsd=own_gsd if config.gsd == "data" else config.gsd,
        tile=config.network.tile,
        classes=classes,
        cover=without_repeats(
            [*known_cover, *corpus.cover(), *drawn] if config.network.cover_width else []
        ),
        steps=config.steps,
        beams=config.beams,
        schedule=config.schedule,
        signal=config.network.signal,
        calibration=source.calibration if source else Calibration(),
        least_confidence=config.least_confidence,
        words=without_repeats(words),
        network=config.network.model_dump(mode="json"),
    )
    return RunRecord(
        datasets=[str(path) for path in request.datasets],
        data_fingerprint=corpus.fingerprint(),
        data_gsd=request.gsd,
        source=request.source,
        preset=preset,
        config=config,
        card=card,
    )


def resumed_run(request: Request, corpus: Corpus) -> RunRecord:
    """The stored record, once it is clear that the request asks for nothing else."""
    folder = RunFolder(request.out)
    record = folder.read_record()
    same = {
        "the data": corpus.fingerprint() == record.data_fingerprint,
        "--gsd": request.gsd in (None, record.data_gsd),
        "--from": request.source in (None, record.source),
        "--preset": request.preset in (None, record.preset),
        # A preset may have changed since the run began, so only what the user wrote is checked.
        "the settings": keeps_to(record.config, request.config, request.overrides),
    }
    if others := [name for name, is_same in same.items() if not is_same]:
        raise OutputError(
            folder.path,
            f"cannot be resumed with a change to {' and '.join(others)}",
            "repeat the run's first command with --resume, or start a new run with --from this one",
        )
    require_consent(record.config.network, folder.record, _named_backbone(request))
    return record


def _named_backbone(request: Request) -> object:
    return asked_settings(request.config, request.overrides).get("network", {}).get("backbone")


def _first_pairs_gsd(corpus: Corpus, given: float | None) -> float:
    dataset, pair = corpus.train[0]
    scene = open_pair(pair, None, dataset.manifest.gsd or given or dataset.gsd)
    scene.close()
    return scene.grid.gsd


def _new_words(corpus: Corpus, config: Config) -> list[str]:
    words = corpus.words(config.captions.min_word_count)
    if words and not any(pair.captions for _, pair in corpus.val):
        raise DatasetError(
            corpus.datasets[0].root,
            "has no captions to validate on",
            "caption some of its val pairs, or name a captioned dataset first",
        )
    return words
