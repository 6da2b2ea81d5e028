"""A training run from start to end."""

import shutil
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import torch
from accelerate import Accelerator, InitProcessGroupKwargs

from terradiff.datasets.dataset import Dataset
from terradiff.errors import SettingsError
from terradiff.inference.model import load_model
from terradiff.inference.model_files import read_model
from terradiff.inference.vocabulary import Vocabulary
from terradiff.network.net import MaskApproxNet
from terradiff.progress import Progress, silent
from terradiff.storage.folders import claim_folder
from terradiff.training.config import Config
from terradiff.training.data.corpus import Corpus, open_corpus
from terradiff.training.data.examples import Examples
from terradiff.training.data.preparation import Preparation
from terradiff.training.export.model import write_card
from terradiff.training.export.quantising import quantise
from terradiff.training.export.readme import write_readme
from terradiff.training.run.checkpoints import OptimizerState, Position, load_checkpoint
from terradiff.training.run.folder import RunFolder, RunRecord
from terradiff.training.run.loop import Trainer
from terradiff.training.run.plan import Request, plan_run, resumed_run
from terradiff.training.run.start import initialise
from terradiff.training.stages.calibrating import calibrate
from terradiff.training.stages.caption_stage import CaptionStage
from terradiff.training.stages.mask_stage import MaskStage

FINISHED = "finished"
RANGE_TILES = 64
"""How many tiles show an 8-bit encoder the range of its activations."""
LONGEST_WAIT = timedelta(hours=12)
"""How long other processes wait while the first one reads the data or validates."""


@dataclass(frozen=True)
class Outcome:
    model: Path
    val: dict[str, float]
    """The best checkpoint's validation scores."""
    caveat: str

    def document(self) -> dict[str, object]:
        return {"model": str(self.model), "val": self.val, "caveat": self.caveat}

    def __str__(self) -> str:
        scores = ", ".join(f"{name} {score:.1f}" for name, score in self.val.items())
        lines = (f"The model is in {self.model}.", scores and f"Validation: {scores}.", self.caveat)
        return "\n".join(filter(None, lines))


def train(request: Request, progress: Progress = silent) -> Outcome | None:
    """Train, or go on training. The first process gets the outcome; the others get None."""
    folder, corpus = RunFolder(request.out), open_corpus(request.datasets)
    resuming = request.resume and folder.last.exists()
    if not resuming:
        folder.require_free(request.overwrite, request.source)
    record = resumed_run(request, corpus) if resuming else plan_run(request, corpus)
    accelerator = Accelerator(
        cpu=torch.backends.mps.is_available(),  # It would choose Apple's GPU, which is untried.
        mixed_precision=record.config.precision,
        kwargs_handlers=[InitProcessGroupKwargs(timeout=LONGEST_WAIT)],
    )
    network = _blank_network(record)
    _check_settings(record.config, network, accelerator.num_processes, corpus)

    is_first = accelerator.is_main_process
    with claim_folder(folder.path) if is_first else nullcontext():
        position, optimizer = _starting_point(network, record, folder if resuming else None)
        accelerator.wait_for_everyone()
        if is_first and not resuming:
            folder.begin(record)
        network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if position.stage != FINISHED:
            trainer = Trainer(
                accelerator, network, record, folder, position, progress if is_first else silent
            )
            _run_stages(trainer, _examples(trainer, corpus), optimizer)
            if is_first:
                _describe_model(trainer, corpus)
        if is_first:
            shutil.rmtree(folder.cache, ignore_errors=True)
    accelerator.end_training()
    if not is_first:
        return None
    return Outcome(folder.model, _best_scores(position), corpus.datasets[0].caveat)


def _starting_point(
    network: MaskApproxNet, record: RunRecord, resumed: RunFolder | None
) -> tuple[Position, OptimizerState]:
    """Give the network its first weights, or those of the run's last checkpoint."""
    if resumed is None:
        initialise(network, record.config, read_model(record.source) if record.source else None)
        return Position(), {}
    checkpoint = load_checkpoint(resumed.last)
    network.load_state_dict(checkpoint.weights)
    return checkpoint.position, checkpoint.optimizer


def _best_scores(position: Position) -> dict[str, float]:
    best = {line["stage"]: line["val"] for line in position.history if line["best"]}
    return {name: score for stage in best.values() for name, score in stage.items()}


def _describe_model(trainer: Trainer, corpus: Corpus) -> None:
    record, first = trainer.record, corpus.datasets[0]
    data = [dataset.name for dataset in corpus.datasets]
    if record.source:
        data.append(f"The data of the model it began from, {Path(record.source).name}")
    card, scores = read_model(trainer.folder.model).card, _best_scores(trainer.position)
    write_readme(card, trainer.folder.model, data, scores, first.caveat)


