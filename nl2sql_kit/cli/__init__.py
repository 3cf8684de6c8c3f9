"""The command line. Commands import what they need when they run, so that `--help` and scoring start quickly."""

import io
import sys
from typing import Annotated

import typer

from nl2sql_kit import __version__
from nl2sql_kit.cli import annotate, ask, evaluate, human_eval, inspect_table, plugins, train
from nl2sql_kit.cli.options import new_app
from nl2sql_kit.errors import UserError
from nl2sql_kit.system.process import tune_process
from nl2sql_kit.system.terminal import say

app = new_app("Turn a question about a table into SQL.")

for panel, commands in {
    "Train": (train.init, train.train, train.snapshot, train.pack, train.ablate, plugins.plugins, plugins.schema),
    "Ask": (ask.ask, ask.explain, ask.execute, inspect_table.inspect),
    "Measure": (evaluate.predict, evaluate.evaluate, evaluate.compare, evaluate.robustness, evaluate.evaluate_answers),
    "Check": (evaluate.check_data, train.benchmark),
    "Review": (annotate.label_studio,),
}.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(annotate.app, name="annotate", rich_help_panel="Review")
app.add_typer(human_eval.app, name="human-eval", rich_help_panel="Review")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A cell may hold what the terminal cannot show. A file or a pipe gets UTF-8: in Windows's code page, a name in
        # the SQL would be spelled with escapes, and match nothing.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        app(arguments, prog_name="nl2sql-kit")
    except UserError as error:
        say(f"error: {error}", "red")
        sys.exit(1)
    except OSError as error:
        place = error.filename2 or error.filename
        say(f"error: {f'{place}: ' if place else ''}{error.strerror or error}. Check the path and the disk.", "red")
        sys.exit(1)
