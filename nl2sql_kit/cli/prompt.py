"""`ask` with no question: a prompt that keeps the model and the table loaded."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nl2sql_kit.asking.answer import Answer
from nl2sql_kit.asking.assistant import Assistant
from nl2sql_kit.asking.export import save_answer
from nl2sql_kit.asking.typed_sql import answer_to_query, answer_to_text
from nl2sql_kit.cli.options import TableReader
from nl2sql_kit.errors import UserError
from nl2sql_kit.sql.parsing import parse_sql
from nl2sql_kit.sql.plain_words import in_plain_words
from nl2sql_kit.sql.query import Query
from nl2sql_kit.system.files import refuse_existing
from nl2sql_kit.system.terminal import messages, say
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.views import ROWS

_HELP = """Type a question, or:
  SELECT … FROM …   run SQL
  rows              show the rows behind the last answer
  1, 2 or 3         take that alternative reading
  save FILE         write the last answer as .csv, .xlsx or .html
  table NAME        change to another table of this file, or to another file
  quit              end, as Ctrl-D does"""
_SQL = re.compile(r"\s*(?:select\b.*\bfrom\b|with\b.*\bas\s*\(\s*select\b)", re.IGNORECASE | re.DOTALL)


class Prompt:
    def __init__(
        self, assistant: Assistant, reader: TableReader, database: Database, show: Callable[[Answer], None]
    ) -> None:
        self._assistant, self._reader, self._show = assistant, reader, show
        self._database = self._asked = database  # SQL may read every table, while questions may be held to one
        self._last: Answer | None = None

    def run(self) -> None:
        with suppress(ImportError):
            import readline  # noqa: F401 - gives input() a history
        self._introduce()
        say('Type a question, or "help".', "dim")
        mark = "? " if sys.stdin.isatty() and messages.is_terminal else ""
        with suppress(EOFError, KeyboardInterrupt):
            while (line := input(mark).strip()).lower() not in ("quit", "exit"):
                try:
                    self._respond(line)
                except (UserError, OSError) as error:
                    say(f"error: {error}", "red")

    def _respond(self, line: str) -> None:
        word, _, rest = line.partition(" ")
        word, rest = word.lower(), rest.strip().strip("\"'")
        if line.lower() in ("help", "?"):
            say(_HELP)
        elif line.lower() == "rows":
            self._show(self._rows_behind())
        elif word == "save" and Path(rest).suffix:
            self._save(Path(rest))
        elif word == "table" and (self._database.find(rest) or (rest and Path(rest).exists())):
            self._change_table(rest)
        elif line:
            self._last = self._answer(line)
            self._show(self._last)

    def _answer(self, line: str) -> Answer:
        if line in ("1", "2", "3"):
            return self._alternative(int(line))
        # "Select the orders from March" is a question: no table has that name.
        if _SQL.match(line) and (parse_sql(line, self._database).table or line.lstrip().startswith("SELECT")):
            return self._typed(line)
        return self._assistant.ask(self._asked, line)

    def _typed(self, text: str) -> Answer:
        statement = parse_sql(text, self._database)
        table = statement.table.id if statement.table else None
        return replace(answer_to_text(text, self._database), query=statement.query, table=table)

    def _alternative(self, number: int) -> Answer:
        last = self._answered()
        if number > len(last.alternatives):
            raise UserError(f"the last answer has no alternative {number}.")
        table = self._database.tables[str(last.table)]
        # The alternative's SQL is for the table as it was read, not as a SQLite file stores it.
        sql, alone = last.alternatives[number - 1].sql, Database.of(table)
        query = parse_sql(sql, alone).query
        reading = in_plain_words(query, table.columns) if query else None
        chosen = answer_to_query(query, table) if query else answer_to_text(sql, alone)
        return replace(chosen, question=last.question, reading=reading, table=table.id)

    def _rows_behind(self) -> Answer:
        last = self._answered()
        if last.query is None:
            raise UserError("the last query reads several tables, or is too intricate. Type SELECT * for its rows.")
        behind = Query(ROWS, conditions=last.query.conditions, connective=last.query.connective)
        if not last.query.is_aggregated and not last.query.distinct:
            behind = replace(behind, order=last.query.order, limit=last.query.limit)
        return answer_to_query(behind, self._database.tables[str(last.table)])

    def _save(self, path: Path) -> None:
        refuse_existing(path, overwrite=False)
        save_answer(self._answered(), path)
        say(f"Wrote {path}")

    def _change_table(self, name: str) -> None:
        if own := self._database.find(name):
            self._asked = Database.of(self._database.tables[own])
        else:
            self._database = self._asked = self._reader.for_another_file().database(Path(name))
        self._last = None
        self._introduce()

    def _answered(self) -> Answer:
        if self._last is None or self._last.answer is None:
            raise UserError("there is no answer yet. Ask a question first.")
        return self._last

    def _introduce(self) -> None:
        if len(self._asked.tables) > 1:
            say(f"{self._asked.listing()}. Each question goes to the one that fits it best.")
            return
        (table,) = self._asked.tables.values()
        say(f"{table.id}: {len(table.rows):,} rows. Columns: {table.column_listing()}")
