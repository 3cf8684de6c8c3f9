"""Commands for one's own table."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from nl2sql_kit.cli.options import (
    AsJson,
    DecoderName,
    Overwrite,
    Plugins,
    RunFolder,
    TableFile,
    TableReader,
    reads_tables,
)
from nl2sql_kit.errors import UserError
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.query import Query
from nl2sql_kit.system.files import parse_json, refuse_existing, refuse_input_as_output
from nl2sql_kit.system.terminal import messages, percent, say, show, show_json, show_table
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.table import Table

if TYPE_CHECKING:
    from nl2sql_kit.asking import Answer

SaveDatabase = Annotated[Path | None, Option("--save-db", help="Write the SQLite file on which the SQL runs.")]

_ROWS_SHOWN = 100


@reads_tables
def ask(
    reader: TableReader,
    run: RunFolder,
    file: TableFile,
    question: Annotated[str | None, Argument(help="Leave it out to type one after another.")] = None,
    save_db: SaveDatabase = None,
    overwrite: Overwrite = False,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Answer a question about a table, with the SQL."""
    _check_database(save_db, file, overwrite)
    table = reader.one(file)

    from nl2sql_kit.asking import load

    assistant = load(run, plugins=plugins or ())
    if assistant.notice:
        say(assistant.notice, "yellow")
    _save_database(table, save_db)
    for asked in _prompted(table) if question is None else [question]:
        try:
            answer = assistant.ask(table, asked)
        except UserError as error:
            if question is not None:
                raise
            say(f"error: {error}", "red")
            continue
        if as_json:
            show_json(answer.to_json(), one_line=question is None)
        else:
            _show_answer(answer)


@reads_tables
def explain(
    reader: TableReader,
    run: RunFolder,
    file: TableFile,
    question: str,
    out: Annotated[Path, Option(help="The page to write.")],
    decoder: DecoderName = None,
    plugins: Plugins = None,
) -> None:
    """Write a page that shows how the model read a question."""
    refuse_input_as_output(out, file)
    table = reader.one(file)

    from nl2sql_kit.asking import load

    load(run, plugins=plugins or (), decoder=decoder).explain(table, question).save(out)
    show(str(out))


@reads_tables
def execute(
    reader: TableReader,
    file: TableFile,
    query_json: Annotated[str, Argument(help='As in {"sel": 0, "agg": 0, "conds": [[1, 0, "Red Foxes"]]}')],
    save_db: SaveDatabase = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Run a query in WikiSQL's form on a table."""
    query = Query.from_json(parse_json(query_json, "QUERY_JSON"))
    _check_database(save_db, file, overwrite)
    table = reader.one(file)
    engine = engine_for(table)
    sql, cells = engine.sql(query), engine.answer(query)
    _save_database(table, save_db)
    if as_json:
        show_json({"sql": sql, "answer": cells})
    else:
        _show_result(sql, engine.heading(query), cells)


def _check_database(path: Path | None, source: Path, overwrite: bool) -> None:
    if path:
        refuse_input_as_output(path, source)
        refuse_existing(path, overwrite)


def _save_database(table: Table, path: Path | None) -> None:
    if path:
        engine_for(table).save(path)
        say(f"Wrote {path}")


def _prompted(table: Table) -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401 - gives input() a history
    say(f"{table.id}: {len(table.rows):,} rows. Columns: {table.column_listing()}")
    say("Type a question. Ctrl-D or quit ends.", "dim")
    with suppress(EOFError, KeyboardInterrupt):
        while (line := input("? " if sys.stdin.isatty() and messages.is_terminal else "").strip()) not in (
            "quit",
            "exit",
        ):
            if line:
                yield line


def _show_result(sql: str, heading: str, cells: Sequence[Cell]) -> None:
    show(sql, "cyan")
    show_table([heading], [[f"{cell:.15g}" if isinstance(cell, float) else cell] for cell in cells[:_ROWS_SHOWN]])
    if len(cells) > _ROWS_SHOWN:
        show(f"… and {len(cells) - _ROWS_SHOWN:,} more. --json prints them all.")


def _show_answer(answer: "Answer") -> None:
    if answer.answer is None or answer.sql is None:
        show(f"This cannot be answered. {answer.reason}", "yellow")
        return
    _show_result(answer.sql, answer.heading, answer.answer)
    for note in answer.notes:
        show(note, "yellow")
    show(f"Confidence: {percent(answer.confidence)}", "dim")
    if answer.alternatives:
        show("It might instead mean:")
    for sql, probability in answer.alternatives:
        show(f"  {percent(probability):>6}  {sql}")
