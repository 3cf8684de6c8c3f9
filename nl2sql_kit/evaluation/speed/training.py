"""Training speed: the toolkit's whole update against a plain `transformers` loop of the bare encoder."""

from pathlib import Path

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from nl2sql_kit.config.schema import Config
from nl2sql_kit.evaluation.speed.timing import (
    Figures,
    matrix_peak,
    operations_per_token,
    peak_gigabytes,
    recipe,
    seconds,
)
from nl2sql_kit.system.memory import collection_of_new_objects_only
from nl2sql_kit.training.corpus import read_corpus
from nl2sql_kit.training.environment import new_accelerator, reproducible
from nl2sql_kit.training.epochs import EpochFeatures
from nl2sql_kit.training.initial import new_model
from nl2sql_kit.training.loop import Trainer

_ORIGINAL_LENGTH = 222
_TRAIN_SHARE = 0.2


class _Ours:
    """A recipe's own training updates, on its first batches."""

    def __init__(self, config: Config, updates: int) -> None:
        corpus, size = read_corpus(config), config.training.accumulation
        self.trainer = Trainer(config, corpus, new_model(config, corpus), new_accelerator(config))
        self.features, self.device = (
            EpochFeatures(config, corpus, self.trainer.model.encoder, 0),
            self.trainer.model.device,
        )
        batches = self.features.batches(config.training.batch_size)
        self.updates = [batches[start : start + size] for start in range(0, updates * size, size)]
        # Untimed: the longest batch sets the peak of memory, and a first pass compiles the kernels.
        self.step([max(batches, key=lambda batch: self.inputs(batch)[0].numel())])
        for update in self.updates:
            self.step(update)
        self.memory = peak_gigabytes()

    def step(self, batches: list[list[int]]) -> None:
        with reproducible(), collection_of_new_objects_only():
            self.trainer.update(self.features, batches, 0)

    def inputs(self, positions: list[int]) -> tuple[Tensor, Tensor]:
        batch, _ = self.features.load(positions, self.device)
        return batch.token_ids, batch.token_mask

    def figures(self, elapsed: float, plain_rate: float) -> Figures:
        batches, encoder = [batch for update in self.updates for batch in update], self.trainer.model.encoder
        rate, tokens = sum(map(len, batches)) / elapsed, sum(int(self.inputs(batch)[1].sum()) for batch in batches)
        operations = 3 * tokens * operations_per_token(encoder.transformer)  # backward costs twice forward
        return {
            "examples_per_second": rate,
            "plain_examples_per_second": plain_rate,
            "ratio": rate / plain_rate,
            "peak_gigabytes": self.memory,
            "share_of_matrix_peak": operations / elapsed / matrix_peak("bf16" if encoder.bf16 else "fp32"),
        }


class _Plain:
    def __init__(self, config: Config, device: torch.device, bf16: bool) -> None:
        self.model = transformers.AutoModel.from_pretrained(config.encoder.options["model"]).to(device).train()
        self.optimizer, self.bf16 = torch.optim.AdamW(self.model.parameters(), 1e-5), bf16

    def step(self, token_ids: Tensor, mask: Tensor) -> None:
        with torch.autocast(token_ids.device.type, torch.bfloat16, enabled=self.bf16):
            vectors = self.model(token_ids, attention_mask=mask).last_hidden_state
        vectors.float().square().mean().backward()
        self.optimizer.step()
        self.optimizer.zero_grad()


def sqlova(data: Path | None) -> Figures:
    """Against fp32 BERT-Base with every input padded to 222 tokens, as the original trains."""
    config = recipe("sqlova", data, train_share=_TRAIN_SHARE)
    ours = _Ours(config, updates=8)
    elapsed = sum(seconds(ours.step, update) for update in ours.updates)
    plain, inputs = _Plain(config, ours.device, bf16=False), ours.inputs(ours.updates[0][0])
    token_ids, mask = (functional.pad(each, (0, _ORIGINAL_LENGTH - each.shape[1])) for each in inputs)
    plain.step(token_ids[:1], mask[:1])
    return ours.figures(elapsed, len(token_ids) / seconds(plain.step, token_ids, mask))


def fast(data: Path | None) -> Figures:
    """Against bf16 on the same batches. The two take turns, so that a busy moment slows both."""
    config = recipe("fast", data, train_share=_TRAIN_SHARE)
    ours = _Ours(config, updates=24)
    plain = _Plain(config, ours.device, ours.trainer.model.encoder.bf16)
    inputs = [ours.inputs(batch) for (batch,) in ours.updates]
    for each in inputs:
        plain.step(*each)
    times = [
        (seconds(ours.step, update), seconds(plain.step, *each))
        for update, each in zip(ours.updates, inputs, strict=True)
    ]
    elapsed, plain_elapsed = map(sum, zip(*times, strict=True))
    return ours.figures(elapsed, sum(len(token_ids) for token_ids, _ in inputs) / plain_elapsed)


def lstm(data: Path | None) -> Figures:
    """`sqlova-small` with the toolkit's pass through its LSTMs, against the same with PyTorch's."""
    ours = _Ours(recipe("sqlova-small", data, train_share=_TRAIN_SHARE), updates=12)
    layers = [module for module in ours.trainer.model.modules() if isinstance(module, nn.LSTM)]
    elapsed = plain_elapsed = 0.0
    for update in ours.updates:
        elapsed += seconds(ours.step, update)
        hooks = [layer.register_forward_hook(lambda *_: None) for layer in layers]  # a hooked layer runs itself
        plain_elapsed += seconds(ours.step, update)
        for hook in hooks:
            hook.remove()
    return ours.figures(elapsed, sum(len(batch) for (batch,) in ours.updates) / plain_elapsed)
