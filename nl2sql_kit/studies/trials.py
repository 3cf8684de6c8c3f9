"""One training, and the predictions of every trial that shares it."""

import re
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from nl2sql_kit import registry
from nl2sql_kit.config.loading import differences
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import read_predictions
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.comparison import Outcome
from nl2sql_kit.model.predictor import prediction_record
from nl2sql_kit.model.runs import Run
from nl2sql_kit.studies.plan import STUDY_FORMAT, Trial, read_scored
from nl2sql_kit.system.files import check_format, digest, read_json, read_text, write_json, write_json_lines, write_text
from nl2sql_kit.system.sources import Hashes
from nl2sql_kit.training import train
from nl2sql_kit.training.corpus import Corpus, read_corpus

_NAME_LENGTH = 48


def result_path(folder: Path, trial: Trial, ending: str = "json") -> Path:
    return folder / "trials" / f"{trial.key}.{ending}"


def is_finished(folder: Path, trial: Trial) -> bool:
    return result_path(folder, trial).exists() and not edited_since(folder, trial)


def stored_code(folder: Path, trial: Trial) -> Hashes | None:
    """Nothing for a trial that has not run, or that release 0.1.0 stored."""
    return read_json(result_path(folder, trial)).get("code") if result_path(folder, trial).exists() else None


def edited_since(folder: Path, trial: Trial) -> list[str]:
    """The modules that differ from those that gave the trial's stored result."""
    stored, present = stored_code(folder, trial), trial.code.training | trial.code.decoding
    return [name for name, _, _ in differences(stored, present)] if stored else []


def _run_folder(folder: Path, trial: Trial) -> Path:
    """Found by the hash that ends its name, so renaming a variant redoes nothing, and an edit loses no run."""
    ending = digest([trial.training, trial.code.training])[:10]
    if (old := folder / "runs" / trial.training).exists():
        # Release 0.1.0 recorded no code, so its run counts as the work of the code that first uses it again.
        if not (old / ".code").exists():
            write_text(old / ".code", ending)
        if read_text(old / ".code") == ending:
            return old
    name = re.sub(r"\W+", "-", trial.variant.lower()).strip("-")[:_NAME_LENGTH] or "variant"
    return next(folder.glob(f"runs/*-{ending}"), folder / "runs" / f"{name}-seed{trial.config.seed}-{ending}")


def run_trials(folder: Path, trials: Sequence[Trial], corpus: Corpus | None = None) -> dict[str, str]:
    """Returns why each failed trial failed, by key. The whole traceback goes to a file."""
    failures: dict[str, str] = {}
    run = Run(_run_folder(folder, trials[0]))
    for index, trial in enumerate(trials):
        failed = trials[index:]  # without the training, none can go on
        try:
            for plugin in trial.config.plugins:
                registry.load_plugin(Path(plugin))
            corpus = corpus or read_corpus(trial.config)
            is_fresh = not (run.about_path.exists() and run.about["finished"])
            if index == 0:  # a run that was begun keeps the decoder that chooses its best epoch
                decoder = run.config.decoder if run.config_path.exists() else trial.config.decoder
                train(trial.config.model_copy(update={"decoder": decoder}), run.folder, resume=True, corpus=corpus)
            failed = [trial]
            _predict(folder, trial, run, corpus, is_fresh)
        except Exception as error:  # a plugin can fail in any way, and the other trials must still run
            for each in failed:
                failures[each.key] = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
                write_text(result_path(folder, each, "error.txt"), traceback.format_exc())
            if len(failed) > 1:
                break
    return failures


def _predict(folder: Path, trial: Trial, run: Run, corpus: Corpus, is_fresh: bool) -> None:
    """With `is_fresh`, the run has just been trained, so its own predictions come from today's code."""
    predictions, config = result_path(folder, trial, "jsonl"), trial.config
    result_path(folder, trial).unlink(missing_ok=True)  # an outdated one must not describe the new predictions
    if is_fresh and trial.split == "dev" and config.decoder == run.config.decoder:
        write_text(predictions, read_text(run.predictions_path))
        seconds = run.about["best"]["prediction_seconds"]
    else:
        predictor = run.predictor(decoder=config.decoder, precision=run.about["device"]["precision"])
        predictor.decoder = config.decoder.build(registry.decoder)
        predictor.fit_decoder(corpus.held_out)
        examples = read_scored(config, corpus, trial.split).examples
        started = time.monotonic()
        predicted = predictor.predict(examples)
        seconds = time.monotonic() - started
        write_json_lines(predictions, map(prediction_record, examples, predicted))
    about = {"format": STUDY_FORMAT, "variant": trial.variant, "seed": config.seed, "run": f"runs/{run.folder.name}"}
    about |= {"split": trial.split, "code": trial.code.training | trial.code.decoding}
    costs = {
        "parameters": run.about["parameters"],
        "training_seconds": run.about["seconds"],
        "prediction_seconds": seconds,
    }
    write_json(result_path(folder, trial), about | costs)  # last: it marks the trial as finished
    result_path(folder, trial, "error.txt").unlink(missing_ok=True)


def read_outcome(folder: Path, trial: Trial, examples: Sequence[Example]) -> Outcome:
    about = read_json(result_path(folder, trial))
    check_format(about.get("format"), STUDY_FORMAT, result_path(folder, trial))
    queries, _ = read_predictions(result_path(folder, trial, "jsonl"), examples)
    return Outcome(queries, about["seed"], about["parameters"], about["training_seconds"], about["prediction_seconds"])
