"""Commands that predict, score and check data sets."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from nl2sql_kit import api
from nl2sql_kit.cli.options import (
    AsJson,
    DecoderName,
    Gold,
    Overwrite,
    Plugins,
    Precision,
    Questions,
    RunFolder,
    TableReader,
    Tables,
    reads_tables,
)
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.verdicts import Rules
from nl2sql_kit.pretrained import run_files
from nl2sql_kit.system.files import write_csv, write_json_lines, write_text
from nl2sql_kit.system.outputs import check_output, record_output
from nl2sql_kit.system.terminal import percent, progress_bar, say, show, show_json, show_table


@reads_tables
def predict(
    reader: TableReader,
    run: RunFolder,
    questions: Questions,
    tables: Tables,
    out: Annotated[Path, Option(help="The prediction file to write: JSON Lines, or .sql for SQL text.")],
    overwrite: Overwrite = False,
    decoder: DecoderName = None,
    precision: Precision = "auto",
    gold_table: Annotated[
        bool, Option("--gold-table", help="Give each question the table that its gold SQL reads.")
    ] = False,
    plugins: Plugins = None,
) -> None:
    """Predict a query for every question."""
    check_output("predict", out, overwrite, [questions, tables, *run_files(run), *(plugins or ())])
    examples = reader.examples(questions, tables, labelled=gold_table)
    if gold_table:
        examples = [Example(each.question, each.table, place=each.place) for each in examples]

    with progress_bar() as bar:
        advance = partial(bar.advance, bar.add_task("predicting", total=len(examples)))
        predictions = api.predict(
            run, examples, decoder=decoder, precision=precision, plugins=plugins or (), advance=advance
        )
    predictions.save(out)
    record_output("predict", out)
    say(f"Wrote {len(predictions):,} predictions to {out}")


@reads_tables
def evaluate(
    reader: TableReader,
    gold: Gold,
    predictions: Path,
    tables: Tables,
    ordered: Annotated[bool, Option("--ordered", help="LF also compares the order of conditions.")] = False,
    rules: Annotated[
        Rules | None, Option(help="For EX. By default official on WikiSQL's tables, and otherwise exact.")
    ] = None,
    verdicts: Annotated[Path | None, Option(help="Write each example's verdict, as .jsonl or .csv.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Score predictions, given as queries or as SQL text."""
    if verdicts:
        check_output("evaluate", verdicts, overwrite, [gold, predictions, tables])
        if verdicts.suffix.lower() not in (".jsonl", ".csv"):
            raise UserError(f"{verdicts}: verdicts are written as .jsonl or .csv. Use one of those endings.")
    examples = reader.examples(gold, tables, labelled=True)
    evaluation = api.evaluate(examples, predictions, ordered=ordered, rules=rules)
    if verdicts:
        write = write_csv if verdicts.suffix.lower() == ".csv" else write_json_lines
        write(verdicts, evaluation.records)
        record_output("evaluate", verdicts)
    scores, kinds = evaluation.scores, evaluation.by_kind
    lf_interval, ex_interval = evaluation.lf_interval, evaluation.ex_interval
    if as_json:
        slices = {kind: asdict(found) for kind, found in kinds.items()}
        show_json(asdict(scores) | {"lf_interval": lf_interval, "ex_interval": ex_interval, "by_kind": slices})
        return
    rows = [
        (f"LF ({scores.lf_rule})", f"{scores.lf_accuracy:.2%}", " to ".join(map(percent, lf_interval or ()))),
        (
            f"EX ({scores.execution_rules} rules)",
            f"{scores.ex_accuracy:.2%}",
            " to ".join(map(percent, ex_interval or ())),
        ),
        ("whole WHERE clause", f"{scores.where_accuracy:.2%}", ""),
        *((slot, f"{share:.2%}", "") for slot, share in scores.slots.items()),
    ]
    show_table([f"{len(examples):,} examples", "accuracy", "95% interval"], rows)
    if kinds:
        show("")
        show_table(
            ["gold has", "questions", "EX"],
            [(kind, f"{each.examples:,}", f"{each.ex_accuracy:.2%}") for kind, each in kinds.items()],
        )
    for line in scores.problems:
        show(line, "yellow")


