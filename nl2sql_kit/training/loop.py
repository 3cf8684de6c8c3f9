"""The training loop."""

import math
import time
from contextlib import nullcontext
from dataclasses import asdict
from random import Random
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object

from nl2sql_kit import registry
from nl2sql_kit.config.schema import Config
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.scores import summarise
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.model.network import Model
from nl2sql_kit.model.predictor import Predictor, prediction_record
from nl2sql_kit.model.runs import Run, save_tensors
from nl2sql_kit.slots import CORE_SLOTS
from nl2sql_kit.system.files import write_json, write_json_lines
from nl2sql_kit.system.hardware import uses_bf16
from nl2sql_kit.system.terminal import messages, percent, progress_bar, say
from nl2sql_kit.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from nl2sql_kit.training.corpus import Corpus
from nl2sql_kit.training.epochs import EpochFeatures
from nl2sql_kit.training.optimizer import Optimizer

_CPU_TOKENS = 2048  # per pass: a few long batches would otherwise set the peak of memory for the whole run
_UPDATES_PER_LOG = 25
_UPDATES_PER_LINE = 200  # where there is no terminal to draw a bar on


class Trainer:
    def __init__(self, config: Config, corpus: Corpus, model: Model, accelerator: Accelerator) -> None:
        self.config, self.settings, self.corpus, self.accelerator = config, config.training, corpus, accelerator
        self.model = model.to(accelerator.device)
        batches = math.ceil(len(corpus.train) / self.settings.batch_size)
        self.updates_per_epoch = math.ceil(batches / self.settings.accumulation)
        self.updates = self.updates_per_epoch * self.settings.epochs
        self.optimizer = Optimizer(model, self.settings, self.updates)
        model.encoder.bf16 = uses_bf16(self.settings.precision, accelerator.device)
        self.replica = accelerator.prepare(model)

    def fit(self, run: Run, started: float) -> Progress:
        """Train from the run's checkpoint, if it has one, to the end."""
        progress = load_checkpoint(run.checkpoint_path, self.model, self.optimizer)
        started -= progress.seconds
        saved, main = time.monotonic(), self.accelerator.is_main_process
        with progress_bar(main) as bar:
            task = bar.add_task("", total=self.updates, completed=progress.updates)
            for epoch in range(len(progress.history), self.settings.epochs):
                bar.update(task, description=f"epoch {epoch + 1}: features")
                features = EpochFeatures(self.config, self.corpus, self.model.encoder, epoch)
                batches, size = features.batches(self.settings.batch_size), self.settings.accumulation
                for step in range(progress.updates - epoch * self.updates_per_epoch, self.updates_per_epoch):
                    loss = self.update(features, batches[step * size : (step + 1) * size], progress.updates)
                    progress.updates += 1
                    progress.loss_sum += loss
                    progress.seconds = time.monotonic() - started
                    description = f"epoch {epoch + 1}: loss {progress.loss_sum / (step + 1):.3f}"
                    bar.update(task, advance=1, description=description)
                    self._report(progress, loss, description)
                    if main and time.monotonic() - saved > self.settings.checkpoint_seconds:
                        save_checkpoint(run.checkpoint_path, self.model, self.optimizer, progress)
                        saved = time.monotonic()
                bar.update(task, description=f"epoch {epoch + 1}: scoring")
                self._finish_epoch(run, progress, features.unaligned_values, started)
        return progress

    def update(self, features: EpochFeatures, batches: list[list[int]], number: int) -> float:
        """One step of the optimiser on these batches. Returns the loss."""
        accelerator, processes = self.accelerator, self.accelerator.num_processes
        # Seeded per update, so that dropout repeats after a resume with no generator state to store.
        torch.manual_seed(Random(f"{self.config.seed} {number} {accelerator.process_index}").getrandbits(63))
        self.replica.train()
        # Processes average their gradients, which is undone here to give the sum over the whole batch.
        scale = 1 if self.settings.loss_scaling == "original" else processes / sum(map(len, batches))
        if self.settings.loss_scaling == "per_example" and accelerator.device.type == "cpu":
            batches = [part for batch in batches for part in features.halved(batch, _CPU_TOKENS * processes)]
        total = torch.zeros((), device=accelerator.device)
        for batch in batches:
            share = batch[accelerator.process_index :: processes]
            with nullcontext() if batch is batches[-1] else accelerator.no_sync(self.replica):
                # A process left without examples must still join the exchange of gradients.
                loss = self.replica(*features.load(share or batch[:1], accelerator.device)) * scale * bool(share)
                accelerator.backward(loss)
            total += loss.detach()
        mean = float(accelerator.reduce(total, "mean"))
        if not math.isfinite(mean):
            raise UserError(f"the loss is {mean} at update {number + 1}. Lower the learning rates.")
        self.optimizer.step(number)
        return mean

    def _report(self, progress: Progress, loss: float, description: str) -> None:
        if progress.updates % _UPDATES_PER_LOG == 0:
            share = self.optimizer.rate_share(progress.updates - 1)
            self.accelerator.log({"train/loss": loss, "train/rate_share": share}, step=progress.updates)
        if progress.updates % _UPDATES_PER_LINE == 0 and self.accelerator.is_main_process and not messages.is_terminal:
            minutes = progress.seconds * (self.updates / progress.updates - 1) / 60
            say(f"{description}, update {progress.updates} of {self.updates}, about {minutes:.0f} min left")

    def _finish_epoch(self, run: Run, progress: Progress, unaligned: int, started: float) -> None:
        accelerator, dev = self.accelerator, self.corpus.dev
        predictor = Predictor(self.model, self.config.decoder.build(registry.decoder))
        fitted = predictor.fit_decoder(self.corpus.held_out)
        before = time.monotonic()
        with accelerator.split_between_processes(dev) as share:
            predictions = gather_object(predictor.predict(share if dev else []))
        record: dict[str, Any] = {
            "epoch": len(progress.history) + 1,
            "loss": progress.loss_sum / self.updates_per_epoch,
            "prediction_seconds": round(time.monotonic() - before, 3),
            "unaligned_values": unaligned,
            "dev": asdict(summarise(judge_all(dev, [each.query for each in predictions]))) if dev else None,
            "seconds": round(time.monotonic() - started, 1),
        }
        progress.history.append(record)
        progress.loss_sum, progress.seconds = 0.0, record["seconds"]
        if not accelerator.is_main_process:
            return
        if best_epoch(progress.history) is record:
            write_json(run.decoder_path, fitted)
            write_json_lines(run.predictions_path, map(prediction_record, dev, predictions))
            save_tensors(run.weights_path, self.model.state_dict())
        write_json_lines(run.metrics_path, progress.history)
        # Last, so that a kill before this point repeats the writes above.
        save_checkpoint(run.checkpoint_path, self.model, self.optimizer, progress)
        scores = {name: record["dev"][f"{name}_accuracy"] for name in ("lf", "ex") if dev}
        accelerator.log({f"dev/{name}": score for name, score in scores.items()}, step=progress.updates)
        summary = "".join(f", dev {name.upper()} {percent(score)}" for name, score in scores.items())
        say(f"epoch {record['epoch']}: loss {record['loss']:.3f}{summary}, {unaligned} values not aligned")


def best_epoch(history: list[dict[str, Any]]) -> dict[str, Any]:
    """The first epoch with the best dev score. Without a dev split, the latest."""

    def merit(record: dict[str, Any]) -> float:
        if not record["dev"]:
            return record["epoch"]
        # Beyond the six slots there are too many ways to spell one query for LF to be the guide.
        is_wide = len(record["dev"]["slots"]) > len(CORE_SLOTS)
        return record["dev"]["ex_accuracy" if is_wide else "lf_accuracy"]

    return max(history, key=merit)
