"""Review sessions in which gold labels stand in for a reviewer who never errs."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any, cast, get_args

from nl2sql_kit.annotate.order import Order, queue
from nl2sql_kit.config.loading import build_config, config_values, overridden
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.questions import example_record, write_split
from nl2sql_kit.decoders import Prediction
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.model.runs import Run
from nl2sql_kit.pages.charts import curves_chart
from nl2sql_kit.system.files import check_format, digest, read_json, sha256_of, write_json, write_text
from nl2sql_kit.system.terminal import percent, say
from nl2sql_kit.text.spans import fold
from nl2sql_kit.training import train

SIMULATION_FORMAT = 1
_ORDERS = ("random", *get_args(Order))


@dataclass(frozen=True)
class Plan:
    run: Path
    lengths: Sequence[int]
    orders: Sequence[str]
    seeds: int
    overrides: Mapping[str, Any]  # of the recipe `adapt`
    keep_runs: bool = False

    def __post_init__(self) -> None:
        for order in self.orders:
            if order not in _ORDERS:
                raise UserError(f'there is no order "{order}". Use one of: {", ".join(_ORDERS)}.')


@dataclass(frozen=True)
class Session:
    order: str
    seed: int
    length: int
    labels: int  # fewer than its length if the queue ran out
    scored: int  # the questions kept back
    right_before: int  # by EX
    right_after: int
    training_seconds: float


def simulate_sessions(plan: Plan, examples: Sequence[Example], folder: Path) -> list[Session]:
    """Each adapts the run to the front of one half's queue, and is scored on the other half."""
    # Once each, or a question could be learned in one half and scored in the other.
    examples = list({(each.table_name, fold(each.question)): each for each in examples}.values())
    if len(examples) // 2 < max(plan.lengths):
        raise UserError(
            f"half of the {len(examples):,} different questions are kept back for scoring, which leaves too few for "
            f"{max(plan.lengths):,} labels. Give more questions, or lower --labels."
        )
    run, path = Run(plan.run), folder / "sessions.json"
    predictions = _predict(run, examples)
    subject = digest([sha256_of(run.weights_path), list(map(example_record, examples)), _recipe(plan)])
    done = _finished_sessions(path, subject)
    wanted = [(order, seed, n) for seed in range(1, plan.seeds + 1) for order in plan.orders for n in plan.lengths]
    for key in wanted:
        if key not in done:
            done[key] = _session(plan, examples, predictions, folder, *key)
            records = list(map(asdict, done.values()))
            write_json(path, {"format": SIMULATION_FORMAT, "subject": subject, "sessions": records})
    sessions = [done[key] for key in wanted]
    chart = curves_chart(_accuracies(sessions), "questions reviewed (simulated)", "EX on other questions, in %")
    write_text(folder / "curve.svg", chart)
    return sessions


def mean_accuracies(sessions: Sequence[Session]) -> dict[str, list[float]]:
    return {order: list(map(fmean, curve.values())) for order, curve in _accuracies(sessions).items()}


def _accuracies(sessions: Sequence[Session]) -> dict[str, dict[int, list[float]]]:
    """By order and length, one for each seed."""
    before = {session.seed: session.right_before / session.scored for session in sessions}
    curves = {session.order: {0: list(before.values())} for session in sessions}
    for session in sessions:
        curves[session.order].setdefault(session.length, []).append(session.right_after / session.scored)
    return curves


def _finished_sessions(path: Path, subject: str) -> dict[tuple[str, int, int], Session]:
    if not path.exists():
        if path.parent.exists() and any(path.parent.iterdir()):
            raise UserError(f"{path.parent} holds other files. Choose another folder with --out.")
        write_json(path, {"format": SIMULATION_FORMAT, "subject": subject, "sessions": []})
    stored = read_json(path)
    if stored.get("subject") != subject:
        raise UserError(f"{path} is about another run, other questions or other settings. Choose another --out.")
    check_format(stored.get("format"), SIMULATION_FORMAT, path)
    sessions = (Session(**record) for record in stored["sessions"])
    return {(each.order, each.seed, each.length): each for each in sessions}


def _session(
    plan: Plan,
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    folder: Path,
    order: str,
    seed: int,
    length: int,
) -> Session:
    shuffled = Random(seed).sample(range(len(examples)), len(examples))
    pool, kept_back = shuffled[: len(shuffled) // 2], shuffled[len(shuffled) // 2 :]
    if order != "random":
        pool.sort()
        queries, confidences = [predictions[at].query for at in pool], [predictions[at].confidence for at in pool]
        pool = [pool[at] for at in queue([examples[at] for at in pool], queries, confidences, cast(Order, order))]
    labels, scored = [examples[at] for at in pool[:length]], [examples[at] for at in kept_back]
    before = _count_right(scored, [predictions[at] for at in kept_back])
    with TemporaryDirectory() as scratch:
        write_split(Path(scratch), "train", labels)
        added = {"extra_data": [{"name": "wikisql", "path": scratch}], "training.start_from": str(plan.run)}
        config = build_config(overridden(_recipe(plan), added | {"seed": seed}), "the recipe adapt")
        started, home = time.monotonic(), folder if plan.keep_runs else Path(scratch)
        adapted = train(config, home / "runs" / f"{order}-{length}-{seed}", resume=True)
        seconds = round(time.monotonic() - started, 1)
        after = _count_right(scored, _predict(adapted, scored))
    shares = " to ".join(percent(right / len(scored)) for right in (before, after))
    say(f"{order}, seed {seed}: {len(labels):,} labels took EX from {shares}.")
    return Session(order, seed, length, len(labels), len(scored), before, after, seconds)


def _recipe(plan: Plan) -> dict[str, Any]:
    return overridden(config_values("adapt"), plan.overrides)


def _predict(run: Run, examples: Sequence[Example]) -> list[Prediction]:
    return run.predictor().predict(examples)


def _count_right(examples: Sequence[Example], predictions: Sequence[Prediction]) -> int:
    return sum(verdict.ex for verdict in judge_all(examples, [each.query for each in predictions]))
