"""An answer as a file: CSV, a workbook, or a page with a chart."""

from pathlib import Path

from nl2sql_kit.asking.answer import Answer
from nl2sql_kit.errors import UserError
from nl2sql_kit.pages import render
from nl2sql_kit.system.files import atomic, write_rows, write_text
from nl2sql_kit.text.figures import for_the_eye
from nl2sql_kit.text.spans import printable

_ENDINGS = (".csv", ".xlsx", ".html")
_SHEET_ROWS = 1_048_575
_PAGE_ROWS, _BARS = 5_000, 40


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in _ENDINGS:
        raise UserError(f"{path}: an answer is written as {', '.join(_ENDINGS)}. Use one of those endings.")


def save_answer(answer: Answer, path: Path) -> None:
    check_ending(path)
    if path.suffix.lower() == ".csv":
        write_rows(path, [answer.columns, *answer.rows])
    elif path.suffix.lower() == ".xlsx":
        _save_workbook(answer, path)
    else:
        rows = [list(map(for_the_eye, row)) for row in answer.rows[:_PAGE_ROWS]]
        write_text(path, render("answer.html", answer=answer, rows=rows, chart=_chart(answer)))


def _save_workbook(answer: Answer, path: Path) -> None:
    import openpyxl  # slow to import

    rows = answer.rows
    if len(rows) > _SHEET_ROWS:
        raise UserError(f"{path}: a sheet holds {_SHEET_ROWS:,} rows, and the answer has more. Write it as .csv.")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("Answer")

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = openpyxl.cell.WriteOnlyCell(sheet, "\n".join(map(printable, value.split("\n"))))
        text.data_type = "s"  # or text that starts with "=" would become a formula
        return text

    for row in [answer.columns, *rows]:
        sheet.append([cell(value) for value in row])
    with atomic(path) as scratch:
        workbook.save(scratch)


def _chart(answer: Answer) -> str:
    """A bar for each group, if the answer names its groups first and ends in a figure."""
    rows = answer.rows[:_BARS]
    is_grouped = answer.query and answer.query.group and len(answer.columns) > 1
    figures = {str(row[0]): row[-1] for row in rows if isinstance(row[-1], int | float)}
    if not is_grouped or not figures:
        return ""
    from nl2sql_kit.pages.charts import bar_chart  # slow to import

    return bar_chart(figures, answer.columns[-1])
