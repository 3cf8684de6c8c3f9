"""Whether two queries are the same, and whether two results are."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from nl2sql_kit.sql.query import Query
from nl2sql_kit.tables.column import Cell

Rows = Sequence[Sequence[Cell]]

_DIGITS_COMPARED = 10  # sums of floats differ in their last digits with the order of addition


def condition_keys(query: Query) -> list[tuple[int, int, str]]:
    """Conditions as WikiSQL compares them: values are lower-cased, never parsed."""
    return [(column, operator, str(value).lower()) for column, operator, value in query.conditions]


def identity(query: Query) -> Hashable:
    """Equal for queries that differ only in the order of their items or conditions, or in their values' case."""
    if query.declined:
        return "declined"
    selected, tests = frozenset(query.items), frozenset(condition_keys(query))
    return selected, query.distinct, tests, query.connective, query.group, query.having, query.order, query.limit


def same_result(found: Rows, expected: Rows, *, ordered: bool, spare_columns: bool = False) -> bool:
    """Whether some order of its columns makes `found` the rows of `expected`, each as many times."""
    if len(found) != len(expected) or not found:
        return len(found) == len(expected)
    ours, theirs = ([tuple(map(_rounded, column)) for column in zip(*rows, strict=True)] for rows in (found, expected))
    if len(ours) != len(theirs) and not spare_columns:
        return False

    def agree(chosen: list[int]) -> bool:
        first = list(zip(*(ours[index] for index in chosen), strict=True))
        second = list(zip(*theirs[: len(chosen)], strict=True))
        return first == second if ordered else Counter(first) == Counter(second)

    def matchings(chosen: list[int]) -> Iterator[list[int]]:
        if len(chosen) == len(theirs):
            yield chosen
            return
        # Of several equal columns one is enough, or a wide result of blanks would be tried in every order.
        for index in {column: index for index, column in enumerate(ours) if index not in chosen}.values():
            if agree([*chosen, index]):
                yield from matchings([*chosen, index])

    return any(matchings([]))


def _rounded(cell: Cell) -> Cell:
    return float(f"{cell:.{_DIGITS_COMPARED}g}") if isinstance(cell, float) and not cell.is_integer() else cell
