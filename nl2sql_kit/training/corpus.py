"""The examples that a config names: split, checked and augmented."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from nl2sql_kit import registry
from nl2sql_kit.config.schema import Augment, Config
from nl2sql_kit.data import perturbations, rephrasing
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.scores import judge_all
from nl2sql_kit.sql.query import MAX_CONDITIONS, Operator
from nl2sql_kit.system.files import digest
from nl2sql_kit.system.memory import collection_paused

# In the order in which they apply: wording first, since it must still find the values in the table.
_PERTURBATIONS: dict[str, perturbations.Perturbation] = {
    "more_operators": rephrasing.more_operators,
    "value_absent": perturbations.value_absent,
    "value_partial": perturbations.value_partial,
    "value_misspelled": perturbations.value_misspelled,
    "lower_case": perturbations.lower_case,
    "columns_shuffled": perturbations.columns_shuffled,
    "distractor_columns": perturbations.distractor_columns,
}


@dataclass
class Corpus:
    train: list[Example]
    held_out: list[Example]  # for fitting the decoder
    dev: list[Example]
    hashes: dict[str, str]
    operator_count: int
    notice: str


@collection_paused()
def read_corpus(config: Config) -> Corpus:
    settings, reader = config.training, config.data.build(registry.reader)
    everything, dev = reader.read("train"), reader.read("dev")
    chosen = [example for example in everything if _draw("train", example) < settings.train_share]
    train = [example for example in chosen if _draw("held out", example) >= settings.held_out_share]
    held_out = [example for example in chosen if _draw("held out", example) < settings.held_out_share]
    for extra in config.extra_data:
        train += extra.build(registry.reader).read("train") * settings.extra_repeats
    if not train:
        raise UserError("data: there is nothing to train on. Check the train split and training.train_share.")
    for example in train:
        if len(example.gold.conditions) > MAX_CONDITIONS:
            raise UserError(f"{example.place}: a model predicts at most {MAX_CONDITIONS} conditions. Remove the line.")
    for scored in (dev, held_out):  # a gold query that cannot run would otherwise surface after the first epoch
        judge_all(scored, [example.gold for example in scored])

    extended = settings.augment.more_operators or any(
        condition.operator > Operator.PLACEHOLDER for example in train for condition in example.gold.conditions
    )
    hashes = {"train": _digest(train), "held_out": _digest(held_out), "dev": _digest(dev)}
    # The decoder must learn how often a value is truly absent, or it would treat every empty result as a mistake.
    absences = Augment(value_absent=settings.augment.value_absent)
    held_out = list(augmented(held_out, absences, "held out"))
    return Corpus(train, held_out, dev, hashes, len(Operator) if extended else Operator.PLACEHOLDER + 1, reader.notice)


def corpus_key(config: Config) -> str:
    """Equal for configs whose corpora are equal."""
    settings = {"train_share", "held_out_share", "extra_repeats", "augment"}
    return digest([config.model_dump(include={"data", "extra_data"}), config.training.model_dump(include=settings)])


def augmented(examples: Sequence[Example], augment: Augment, seed: str) -> Iterator[Example]:
    random = Random(seed)
    for example in examples:
        for name, perturb in _PERTURBATIONS.items():
            if random.random() < getattr(augment, name):
                example = perturb(example, random) or example
        yield example


def _draw(purpose: str, example: Example) -> float:
    """A number from 0 to 1 that depends on the table alone, so that shares keep tables whole and ignore the seed."""
    return Random(zlib.crc32(f"{purpose} {example.table.id}".encode())).random()


def _digest(examples: Sequence[Example]) -> str:
    tables = [digest(table.to_json()) for table in dict.fromkeys(example.table for example in examples)]
    return digest([tables, [(each.table.id, each.question, each.gold.to_json()) for each in examples]])
