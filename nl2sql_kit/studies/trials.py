"""One training, and the dev predictions of every trial that shares it."""

import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from nl2sql_kit import registry
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import read_predictions
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.comparison import Outcome
from nl2sql_kit.model.predictor import prediction_record
from nl2sql_kit.model.runs import Run
from nl2sql_kit.studies.plan import STUDY_FORMAT, Trial
from nl2sql_kit.system.files import check_format, read_json, read_text, write_json, write_json_lines, write_text
from nl2sql_kit.training import train
from nl2sql_kit.training.corpus import Corpus, read_corpus


def result_path(folder: Path, trial: Trial, ending: str = "json") -> Path:
    return folder / "trials" / f"{trial.key}.{ending}"


def run_trials(folder: Path, trials: Sequence[Trial], corpus: Corpus | None = None) -> dict[str, str]:
    """Returns why each failed trial failed, by key. The whole traceback goes to a file."""
    failures: dict[str, str] = {}
    run = Run(folder / "runs" / trials[0].training)
    for index, trial in enumerate(trials):
        failed = trials[index:]  # without the training, none can go on
        try:
            for plugin in trial.config.plugins:
                registry.load_plugin(Path(plugin))
            corpus = corpus or read_corpus(trial.config)
            if index == 0:  # a run that was begun keeps the decoder that chooses its best epoch
                decoder = run.config.decoder if run.config_path.exists() else trial.config.decoder
                train(trial.config.model_copy(update={"decoder": decoder}), run.folder, resume=True, corpus=corpus)
            failed = [trial]
            _predict(folder, trial, run, corpus)
        except Exception as error:  # a plugin can fail in any way, and the other trials must still run
            for each in failed:
                failures[each.key] = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
                write_text(result_path(folder, each, "error.txt"), traceback.format_exc())
            if len(failed) > 1:
                break
    return failures


def _predict(folder: Path, trial: Trial, run: Run, corpus: Corpus) -> None:
    predictions, config = result_path(folder, trial, "jsonl"), trial.config
    if config.decoder == run.config.decoder and registry.decoder.is_built_in(config.decoder.name):
        write_text(predictions, read_text(run.predictions_path))
        seconds = run.about["best"]["prediction_seconds"]
    else:
        predictor = run.predictor(decoder=config.decoder, precision=run.about["device"]["precision"])
        predictor.decoder = config.decoder.build(registry.decoder)
        predictor.fit_decoder(corpus.held_out)
        started = time.monotonic()
        predicted = predictor.predict(corpus.dev)
        seconds = time.monotonic() - started
        write_json_lines(predictions, map(prediction_record, corpus.dev, predicted))
    about = {"format": STUDY_FORMAT, "variant": trial.variant, "seed": config.seed, "run": f"runs/{trial.training}"}
    costs = {
        "parameters": run.about["parameters"],
        "training_seconds": run.about["seconds"],
        "prediction_seconds": seconds,
    }
    write_json(result_path(folder, trial), about | costs)  # last: it marks the trial as finished
    result_path(folder, trial, "error.txt").unlink(missing_ok=True)


def read_outcome(folder: Path, trial: Trial, dev: Sequence[Example]) -> Outcome:
    about = read_json(result_path(folder, trial))
    check_format(about.get("format"), STUDY_FORMAT, result_path(folder, trial))
    queries, _ = read_predictions(result_path(folder, trial, "jsonl"), dev)
    return Outcome(queries, about["seed"], about["parameters"], about["training_seconds"], about["prediction_seconds"])
