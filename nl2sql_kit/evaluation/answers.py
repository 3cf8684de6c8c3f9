"""Scoring `ask` on questions whose answers are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from nl2sql_kit.asking.answer import UNSURE_BELOW, Answer
from nl2sql_kit.asking.assistant import Assistant
from nl2sql_kit.data.questions import check_question
from nl2sql_kit.errors import QueryError, UserError
from nl2sql_kit.sql.engine import flattened
from nl2sql_kit.sql.equality import Rows, same_result
from nl2sql_kit.sql.parsing import parse_sql
from nl2sql_kit.sql.sandbox import sandbox_for
from nl2sql_kit.system.files import read_json_lines
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.readers.databases import open_database

_DECIMALS = 6  # an expected answer is typed, so it cannot hold all of a third


@dataclass(frozen=True)
class AnswerScores:
    questions: int
    correct: int
    accuracy: float
    answerable: int
    answered_rightly: int
    with_spare_columns: int  # of those, how many show more columns than were expected
    unanswerable: int
    declined_rightly: int
    confident: int
    confidently_wrong: int
    misses: list[dict[str, Any]]  # each is an answer's JSON, with "expected"


@dataclass(frozen=True)
class _Case:
    answer: Answer
    expected: Rows | None
    is_right: bool


def score_answers(assistant: Assistant, path: Path, tables: Path | None = None) -> AnswerScores:
    """Each line has a "table" file, a "question", and its "answer" or "sql". Null means that it should be declined."""
    records, database_at = list(read_json_lines(path)), cache(open_database)
    if not records:
        raise UserError(f"{path} holds no questions. Give one on each line.")
    cases = []
    for place, record in records:
        if not isinstance(record.get("table"), str) or not _is_labelled(record):
            raise UserError(f'{place}: a line needs "table", a file name, and "answer" (a list or null) or "sql".')
        database = database_at((tables or path.parent) / record["table"])
        answer = assistant.ask(database, check_question(record.get("question"), place))
        cases.append(_judged(answer, record, database, place))
    return _summary(cases)


def _is_labelled(record: dict[str, Any]) -> bool:
    if "answer" not in record:
        return isinstance(record.get("sql", 0), str | None)
    if not isinstance(record["answer"], list):
        return record["answer"] is None
    rows = _as_rows(record["answer"])
    return len(set(map(len, rows))) <= 1 and all(isinstance(cell, Cell) for row in rows for cell in row)


def _as_rows(answer: list[Any]) -> Rows:
    return [each if isinstance(each, list) else [each] for each in answer]


def _judged(answer: Answer, record: dict[str, Any], database: Database, place: str) -> _Case:
    found: Rows = answer.rows
    if "answer" in record and record["answer"] is not None:
        expected, ordered = _as_rows(record["answer"]), False
    elif "answer" not in record and record["sql"] is not None:
        try:
            expected, ordered = (
                sandbox_for(database).run(record["sql"]).rows,
                parse_sql(record["sql"], database).is_ordered,
            )
        except QueryError as error:
            raise UserError(f"{place}: the gold query does not run: {error}") from error
        if answer.sql and not database.path:  # so that dates are spelled alike
            found = sandbox_for(database).run(answer.sql).rows
    else:
        return _Case(answer, None, answer.answer is None)
    is_right = answer.answer is not None and same_answer(
        found, expected, ordered=ordered or bool(record.get("ordered"))
    )
    return _Case(answer, expected, is_right)


def same_answer(found: Rows, expected: Rows, *, ordered: bool) -> bool:
    """Whether a person finds the expected rows in the answer. It may show more columns, and say each name once."""
    ours, theirs = _plain(found), _plain(expected)
    if all(not isinstance(cell, int | float) for row in theirs for cell in row):
        once = list(dict.fromkeys(ours)), list(dict.fromkeys(theirs))
        if same_result(*once, ordered=ordered):
            return True
    return same_result(ours, theirs, ordered=ordered, spare_columns=True)


def _plain(rows: Rows) -> list[tuple[Any, ...]]:
    if len(rows) == 1 and all(cell is None for cell in rows[0]):  # the sum of nothing
        return []
    return [tuple(round(cell, _DECIMALS) if isinstance(cell, float) else cell for cell in row) for row in rows]


def _summary(cases: Sequence[_Case]) -> AnswerScores:
    answerable = [case for case in cases if case.expected is not None]
    right = [case for case in answerable if case.is_right]
    confident = [case for case in cases if case.answer.confidence >= UNSURE_BELOW]
    correct = sum(case.is_right for case in cases)
    return AnswerScores(
        questions=len(cases),
        correct=correct,
        accuracy=correct / len(cases),
        answerable=len(answerable),
        answered_rightly=len(right),
        with_spare_columns=sum(len(case.answer.columns) > len(case.expected[0]) for case in right if case.expected),
        unanswerable=len(cases) - len(answerable),
        declined_rightly=correct - len(right),
        confident=len(confident),
        confidently_wrong=sum(not case.is_right for case in confident),
        misses=[
            case.answer.to_json() | {"expected": None if case.expected is None else flattened(case.expected)}
            for case in cases
            if not case.is_right
        ],
    )
