"""Starting or resuming a run: everything around the training loop."""

import gc
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, PartialState
from accelerate.tracking import get_available_trackers
from filelock import FileLock, Timeout

from nl2sql_kit import __version__, registry
from nl2sql_kit.config.loading import differences
from nl2sql_kit.config.schema import Config
from nl2sql_kit.errors import UserError
from nl2sql_kit.model.network import Model
from nl2sql_kit.model.predictor import Predictor
from nl2sql_kit.model.runs import RUN_FORMAT, Run, vocabulary
from nl2sql_kit.pretrained import locate_run
from nl2sql_kit.system.files import write_json
from nl2sql_kit.system.hardware import uses_bf16
from nl2sql_kit.system.terminal import say
from nl2sql_kit.training.corpus import Corpus, read_corpus
from nl2sql_kit.training.loop import Trainer, best_epoch

# Settings that cannot change what is learned. Data may move, since its hashes are compared instead.
_FREE_ON_RESUME = ("plugins", "data.path", "extra_data", "training.checkpoint_seconds", "training.trackers")
_FREE_ON_START_FROM = ("freeze", "dropout")


def train(config: Config, folder: Path, *, resume: bool = False, corpus: Corpus | None = None) -> Run:
    started, run = time.monotonic(), Run(folder)
    check_trackers(config)
    accelerator = new_accelerator(config, folder)
    main = accelerator.is_main_process
    finished = _check_folder(run, config, resume)
    accelerator.wait_for_everyone()  # all have seen the folder before anyone writes to it
    if finished:
        say(f"{folder} is already finished.")
        return run
    corpus = corpus or read_corpus(config)
    if run.about_path.exists() and run.about["data_hashes"] != corpus.hashes:
        raise UserError(f"the data has changed since {folder} was started. Restore it, or train into a new folder.")
    model = new_model(config, corpus)
    Predictor(model, config.decoder.build(registry.decoder)).check_lengths(corpus.dev)
    accelerator.wait_for_everyone()

    with _owning(run, main), reproducible():
        if main:
            _describe(run, config, corpus, model, accelerator)
            say(f"Training on {len(corpus.train):,} questions, on {accelerator.device.type}, into {folder}")
            for cause, count in corpus.left_out.items():
                say(f"Left out {count:,} with {cause}.", "yellow")
        accelerator.init_trackers("logs")
        progress = Trainer(config, corpus, model, accelerator).fit(run, started)
        if main:
            outcome = {"finished": True, "seconds": progress.seconds, "best": best_epoch(progress.history)}
            write_json(run.about_path, run.about | outcome)
            run.checkpoint_path.unlink()
            if corpus.notice:
                say(corpus.notice, "yellow")
    accelerator.end_training()
    return run


def new_accelerator(config: Config, folder: Path | None = None) -> Accelerator:
    # Only CUDA and CPUs are chosen: other back ends lack the sparse and fused optimisers.
    return Accelerator(
        cpu=not torch.cuda.is_available(),
        mixed_precision="no",  # the encoder applies bf16 where it pays
        log_with=list(config.training.trackers) or None,
        project_dir=folder,
    )


def is_main_process() -> bool:
    return bool(PartialState(cpu=not torch.cuda.is_available()).is_main_process)


def check_trackers(config: Config) -> None:
    installed = [str(tracker) for tracker in get_available_trackers()]
    for name in config.training.trackers:
        if name not in installed:
            raise UserError(
                f'training.trackers: "{name}" is not an installed tracker. Check the name, or install its package.\n'
                f"  Trackers installed: {', '.join(installed) or 'none'}"
            )


def new_model(config: Config, corpus: Corpus) -> Model:
    torch.manual_seed(config.seed)
    if not config.training.start_from:
        return Model(config, config.encoder.build(registry.encoder), corpus.operator_count)
    source = Run(locate_run(config.training.start_from))
    parts = {"encoder", "heads"}
    for key, theirs, ours in differences(source.config.model_dump(include=parts), config.model_dump(include=parts)):
        if not key.endswith(_FREE_ON_START_FROM):
            raise UserError(f"{key} is {ours!r} in the config, but {theirs!r} in {source.folder}. Make them agree.")
    model = source.load_model(config)
    if corpus.operator_count <= model.operator_count:
        return model
    # The data brings new operators. They come last, so what was learned fills a corner of each larger weight.
    grown = Model(config, model.encoder, corpus.operator_count)
    for new, old in zip(grown.head.state_dict().values(), model.head.state_dict().values(), strict=True):
        new[tuple(map(slice, old.shape))] = old
    return grown


def _check_folder(run: Run, config: Config, resume: bool) -> bool:
    """Refuse to touch anything but a new folder or, when asked, this config's own run. True if that is finished."""
    if not run.about_path.exists():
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
        "parameters": sum(weight.numel() for weight in model.parameters()),
        "reads_cells": model.encoder.reads_cells,
        "notice": corpus.notice,
    }
    write_json(run.about_path, about)  # first: it marks the folder as a run that --resume may write to
    write_json(run.config_path, config.model_dump(mode="json"))
    run.encoder_folder.mkdir(exist_ok=True)
    model.encoder.save(run.encoder_folder)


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
        for partial in run.folder.glob(".*.partial"):
            partial.unlink()
        yield
    finally:
        lock.release()


@contextmanager
def reproducible() -> Iterator[None]:
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    gc.freeze()  # the corpus is millions of objects, which every collection would otherwise walk
    try:
        yield
    finally:
        gc.unfreeze()
        torch.use_deterministic_algorithms(before)
