"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from nl2sql_kit.data.example import Example
from nl2sql_kit.data.questions import read_questions
from nl2sql_kit.pretrained import locate_run
from nl2sql_kit.system.terminal import say, waiting
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.readers import DecimalMark, Totals, read_table
from nl2sql_kit.tables.readers.databases import TableSource, open_database
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.dates import DateOrder

RunFolder = Annotated[
    Path,
    Argument(
        metavar="RUN", help="A folder that `train` wrote, pretrained, or OWNER/NAME on the hub.", callback=locate_run
    ),
]
Questions = Annotated[Path, Argument(help="JSON Lines, Spider's JSON, or a .txt file with one question on each line.")]
Gold = Annotated[Path, Argument(help="Questions with their gold queries, as WikiSQL's JSON or as SQL text.")]
Tables = Annotated[
    Path, Option("--tables", help="The questions' tables: any table file, or a folder of files or databases.")
]
TableFile = Annotated[Path, Argument(metavar="TABLE", help="CSV, TSV, a workbook, Parquet, SQLite or JSON.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
Plugins = Annotated[list[Path] | None, Option("--plugin", help="A Python file that registers components. It is run.")]
DecoderName = Annotated[
    str | None, Option("--decoder", help="greedy, execution_guided, joint, consensus, or your own.")
]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a key of the config.")]
Precision = Annotated[Literal["auto", "fp32", "bf16", "int8"], Option(help="auto is the quickest that the device has.")]
Page = Annotated[Path | None, Option("--html", help="Also write the report as a page.")]
Url = Annotated[str | None, Option(help="A Label Studio's address. By default LABEL_STUDIO_URL, or the private one.")]


def new_app(summary: str) -> typer.Typer:
    return typer.Typer(help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _reading_options(
    *,
    name: Annotated[str | None, Option("--table", help="Which sheet or table, if the file has several.")] = None,
    dates: Annotated[DateOrder | None, Option(help="How to read dates such as 03/04/2021.")] = None,
    decimal: Annotated[DecimalMark | None, Option(help="The decimal mark, where the file leaves it open.")] = None,
    encoding: Annotated[str, Option(help="The encoding of a text table.")] = "utf-8",
    header_row: Annotated[str | None, Option(metavar="ROW", help="The header's row: 3, or 3-4, or 0 for none.")] = None,
    cell_range: Annotated[str | None, Option("--range", help="The cells to read: B3:F40, B3:F or 3:40.")] = None,
    totals: Annotated[Totals | None, Option(help="What to do with rows that are labelled as totals.")] = None,
    first_year: Annotated[int | None, Option(help="The earliest year that two digits may name.")] = None,
    text_columns: Annotated[list[str] | None, Option("--text", metavar="COLUMN", help="Keep a column as text.")] = None,
) -> None:
    """Only its signature is used."""


class TableReader:
    """Reads tables with a command's options, and says what was left out."""

    def __init__(self, **options: Any) -> None:
        self._options = options

    def one(self, path: Path) -> Table:
        return self._told([self.without_notes(path)])[0]

    def without_notes(self, path: Path) -> Table:
        with waiting(f"Reading {path.name}"):
            return read_table(path, **self._options)

    def unread_database(self, path: Path) -> Database:
        """The tables of a folder or a SQLite file are read only if they are needed."""
        with waiting(f"Reading {path.name}"):
            return open_database(path, **self._options)

    def database(self, path: Path) -> Database:
        database = self.unread_database(path)
        self._told(database.tables.values())
        return database

    def for_another_file(self) -> "TableReader":
        """Without the options that name a part of one file."""
        return TableReader(**{key: self._options[key] for key in ("dates", "decimal", "encoding")})

    def source(self, path: Path) -> TableSource:
        return TableSource(path, **self._options)

    def examples(self, questions: Path, tables: Path, *, labelled: bool) -> list[Example]:
        examples = read_questions(questions, self.source(tables), labelled=labelled)
        self._told(dict.fromkeys(example.table for example in examples))
        return examples

    def _told(self, tables: Iterable[Table]) -> list[Table]:
        for table in tables:
            for note in table.notes:
                say(f"{table.id}: {note}", "dim")
        return list(tables)


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's first argument, a `TableReader`, with the options that make one."""
    added, own = inspect.signature(_reading_options).parameters, inspect.signature(command)

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        command(TableReader(**{name: arguments.pop(name) for name in added}), **arguments)

    parameters = [*list(own.parameters.values())[1:], *added.values()]
    with_options.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
