"""Answers in the terminal."""

from nl2sql_kit.asking.answer import UNSURE_BELOW, Answer
from nl2sql_kit.system.terminal import percent, show, show_table
from nl2sql_kit.text.figures import for_the_eye

_ROWS_SHOWN = 100


def show_answer(answer: Answer) -> None:
    if answer.answer is None or answer.sql is None:
        show(f"This cannot be answered. {answer.reason}", "yellow")
        return
    show(answer.sql, "cyan")
    if answer.reading:
        show(answer.reading)
    rows = answer.rows
    show_table(answer.columns, [list(map(for_the_eye, row)) for row in rows[:_ROWS_SHOWN]])
    if len(rows) > _ROWS_SHOWN:
        show(f"… and {len(rows) - _ROWS_SHOWN:,} more. --json or --out gives them all.")
    for note in answer.notes:
        show(note, "yellow")
    if answer.reading:  # a query that the person gave is beyond doubt
        is_unsure = answer.confidence < UNSURE_BELOW
        advice = ". Check that this is what you meant." if is_unsure else ""
        show(f"Confidence: {percent(answer.confidence)}{advice}", "yellow" if is_unsure else "dim")
    if answer.alternatives:
        show("It might instead mean:")
    for number, (sql, probability) in enumerate(answer.alternatives, start=1):
        show(f"  {number}. {percent(probability):>6}  {sql}")
