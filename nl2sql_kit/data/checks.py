"""Checks of a labelled data set, each of which passes, warns or fails."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from nl2sql_kit.data.alignment import align, align_grounded
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.query import MAX_CONDITIONS, VALUELESS, Aggregate, Query
from nl2sql_kit.sql.sandbox import sandbox_for
from nl2sql_kit.system.files import digest
from nl2sql_kit.system.memory import collection_paused
from nl2sql_kit.system.terminal import percent
from nl2sql_kit.tables.database import Database
from nl2sql_kit.text.numbers import Value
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


@collection_paused()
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
    too_many = [bool(each.query and len(each.query.conditions) > MAX_CONDITIONS) for each in examples]
    beyond = Counter(each.statement.beyond for each in examples if each.statement and each.query is None)
    causes = "".join(f"; {count:,} with {cause}" for cause, count in beyond.most_common())
    findings = [
        finding(
            "alignment",
            "have a value that is not in the question",
            list(map(_lacks_a_value, examples)),
            fail=1 if any(each.statement for each in examples) else 0.1,  # SQL may name a cell that a word implies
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
        finding(
            "language", f"cannot be trained on, only scored{causes}", [each.query is None for each in examples], fail=1
        ),
        _balance([each.query for each in examples if each.query and not each.query.declined]),
    ]
    if dev is not None:
        contents = {
            table: digest([table.header, table.to_json()["rows"]])
            for table in {each.table for each in (*examples, *dev)}
        }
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


def _lacks_a_value(example: Example) -> bool:
    if example.query is None:
        return False
    spans = align_grounded(example) if example.statement else align(example)
    return any(
        span is None and isinstance(condition.value, Value) and condition.operator not in VALUELESS
        for condition, span in zip(example.query.conditions, spans, strict=True)
    )


def _row_count(example: Example) -> int | None:
    """How many rows its WHERE keeps, or for SQL beyond the language, how many it returns."""
    try:
        if example.query is None and example.statement:
            return len(sandbox_for(example.database or Database.of(example.table)).run(example.statement.text).rows)
        engine_for(example.table).sql(example.gold)
        return int(engine_for(example.table).rows_kept(example.gold).sum())
    except QueryError:
        return None


def _balance(queries: Sequence[Query]) -> Finding:
    labels = {
        "aggregates": Counter(item.aggregate.name for query in queries for item in query.items),
        "conditions": Counter(str(len(query.conditions)) for query in queries),
        "operators": Counter(each.operator.symbol for query in queries for each in query.conditions),
    }
    message = "; ".join(
        f"{kind}: " + ", ".join(f"{label} {percent(count / counts.total())}" for label, count in counts.most_common())
        for kind, counts in labels.items()
    )
    unseen = [aggregate.name for aggregate in Aggregate if aggregate.name not in labels["aggregates"]]
    lopsided = any(counts and max(counts.values()) > 0.95 * counts.total() for counts in labels.values())
    if unseen:
        message += f"; never seen: {', '.join(unseen)}"
    return Finding("label balance", "warn" if unseen or lopsided else "pass", message)
