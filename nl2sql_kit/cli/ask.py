"""Commands for one's own table."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nl2sql_kit.asking.answer import Answer
from nl2sql_kit.asking.typed_sql import answer_to_query, answer_to_text
from nl2sql_kit.cli.answers import show_answer
from nl2sql_kit.cli.options import AsJson, DecoderName, Overwrite, Plugins, TableFile, TableReader, reads_tables
from nl2sql_kit.errors import UserError
from nl2sql_kit.pretrained import PRETRAINED, locate_run, run_files
from nl2sql_kit.sql.engine import save_tables
from nl2sql_kit.sql.query import Query
from nl2sql_kit.system.files import parse_json
from nl2sql_kit.system.outputs import check_output, record_output
from nl2sql_kit.system.terminal import say, show, show_json
from nl2sql_kit.tables.database import Database

SaveDatabase = Annotated[Path | None, Option("--save-db", help="Write the SQLite file on which the SQL runs.")]
AnswerFile = Annotated[Path | None, Option("--out", help="Write the answer as .csv, .xlsx, or .html with a chart.")]


@reads_tables
def ask(
    reader: TableReader,
    arguments: Annotated[
        list[str],
        Argument(
            metavar="[RUN] TABLE [QUESTION]",
            help="Without RUN, the shipped model answers. Without QUESTION, you type one after another.",
        ),
    ],
    out: AnswerFile = None,
    save_db: SaveDatabase = None,
    overwrite: Overwrite = False,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Answer a question about a table, with the SQL."""
    run, file, question = _split(arguments)
    if out and question is None:
        raise UserError('--out needs a question. At the prompt, type "save FILE" instead.')
    _check_outputs("ask", [file, *run_files(locate_run(run))], out, save_db, overwrite)
    database = reader.database(file)

    from nl2sql_kit.asking.assistant import load

    assistant = load(run, plugins=plugins or ())
    if assistant.notice:
        say(assistant.notice, "yellow")
    _save_database("ask", database, save_db)

    def tell(answer: Answer) -> None:
        if as_json:
            show_json(answer.to_json(), one_line=question is None)
        else:
            show_answer(answer)

    if question is None:
        from nl2sql_kit.cli.prompt import Prompt

        Prompt(assistant, reader, database, tell).run()
        return
    answer = assistant.ask(database, question)
    tell(answer)
    _save_answer("ask", answer, out)


@reads_tables
def explain(
    reader: TableReader,
    arguments: Annotated[list[str], Argument(metavar="[RUN] TABLE QUESTION", help="By default the shipped model.")],
    out: Annotated[Path, Option(help="The page to write.")],
    overwrite: Overwrite = False,
    decoder: DecoderName = None,
    plugins: Plugins = None,
) -> None:
    """Write a page that shows how the model read a question."""
    run, file, question = _split(arguments)
    if question is None:
        raise UserError("explain needs a question. Put it after the table, in quotes.")
    check_output("explain", out, overwrite, [file, *run_files(locate_run(run))])
    database = reader.database(file)

    from nl2sql_kit.asking.assistant import load

    load(run, plugins=plugins or (), decoder=decoder).explain(database, question).save(out)
    record_output("explain", out)
    show(str(out))


@reads_tables
def execute(
    reader: TableReader,
    file: TableFile,
    query: Annotated[str, Argument(help='SQL text, or JSON such as {"sel": 0, "agg": 0, "conds": [[1, 0, "Oslo"]]}')],
    out: AnswerFile = None,
    save_db: SaveDatabase = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Run a SELECT, or a query in WikiSQL's form, with no model."""
    _check_outputs("execute", [file], out, save_db, overwrite)
    if query.lstrip().startswith(("{", "[")):
        parsed = Query.from_json(parse_json(query, "QUERY"))
        table = reader.one(file)
        database, answer = Database.of(table), answer_to_query(parsed, table)
    else:
        database = reader.unread_database(file)
        answer = answer_to_text(query, database)
        for note in answer.table_notes:
            say(note, "dim")
    _save_database("execute", database, save_db)
    if as_json:
        show_json(
            {
                key: value
                for key, value in answer.to_json().items()
                if key in ("sql", "columns", "answer", "table_notes")
            }
        )
    else:
        show_answer(answer)
    _save_answer("execute", answer, out)


def _split(arguments: list[str]) -> tuple[str, Path, str | None]:
    """The run, the table and the question."""
    first, *others = arguments
    # The second of two arguments is either a question or a file, and no question is the name of a file.
    is_run = (
        len(others) == 2
        or first == PRETRAINED
        or Path(first, "run.json").exists()
        or (others and os.path.isfile(others[0]))
    )
    run, rest = (first, others) if is_run else (PRETRAINED, arguments)
    if not 1 <= len(rest) <= 2 or (len(others) == 2 and Path(first).is_file()):
        raise UserError("give a table, and then the whole question in quotes. A run, if any, comes before both.")
    return run, Path(rest[0]), rest[1] if len(rest) == 2 else None


def _check_outputs(
    command: str, inputs: list[Path], answer: Path | None, database: Path | None, overwrite: bool
) -> None:
    if answer:
        from nl2sql_kit.asking.export import check_ending

        check_ending(answer)
    for path in (answer, database):
        check_output(command, path, overwrite, inputs)


def _save_answer(command: str, answer: Answer, path: Path | None) -> None:
    if path and answer.answer is None:
        raise UserError(f"{path} was not written, since there is no answer.")
    if path:
        from nl2sql_kit.asking.export import save_answer

        save_answer(answer, path)
        record_output(command, path)
        say(f"Wrote {path}")


def _save_database(command: str, database: Database, path: Path | None) -> None:
    if path:
        save_tables(database.tables.values(), path)
        record_output(command, path)
        say(f"Wrote {path}")
