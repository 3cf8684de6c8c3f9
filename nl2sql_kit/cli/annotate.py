"""Commands for annotation and review."""

import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from nl2sql_kit.cli.options import (
    AsJson,
    Gold,
    Overwrite,
    Questions,
    RunFolder,
    Settings,
    TableReader,
    Tables,
    Url,
    new_app,
    reads_tables,
)
from nl2sql_kit.cli.review_messages import tell_problems, tell_pushed
from nl2sql_kit.data.predictions import read_predictions
from nl2sql_kit.data.questions import question_records
from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import refuse_existing, refuse_input_as_output, write_json_lines
from nl2sql_kit.system.outputs import check_output, record_output
from nl2sql_kit.system.terminal import percent, say, show, show_json, show_table

if TYPE_CHECKING:
    from nl2sql_kit.annotate.pull import Review
    from nl2sql_kit.label_studio.tasks import Export

app = new_app("Align values, and review predictions in Label Studio.")

Title = Annotated[str, Option("--project", help="The project's title on the server.")]
Exports = Annotated[
    list[Path] | None, Option("--export", help="Read JSON exports instead of a server: one for each project.")
]
DEFAULT_TITLE = "nl2sql-kit review"


def label_studio(
    port: Annotated[int, Option(min=1, max=65535)] = 8080,
    new_password: Annotated[bool, Option("--new-password", help="Replace a lost password.")] = False,
) -> None:
    """Start a private Label Studio on this computer, installing it if need be."""
    from nl2sql_kit.label_studio.server import USER, data_folder, running

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server stops with this process
    with suppress(KeyboardInterrupt), running(port, new_password=new_password) as server:
        show(f"Address:  {server.url}")
        show(f"Email:    {USER}")
        show(f"Password: {server.password or 'as before; --new-password replaces it'}")
        say(f"Its data is in {data_folder()}. The push and pull commands find it by themselves. Ctrl-C stops it.")
        server.process.wait()
        raise UserError(f"Label Studio stopped by itself. Its log is {data_folder() / 'server.log'}.")


@app.command()
@reads_tables
def align(
    reader: TableReader,
    questions: Gold,
    tables: Tables,
    out: Annotated[Path, Option(help="As in train_tok.jsonl.")],
    overwrite: Overwrite = False,
) -> None:
    """Add SQLova's word and value annotations to a file of questions."""
    from nl2sql_kit.annotate.tokenized import tokenized_record

    check_output("annotate align", out, overwrite, [questions, tables])
    examples = reader.examples(questions, tables, labelled=True)
    records = list(map(tokenized_record, (record for _, record in question_records(questions)), examples))
    write_json_lines(out, records)
    record_output("annotate align", out)
    aligned = sum("tok_error" not in record for record in records)
    say(f"Wrote {out}: {aligned:,} of {len(records):,} aligned ({aligned / len(records):.2%}); any others are marked.")


@app.command()
@reads_tables
def push(
    reader: TableReader,
    questions: Questions,
    predictions: Path,
    tables: Tables,
    project: Title = DEFAULT_TITLE,
    order: Annotated[
        Literal["confidence", "label-errors", "file"],
        Option(help="Least confident first; confident disagreements with gold first; or as in the file."),
    ] = "confidence",
    limit: Annotated[int | None, Option(min=1, help="Upload only the first so many of the queue.")] = None,
    reviewers: Annotated[int, Option(min=1, help="How many people should see each task. Each gets a project.")] = 1,
    url: Url = None,
) -> None:
    """Upload questions for review, with their predictions filled in."""
    from nl2sql_kit.annotate.form import review_project
    from nl2sql_kit.annotate.push import review_tasks
    from nl2sql_kit.label_studio.client import connected

    examples = reader.examples(questions, tables, labelled=order == "label-errors")
    queries, confidences = read_predictions(predictions, examples)
    with connected(url) as studio:
        tell_pushed(
            studio.push(review_project(project, reviewers), review_tasks(examples, queries, confidences, order, limit))
        )