def _blank_network(record: RunRecord) -> MaskApproxNet:
    torch.manual_seed(record.config.seed)
    card = record.card
    return MaskApproxNet(record.config.network, len(card.classes), len(Vocabulary(card.words)))


def _check_settings(config: Config, network: MaskApproxNet, processes: int, corpus: Corpus) -> None:
    names = [dataset.name for dataset in corpus.datasets]
    if len(config.masks.shares) not in (0, len(names)):
        raise SettingsError(
            "masks.shares",
            f"has {len(config.masks.shares)} numbers for {len(names)} datasets",
            "give one for each dataset, in the command's order",
        )
    fill_in = config.masks.fill_in
    if isinstance(fill_in, tuple) and (absent := set(fill_in) - set(names)):
        cause = f"names {', '.join(sorted(absent))}, which the command does not"
        raise SettingsError("masks.fill_in", cause, f"choose among {', '.join(names)}")
    parts = config.accumulation * processes
    for name, stage in (("masks", config.masks), ("captions", config.captions)):
        if stage.batch % parts:
            raise SettingsError(
                f"{name}.batch",
                f"{stage.batch} does not divide among {processes} processes "
                f"with accumulation {config.accumulation}",
                f"give a multiple of {parts}",
            )
    if unknown := set(config.masks.frozen) - dict(network.named_modules()).keys():
        raise SettingsError(
            "masks.frozen",
            f"the network has no part {', '.join(sorted(unknown))}",
            'name parts such as "encoder" or "encoder.backbone.layer1"',
        )
    if {"encoder", "denoiser"} <= set(config.masks.frozen):
        raise SettingsError("masks.frozen", "leaves nothing to learn", "set masks.epochs = 0")


def _examples(trainer: Trainer, corpus: Corpus) -> Examples:
    record = trainer.record
    labeller = load_model(record.source) if corpus.lacks_masks or record.source else None
    preparation = Preparation(
        record.data_gsd,
        record.card.gsd,
        record.card.classes,
        labeller,
        _filled_in(record, corpus),
    )
    with trainer.accelerator.main_process_first():
        return preparation.examples(corpus, trainer.folder.cache / "examples", trainer.progress)


def _filled_in(record: RunRecord, corpus: Corpus) -> list[Dataset]:
    masks = record.config.masks
    if not (record.source and masks.epochs and masks.fill_in):
        return []
    return [each for each in corpus.datasets if masks.fill_in is True or each.name in masks.fill_in]


def _run_stages(trainer: Trainer, examples: Examples, optimizer: OptimizerState) -> None:
    network, record, accelerator = trainer.network, trainer.record, trainer.accelerator
    masks = MaskStage(network, record.config, examples, record.card)
    if trainer.position.stage == MaskStage.name:
        trainer.fit(masks, optimizer)
        _advance(trainer, CaptionStage.name)
        optimizer = {}

    with accelerator.main_process_first():  # It writes the pairs that are made.
        cache = trainer.folder.cache
        stage = CaptionStage(network, record.config, examples, masks.samples, record.card, cache)
    if stage.steps:
        share = (accelerator.process_index, accelerator.num_processes)
        for features in (stage.train, stage.val):
            features.fill(trainer.quickest_model(), trainer.progress, share)
        accelerator.wait_for_everyone()
        trainer.fit(stage, optimizer)
    if accelerator.is_main_process:
        if not trainer.folder.model.exists():
            trainer.export(MaskStage.name)  # Neither stage had a step to take.
        _calibrate(trainer, examples)
        if record.config.eight_bit and not record.config.network.has_transformer:
            quantise(trainer.folder.model, masks.samples.typical(RANGE_TILES))
    _advance(trainer, FINISHED)


def _calibrate(trainer: Trainer, examples: Examples) -> None:
    """Of the exported model, which is the best one. The network in hand need not be."""
    folder = trainer.folder.model
    model = load_model(folder)
    card, model.card = (
        model.card,
        model.card.model_copy(update={"steps": trainer.model().card.steps}),
    )
    calibration = calibrate(model, examples, trainer.record.config, trainer.progress)
    write_card(card.model_copy(update={"calibration": calibration}), folder)


def _advance(trainer: Trainer, stage: str) -> None:
    """Enter the next stage, with the best weights so far if there is more to learn."""
    trainer.accelerator.wait_for_everyone()
    if stage != FINISHED and trainer.folder.best.exists():
        trainer.network.load_state_dict(load_checkpoint(trainer.folder.best).weights)
    position = trainer.position
    position.stage, position.step, position.best_merit, position.loss_sums = stage, 0, None, {}
    if trainer.accelerator.is_main_process:
        trainer.save({})
