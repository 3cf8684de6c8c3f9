"""Starting or resuming a run: everything around the training loop."""

import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from filelock import FileLock, Timeout

from nl2sql_kit import __version__, registry
from nl2sql_kit.config.loading import differences, training_parts
from nl2sql_kit.config.schema import Config
from nl2sql_kit.errors import UserError
from nl2sql_kit.model.card import write_card
from nl2sql_kit.model.network import Model
from nl2sql_kit.model.predictor import Predictor
from nl2sql_kit.model.runs import RUN_FORMAT, Run, vocabulary
from nl2sql_kit.system.files import clear_partial_files, write_json
from nl2sql_kit.system.hardware import uses_bf16
from nl2sql_kit.system.memory import collection_of_new_objects_only
from nl2sql_kit.system.sources import source_hashes
from nl2sql_kit.system.terminal import say
from nl2sql_kit.training.adapters import is_adapter
from nl2sql_kit.training.corpus import Corpus, read_corpus
from nl2sql_kit.training.environment import accelerated, check_trackers, reproducible
from nl2sql_kit.training.epochs import save_encoder
from nl2sql_kit.training.initial import new_start, resumed_start
from nl2sql_kit.training.loop import Trainer, best_epoch

# Settings that cannot change what is learned. Data may move, since its hashes are compared instead.
_FREE_ON_RESUME = ("plugins", "data.path", "extra_data", "training.checkpoint_seconds", "training.trackers")


def train(config: Config, folder: Path, *, resume: bool = False, corpus: Corpus | None = None) -> Run:
    run = Run(folder)
    check_trackers(config)
    with accelerated(config, folder) as accelerator:
        finished = _check_folder(run, config, resume)
        accelerator.wait_for_everyone()  # all have seen the folder before anyone writes to it
        if finished:
            say(f"{folder} is already finished.")
        else:
            _train(run, config, corpus, accelerator)
    return run


def _train(run: Run, config: Config, corpus: Corpus | None, accelerator: Accelerator) -> None:
    started, main = time.monotonic(), accelerator.is_main_process
    corpus = corpus or read_corpus(config)
    if run.about_path.exists() and run.about["data_hashes"] != corpus.hashes:
        raise UserError(f"the data has changed since {run.folder} was started. Restore it, or train into a new folder.")
    model, notes = resumed_start(run, config) if run.checkpoint_path.exists() else new_start(config, corpus)
    Predictor(model, config.decoder.build(registry.decoder)).check_lengths(corpus.dev)
    trainer = Trainer(config, corpus, model, accelerator)
    accelerator.wait_for_everyone()

    # The corpus is millions of objects, which every collection would otherwise walk.
    with _owning(run, main), reproducible(), collection_of_new_objects_only():
        if main:
            _describe(run, config, corpus, model, accelerator)
            say(f"Training on {len(corpus.train):,} questions, on {accelerator.device.type}, into {run.folder}")
            for note in notes:
                say(note)
            for cause, count in corpus.left_out.items():
                say(f"Left out {count:,} with {cause}.", "yellow")
        accelerator.init_trackers("logs")
        progress = trainer.fit(run, started)
        if main:
            outcome = {"seconds": progress.seconds, "best": best_epoch(progress.history)}
            write_json(run.about_path, run.about | outcome | {"finished": True, "checksums": run.checksums()})
            run.checkpoint_path.unlink()
            write_card(run)
            if corpus.notice:
                say(corpus.notice, "yellow")
    for tracker in accelerator.trackers:  # `end_training` would also end the process group, even a caller's
        tracker.finish()


def _check_folder(run: Run, config: Config, resume: bool) -> bool:
    """Refuse to touch anything but a new folder or, when asked, this config's own run. True if that is finished."""
    if not run.about_path.exists():
        if run.folder.is_file():
            raise UserError(f"{run.folder} is a file. Choose a folder with --out.")
        if run.folder.exists() and any(not path.name.startswith(".") for path in run.folder.iterdir()):
            raise UserError(f"{run.folder} holds other files. Choose another folder with --out.")
        return False
    if not resume:
        raise UserError(f"{run.folder} already holds a run. Pass --resume to continue it, or choose another --out.")
    if run.config_path.exists():
        for key, stored, given in differences(run.config.model_dump(), config.model_dump()):
            if not key.startswith(_FREE_ON_RESUME):
                raise UserError(f"{key} is {given!r} now, but {run.folder} was started with {stored!r}. Restore it.")
    return bool(run.about["finished"])


def _describe(run: Run, config: Config, corpus: Corpus, model: Model, accelerator: Accelerator) -> None:
    libraries = {name: version(name) for name in ("torch", "transformers", "accelerate")}
    about: dict[str, Any] = {
        "format": RUN_FORMAT,
        "finished": False,
        "versions": {"nl2sql-kit": __version__, "python": platform.python_version(), **libraries},
        "seed": config.seed,
        "device": {
            "type": accelerator.device.type,
            "processes": accelerator.num_processes,
            "threads": torch.get_num_threads(),
            "precision": "bf16" if uses_bf16(config.training.precision, accelerator.device) else "fp32",
        },
        "examples": {"train": len(corpus.train), "held_out": len(corpus.held_out), "dev": len(corpus.dev)},
        "left_out": corpus.left_out,
        "data_hashes": corpus.hashes,
        "vocabulary": vocabulary(model.operator_count),
        "parameters": sum(weight.numel() for name, weight in model.named_parameters() if not is_adapter(name)),
        "trained_parameters": sum(weight.numel() for weight in model.parameters() if weight.requires_grad),
        "encoder_revision": model.encoder.revision,
        "plugins": source_hashes(training_parts(config), with_toolkit=False),
        "reads_cells": model.encoder.reads_cells,
        "notice": corpus.notice,
    }
    write_json(run.about_path, about)  # first: it marks the folder as a run that --resume may write to
    write_json(run.config_path, config.model_dump(mode="json"))
    if not run.checkpoint_path.exists():
        save_encoder(model.encoder, run.encoder_folder)
    write_json(run.about_path, about | {"checksums": run.checksums(with_weights=False)})


@contextmanager
def _owning(run: Run, main: bool) -> Iterator[None]:
    """Keep a second training out of the folder, and clear away what a killed one left half written."""
    if not main:
        yield
        return
    run.folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(run.folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(f"another process is training in {run.folder}. Wait for it, or stop it.") from None
    try:
        clear_partial_files(run.folder)
        yield
    finally:
        lock.release()