@app.command()
@reads_tables
def pull(
    reader: TableReader,
    tables: Tables,
    out: Annotated[Path, Option(help="The folder to write, for `train --add`.")],
    project: Title = DEFAULT_TITLE,
    export: Exports = None,
    confirm: Annotated[
        bool, Option("--confirm", help="Take a correction only once its reviewer has seen its answer.")
    ] = False,
    url: Url = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Fetch the reviews, run each query, write the labels, and send back what needs another look."""
    from nl2sql_kit.annotate.account import FILES, write_reviews
    from nl2sql_kit.annotate.form import review_project
    from nl2sql_kit.annotate.pull import read_reviews
    from nl2sql_kit.label_studio.client import connected
    from nl2sql_kit.label_studio.tasks import read_exports

    for name in FILES:
        refuse_input_as_output(out / name, tables, *export or ())
        refuse_existing(out / name, overwrite)
    if export:
        returned = read_exports(export)
        reviews = read_reviews(returned, reader.source(tables), "all" if confirm else "none")
    else:
        with connected(url) as studio:
            returned = studio.export(review_project(project))
        reviews = read_reviews(returned, reader.source(tables), "all" if confirm else "doubtful")
    summary = write_reviews(out, reviews, returned)
    for review in reviews:
        tell_problems(review, returned)
    if as_json:
        show_json(summary)
    else:
        show_table(["outcome", "tasks"], summary.items())
    say(f"Wrote {summary['accepted'] + summary['corrected']:,} labels to {out}, and every task to {out / 'review.csv'}")
    if not export:
        _send_back(reviews, returned, project, url)


def _send_back(reviews: "Sequence[Review]", export: "Export", title: str, url: str | None) -> None:
    from nl2sql_kit.annotate.follow_ups import follow_ups
    from nl2sql_kit.annotate.form import review_project
    from nl2sql_kit.label_studio.client import connected

    for rater, tasks in follow_ups(reviews).items():
        with connected(url) as studio:
            pushed = studio.send_back(review_project(title), rater, export.name(rater), tasks)
        say(f"{len(tasks):,} went back to {export.name(rater)}. Pull again once they are done: {pushed.address}")


@app.command()
@reads_tables
def simulate(
    reader: TableReader,
    run: RunFolder,
    questions: Gold,
    tables: Tables,
    out: Annotated[Path, Option(help="A folder for the results. The same command again completes it.")],
    labels: Annotated[list[int] | None, Option(min=1, help="A session's length. By default 10, 25 and 50.")] = None,
    order: Annotated[
        list[str] | None, Option(help="random, confidence, label-errors or file. By default the first three.")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="How often to repeat it all, with other questions kept back.")] = 1,
    settings: Settings = None,
    keep_runs: Annotated[bool, Option("--keep-runs", help="Keep each adapted run.")] = False,
    as_json: AsJson = False,
) -> None:
    """Simulate review sessions from gold labels, with no server, and plot accuracy against their length."""
    from nl2sql_kit.config.loading import parse_overrides
    from nl2sql_kit.evaluation.simulation import Plan, mean_accuracies, simulate_sessions

    lengths, orders = sorted(set(labels or (10, 25, 50))), order or ("random", "confidence", "label-errors")
    plan = Plan(run, lengths, list(dict.fromkeys(orders)), seeds, parse_overrides(settings or ()), keep_runs)
    sessions = simulate_sessions(plan, reader.examples(questions, tables, labelled=True), out)
    if as_json:
        show_json([asdict(session) for session in sessions])
    else:
        rows = [(name, *map(percent, means)) for name, means in mean_accuracies(sessions).items()]
        show_table(["EX after simulated labels", "0", *map(str, lengths)], rows)
    say(f"Wrote {out / 'curve.svg'} and {out / 'sessions.json'}")
