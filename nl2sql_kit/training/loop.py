"""The training loop."""

import math
import time
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import asdict
from random import Random
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object

from nl2sql_kit import registry
from nl2sql_kit.config.schema import Config
from nl2sql_kit.encoders.memory import VectorMemory, hash_of_tensors
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.scores import summarise
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.model.network import Model
from nl2sql_kit.model.predictor import Predictor, prediction_record
from nl2sql_kit.model.runs import Run
from nl2sql_kit.model.tensors import save_tensors
from nl2sql_kit.slots import CORE_SLOTS
from nl2sql_kit.system.files import digest, write_json, write_json_lines
from nl2sql_kit.system.hardware import uses_bf16
from nl2sql_kit.system.sources import source_hashes
from nl2sql_kit.system.terminal import messages, percent, progress_bar, say
from nl2sql_kit.training.adapters import merged
from nl2sql_kit.training.averaging import Average
from nl2sql_kit.training.checkpoint import Checkpoint, Progress
from nl2sql_kit.training.continuing import inherit_fit
from nl2sql_kit.training.corpus import Corpus
from nl2sql_kit.training.epochs import EpochFeatures
from nl2sql_kit.training.optimizer import Optimizer

_CPU_TOKENS = 2048  # per pass: a few long batches would otherwise set the peak of memory for the whole run
_UPDATES_PER_LOG = 25
_UPDATES_PER_LINE = 200  # where there is no terminal to draw a bar on
_UPDATES_TO_REACH_ALL = 20  # a weight may serve only some batches


class Losses(NamedTuple):
    total: float
    parts: dict[str, float]  # unweighted, by slot


