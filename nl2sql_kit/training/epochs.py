"""One epoch's features and labels, cached on disk by `datasets` and served in batches of similar length."""

import inspect
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

import datasets
import pyarrow.compute
import torch
from filelock import FileLock

from nl2sql_kit import __version__
from nl2sql_kit.config.schema import Augment, Config
from nl2sql_kit.data.example import Example
from nl2sql_kit.encoders import Batch, Encoder, Features
from nl2sql_kit.heads.choices import Labels, padded_labels
from nl2sql_kit.model.labels import labelled_features
from nl2sql_kit.slots import UNKNOWN, grounds_values
from nl2sql_kit.sql.query import VALUELESS
from nl2sql_kit.system.files import atomic, cache_folder, digest, sha256_of
from nl2sql_kit.system.memory import collection_paused
from nl2sql_kit.training.corpus import Corpus, augmented

_NUMBER = datasets.Value("int32")
_LIST, _TABLE = datasets.List(_NUMBER), datasets.List(datasets.List(_NUMBER))
_FEATURES = (
    {"question_start": _NUMBER}
    | dict.fromkeys(("token_ids", "word_ids"), _LIST)
    | dict.fromkeys(("offsets", "header_spans", "tags", "matches", "mentions", "cells"), _TABLE)
)
_LABEL = "label of "
_EPOCHS_KEPT = 24
_CHUNK = 4096
_BATCHES_PER_POOL = 64  # sorted together: enough to remove most padding, few enough to keep batches mixed


class EpochFeatures:
    def __init__(self, config: Config, corpus: Corpus, encoder: Encoder, epoch: int) -> None:
        augment = config.training.augment
        self._seed, self._slots = f"{config.seed} {epoch}", list(config.slots)
        variation = self._seed if augment != Augment() else ""
        key = digest(
            [_fingerprint(encoder, self._slots, corpus), config.encoder.options, augment.model_dump(), variation]
        )
        folder = cache_folder() / "features" / key[:32]
        folder.parent.mkdir(parents=True, exist_ok=True)
        datasets.disable_progress_bars()
        with _lock(folder):
            if not folder.exists():
                with atomic(folder) as scratch:
                    _dataset(encoder, self._slots, augmented(corpus.train, augment, variation)).save_to_disk(scratch)
            folder.touch()
            self._rows = datasets.load_from_disk(folder, keep_in_memory=True)
        _prune(folder.parent)
        self._lengths: list[int] = pyarrow.compute.list_value_length(self._rows.data["token_ids"]).to_pylist()

    @property
    def unaligned_values(self) -> int:
        """Values that should be words of their question, and were not found there."""
        spans = self._rows.data[f"{_LABEL}where_value"].to_pylist()
        if not grounds_values(self._slots):
            return sum(tokens[1::2].count(UNKNOWN) for tokens in spans)
        operators, sources = (self._rows.data[_LABEL + slot].to_pylist() for slot in ("where_operator", "where_source"))
        pairs = zip(
            chain(*operators),
            chain(*(row if each else [] for row, each in zip(sources, operators, strict=True))),
            strict=True,
        )
        return sum(source == UNKNOWN and operator not in (UNKNOWN, *VALUELESS) for operator, source in pairs)

    def batches(self, batch_size: int) -> list[list[int]]:
        """Every example once, in batches of similar length, in an order that the seed and the epoch fix."""
        random, pool_size = Random(self._seed), batch_size * _BATCHES_PER_POOL
        order, batches = random.sample(range(len(self._rows)), len(self._rows)), []
        for start in range(0, len(order), pool_size):
            pool = sorted(order[start : start + pool_size], key=self._lengths.__getitem__)
            batches += [pool[first : first + batch_size] for first in range(0, len(pool), batch_size)]
        return random.sample(batches, len(batches))

    def halved(self, batch: list[int], tokens: int) -> list[list[int]]:
        """The batch, halved until each part has at most this many tokens, padding included."""
        if len(batch) == 1 or len(batch) * max(self._lengths[position] for position in batch) <= tokens:
            return [batch]
        return self.halved(batch[: len(batch) // 2], tokens) + self.halved(batch[len(batch) // 2 :], tokens)

    def load(self, positions: Sequence[int], device: torch.device) -> tuple[Batch, Labels]:
        columns = self._rows[positions]
        features = list(map(Features, *(columns[field.name] for field in fields(Features))))
        choices = {slot: columns[_LABEL + slot] for slot in self._slots}
        return Batch.of(features, device), padded_labels(choices, device)


@collection_paused()
def _dataset(encoder: Encoder, slots: list[str], examples: Iterable[Example]) -> datasets.Dataset:
    schema = datasets.Features(_FEATURES | {_LABEL + slot: _LIST for slot in slots}).arrow_schema
    chunks, rows = [], []
    for example in examples:
        rows.append(_row(encoder, slots, example))
        if len(rows) == _CHUNK:  # as Python objects, a whole epoch would take ten times the memory
            chunks.append(pyarrow.Table.from_pylist(rows, schema))
            rows = []
    chunks.append(pyarrow.Table.from_pylist(rows, schema))
    return datasets.Dataset(pyarrow.concat_tables(chunks), fingerprint="features")


def _row(encoder: Encoder, slots: list[str], example: Example) -> dict[str, Any]:
    features, labels = labelled_features(encoder, slots, example)
    return vars(features) | {_LABEL + slot: label for slot, label in labels.items()}


def _fingerprint(encoder: Encoder, slots: list[str], corpus: Corpus) -> list[Any]:
    """Changes with the data, the encoder's source and, as seen on a sample, anything else that shapes features."""
    try:
        source = sha256_of(Path(inspect.getfile(type(encoder))))
    except (OSError, TypeError):  # defined in a notebook
        source = ""
    sample = [_row(encoder, slots, example) for example in corpus.train[:: len(corpus.train) // 200 + 1]]
    return [__version__, corpus.hashes["train"], source, sample]


def _lock(folder: Path) -> FileLock:
    # A lock file cannot be deleted safely, so folders share at most 256 of them.
    return FileLock(folder.with_name(f"{folder.name[:2]}.lock"))


def _prune(cache: Path) -> None:
    with suppress(OSError):  # another run is using or removing the same folder; a later epoch tries again
        for old in sorted(filter(Path.is_dir, cache.iterdir()), key=_age)[_EPOCHS_KEPT:]:
            with _lock(old).acquire(blocking=False):
                shutil.rmtree(old)


def _age(folder: Path) -> float:
    return -folder.stat().st_mtime
