"""Terminal output. Results go to standard output, all else to standard error, and users' text stays text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from nl2sql_kit.text.spans import printable

results = Console(markup=False, highlight=False, emoji=False)
messages = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(message: str, style: str | None = None) -> None:
    messages.print("\n".join(map(printable, message.split("\n"))), style=style, soft_wrap=True)


def show(line: str, style: str | None = None) -> None:
    results.print(printable(line), style=style, soft_wrap=True)


def show_json(value: Any, one_line: bool = False) -> None:
    print(json.dumps(value, indent=None if one_line else 2), flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(str(cell))) for cell in row))
    results.print(table)


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


@contextmanager
def waiting(description: str) -> Iterator[None]:
    """A moving bar and a clock, for work whose length is not known."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=messages, transient=True, disable=not messages.is_terminal) as progress:
        progress.add_task(printable(description), total=None)
        yield


def progress_bar(visible: bool = True) -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("left"),
        TimeRemainingColumn(),
        console=messages,
        transient=True,
        refresh_per_second=2,
        disable=not (visible and messages.is_terminal),
    )
