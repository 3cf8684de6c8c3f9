"""One epoch's features and labels, cached on disk and served in batches of similar length."""

import inspect
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields
from itertools import chain
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow.compute
import pyarrow.parquet
import torch
from filelock import FileLock

from nl2sql_kit import registry
from nl2sql_kit.config.schema import Augment, Config
from nl2sql_kit.data.example import Example
from nl2sql_kit.encoders import Batch, Encoder, Features
from nl2sql_kit.errors import UserError
from nl2sql_kit.heads.choices import Labels, padded_labels
from nl2sql_kit.model.labels import labelled_features
from nl2sql_kit.slots import SLOTS, UNKNOWN, grounds_values
from nl2sql_kit.sql.query import VALUELESS
from nl2sql_kit.system.files import atomic, cache_folder, digest, sha256_of
from nl2sql_kit.system.forking import forked
from nl2sql_kit.system.memory import collection_paused
from nl2sql_kit.system.sources import source_hashes
from nl2sql_kit.training.corpus import Corpus, augmented

_NUMBER = pyarrow.int32()
_LIST, _TABLE = pyarrow.list_(_NUMBER), pyarrow.list_(pyarrow.list_(_NUMBER))
_FEATURES = (
    {"question_start": _NUMBER}
    | dict.fromkeys(("token_ids", "word_ids"), _LIST)
    | dict.fromkeys(("offsets", "header_spans", "tags", "matches", "mentions", "cells"), _TABLE)
)
_LABEL = "label of "
_FILE = "features.parquet"
_EPOCHS_KEPT = 24
_CHUNK = 2048
_BATCHES_PER_POOL = 64  # sorted together: enough to remove most padding, few enough to keep batches mixed


class EpochFeatures:
    def __init__(self, config: Config, corpus: Corpus, encoder: Encoder, epoch: int) -> None:
        augment = config.training.augment
        self._seed, self._slots = f"{config.seed} {epoch}", list(config.slots)
        variation = self._seed if augment != Augment() else ""
        key = digest([_fingerprint(config, corpus, encoder), augment.model_dump(), variation])
        folder = cache_folder() / "features" / key[:32]
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _lock(folder):
            try:
                rows = pyarrow.parquet.ParquetFile(folder / _FILE, page_checksum_verification=True).read()
            except (OSError, pyarrow.ArrowException):  # absent or damaged
                rows = _dataset(encoder, self._slots, augmented(corpus.train, augment, variation))
                with atomic(folder / _FILE) as scratch:
                    pyarrow.parquet.write_table(rows, scratch, write_page_checksum=True, write_statistics=False)
            folder.touch()
        _prune(folder.parent)
        self._rows = rows.combine_chunks()
        self._lengths: list[int] = pyarrow.compute.list_value_length(self._rows["token_ids"]).to_pylist()

    @property
    def unaligned_values(self) -> int:
        """Values that should be words of their question, and were not found there."""
        spans = self._rows[f"{_LABEL}where_value"].to_pylist()
        if not grounds_values(self._slots):
            return sum(tokens[1::2].count(UNKNOWN) for tokens in spans)
        operators, sources = (self._rows[_LABEL + slot].to_pylist() for slot in ("where_operator", "where_source"))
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
        columns = self._rows.take(list(positions)).to_pydict()
        features = list(map(Features, *(columns[field.name] for field in fields(Features))))
        choices = {slot: columns[_LABEL + slot] for slot in self._slots}
        return Batch.of(features, device), padded_labels(choices, device)


@collection_paused()
def _dataset(encoder: Encoder, slots: list[str], examples: Iterable[Example]) -> pyarrow.Table:
    schema = pyarrow.schema(_FEATURES | {_LABEL + slot: _LIST for slot in slots})
    listed = list(examples)

    def chunk(start: int) -> pyarrow.Table:  # as Python objects, a whole epoch would take ten times the memory
        return pyarrow.Table.from_pylist(
            [_row(encoder, slots, each) for each in listed[start : start + _CHUNK]], schema
        )

    return pyarrow.concat_tables(forked(chunk, range(0, len(listed), _CHUNK)))


def _row(encoder: Encoder, slots: list[str], example: Example) -> dict[str, Any]:
    features, labels = labelled_features(encoder, slots, example)
    return vars(features) | {_LABEL + slot: label for slot, label in labels.items()}


def _fingerprint(config: Config, corpus: Corpus, encoder: Encoder) -> list[Any]:
    """Changes with the data, the tokenizer, the code and, as seen on a sample, anything else that shapes features."""
    slots = list(config.slots)
    # A slot's label function may be the toolkit's own, and then its head's base class leads to the plugin.
    declarations = [registry.heads[slot].base for slot in slots]
    labellers = filter(inspect.isfunction, (SLOTS[slot].label for slot in slots))
    code = source_hashes([EpochFeatures, type(encoder), *declarations, *labellers])
    with TemporaryDirectory() as folder:
        save_encoder(encoder, Path(folder))
        files = {path.name: sha256_of(path) for path in sorted(Path(folder).rglob("*")) if path.is_file()}
    sample = [_row(encoder, slots, example) for example in corpus.train[:: len(corpus.train) // 200 + 1]]
    return [corpus.hashes["train"], config.encoder.options, code, files, sample]


def save_encoder(encoder: Encoder, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    try:
        encoder.save(folder)
    except Exception as error:  # a tokenizer reports a full disk as a bare Exception
        raise UserError(f"the encoder could not be saved in {folder}: {error}. Check the disk.") from error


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
