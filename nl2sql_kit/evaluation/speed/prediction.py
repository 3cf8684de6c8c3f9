"""Prediction speed, and how it grows with a table."""

import tracemalloc
from functools import partial
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import torch

from nl2sql_kit.asking.assistant import load
from nl2sql_kit.data.example import Example
from nl2sql_kit.encoders import Batch
from nl2sql_kit.evaluation.scores import summarise
from nl2sql_kit.evaluation.speed.timing import Figures, seconds
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.model.predictor import BATCH_SIZE, Predictor
from nl2sql_kit.model.runs import Run
from nl2sql_kit.model.wide_tables import fitted
from nl2sql_kit.system.memory import collection_paused
from nl2sql_kit.tables.cell_index import index_for
from nl2sql_kit.tables.table import Table, forget_tables

_ROUNDS = 4
_QUESTIONS = (
    "What city is {name} in?",
    "What is the revenue of {name}?",
    "How many customers are in {city}?",
    "What is the average revenue in {city}?",
    "Which customers in {city} have a revenue of at least {number}?",
    "When did {name} join?",
)


@torch.no_grad()
def predict(folder: Path, data: Path | None) -> Figures:
    """All of dev, from tables not yet indexed to queries, against the bare fp32 encoder on ready, sorted batches."""
    run = Run(folder)
    predictor, dev = run.predictor(), run.read_dev(data)
    encoder, device = predictor.model.encoder, predictor.model.device
    exact = run.predictor(precision="fp32")
    bare = _bare(exact)
    features = sorted(
        (fitted(exact.model.encoder, example, exact.model.heads)[1] for example in dev),
        key=lambda each: len(each.token_ids),
    )
    batches = [Batch.of(features[start : start + BATCH_SIZE], device) for start in range(0, len(dev), BATCH_SIZE)]

    def forward(share: list[Batch]) -> None:
        for batch in share:
            bare(batch.token_ids, attention_mask=batch.token_mask)

    forget_tables()
    predictions: list[Any] = []
    elapsed = bare_elapsed = 0.0
    for turn in range(_ROUNDS):  # taking turns, so that a busy moment slows both
        share = dev[turn * len(dev) // _ROUNDS : (turn + 1) * len(dev) // _ROUNDS]
        elapsed += seconds(lambda share: predictions.extend(predictor.predict(share)), share)
        bare_elapsed += seconds(forward, batches[turn * len(batches) // _ROUNDS : (turn + 1) * len(batches) // _ROUNDS])
    scores = [summarise(judge_all(dev, [each.query for each in found])) for found in (predictions, exact.predict(dev))]
    kind = "int8" if device.type == "cpu" else "bf16" if encoder.bf16 else "fp32"
    return {
        "precision": kind,
        "questions_per_second": len(dev) / elapsed,
        "bare_encoder_questions_per_second": len(dev) / bare_elapsed,
        "ratio": bare_elapsed / elapsed,
        "lf": scores[0].lf_accuracy,
        "lf_in_fp32": scores[1].lf_accuracy,
    }


def _bare(exact: Predictor) -> Any:
    """The library's own model, with the attention that it uses by default."""
    model: Any = exact.model.encoder.transformer
    model.set_attn_implementation("sdpa")
    return model.eval()


@collection_paused()  # as in prediction
def scaling(folder: Path, data: Path | None) -> Figures:
    """One table of 5,000 rows, and one of ten times as many."""
    predictor, measured = Run(folder).predictor(), []
    for rows in (5_000, 50_000):
        table, questions = customers(rows)

        def build(table: Table = table) -> None:
            index_for(table).matches("a mispelled word, and the number 7")  # these two parts are built on first use

        times = []
        for _ in range(5):
            forget_tables()
            times.append(seconds(build))
        forget_tables()
        tracemalloc.start()
        build()
        memory, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        warm, *timed = ([Example(question, table) for question in questions[part::4]] for part in range(4))
        predictor.predict(warm)
        per_question = min(seconds(predictor.predict, examples) / len(examples) for examples in timed)
        measured.append(
            {"index_seconds": min(times), "index_megabytes": memory / 1e6, "question_milliseconds": 1e3 * per_question}
        )
    small, large = measured
    return {
        f"{key}_{label}": value
        for key in small
        for label, value in (("small", small[key]), ("large", large[key]), ("ratio", large[key] / small[key]))
    }


@torch.no_grad()
def ask(folder: Path, data: Path | None) -> Figures:
    """The median over questions not asked before, once the table is indexed, against the bare fp32 encoder."""
    assistant, exact = load(folder), Run(folder).predictor(precision="fp32")
    bare, model = _bare(exact), exact.model
    figures: Figures = {}
    for rows in (1_000, 100_000):
        table, questions = customers(rows)
        times, bare_times = [], []
        for turn in range(_ROUNDS):
            share = questions[30 * turn : 30 * (turn + 1)]
            times += [seconds(partial(assistant.ask, table), question) for question in share][5:]
            features = [fitted(model.encoder, Example(question, table), model.heads)[1] for question in share]
            inputs = [torch.tensor([each.token_ids], device=model.device) for each in features]
            bare_times += [seconds(bare, token_ids) for token_ids in inputs][5:]
        figures |= {
            f"milliseconds_on_{rows}_rows": 1e3 * median(times),
            f"bare_encoder_milliseconds_on_{rows}_rows": 1e3 * median(bare_times),
            f"ratio_on_{rows}_rows": median(times) / median(bare_times),
        }
    return figures


def customers(count: int) -> tuple[Table, list[str]]:
    """A table in which every name is different, and questions about it."""
    random = Random(0)

    def word() -> str:
        return "".join(
            random.choice("bdfgklmnprstvz") + random.choice("aeiou") for _ in range(random.randint(3, 4))
        ).title()

    cities = [word() for _ in range(count // 20)]
    rows: list[list[Any]] = [
        [
            f"{word()} {word()}",
            random.choice(cities),
            random.randrange(10**6),
            f"{random.randint(2000, 2024)}-0{random.randint(1, 9)}-15",
            random.choice(["Retail", "Trade", "Online"]),
        ]
        for _ in range(count)
    ]
    questions = [
        form.format(name=row[0], city=row[1], number=row[2]) for row in random.sample(rows, 80) for form in _QUESTIONS
    ]
    return Table(
        "customers",
        ["Customer", "City", "Revenue", "Joined", "Channel"],
        ["text", "text", "real", "text", "text"],
        rows,
    ), questions
