"""Questions in everyday wording, built from templates together with their queries."""

import re
from datetime import date
from random import Random
from typing import NamedTuple

from nl2sql_kit.data.example import Example
from nl2sql_kit.data.synthetic_tables import DATE_STYLES, Subject, invent_subject
from nl2sql_kit.sql.query import WIKISQL_OPERATORS, Aggregate, Condition, Operator, Query
from nl2sql_kit.text.dates import parse_date

_QUESTIONS_PER_TABLE = 6
_NUMBER_CUES = {
    Operator.EQUAL: ["{}", "exactly {}"],
    Operator.GREATER: ["more than {}", "over {}", "above {}", "greater than {}"],
    Operator.LESS: ["less than {}", "under {}", "below {}", "fewer than {}"],
    Operator.AT_LEAST: ["at least {}", "{} or more", "no less than {}"],
    Operator.AT_MOST: ["at most {}", "{} or less", "no more than {}"],
}
_TIME_CUES = {
    Operator.EQUAL: ["in {}"],
    Operator.GREATER: ["after {}", "later than {}"],
    Operator.LESS: ["before {}", "earlier than {}"],
    Operator.AT_LEAST: ["since {}", "{} or later"],
    Operator.AT_MOST: ["until {}", "{} or earlier"],
}
_AGGREGATE_WORDS = {
    Aggregate.SUM: ["total", "total", "combined", "sum of the"],
    Aggregate.AVG: ["average", "average", "mean"],
    Aggregate.MAX: ["highest", "maximum", "largest", "biggest"],
    Aggregate.MIN: ["lowest", "minimum", "smallest"],
}
_PAST = {"win": "won", "have": "had", "take": "took", "get": "got"}


class Filter(NamedTuple):
    """Conditions, worded to follow a plural noun."""

    conditions: list[Condition]
    predicate: str  # "cost more than 5"
    tail: str  # "with a price over 5"
    adjective: str = ""  # "electric"


def invent_examples(count: int, seed: str, *, more_operators: bool) -> list[Example]:
    random, examples = Random(seed), list[Example]()
    while len(examples) < count:
        writer = _Writer(invent_subject(f"{seed}-{len(examples)}", random), random, more_operators)
        examples += [writer.example() for _ in range(_QUESTIONS_PER_TABLE)]
    return examples[:count]


