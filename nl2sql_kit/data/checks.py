"""Checks of a labelled data set, each of which passes, warns or fails."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from nl2sql_kit.data.alignment import align
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.query import MAX_CONDITIONS, Aggregate
from nl2sql_kit.system.files import digest
from nl2sql_kit.system.terminal import percent
from nl2sql_kit.text.spans import fold

Status = Literal["pass", "warn", "fail"]
Fit = Literal["whole", "narrowed", "too long"]

_PLACES_LISTED = 3


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    message: str
    count: int = 0
    places: Sequence[str] = ()


def check_data(
    examples: Sequence[Example], dev: Sequence[Example] | None, fit: Callable[[Example], Fit]
) -> list[Finding]:
    def finding(
        check: str,
        what: str,
        flags: Sequence[bool],
        *,
        warn: float = 0,
        fail: float,
        among: Sequence[Example] = examples,
    ) -> Finding:
        """It warns above the share `warn` of examples, and fails above `fail`."""
        places = [example.place for example, flag in zip(among, flags, strict=True) if flag]
        share = len(places) / len(among)
        status: Status = "fail" if share > fail else "warn" if share > warn else "pass"
        message = f"{len(places):,} of {len(among):,} questions ({percent(share)}) {what}"
        return Finding(check, status, message, len(places), places[:_PLACES_LISTED])

    results, fits = list(map(_row_count, examples)), list(map(fit, examples))
    too_many = [len(example.gold.conditions) > MAX_CONDITIONS for example in examples]
    findings = [
        finding(
            "alignment",
            "have a value that is not in the question",
            [None in align(each) for each in examples],
            fail=0.1,
        ),
        finding("execution", "have a gold query that cannot run", [count is None for count in results], fail=0.01),
        finding("empty results", "have a gold query that matches no row", [count == 0 for count in results], fail=0.5),
        finding(
            "conditions", f"have more than {MAX_CONDITIONS} conditions, which no model can learn", too_many, fail=0
        ),
        finding("length", "are too long for the encoder", [each == "too long" for each in fits], fail=0),
        finding(
            "width", "have a table so wide that columns must be chosen", [each == "narrowed" for each in fits], fail=1
        ),
        _balance(examples),
    ]
    if dev is not None:
        contents = {table: digest([table.header, table.rows]) for table in {each.table for each in (*examples, *dev)}}
        tables = {contents[each.table] for each in examples}
        questions = {(contents[each.table], fold(each.question)) for each in examples}
        repeated = [(contents[each.table], fold(each.question)) in questions for each in dev]
        findings += [
            finding("question overlap", "of dev are also in train, on the same table", repeated, fail=0.01, among=dev),
            finding(
                "table overlap",
                "of dev are about a table of train",
                [contents[each.table] in tables for each in dev],
                fail=1,
                among=dev,
            ),
        ]
    return findings


def _row_count(example: Example) -> int | None:
    try:
        engine_for(example.table).sql(example.gold)
        return int(engine_for(example.table).rows(example.gold.conditions).sum())
    except QueryError:
        return None


def _balance(examples: Sequence[Example]) -> Finding:
    labels = {
        "aggregates": Counter(example.gold.aggregate.name for example in examples),
        "conditions": Counter(str(len(example.gold.conditions)) for example in examples),
        "operators": Counter(each.operator.symbol for example in examples for each in example.gold.conditions),
    }
    message = "; ".join(
        f"{kind}: " + ", ".join(f"{label} {percent(count / counts.total())}" for label, count in counts.most_common())
        for kind, counts in labels.items()
    )
    unseen = [aggregate.name for aggregate in Aggregate if aggregate.name not in labels["aggregates"]]
    lopsided = any(counts and max(counts.values()) > 0.95 * counts.total() for counts in labels.values())
    message += f"; never seen: {', '.join(unseen)}" * bool(unseen)
    return Finding("label balance", "warn" if unseen or lopsided else "pass", message)
