"""The model that a training starts with: new, from another run, or as a checkpoint expects it."""

from typing import NamedTuple

import torch
from torch import Tensor

from nl2sql_kit import registry
from nl2sql_kit.config.loading import differences
from nl2sql_kit.config.schema import Config
from nl2sql_kit.errors import UserError
from nl2sql_kit.heads import Head
from nl2sql_kit.model.network import Model
from nl2sql_kit.model.runs import Run
from nl2sql_kit.model.tensors import under
from nl2sql_kit.pretrained import locate_run
from nl2sql_kit.training.adapters import add_adapters
from nl2sql_kit.training.corpus import Corpus

_FREE_ON_START_FROM = ("freeze", "dropout")


class Start(NamedTuple):
    model: Model
    notes: list[str]  # how it differs from the run that it starts from


def new_model(config: Config, corpus: Corpus) -> Model:
    return new_start(config, corpus).model


def new_start(config: Config, corpus: Corpus) -> Start:
    with torch.random.fork_rng():
        torch.manual_seed(config.seed)
        if config.training.start_from:
            start = _from_run(Run(locate_run(config.training.start_from)), config, corpus)
        else:
            start = Start(Model(config, config.encoder.build(registry.encoder), corpus.operator_count), [])
        _choose_what_trains(start.model)
    return start


def resumed_start(run: Run, config: Config) -> Start:
    """With the run's own tokenizer. Every weight comes from the checkpoint."""
    run.verify()
    with torch.random.fork_rng():
        model = Model(config, run.restore_encoder(config.encoder), run.operator_count)
        _choose_what_trains(model)
    model.encoder.revision = run.about.get("encoder_revision", "")
    return Start(model, [])


def _choose_what_trains(model: Model) -> None:
    if model.settings.lora:
        add_adapters(model.encoder, model.settings.lora)
    if model.settings.only_heads:
        model.encoder.requires_grad_(False)
    for slot, head in model.heads.items():
        if not model.settings.trains(slot):
            head.requires_grad_(False)


def _from_run(source: Run, config: Config, corpus: Corpus) -> Start:
    for key, theirs, ours in differences(source.config.encoder.model_dump(), config.encoder.model_dump(), "encoder"):
        if not key.endswith(_FREE_ON_START_FROM):
            raise UserError(f"{key} is {ours!r} in the config, but {theirs!r} in {source.folder}. Make them agree.")
    weights = source.weights()
    model = Model(config, source.restore_encoder(config.encoder), max(corpus.operator_count, source.operator_count))
    model.encoder.revision = source.about.get("encoder_revision", "")
    source.fill(model.encoder, under("encoder.", weights))
    notes = [f"{slot}: left out." for slot in source.config.slots if slot not in config.slots]
    for slot, head in model.heads.items():
        theirs, ours = source.config.slots.get(slot), config.slots[slot]
        changes = differences(theirs.model_dump() if theirs else None, ours.model_dump())
        is_same = all(key.endswith(_FREE_ON_START_FROM) for key, _, _ in changes)
        may_grow = is_same and model.operator_count > source.operator_count
        stored = under(f"head.{slot}.", weights)
        if theirs and theirs.name != ours.name and not _extends(head, registry.heads[slot], theirs.name, stored):
            stored = {}  # a shared name is chance
        new, count = _load_what_fits(head, stored, may_grow), len(head.state_dict())
        if new and not config.training.trains(slot):
            raise UserError(f'training.only_heads: the head of "{slot}" is new, and would stay untrained. List it.')
        if len(new) == count:
            notes.append(f'{slot}: the head "{ours.name}" is new.')
        elif new:
            notes.append(f'{slot}: in the head "{ours.name}", these are new: {", ".join(new)}.')
        elif not is_same:
            notes.append(f'{slot}: the head "{ours.name}" has changed, but all its weights were found.')
    return Start(model, notes)


def _extends(head: Head, heads: registry.Registry, old_name: str, stored: dict[str, Tensor]) -> bool:
    """Whether it is a subclass of the old head. A plugin's class may not be loaded, so its weights' names must tell."""
    if heads.is_built_in(old_name):
        return isinstance(head, heads.get(old_name))
    return stored.keys() <= head.state_dict().keys()


def _load_what_fits(head: Head, stored: dict[str, Tensor], may_grow: bool) -> list[str]:
    """Returns the names of the weights that keep their first values."""
    new = []
    for name, weight in head.state_dict().items():
        old = stored.get(name)
        if old is not None and (old.shape == weight.shape or (may_grow and _lies_within(old, weight))):
            # New operators come last, so what was learned fills a corner of each larger weight.
            weight[tuple(map(slice, old.shape))] = old
        else:
            new.append(name)
    return new


def _lies_within(old: Tensor, new: Tensor) -> bool:
    return old.dim() == new.dim() and all(first <= second for first, second in zip(old.shape, new.shape, strict=True))