@reads_tables
def compare(
    reader: TableReader,
    gold: Gold,
    base: Annotated[Path, Argument(help="A prediction file.")],
    others: Annotated[list[Path], Argument(help="One or more prediction files to compare with it.")],
    tables: Tables,
    out: Annotated[Path | None, Option(help="Also write the report, in every format, to this folder.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Compare prediction files with the first, with a paired interval for each difference."""
    from nl2sql_kit.studies.report import REPORT_FILES

    if out:
        for name in REPORT_FILES:
            check_output("compare", out / name, overwrite, [gold, base, *others, tables])
    examples = reader.examples(gold, tables, labelled=True)
    files = [base, *others]
    names = [file.name for file in files]
    if len(set(names)) < len(names):
        names = [f"{number}: {file}" for number, file in enumerate(files, start=1)]
    report = api.compare(examples, dict(zip(names, files, strict=True)))
    for path in report.save(out) if out else ():
        record_output("compare", path)
    if as_json:
        show_json(asdict(report.comparison))
    else:
        report.show()


def robustness(
    run: RunFolder,
    data: Annotated[Path | None, Option(help="A folder with dev.jsonl and its tables. By default the run's.")] = None,
    plot: Annotated[Path | None, Option(help="Write the risk-coverage curve to this SVG file.")] = None,
    overwrite: Overwrite = False,
    decoder: DecoderName = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Score a run on perturbed copies of dev, and check its confidence."""
    check_output("robustness", plot, overwrite, run_files(run))

    from nl2sql_kit.config.components import Component
    from nl2sql_kit.evaluation.robustness import robustness as measure
    from nl2sql_kit.model.runs import Run

    folder = Run(run)
    predictor = folder.predictor(decoder=Component(name=decoder) if decoder else None, plugins=plugins or ())
    results = measure(predictor, folder.read_dev(data))
    if plot:
        from nl2sql_kit.pages.charts import line_chart

        points = [(float(coverage), 1 - share) for coverage, share in results["ex_by_coverage"].items()]
        write_text(plot, line_chart(points, "questions answered, most confident first (%)", "wrong answers (%)"))
        record_output("robustness", plot)
    if as_json:
        show_json(results)
        return
    rows = [
        (name, f"{count:,}", *(share if share is None else percent(share) for share in shares))
        for name, result in results["perturbations"].items()
        for count, *shares in [result.values()]
    ]
    show_table(["perturbation", "questions", "WHERE before", "WHERE after", "LF before", "LF after"], rows)
    show(f"Calibration error: {results['calibration_error']:.2%}")
    show(f"EX on the most confident 80%: {results['ex_by_coverage']['0.80']:.2%}")


def evaluate_answers(
    run: RunFolder,
    questions: Annotated[Path, Argument(help='JSON Lines of "table" (a file), "question", and "answer" or "sql".')],
    tables: Annotated[Path | None, Option(help="The tables' folder. By default that of the questions.")] = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Score `ask` on questions whose answers are known."""
    from nl2sql_kit.asking.assistant import load
    from nl2sql_kit.evaluation.answers import score_answers

    scores = score_answers(load(run, plugins=plugins or ()), questions, tables)
    if as_json:
        show_json(asdict(scores))
        return
    rows = [
        (miss["question"], miss["expected"], miss["answer"], miss["sql"] or miss["reason"]) for miss in scores.misses
    ]
    if rows:
        show_table(["question", "expected", "answer", "SQL, or why it was declined"], rows)
    show(f"{scores.correct:,} of {scores.questions:,} right ({percent(scores.accuracy)})")
    spare = f"{scores.with_spare_columns:,} of them with spare columns"
    show(f"Answerable: {scores.answered_rightly:,} of {scores.answerable:,} right, {spare}")
    show(f"Unanswerable: {scores.declined_rightly:,} of {scores.unanswerable:,} declined")
    show(f"Sure answers: {scores.confidently_wrong:,} of {scores.confident:,} wrong")


@reads_tables
def check_data(
    reader: TableReader,
    questions: Gold,
    tables: Tables,
    dev: Annotated[Path | None, Option(help="Dev questions, to check for overlap.")] = None,
    dev_tables: Annotated[Path | None, Option(help="By default NAME.tables.jsonl beside --dev, or --tables.")] = None,
    config: Annotated[Path | None, Option(help="Measure lengths with this config's encoder, not fast's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Look for problems in labelled data. Exits with 1 if a check fails."""
    examples, dev_examples = reader.examples(questions, tables, labelled=True), None
    if dev:
        beside = dev.with_suffix(".tables.jsonl")
        dev_examples = reader.examples(dev, dev_tables or (beside if beside.exists() else tables), labelled=True)

    from nl2sql_kit import registry
    from nl2sql_kit.config.components import Component
    from nl2sql_kit.config.loading import load_config
    from nl2sql_kit.config.schema import Config
    from nl2sql_kit.data.checks import check_data as check
    from nl2sql_kit.model.wide_tables import how_it_fits

    chosen = load_config(config) if config else Config(data=Component(name="wikisql"))
    encoder = chosen.encoder.build(registry.encoder)
    findings = check(examples, dev_examples, partial(how_it_fits, encoder, chosen.slots))
    if as_json:
        show_json([asdict(finding) for finding in findings])
    for finding in () if as_json else findings:
        colour = {"pass": "green", "warn": "yellow", "fail": "red"}[finding.status]
        show(f"{finding.status}  {finding.check}: {finding.message}", colour)
        for place in finding.places:
            show(f"        {place}", "dim")
    if any(finding.status == "fail" for finding in findings):
        raise typer.Exit(1)
