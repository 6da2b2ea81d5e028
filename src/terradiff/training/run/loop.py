"""The optimisation loop that both stages share, on one process or many."""

import json
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from accelerate import Accelerator
from torch import nn
from torch.utils.data import DataLoader

from terradiff.errors import SettingsError
from terradiff.inference.backends.torch_backend import TorchBackend
from terradiff.inference.model import Model, load_model
from terradiff.inference.vocabulary import Vocabulary
from terradiff.network.net import MaskApproxNet
from terradiff.progress import Progress
from terradiff.storage.files import write_text
from terradiff.training.data.examples import Batch
from terradiff.training.export.model import export_model
from terradiff.training.run.checkpoints import OptimizerState, Position, save_checkpoint
from terradiff.training.run.curves import log_to_tensorboard, write_curves
from terradiff.training.run.folder import RunFolder, RunRecord
from terradiff.training.run.optimizer import annealed, build_optimizer, set_rates
from terradiff.training.run.sheet import write_sheet
from terradiff.training.stages.mask_stage import MaskStage
from terradiff.training.stages.stage import Stage

SECONDS_BETWEEN_CHECKPOINTS = 60
MAX_GRADIENT_NORM = 5.0


@dataclass
class Trainer:
    accelerator: Accelerator
    network: MaskApproxNet
    record: RunRecord
    folder: RunFolder
    position: Position
    progress: Progress

    def fit(self, stage: Stage, resumed: OptimizerState) -> None:
        """Take the stage's remaining steps, validating and saving on the way."""
        objective = stage.objective()
        optimizer = build_optimizer(objective, stage.config, stage.backbone_rate)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": resumed})
        objective, optimizer = self.accelerator.prepare(objective, optimizer)
        if self.accelerator.scaler and self.position.scaler:
            self.accelerator.scaler.load_state_dict(self.position.scaler)

        batches, saved_at = self._batches(stage), time.monotonic()
        count = stage.config.validations
        validations = {-(-stage.steps * (index + 1) // count) for index in range(count)}
        while self.position.step < stage.steps:
            share = annealed(self.position.step, stage.steps) if stage.config.anneal else 1
            set_rates(optimizer, share)
            self._step(objective, optimizer, batches)
            validating = self.position.step in validations
            if self.accelerator.is_main_process:
                if validating:
                    self._validate(stage)
                if validating or time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
                    self.save(optimizer.state_dict()["state"])
                    saved_at = time.monotonic()
            self.progress(f"Training {stage.name}", self.position.step, stage.steps)
        self.accelerator.free_memory()

    def model(self) -> Model:
        """The network as it stands, sampling as validation does."""
        steps = self.record.config.validation_steps or self.record.card.steps
        card = self.record.card.model_copy(update={"steps": steps})
        return Model(card, TorchBackend(self.network.eval()))

    def quickest_model(self) -> Model:
        """Like `model`, once the masks are learned. On a processor the graphs are the faster."""
        model = self.model()
        if self.accelerator.device.type != "cpu" or not self.folder.model.exists():
            return model
        exported = load_model(self.folder.model)
        exported.card = model.card
        return exported

    def save(self, optimizer: OptimizerState) -> None:
        if self.accelerator.scaler:
            self.position.scaler = self.accelerator.scaler.state_dict()
        save_checkpoint(self.folder.last, self.network, self.position, optimizer)

    def _batches(self, stage: Stage) -> Iterator[tuple[int, Batch]]:
        """This process's parts of the remaining batches, each with its first sample's index."""
        config, processes = self.record.config, self.accelerator.num_processes
        size = stage.config.batch // (config.accumulation * processes)
        samples = range(self.position.step * stage.config.batch, stage.steps * stage.config.batch)
        starts = samples[::size][self.accelerator.process_index :: processes]
        loader: DataLoader[Batch] = DataLoader(
            stage,  # type: ignore[arg-type]
            batch_sampler=(list(range(start, start + size)) for start in starts),
            num_workers=config.loader_workers,
        )
        for start, batch in zip(starts, loader, strict=True):
            yield start, {name: each.to(self.accelerator.device) for name, each in batch.items()}

    def _step(
        self,
        objective: nn.Module,
        optimizer: torch.optim.Optimizer,
        batches: Iterator[tuple[int, Batch]],
    ) -> None:
        config, sums = self.record.config, self.position.loss_sums
        objective.train()
        for parts_left in reversed(range(config.accumulation)):
            start, batch = next(batches)
            # Dropout follows the samples, whichever process has them and whenever it resumed.
            torch.manual_seed(
                int(np.random.SeedSequence([config.seed, start]).generate_state(1)[0])
            )
            with self.accelerator.no_sync(objective) if parts_left else nullcontext():
                losses = objective(batch)
                self.accelerator.backward(sum(losses.values()) / config.accumulation)
            for name, loss in losses.items():
                sums[name] = sums.get(name, 0) + loss.item() / config.accumulation
        if not np.isfinite(sum(sums.values())):
            raise SettingsError(
                self.folder.path,
                f"the loss stopped being finite at step {self.position.step}",
                "train again with a lower learning_rate, or without mixed precision",
            )
        self.accelerator.clip_grad_norm_(objective.parameters(), MAX_GRADIENT_NORM)
        optimizer.step()
        optimizer.zero_grad()
        self.position.step += 1

    def _validate(self, stage: Stage) -> None:
        position, validation = self.position, stage.validate(self.model())
        earlier = [line["step"] for line in position.history if line["stage"] == stage.name]
        steps = position.step - max(earlier, default=0)
        best = position.best_merit is None or validation.merit >= position.best_merit
        position.history.append(
            {
                "stage": stage.name,
                "step": position.step,
                "pairs_seen": position.step * stage.config.batch,
                "losses": {name: total / steps for name, total in position.loss_sums.items()},
                "val": validation.scores,
                "best": best,
            }
        )
        position.loss_sums = {}
        if best:
            position.best_merit = validation.merit
            save_checkpoint(self.folder.best, self.network, position, {})
            self.export(stage.name)
        write_sheet(validation.shown, self.folder.sheet)
        write_curves(position.history, self.folder.curves)
        log_to_tensorboard(position.history[-1], self.folder.tensorboard)
        write_text(self.folder.metrics, "".join(f"{json.dumps(ln)}\n" for ln in position.history))

    def export(self, stage: str) -> None:
        """A captioner that has learned nothing yet is left out, rather than left to babble."""
        network, card = self.network, self.record.card
        if stage == MaskStage.name and not self.record.inherits_captioner:
            card = card.model_copy(update={"words": ()})
            network = MaskApproxNet(network.config, network.class_count, len(Vocabulary(())))
            network.encoder, network.denoiser = self.network.encoder, self.network.denoiser
        export_model(network, card, self.folder.model, self.record.config.eight_bit)
