"""A study file, expanded into trials that have all been checked."""

import json
import math
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from nl2sql_kit import registry
from nl2sql_kit.config.components import validated
from nl2sql_kit.config.loading import anchored, build_config, overridden
from nl2sql_kit.config.schema import Config, Section
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import UserError, closest_match
from nl2sql_kit.pretrained import locate_run
from nl2sql_kit.recipes import recipe_text
from nl2sql_kit.system.files import check_format, digest, read_json, sha256_of
from nl2sql_kit.training.corpus import LATER_PERTURBATIONS, Corpus, corpus_key, read_corpus
from nl2sql_kit.training.start import check_trackers, new_model

STUDY_FORMAT = 1
BASE = "base"
MAX_TRIALS = 2000

Overrides = dict[str, Any]


class StudyFile(Section):
    format: int = STUDY_FORMAT
    base: str | dict[str, Any]  # a recipe's name, a config file, or a config
    set: Overrides = {}
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)] = [1, 2, 3]
    variants: dict[str, Overrides] = {}
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    against: dict[str, str] = {}  # variants to compare with another variant rather than with the base


@dataclass(frozen=True)
class Trial:
    variant: str
    config: Config
    training: str  # equal for trials that differ only in decoding
    key: str  # equal for trials that must give the same result


@dataclass(frozen=True)
class Plan:
    trials: list[Trial]
    against: dict[str, str]
    corpora: dict[str, Corpus]

    @property
    def dev(self) -> list[Example]:
        return next(iter(self.corpora.values())).dev


def plan_study(path: Path, overrides: Overrides) -> Plan:
    values = read_json(path)
    check_format(values.get("format", STUDY_FORMAT), STUDY_FORMAT, path)
    study: StudyFile = validated(StudyFile, values, f"{path}, ")
    base = overridden(overridden(_base(study.base, path.parent), study.set, path.parent), overrides)
    configs = {
        name: build_config(overridden(base, changes, path.parent), f'{path}, variant "{name}"')
        for name, changes in _variants(study, path).items()
    }
    for name in (*study.against, *study.against.values()):
        if name not in configs:
            raise UserError(f'{path}, against: there is no variant "{name}".{closest_match(name, configs)}')

    corpora: dict[str, Corpus] = {}
    trials = []
    for name, config in configs.items():
        try:
            corpus = corpora[corpus_key(config)] = corpora.get(corpus_key(config)) or read_corpus(config)
            if not corpus.dev or len({each.hashes["dev"] for each in corpora.values()}) > 1:
                raise UserError("variants are compared question by question, so they need one and the same dev split.")
            check_trackers(config)
            new_model(config, corpus)
            config.decoder.build(registry.decoder)
        except UserError as error:
            raise UserError(f'{path}, variant "{name}": {error}') from error
        trials += [
            _trial(name, config.model_copy(update={"seed": seed}), corpus) for seed in dict.fromkeys(study.seeds)
        ]
    # Seed by seed, so that a study cut short has every variant at least once.
    return Plan(sorted(trials, key=lambda trial: study.seeds.index(trial.config.seed)), study.against, corpora)


def _base(base: str | dict[str, Any], folder: Path) -> Any:
    if isinstance(base, dict):
        return anchored(base, folder)
    if base.endswith(".json"):
        return anchored(read_json(folder / base), (folder / base).parent)
    return json.loads(recipe_text(base))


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


def _trial(variant: str, config: Config, corpus: Corpus) -> Trial:
    # Data and plugins count by content, so that moving them redoes nothing and editing them does.
    # Nor does an unused perturbation of a later release, so that the trials of an earlier one stay finished.
    unused = {name for name in LATER_PERTURBATIONS if not getattr(config.training.augment, name)}
    ignored: Any = {
        "data": True,
        "extra_data": True,
        "plugins": True,
        "decoder": True,
        "training": {"checkpoint_seconds": True, "trackers": True, "augment": unused},
    }
    parts = [(registry.encoder, config.encoder), *((registry.heads[slot], head) for slot, head in config.slots.items())]
    start = config.training.start_from and sha256_of(locate_run(config.training.start_from) / "model.safetensors")
    training = digest(
        [config.model_dump(exclude=ignored), corpus.hashes, start, [each.source(part.name) for each, part in parts]]
    )
    key = digest([training, config.decoder.model_dump(), registry.decoder.source(config.decoder.name)])
    return Trial(variant, config, training[:12], key[:12])