class _Writer:
    def __init__(self, subject: Subject, random: Random, more_operators: bool) -> None:
        self.subject, self.table, self.fields = subject, subject.table, subject.fields
        self.random, self.pick, self.more_operators = random, random.choice, more_operators
        self.others = [column for column in range(len(self.fields)) if column != subject.key]
        self.amounts = [
            each for each in self.others if "range" in self.fields[each] and "year" not in self.fields[each]
        ]

    def example(self) -> Example:
        self.row = self.pick(self.table.rows)
        kinds = [self.look_up] * 3 + [self.listing] * 4 + [self.count] * 2
        if self.amounts:
            kinds += [self.aggregate] * 2
        question, query = self.pick(kinds)()
        question = " ".join(question.split()).replace(" ?", "?")
        question = question[0].upper() + question[1:]
        if self.random.random() < 0.15:
            question = question.lower().rstrip("?")
        return Example(question, self.table, query, f"generated example {self.table.id}")

    def look_up(self) -> tuple[str, Query]:
        column, key = self.pick(self.others), self.subject.key
        field, name, value = self.fields[column], self.name(column), str(self.row[key])
        if self.subject.people and self.random.random() < 0.3:
            value = value.split()[0]
        forms = [f"What is the {name} of {{}}?", f"What is {{}}'s {name}?", f"Show the {name} for {{}}"]
        forms += [] if "range" in field else [f"Which {name} is {{}} {self.pick(['in', 'at', 'on', ''])}?"]
        forms += 3 * field.get("ask", [])
        forms += [f"How many {name} did {{}} {field['counts']}?"] * 4 if "counts" in field else []
        named = (
            f"{self.subject.nouns[0]} {value}" if "code" in self.fields[key] and self.random.random() < 0.7 else value
        )
        form = self.pick(forms)
        if "{}s" in form:
            form, named, value = form.replace("{}s", "{}"), _plural(named), _plural(value)
        return form.format(named), Query(column, Aggregate.NONE, (Condition(key, Operator.EQUAL, value),))

    def listing(self) -> tuple[str, Query]:
        column = self.subject.key if self.random.random() < 0.7 else self.pick(self.others)
        things, last, conditions = self.filtered(column)
        if column != self.subject.key:
            name = self.name(column)
            forms = [
                f"What is the {name} of the {things} {last.tail}?",
                f"List the {_plural(name)} of {things} {last.tail}",
            ]
            noun = self.pick([name, _plural(name)])
            if len(conditions) == 1:
                forms += [f"Which {noun} {last.predicate}?"] * 2
        else:
            forms = [f"Which {things} {last.predicate}?"] * 3
            forms += [f"{self.pick(['List', 'Show me the', 'Find all', ''])} {things} {last.tail}"]
            if self.subject.people and len(conditions) == 1:
                forms += [f"Who {_singular(last.predicate)}?"] * 4
        return self.pick(forms), Query(column, Aggregate.NONE, conditions)

    def count(self) -> tuple[str, Query]:
        key = self.subject.key
        if self.random.random() < 0.1:
            return f"How many {self.things()} {self.pick(['are there', 'do we have'])}?", Query(key, Aggregate.COUNT)
        things, last, conditions = self.filtered(key)
        forms = [f"How many {things} {last.predicate}?"] * 4 + [f"Count the {things} {last.tail}"]
        if last.adjective:
            forms += [f"How many {last.adjective} {things} are there?"] * 3
        return self.pick(forms), Query(key, Aggregate.COUNT, conditions)

    def aggregate(self) -> tuple[str, Query]:
        column, aggregate = self.pick(self.amounts), self.pick(list(_AGGREGATE_WORDS))
        field, name = self.fields[column], self.name(column)
        opening = self.pick(["What is the", "What is the", "What's the", "Give me the", ""])
        measure = f"number of {name}" if "counts" in field else name
        wanted = f"{opening} {self.pick(_AGGREGATE_WORDS[aggregate])} {measure}"
        if self.random.random() < 0.25:
            return f"{wanted}?", Query(column, aggregate)
        things, last, conditions = self.filtered(column)
        forms = [f"{wanted} {self.pick(['of', 'for'])} {things} {last.tail}?"]
        first, tested = conditions[0], self.fields[conditions[0].column]
        if len(conditions) == 1 and first.operator == Operator.EQUAL and self.table.types[first.column] == "text":
            if "sum" in tested and "summed" in field:
                return self.pick(tested["sum"]).format(first.value), Query(column, Aggregate.SUM, conditions)
            forms += [f"{wanted} {self.pick(['for', 'in', 'of'])} {first.value}?"] * 2
            if last.adjective:
                forms += [f"{wanted} of {last.adjective} {things}?"] * 2
        return self.pick(forms), Query(column, aggregate, conditions)

    def filtered(self, selected: int) -> tuple[str, Filter, tuple[Condition, ...]]:
        """A plural noun that may carry one filter, the filter that follows it, and all their conditions."""
        free = [column for column in self.others if column != selected]
        first, last = (self.filter(column) for column in self.random.sample(free, 2))
        if self.random.random() < 0.7:
            return self.things(), last, tuple(last.conditions)
        things = f"{first.adjective} {self.things()}" if first.adjective else f"{self.things()} {first.tail}"
        return things, last, (*first.conditions, *last.conditions)

    def filter(self, column: int) -> Filter:
        field = self.fields[column]
        if "range" in field or ("date" in field and self.more_operators):
            return self.comparison(column)
        name, value = self.name(column), str(self.row[column])
        value = value.lower() if "choices" in field and self.random.random() < 0.7 else value
        predicates = [f"have {name} {{}}", f"have a {name} of {{}}"]
        if "date" not in field:
            predicates += 3 * field.get("verb", [])
        if "adjective" in field:
            predicates += ["are {}"] * 3
        if "kind_of" in field:
            predicates += ["are {}s"] * 4
        tails = [f"with {name} {{}}", f"whose {name} is {{}}", *3 * field.get("tail", [])]
        if self.more_operators and self.random.random() < 0.15:
            other = self.pick(["other than", "other than", "except", "that is not"])
            predicates = [f"have a {name} {other} {{}}", *(f"are not {tail}" for tail in field.get("tail", []))]
            if "adjective" in field:
                predicates.append("are not {}")
            negated = [Condition(column, Operator.NOT_EQUAL, value)]
            return Filter(negated, self.pick(predicates).format(value), f"with a {name} {other} {value}")
        predicate = self.pick(predicates)
        if predicate == "are {}s":
            value, predicate = f"{value}s", "are {}"
        conditions = [Condition(column, Operator.EQUAL, value)]
        adjective = value if "adjective" in field else ""
        return Filter(conditions, predicate.format(value), self.pick(tails).format(value), adjective)

    def comparison(self, column: int) -> Filter:
        field, name = self.fields[column], self.name(column)
        cues = _TIME_CUES if "date" in field or "year" in field else _NUMBER_CUES
        unit = self.pick(["{}", "${}", "£{}"]) if "money" in field else "{}%" if "percent" in field else "{}"
        low, high = self.values(column)
        if self.more_operators and low != high and self.random.random() < 0.2:
            phrase = self.pick(["between {} and {}"] * 3 + ["from {} to {}"]).format(
                unit.format(low), unit.format(high)
            )
            conditions = [Condition(column, Operator.AT_LEAST, low), Condition(column, Operator.AT_MOST, high)]
        else:
            operator = self.pick([*WIKISQL_OPERATORS, *(cues if self.more_operators else ())])
            phrase = self.pick(cues[operator]).format(unit.format(low))
            phrase = phrase.replace("in ", "on ") if parse_date(low, "day-first") else phrase
            conditions = [Condition(column, operator, low)]
        tail = f"with {phrase} {name}" if "counts" in field else f"with a {name} {self.pick(['', '', 'of'])} {phrase}"
        predicates = [tail.replace("with", "have", 1), *(verb.format(phrase) for verb in 2 * field.get("verb", []))]
        if "counts" in field:
            predicates += [f"{_PAST.get(field['counts'], field['counts'].rstrip('e') + 'ed')} {phrase} {name}"]
        return Filter(
            conditions, self.pick(predicates), phrase if "date" in field and self.random.random() < 0.5 else tail
        )

    def values(self, column: int) -> list[str]:
        """Two values as a question would spell them, the lower one first."""
        cells = [self.pick(self.table.rows)[column] for _ in range(2)]
        if "date" in self.fields[column]:
            style = self.pick([*DATE_STYLES, "{0:%B %Y}", "{0:%B %Y}", "{0.year}", "{0.year}"])
            days = sorted(date.fromisoformat(parse_date(str(cell), "day-first") or "") for cell in cells)
            return list(map(style.format, days))
        numbers = sorted(cell for cell in cells if isinstance(cell, int | float))
        if "year" in self.fields[column]:
            return list(map(str, numbers))
        if self.random.random() < 0.5:  # a round threshold, which is seldom a cell
            numbers = [int(float(f"{number:.1g}" if number < 100 else f"{number:.2g}")) for number in numbers]
        return list(map(self.pick(["{}", "{:,}"]).format, numbers))

    def name(self, column: int) -> str:
        return re.sub(r"[ _]?(\(.*|%)", "", self.table.header[column]).replace("_", " ").lower()

    def things(self) -> str:
        return _plural(self.pick(self.subject.nouns))


def _plural(noun: str) -> str:
    return {"person": "people"}.get(noun) or re.sub(r"(?<![aeiou])ys$", "ies", noun.removesuffix("s") + "s")


def _singular(predicate: str) -> str:
    verb, _, rest = predicate.partition(" ")
    known = {"are": "is", "have": "has", "were": "was"} | {past: past for past in _PAST.values()}
    regular = verb if verb.endswith("ed") else f"{verb}s"
    return f"{known.get(verb, regular)} {rest}"
