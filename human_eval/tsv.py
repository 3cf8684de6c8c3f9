"""SQLova's `result.tsv`: one judged answer per line, with no quoting."""

import ast
import re
from pathlib import Path
from typing import Any

from nl2sql_kit.errors import UserError
from nl2sql_kit.human_eval.study import Item, Rating, Study
from nl2sql_kit.system.files import defused, read_lines, undefused, write_text

HEADER = ("Question", "Groud Truth", "Crowd Answer", "IsCorrect")  # spelled as in the original
_VERDICTS = {"o": True, "x": False}


def read_tsv(path: Path) -> Study:
    lines = [(number, line.split("\t")) for number, line in enumerate(read_lines(path), start=1) if line.strip()]
    names = [name.lower().replace(" ", "") for name in HEADER]
    for start, (_, cells) in enumerate(lines):
        found = [re.sub(r'[\s_"]', "", cell.lower()).replace("ground", "groud") for cell in cells]
        if set(names) <= set(found):
            order = [found.index(name) for name in names]
            return Study(
                kind="answer", items=[_item(row, order, f"{path}, line {number}") for number, row in lines[start + 1 :]]
            )
    raise UserError(f"{path} has no header line with the tab-separated columns {', '.join(HEADER)}. Add it.")


def _item(cells: list[str], order: list[int], place: str) -> Item:
    if len(cells) <= max(order):
        raise UserError(f"{place}: it has {len(cells)} cells, but needs {max(order) + 1}. Separate them with tabs.")
    question, truth, response, verdict = (cells[index] for index in order)
    right = _VERDICTS.get(verdict.strip('" ').lower())
    if right is None:
        raise UserError(f'{place}: IsCorrect is "{verdict}". Write o for right or x for wrong.')
    if truth.startswith('"'):  # saved by a spreadsheet, which quotes cells
        question, truth, response = (
            re.sub(r'^"(.*)"$', lambda cell: cell[1].replace('""', '"'), each) for each in (question, truth, response)
        )
    rating = Rating(rater="", response=undefused(response), right=[right])
    return Item(question=undefused(question), gold=_gold(truth.strip(), place), ratings=[rating])


def _gold(text: str, place: str) -> list[Any]:
    try:
        gold = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        gold = None
    if not isinstance(gold, list) or not all(map(_is_entry, gold)):
        raise UserError(f"{place}: the ground truth is not a list of cells, such as [8.0] or ['duke']. Correct it.")
    return gold


def _is_entry(entry: object) -> bool:
    cells = entry if isinstance(entry, list) else [entry]
    return all(type(cell) in (str, int, float, type(None)) for cell in cells)


def write_tsv(path: Path, study: Study) -> None:
    if study.kind != "answer":
        raise UserError(f"result.tsv holds people's answers, but this study is of kind {study.kind}. Use --json.")
    rows: list[tuple[str, ...]] = [HEADER]
    for item in study.items:
        for rating in item.ratings:
            if rating.right is None:
                raise UserError("some answers are not judged yet, and result.tsv cannot say so. Finish the judging.")
            rows.append(
                (item.question, repr(item.gold), rating.response.replace("\n", ", "), "o" if rating.right[0] else "x")
            )
    write_text(
        path, "".join("\t".join(defused(re.sub("[\t\r\n]", " ", cell)) for cell in row) + "\r\n" for row in rows)
    )
