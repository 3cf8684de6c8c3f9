"""Scoring `ask` on questions whose answers are known."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from nl2sql_kit.asking.assistant import UNSURE_BELOW, Assistant
from nl2sql_kit.data.jsonl import check_question
from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import read_json_lines
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.readers import read_table


def score_answers(assistant: Assistant, path: Path) -> dict[str, Any]:
    """An expected answer of null means that the question should be declined. Tables lie beside the file."""
    records, table_at, misses = list(read_json_lines(path)), cache(read_table), []
    if not records:
        raise UserError(f"{path} holds no questions. Give one on each line.")
    for place, record in records:
        if not isinstance(record.get("table"), str) or not isinstance(record.get("answer", 0), list | None):
            raise UserError(f'{place}: a line needs "table", a file name, and "answer", a list or null.')
        answer = assistant.ask(table_at(path.parent / record["table"]), check_question(record.get("question"), place))
        if not same_answer(answer.answer, record["answer"]):
            misses.append(answer.to_json() | {"expected": record["answer"]})
    correct = len(records) - len(misses)
    return {
        "questions": len(records),
        "correct": correct,
        "accuracy": correct / len(records),
        "confidently_wrong": sum(miss["confidence"] >= UNSURE_BELOW for miss in misses),
        "misses": misses,
    }


def same_answer(found: Sequence[Cell] | None, expected: Sequence[Cell] | None) -> bool:
    if found is None or expected is None or len(found) != len(expected):
        return found == expected
    return all(
        math.isclose(ours, theirs, abs_tol=1e-6)
        if isinstance(ours, float) and isinstance(theirs, int | float)
        else ours == theirs
        for ours, theirs in zip(found, expected, strict=True)
    )
