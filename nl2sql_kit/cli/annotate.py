"""Commands for annotation and review."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from nl2sql_kit.cli.options import AsJson, Gold, Overwrite, Questions, TableReader, Tables, Url, new_app, reads_tables
from nl2sql_kit.data.predictions import read_predictions
from nl2sql_kit.data.questions import question_records
from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import refuse_existing, refuse_input_as_output, write_json_lines
from nl2sql_kit.system.outputs import check_output, record_output
from nl2sql_kit.system.terminal import say, show, show_json, show_table

if TYPE_CHECKING:
    from nl2sql_kit.label_studio.client import Pushed

app = new_app("Align values, and review predictions in Label Studio.")

Title = Annotated[str, Option("--project", help="The project's title on the server.")]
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
    reviewers: Annotated[int, Option(min=1, help="How many people should see each task.")] = 1,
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


def tell_pushed(pushed: "Pushed") -> None:
    say(f"Added {pushed.added:,} tasks; {pushed.present:,} were there already.")
    show(pushed.address)


@app.command()
@reads_tables
def pull(
    reader: TableReader,
    tables: Tables,
    out: Annotated[Path, Option(help="The folder to write, for `train --add`.")],
    project: Title = DEFAULT_TITLE,
    export: Annotated[Path | None, Option(help="Read this JSON export instead of a server.")] = None,
    url: Url = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Fetch the reviews, check and run each query, and write them as training data."""
    from nl2sql_kit.annotate.form import review_project
    from nl2sql_kit.annotate.pull import read_reviews, write_reviews
    from nl2sql_kit.label_studio.client import connected
    from nl2sql_kit.label_studio.tasks import read_export

    for name in ("train.jsonl", "train.tables.jsonl", "review.json", "review.csv"):
        refuse_input_as_output(out / name, tables, export or tables)
        refuse_existing(out / name, overwrite)
    loaded = reader.all(tables)
    if export:
        tasks = read_export(export)
    else:
        with connected(url) as studio:
            tasks = studio.export(review_project(project))
    reviews = read_reviews(tasks, loaded, str(export or f'the project "{project}"'))
    summary = write_reviews(out, reviews)
    for review in reviews:
        if review.is_conflict or any(opinion.outcome == "invalid" for opinion in review.opinions):
            problem = "conflict" if review.is_conflict else "invalid"
            say(f"{problem}, ending as {review.outcome}: {review.example.question}")
            for opinion in review.opinions:
                say(f"  {opinion.reviewer}: {opinion.detail or opinion.outcome}", "dim")
    if as_json:
        show_json(summary)
    else:
        show_table(["outcome", "tasks"], summary.items())
    say(f"Wrote {summary['accepted'] + summary['corrected']:,} labels to {out}, and every task to {out / 'review.csv'}")
