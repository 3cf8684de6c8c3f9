"""A study file, expanded into trials that have all been checked."""

import math
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, NonNegativeInt

from nl2sql_kit import registry
from nl2sql_kit.config.components import validated
from nl2sql_kit.config.loading import build_config, config_values, overridden, training_parts
from nl2sql_kit.config.schema import Config, Section, Training
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import UserError, closest_match
from nl2sql_kit.pretrained import locate_run
from nl2sql_kit.system.files import check_format, digest, read_json, sha256_of
from nl2sql_kit.system.sources import Hashes, source_hashes
from nl2sql_kit.training import train
from nl2sql_kit.training.corpus import ADDED_PERTURBATIONS, Corpus, corpus_key, examples_hash, read_corpus
from nl2sql_kit.training.environment import check_trackers
from nl2sql_kit.training.initial import new_model
from nl2sql_kit.training.optimizer import Optimizer

STUDY_FORMAT = 1
BASE = "base"
MAX_TRIALS = 2000

_LATER_SETTINGS = ("loss_weights", "optimizer", "schedule", "layer_decay", "averaging", "lora", "only_heads")

Overrides = dict[str, Any]
Split = Literal["dev", "test"]


class StudyFile(Section):
    format: int = STUDY_FORMAT
    base: str | dict[str, Any]  # a recipe's name, a config file, or a config
    set: Overrides = {}
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)] = [1, 2, 3]
    variants: dict[str, Overrides] = {}
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    against: dict[str, str] = {}  # variants to compare with another variant rather than with the base
    split: Split = "dev"  # what is reported; dev always chooses the epoch


class Scored(NamedTuple):
    split: Split
    examples: list[Example]
    hash: str


class Code(NamedTuple):
    training: Hashes
    decoding: Hashes


@dataclass(frozen=True)
class Trial:
    variant: str
    config: Config
    training: str  # equal for trials that differ only in decoding
    key: str  # equal for trials that must give the same result, as long as the code is the same
    code: Code
    split: Split


@dataclass(frozen=True)
class Plan:
    trials: list[Trial]
    against: dict[str, str]
    corpora: dict[str, Corpus]
    scored: Scored


def plan_study(path: Path, overrides: Overrides, split: Split | None = None) -> Plan:
    values = read_json(path)
    check_format(values.get("format", STUDY_FORMAT), STUDY_FORMAT, path)
    study: StudyFile = validated(StudyFile, values, f"{path}, ")
    base = overridden(overridden(config_values(study.base, path.parent), study.set, path.parent), overrides)
    configs = {
        name: build_config(overridden(base, changes, path.parent), f'{path}, variant "{name}"')
        for name, changes in _variants(study, path).items()
    }
    for name in (*study.against, *study.against.values()):
        if name not in configs:
            raise UserError(f'{path}, against: there is no variant "{name}".{closest_match(name, configs)}')

    corpora: dict[str, Corpus] = {}
    trials, scored = [], None
    for name, config in configs.items():
        try:
            for plugin in config.plugins:  # a later variant's file may have taken over its names
                registry.load_plugin(Path(plugin))
            corpus = corpora[corpus_key(config)] = corpora.get(corpus_key(config)) or read_corpus(config)
            if not corpus.dev or len({each.hashes["dev"] for each in corpora.values()}) > 1:
                raise UserError("variants are compared question by question, so they need one and the same dev split.")
            if scored is None or config.data != configs[BASE].data:
                scored = _same(scored, read_scored(config, corpus, split or study.split))
            check_trackers(config)
            Optimizer(new_model(config, corpus), config.training, updates=1)
            config.decoder.build(registry.decoder)
        except UserError as error:
            raise UserError(f'{path}, variant "{name}": {error}') from error
        decoder = registry.decoder.get(config.decoder.name)
        code = Code(source_hashes([train, *training_parts(config)]), source_hashes([decoder]))
        for seed in dict.fromkeys(study.seeds):
            trials.append(_trial(name, config.model_copy(update={"seed": seed}), corpus, scored, code))
    assert scored  # there is always a base
    # Seed by seed, so that a study cut short has every variant at least once.
    return Plan(sorted(trials, key=lambda trial: study.seeds.index(trial.config.seed)), study.against, corpora, scored)


def read_scored(config: Config, corpus: Corpus, split: Split) -> Scored:
    if split == "dev":
        return Scored(split, corpus.dev, corpus.hashes["dev"])
    examples = config.data.build(registry.reader).read(split)
    if not examples:
        raise UserError(f'the data has no {split} split. Add one, or leave "split" at "dev".')
    return Scored(split, examples, examples_hash(examples))


def _same(earlier: Scored | None, scored: Scored) -> Scored:
    if earlier and earlier.hash != scored.hash:
        raise UserError(f"variants are compared question by question, so they need the same {scored.split} split.")
    return scored


def _variants(study: StudyFile, path: Path) -> dict[str, Overrides]:
    if BASE in study.variants:
        raise UserError(f'{path}, variants: "{BASE}" is the name of the unchanged config. Choose another.')
    if any("seed" in changes for changes in (study.grid, *study.variants.values())):
        raise UserError(f'{path}: variants share their seeds. List them under "seeds".')
    if (math.prod(map(len, study.grid.values())) + len(study.variants)) * len(study.seeds) > MAX_TRIALS:
        raise UserError(f"{path}: the study has over {MAX_TRIALS:,} trials. Use a smaller grid.")
    points = (
        [dict(zip(study.grid, values, strict=True)) for values in product(*study.grid.values())] if study.grid else []
    )
    named = {", ".join(f"{key}={value}" for key, value in point.items()): point for point in points}
    return {BASE: {}} | study.variants | named


def _trial(variant: str, config: Config, corpus: Corpus, scored: Scored, code: Code) -> Trial:
    # Data and plugins count by content, so that moving them redoes nothing and editing them does.
    # Nor does an unused setting of a later release, so that the trials of an earlier one stay finished.
    settings, usual = config.training, Training()
    unused = {name for name in ADDED_PERTURBATIONS if not getattr(settings.augment, name)}
    ignored: Any = {
        "data": True,
        "extra_data": True,
        "plugins": True,
        "decoder": True,
        "training": {"checkpoint_seconds": True, "trackers": True, "replay": True, "augment": unused}
        | {name: True for name in _LATER_SETTINGS if getattr(settings, name) == getattr(usual, name)},
    }
    parts = [(registry.encoder, config.encoder), *((registry.heads[slot], head) for slot, head in config.slots.items())]
    start = settings.start_from and sha256_of(locate_run(settings.start_from) / "model.safetensors")
    training = digest(
        [config.model_dump(exclude=ignored), corpus.hashes, start, [each.source(part.name) for each, part in parts]]
    )
    key = digest([training, config.decoder.model_dump(), registry.decoder.source(config.decoder.name)])
    if scored.split != "dev":
        key = digest([key, scored.split, scored.hash])
    return Trial(variant, config, training[:12], key[:12], code, scored.split)
