"""The examples that a config names: split, checked and augmented."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from nl2sql_kit import registry
from nl2sql_kit.config.schema import Augment, Config
from nl2sql_kit.data import opposites, perturbations, rephrasing
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.questions import example_record
from nl2sql_kit.data.readers import OfficeReader
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.slots import CORE_SLOTS, SLOTS
from nl2sql_kit.sql.query import MAX_CONDITIONS, Operator
from nl2sql_kit.system.files import digest
from nl2sql_kit.system.memory import collection_paused
from nl2sql_kit.training.continuing import without_dev_questions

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
# These two stages draw their own random numbers, so that using one does not change what the others do.
_EARLIER_PERTURBATIONS: dict[str, perturbations.Perturbation] = {"value_swapped": perturbations.value_swapped}
_LATER_PERTURBATIONS: dict[str, perturbations.Perturbation] = {
    "opposite": opposites.opposite,
    "column_missing": perturbations.column_missing,
    "table_unnamed": perturbations.table_unnamed,
    "question_misspelled": perturbations.question_misspelled,
}
ADDED_PERTURBATIONS = (*_EARLIER_PERTURBATIONS, *_LATER_PERTURBATIONS)  # since release 0.1.0
_VOCABULARY_ENDS = (Operator.PLACEHOLDER, Operator.NOT_EQUAL, Operator.FILLED)  # WikiSQL's, all comparisons, all


@dataclass
class Corpus:
    train: list[Example]
    held_out: list[Example]  # for fitting the decoder
    dev: list[Example]
    hashes: dict[str, str]
    operator_count: int
    notice: str
    left_out: dict[str, int]  # how many of train's questions the model cannot be taught, by cause


@collection_paused()
def read_corpus(config: Config) -> Corpus:
    settings, reader = config.training, config.data.build(registry.reader)
    everything, dev = reader.read("train"), reader.read("dev")
    chosen = [example for example in everything if _is_drawn("train", example.table.id, settings.train_share)]
    train: list[Example] = []
    held_out: list[Example] = []
    for example in chosen:
        (held_out if _is_drawn("held out", example.table.id, settings.held_out_share) else train).append(example)
    added = [extra.build(registry.reader).read("train") for extra in config.extra_data]
    for examples in without_dev_questions(added, dev, config):
        train += examples * settings.extra_repeats
    if settings.replay and len(config.slots) > len(CORE_SLOTS):
        train += [each for each in OfficeReader().sample(settings.replay) if not _why_unteachable(each, config)]
    if settings.augment.column_missing and "answerable" not in config.slots:
        raise UserError('training.augment.column_missing teaches the slot "answerable". Name a head for it.')
    left_out = Counter(filter(None, (_why_unteachable(example, config) for example in (*train, *held_out))))
    train, held_out = ([each for each in part if not _why_unteachable(each, config)] for part in (train, held_out))
    if not train:
        causes = "".join(f"\n  {count:,} have {cause}" for cause, count in left_out.most_common())
        raise UserError(f"data: there is nothing to train on. Check the train split and training.train_share.{causes}")
    for example in train:
        if len(example.gold.conditions) > MAX_CONDITIONS:
            raise UserError(f"{example.place}: a model predicts at most {MAX_CONDITIONS} conditions. Remove the line.")
    for scored in (dev, held_out):  # a gold query that cannot run would otherwise surface after the first epoch
        judge_all(scored, [example.label for example in scored])

    operators = {condition.operator for example in train for condition in example.gold.conditions}
    operators.add(Operator.NOT_EQUAL if settings.augment.more_operators else Operator.PLACEHOLDER)
    last_operator = min(last for last in _VOCABULARY_ENDS if last >= max(operators))
    hashes = {"train": examples_hash(train), "held_out": examples_hash(held_out), "dev": examples_hash(dev)}
    # The decoder must learn how often a value is truly absent, or it would treat every empty result as a mistake.
    absences = Augment(value_absent=settings.augment.value_absent)
    held_out = list(augmented(held_out, absences, "held out"))
    return Corpus(train, held_out, dev, hashes, last_operator + 1, reader.notice, dict(left_out.most_common()))


def _why_unteachable(example: Example, config: Config) -> str:
    query = example.query
    if query is None:
        return example.statement.beyond if example.statement else "no gold query"
    if query.is_basic:
        return ""
    if query.declined:
        return "" if "answerable" in config.slots else 'a need for the slot "answerable"'
    lacking = [name for name, slot in SLOTS.items() if name not in config.slots and slot.is_used_by(query)]
    return f'a need for the slot "{lacking[0]}"' if lacking else ""


def corpus_key(config: Config) -> str:
    """Equal for configs whose corpora are equal."""
    settings = {"train_share", "held_out_share", "extra_repeats", "replay", "augment"}
    return digest(
        [
            config.model_dump(include={"data", "extra_data"}),
            sorted(config.slots),
            config.training.model_dump(include=settings),
        ]
    )


def augmented(examples: Sequence[Example], augment: Augment, seed: str) -> Iterator[Example]:
    stages = (
        (_EARLIER_PERTURBATIONS, Random(f"first {seed}")),
        (_PERTURBATIONS, Random(seed)),
        (_LATER_PERTURBATIONS, Random(f"last {seed}")),
    )
    for example in examples:
        for stage, random in stages:
            for name, perturb in stage.items():
                if random.random() < getattr(augment, name):
                    example = perturb(example, random) or example
        yield example


@lru_cache(maxsize=64)
def _is_drawn(purpose: str, table_id: str, share: float) -> bool:
    """It depends on the table alone, so that shares keep tables whole and ignore the seed."""
    return Random(zlib.crc32(f"{purpose} {table_id}".encode())).random() < share


def examples_hash(examples: Sequence[Example]) -> str:
    tables = [digest(table.to_json()) for table in dict.fromkeys(example.table for example in examples)]
    return digest([tables, [(each.table.id, each.question, example_record(each)["sql"]) for each in examples]])
