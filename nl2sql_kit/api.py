"""Training, predicting and scoring from Python. Each function imports what it needs, so scoring needs no torch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import Predicted, parse_predictions, read_predictions
from nl2sql_kit.data.questions import parse_examples, read_questions
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.scores import by_kind, interval, summarise
from nl2sql_kit.evaluation.verdicts import Rules, judge_all
from nl2sql_kit.pretrained import locate_run
from nl2sql_kit.results import Evaluation, Predictions, Report
from nl2sql_kit.sql.query import Query
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.readers import read_table
from nl2sql_kit.tables.readers.databases import TableSource

if TYPE_CHECKING:
    from nl2sql_kit.model.runs import InferencePrecision, Run
    from nl2sql_kit.studies.plan import Split

Location = str | PathLike[str]
Questions = Location | Sequence[Example] | Sequence[str] | Sequence[Mapping[str, Any]]
Answers = Location | Predictions | Sequence[Query | str]  # a file, what `predict` returned, or queries and SQL text


def train(
    config: Location | Mapping[str, Any],
    out: Location,
    *,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    start_from: Location | None = None,
    add: Iterable[Location] = (),
) -> "Run":
    """Train into a new folder. `config` is a file, a recipe's name or a dictionary; `settings` are as for --set."""
    from nl2sql_kit.config.loading import load_config

    overrides = dict(settings or {})
    if start_from:
        overrides["training.start_from"] = fspath(start_from)
    checked = load_config(Path(config) if isinstance(config, PathLike) else config, overrides, map(Path, add))

    from nl2sql_kit import training

    return training.train(checked, Path(out), resume=resume)


def read_examples(questions: Questions, tables: Any = None, *, labelled: bool = True, **options: Any) -> list[Example]:
    """Questions with their tables, which are a file, a folder, a DataFrame or a `Table`. Examples pass through."""
    if not isinstance(questions, str | PathLike):
        given: list[Any] = questions.to_dict("records") if hasattr(questions, "to_dict") else list(questions)
        if not given:
            raise UserError("there are no questions. Give at least one.")
        if all(isinstance(each, Example) for each in given):
            return given
    if tables is None:
        raise UserError("the questions need their tables. Pass a file, a folder, a DataFrame or a Table as `tables`.")
    if isinstance(tables, str | PathLike):
        source = TableSource(Path(tables), **options)
    else:
        source = TableSource(tables if isinstance(tables, Database) else Database.of(read_table(tables, **options)))
    if isinstance(questions, str | PathLike):
        return read_questions(Path(questions), source, labelled=labelled)
    records = [dict(each) if isinstance(each, Mapping) else {"question": each} for each in given]
    return parse_examples(_numbered("question", records), source, labelled=labelled)


def predict(
    run: Location,
    questions: Questions,
    tables: Any = None,
    *,
    decoder: str | None = None,
    precision: "InferencePrecision" = "auto",
    plugins: Iterable[Location] = (),
    advance: Callable[[float], object] | None = None,
) -> Predictions:
    """A query for every question. `advance` is told how many more are done."""
    examples = read_examples(questions, tables, labelled=False)

    from nl2sql_kit.config.components import Component
    from nl2sql_kit.model.choosing_tables import predict_on_best_tables
    from nl2sql_kit.model.runs import Run

    choice = Component(name=decoder) if decoder else None
    predictor = Run(locate_run(run)).predictor(decoder=choice, plugins=map(Path, plugins), precision=precision)
    chosen = predict_on_best_tables(predictor, examples, advance=advance)
    return Predictions([example for example, _ in chosen], [prediction for _, prediction in chosen], predictor)


def evaluate(
    gold: Questions, predictions: Answers, tables: Any = None, *, ordered: bool = False, rules: Rules | None = None
) -> Evaluation:
    examples = read_examples(gold, tables)
    queries = _queries(predictions, examples)
    verdicts = judge_all(examples, queries, ordered=ordered, rules=rules)
    return Evaluation(
        scores=summarise(verdicts, ordered=ordered),
        lf_interval=interval(examples, [each.lf for each in verdicts]),
        ex_interval=interval(examples, [each.ex for each in verdicts]),
        by_kind=by_kind(examples, verdicts),
        judged=list(zip(examples, queries, verdicts, strict=True)),
    )


def compare(gold: Questions, systems: Mapping[str, Answers | Mapping[int, Answers]], tables: Any = None) -> Report:
    """Each system against the first. A system is one set of predictions, or several by seed."""
    from nl2sql_kit.evaluation.comparison import Outcome, compare_variants

    examples, outcomes = read_examples(gold, tables), {}
    for name, system in systems.items():
        by_seed = system if isinstance(system, Mapping) else {0: system}
        outcomes[name] = [Outcome(_queries(answers, examples), seed) for seed, answers in by_seed.items()]
    if not outcomes or not all(outcomes.values()):
        raise UserError("there is nothing to compare. Give each system's name with its predictions.")
    return Report(compare_variants(examples, outcomes))


def ablate(
    study: Location, out: Location, *, settings: Mapping[str, Any] | None = None, split: "Split | None" = None
) -> Report:
    """Run whatever the study still lacks. Trials that failed are listed in the report's `comparison.failed`."""
    from nl2sql_kit.studies.runner import run_study

    comparison, failed = run_study(Path(study), Path(out), dict(settings or {}), split=split)
    if comparison is None:
        raise UserError(f"every trial failed. The first is {failed[0]}")
    return Report(comparison)


def _queries(answers: Answers, examples: Sequence[Example]) -> list[Predicted]:
    if isinstance(answers, str | PathLike):
        return read_predictions(Path(answers), examples)[0]
    if isinstance(answers, Predictions):
        records = answers.records
    else:
        records = [{"query": each.to_json() if isinstance(each, Query) else each} for each in answers]
    return parse_predictions(_numbered("prediction", records), examples, "the list")[0]


def _numbered(noun: str, records: list[dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    return [(f"{noun} {number}", record) for number, record in enumerate(records, start=1)]
