"""Rewording a question so that it needs an operator that WikiSQL lacks."""

import re
from random import Random

from nl2sql_kit.data.alignment import align
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.perturbations import rewritten
from nl2sql_kit.sql.query import MAX_CONDITIONS, Condition, Operator
from nl2sql_kit.text.numbers import parse_number, tidy
from nl2sql_kit.text.spans import Span

_COMPARISON = re.compile(
    r"\b(?:(?:more|greater|larger|higher|bigger|less|smaller|lower|fewer) than|over|under) $", re.I
)
_EQUALITY = re.compile(r"\b(?:of|is|was) $", re.I)
_INCLUSIVE = {
    Operator.AT_LEAST: [
        "at least {}",
        "at least {}",
        "{} or more",
        "no less than {}",
        "no fewer than {}",
        "{} or higher",
    ],
    Operator.AT_MOST: ["at most {}", "at most {}", "{} or less", "no more than {}", "{} or fewer", "up to {}"],
}
_NEGATIONS = {"of": ["other than", "that is not", "different from"], "is": ["is not", "isn't"], "was": ["was not"]}


def more_operators(example: Example, random: Random) -> Example | None:
    """Turn "more than 5" into "at least 5" or "between 5 and 9", or "of X" into "other than X"."""
    aligned = [(index, span) for index, span in enumerate(align(example)) if span]
    for index, span in random.sample(aligned, len(aligned)):
        condition, value = example.gold.conditions[index], span.cut(example.question)
        before = example.question[: span.start]
        if condition.operator in (Operator.GREATER, Operator.LESS) and (cue := _COMPARISON.search(before)):
            text, conditions = _comparison(condition, value, len(example.gold.conditions) < MAX_CONDITIONS, random)
        elif condition.operator == Operator.EQUAL and random.random() < 0.25 and (cue := _EQUALITY.search(before)):
            text = f"{random.choice(_NEGATIONS[cue[0].strip().lower()])} {value}"
            conditions = [condition._replace(operator=Operator.NOT_EQUAL)]
        else:
            continue
        return rewritten(example, index, Span(cue.start(), span.end), text, *conditions)
    return None


def _comparison(condition: Condition, value: str, has_room: bool, random: Random) -> tuple[str, list[Condition]]:
    number = parse_number(value)
    if number is not None and has_room and random.random() < 0.35:
        high = tidy(round(number + random.randint(1, 10) * max(1, abs(number) // 20), 4))
        text = random.choice(["between {} and {}"] * 3 + ["from {} to {}"]).format(value, high)
        return text, [
            condition._replace(operator=Operator.AT_LEAST),
            Condition(condition.column, Operator.AT_MOST, high),
        ]
    operator = Operator.AT_LEAST if condition.operator == Operator.GREATER else Operator.AT_MOST
    return random.choice(_INCLUSIVE[operator]).format(value), [condition._replace(operator=operator)]
