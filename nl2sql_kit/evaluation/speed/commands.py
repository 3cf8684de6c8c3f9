"""Whole commands, each in a new process, beside a process that only imports torch."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nl2sql_kit.data.download import wikisql_folder
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.speed.tables import write_sales
from nl2sql_kit.evaluation.speed.timing import Figures, recipe
from nl2sql_kit.model.runs import Run
from nl2sql_kit.system.files import read_json_lines, write_json, write_json_lines

_TOOLKIT = ("-m", "nl2sql_kit")
_REPEATS = 5


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # of all its threads and workers; Windows reports none


def commands(data: Path | None) -> Figures:
    data = data or wikisql_folder()
    with TemporaryDirectory() as name:
        folder = Path(name)
        table, predictions = write_sales(folder, 1_000)["csv"], folder / "predictions.jsonl"
        write_json_lines(predictions, ({"query": each["sql"]} for _, each in read_json_lines(data / "dev.jsonl")))
        quick: dict[str, tuple[object, ...]] = {
            "import_torch": ("-c", "import torch"),
            "ask": (*_TOOLKIT, "ask", table, "What is the average revenue in each channel?"),
            "help": (*_TOOLKIT, "--help"),
            "evaluate": (*_TOOLKIT, "evaluate", data / "dev.jsonl", predictions, "--tables", data / "dev.tables.jsonl"),
        }
        # Taking turns, so that a busy moment slows them all.
        rounds = [{key: _cost(*command) for key, command in quick.items()} for _ in range(_REPEATS)]
        costs = {key: min(each[key] for each in rounds) for key in quick}
        costs["check_data"] = _cost(
            *_TOOLKIT, "check-data", data / "train.jsonl", "--tables", data / "train.tables.jsonl"
        )
        costs["first_update"] = _until_first_update(folder, data)
    figures = {f"{key}_{unit}": value for key, cost in costs.items() for unit, value in cost._asdict().items()}
    return figures | {"ask_times_import_torch": costs["ask"].seconds / costs["import_torch"].seconds}


def _cost(*arguments: object) -> Cost:
    with _measured() as cost:
        finished = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False)
    if finished.returncode:
        raise UserError(f"the benchmark's command failed:\n{finished.stderr or finished.stdout}")
    return cost[0]


def _until_first_update(folder: Path, data: Path) -> Cost:
    """Of the `fast` recipe, with no features cached. The checkpoint that follows the update is the sign."""
    config, run = folder / "fast.json", Run(folder / "run")
    write_json(config, recipe("fast", data.resolve(), checkpoint_seconds=0).model_dump(mode="json"))
    command = [sys.executable, *_TOOLKIT, "train", str(config), "--out", str(run.folder)]
    environment = os.environ | {"NL2SQL_KIT_CACHE": str(folder / "cache")}
    with _measured() as cost, subprocess.Popen(command, env=environment) as training:
        while training.poll() is None and not run.checkpoint_path.exists():
            time.sleep(0.05)
        training.kill()
    if not run.checkpoint_path.exists():
        raise UserError("the benchmark's training failed, for the reason above.")
    return cost[0]


@contextmanager
def _measured() -> Iterator[list[Cost]]:
    """After the block, the list holds the cost of the processes that ended in it."""
    cost: list[Cost] = []
    started, before = time.perf_counter(), os.times()
    yield cost
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    cost.append(Cost(time.perf_counter() - started, used))
