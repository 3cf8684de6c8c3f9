"""Invented everyday tables, drawn from the subjects in `domains.json`."""

import json
import string
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any

from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.numbers import tidy

DATE_STYLES = ("{0:%Y-%m-%d}", "{0.day} {0:%B %Y}", "{0:%B} {0.day}, {0.year}", "{0:%b} {0.day}, {0.year}")

Field = dict[str, Any]  # one column's entry in domains.json: its values, and the phrases that refer to it


@dataclass(frozen=True)
class Subject:
    """A table with what is needed to talk about it."""

    table: Table
    fields: list[Field]  # in column order
    key: int  # the column that names each row
    nouns: list[str]
    people: bool


@cache
def _catalogue() -> dict[str, Any]:
    catalogue: dict[str, Any] = json.loads(files(__package__).joinpath("domains.json").read_text(encoding="utf-8"))
    return catalogue


def invent_subject(name: str, random: Random) -> Subject:
    domain = random.choice(_catalogue()["domains"])
    key, *others = domain["columns"]
    fields = random.sample(others, random.randint(len(others) - 2, len(others)))
    position = random.choice([0, 0, 0, 1])
    fields.insert(position, key)
    count = random.randint(6, 14)
    columns = [_cells(field, count, field is key, random) for field in fields]
    rows = list({row[position]: row for row in map(list, zip(*columns, strict=True))}.values())
    style = random.choice([str, str, str, str.lower, lambda name: name.lower().replace(" ", "_")])
    header = [style(random.choice(field["names"])) for field in fields]
    types = ["real" if "range" in field else "text" for field in fields]
    return Subject(Table(name, header, types, rows), fields, position, domain["nouns"], domain.get("people", False))


def _cells(field: Field, count: int, is_key: bool, random: Random) -> list[Cell]:
    if "range" in field:
        low, high = field["range"]
        if "decimals" in field:
            return [tidy(round(random.uniform(low, high), field["decimals"])) for _ in range(count)]
        return [random.randrange(low, high + 1, field.get("step", 1)) for _ in range(count)]
    if "date" in field:
        style, first = random.choice(DATE_STYLES), date(random.randint(2005, 2024), 1, 1)
        return [style.format(first + timedelta(random.randrange(900))) for _ in range(count)]
    texts = field.get("choices") or [_filled(field, random) for _ in range(count if is_key else count // 2)]
    return list(texts) if is_key else [random.choice(texts) for _ in range(count)]


def _filled(field: Field, random: Random) -> str:
    pools = {name: words.split() for name, words in _catalogue()["pools"].items()}
    pools |= {"letter": string.ascii_uppercase, "digit": string.digits} | field
    parts = string.Formatter().parse(field["text"])
    return "".join(literal + (random.choice(pools[name]) if name else "") for literal, name, _, _ in parts)
