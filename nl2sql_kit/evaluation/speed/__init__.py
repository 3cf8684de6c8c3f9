"""Speed and memory, each beside a plain baseline measured in the same run."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from nl2sql_kit.errors import UserError, closest_match
from nl2sql_kit.evaluation.speed import commands, prediction, review, tables, training
from nl2sql_kit.evaluation.speed.timing import Figures, machine
from nl2sql_kit.system.process import tune_process
from nl2sql_kit.system.terminal import say, show, show_table

_WITHOUT_RUN = {
    "sqlova": training.sqlova,
    "training": training.fast,
    "lstm": training.lstm,
    "commands": commands.commands,
}
_WITH_RUN = {"predict": prediction.predict, "scaling": prediction.scaling, "ask": prediction.ask, "push": review.push}


def run_benchmarks(names: Sequence[str] | None, run: Path | None, data: Path | None) -> dict[str, Figures]:
    known = [*_WITHOUT_RUN, "tables", *_WITH_RUN]
    names = names or [name for name in known if name not in _WITH_RUN or (run and name != "push")]
    for name in names:
        if name not in known:
            raise UserError(
                f'there is no benchmark "{name}".{closest_match(name, known)}\n  Benchmarks: {", ".join(known)}'
            )
        if name in _WITH_RUN and run is None:
            raise UserError(f'the benchmark "{name}" needs a trained model. Pass --run.')
    results = {"machine": machine()}
    for name in names:
        say(f"Measuring {name}")
        # A process of its own, so that peak memory and compiled kernels belong to this part alone.
        with ProcessPoolExecutor(1, get_context("spawn"), initializer=tune_process) as pool:
            if name == "tables":
                task = pool.submit(tables.tables, run)
            elif run and name in _WITH_RUN:
                task = pool.submit(_WITH_RUN[name], run, data)
            else:
                task = pool.submit(_WITHOUT_RUN[name], data)
            results[name] = task.result()
    return results


def show_results(results: dict[str, Figures]) -> None:
    for name, figures in results.items():
        show_table(
            [name, ""],
            [
                (key.replace("_", " "), f"{value:.4g}" if isinstance(value, float) else value)
                for key, value in figures.items()
            ],
        )
        show("")
