"""The groups of questions by which errors are counted. A question is in several, by what its gold query has."""

from collections.abc import Sequence
from dataclasses import dataclass

from nl2sql_kit.data.example import Example
from nl2sql_kit.evaluation.scores import kinds_of
from nl2sql_kit.tables.views import ROWS


@dataclass(frozen=True)
class Facets:
    """Nothing but `clauses` is known of a gold query beyond the language, or of a refusal."""

    clauses: list[str]
    conditions: int | None = None
    select_types: tuple[str, ...] = ()
    where_types: tuple[str, ...] = ()


def facets_of(example: Example) -> Facets:
    query = example.query
    if query is None or query.declined:
        return Facets(kinds_of(example))

    def types(columns: list[int]) -> tuple[str, ...]:
        return tuple(sorted({"whole rows" if at == ROWS else example.table.columns[at].kind for at in columns}))

    selected, tested = [item.column for item in query.items], [each.column for each in query.conditions]
    return Facets(kinds_of(example), len(query.conditions), types(selected), types(tested))


def slices_of(examples: Sequence[Example]) -> dict[str, list[int]]:
    """Each slice's examples, by position."""
    members: dict[tuple[int, str], list[int]] = {}
    for position, facets in enumerate(map(facets_of, examples)):
        families = (
            [] if facets.conditions is None else [f"conditions: {facets.conditions}"],
            [f"has: {clause}" for clause in facets.clauses],
            [f"selects: {kind}" for kind in facets.select_types],
            [f"tests: {kind}" for kind in facets.where_types],
        )
        for family, names in enumerate(families):
            for name in names:
                members.setdefault((family, name), []).append(position)
    return {name: positions for (_, name), positions in sorted(members.items())}