class Trainer:
    def __init__(self, config: Config, corpus: Corpus, model: Model, accelerator: Accelerator) -> None:
        self.config, self.settings, self.corpus, self.accelerator = config, config.training, corpus, accelerator
        self.model = model.to(accelerator.device)
        batches = math.ceil(len(corpus.train) / self.settings.batch_size)
        self.updates_per_epoch = math.ceil(batches / self.settings.accumulation)
        self.updates = self.updates_per_epoch * self.settings.epochs
        self.optimizer = Optimizer(model, self.settings, self.updates)
        self.average = Average(model, self.settings.averaging)
        model.encoder.bf16 = uses_bf16(self.settings.precision, accelerator.device)
        self.replica = accelerator.prepare(model)
        self._memory = self._new_memory() if self.settings.only_heads else None
        self._updates_here = 0  # in this process

    def fit(self, run: Run, started: float) -> Progress:
        """Train from the run's checkpoint, if it has one, to the end."""
        checkpoint = Checkpoint(run.checkpoint_path, self.model, self.optimizer, self.average)
        progress = checkpoint.load()
        started -= progress.seconds
        saved, main = time.monotonic(), self.accelerator.is_main_process
        with progress_bar(main) as bar:
            task = bar.add_task("", total=self.updates, completed=progress.updates)
            for epoch in range(len(progress.history), self.settings.epochs):
                bar.update(task, description=f"epoch {epoch + 1}: features")
                features = EpochFeatures(self.config, self.corpus, self.model.encoder, epoch)
                batches, size = features.batches(self.settings.batch_size), self.settings.accumulation
                for step in range(progress.updates - epoch * self.updates_per_epoch, self.updates_per_epoch):
                    losses = self.update(features, batches[step * size : (step + 1) * size], progress.updates)
                    progress.add(losses.total, losses.parts)
                    progress.seconds = time.monotonic() - started
                    description = f"epoch {epoch + 1}: loss {progress.loss_sum / (step + 1):.3f}"
                    bar.update(task, advance=1, description=description)
                    self._report(progress, losses, description)
                    if main and time.monotonic() - saved > self.settings.checkpoint_seconds:
                        checkpoint.save(progress)
                        saved = time.monotonic()
                bar.update(task, description=f"epoch {epoch + 1}: scoring")
                with self.average.applied():
                    self._finish_epoch(run, progress, features.unaligned_values, started)
                if main:  # last, so that a kill before this point repeats the epoch's writes
                    checkpoint.save(progress)
        return progress

    def update(self, features: EpochFeatures, batches: list[list[int]], number: int) -> Losses:
        """One step of the optimiser on these batches."""
        accelerator, processes = self.accelerator, self.accelerator.num_processes
        # Seeded per update, so that dropout repeats after a resume with no generator state to store.
        torch.manual_seed(Random(f"{self.config.seed} {number} {accelerator.process_index}").getrandbits(63))
        self.replica.train()
        self.model.encoder.memory = self._memory
        # Processes average their gradients, which is undone here to give the sum over the whole batch.
        scale = 1 if self.settings.loss_scaling == "original" else processes / sum(map(len, batches))
        if self.settings.loss_scaling == "per_example" and accelerator.device.type == "cpu":
            batches = [part for batch in batches for part in features.halved(batch, _CPU_TOKENS * processes)]
        total = torch.zeros((), device=accelerator.device)
        parts: dict[str, torch.Tensor] = defaultdict(lambda: torch.zeros_like(total))
        for batch in batches:
            share = batch[accelerator.process_index :: processes]
            with nullcontext() if batch is batches[-1] else accelerator.no_sync(self.replica):
                # A process left without examples must still join the exchange of gradients.
                own_scale = scale if share else 0
                loss = self.replica(*features.load(share or batch[:1], accelerator.device)) * own_scale
                accelerator.backward(loss)
            total += loss.detach()
            for name, part in self.model.latest_losses.items():
                parts[name] += part * own_scale
        self.model.encoder.memory = None  # dev is scored as the saved run will predict
        mean, *means = accelerator.reduce(torch.stack([total, *parts.values()]), "mean").tolist()
        if not math.isfinite(mean):
            raise UserError(f"the loss is {mean} at update {number + 1}. Lower the learning rates.")
        self.optimizer.step(number)
        self.average.update(number)
        self._check_gradients()
        return Losses(mean, dict(zip(parts, means, strict=True)))

    def _check_gradients(self) -> None:
        self._updates_here += 1
        unreached = list(self.optimizer.never_reached.values())
        if unreached and self._updates_here >= min(_UPDATES_TO_REACH_ALL, self.updates_per_epoch):
            raise UserError(
                f"no gradient has reached {len(unreached)} trainable weights, such as {unreached[0]}, so they would "
                "stay untrained. Use them without detaching them, or freeze them with requires_grad_(False)."
            )

    def _new_memory(self) -> VectorMemory:
        encoder = self.model.encoder
        weights = hash_of_tensors(encoder.state_dict().values())
        return VectorMemory(
            digest([weights, self.config.encoder.options, encoder.bf16, source_hashes([type(encoder)])])
        )

    def _report(self, progress: Progress, losses: Losses, description: str) -> None:
        if progress.updates % _UPDATES_PER_LOG == 0:
            share = self.optimizer.rate_share(progress.updates - 1)
            parts = {f"losses/{name}": loss for name, loss in losses.parts.items()}
            self.accelerator.log({"train/loss": losses.total, "train/rate_share": share} | parts, step=progress.updates)
        if progress.updates % _UPDATES_PER_LINE == 0 and self.accelerator.is_main_process and not messages.is_terminal:
            minutes = progress.seconds * (self.updates / progress.updates - 1) / 60
            say(f"{description}, update {progress.updates} of {self.updates}, about {minutes:.0f} min left")

    def _finish_epoch(self, run: Run, progress: Progress, unaligned: int, started: float) -> None:
        accelerator, dev = self.accelerator, self.corpus.dev
        predictor = Predictor(self.model, self.config.decoder.build(registry.decoder))
        fitted = predictor.fit_decoder(self.corpus.held_out) or inherit_fit(predictor.decoder, self.config)
        before = time.monotonic()
        with accelerator.split_between_processes(dev) as share:
            predictions = gather_object(predictor.predict(share if dev else []))
        record: dict[str, Any] = {
            "epoch": len(progress.history) + 1,
            "loss": progress.loss_sum / self.updates_per_epoch,
            "losses": {name: total / progress.part_updates for name, total in progress.part_sums.items()},
            "prediction_seconds": round(time.monotonic() - before, 3),
            "unaligned_values": unaligned,
            "dev": asdict(summarise(judge_all(dev, [each.query for each in predictions]))) if dev else None,
            "seconds": round(time.monotonic() - started, 1),
        }
        progress.close_epoch(record)
        if not accelerator.is_main_process:
            return
        if best_epoch(progress.history) is record:
            write_json(run.decoder_path, fitted)
            write_json_lines(run.predictions_path, map(prediction_record, dev, predictions))
            save_tensors(run.weights_path, merged(self.model.state_dict(), self.settings.lora))
        write_json_lines(run.metrics_path, progress.history)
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
