"""Tables and answers as HTML for a task. Every header and cell is escaped."""

from collections.abc import Sequence
from importlib.resources import files

from nl2sql_kit.data.predictions import Predicted
from nl2sql_kit.errors import QueryError
from nl2sql_kit.pages import fragment
from nl2sql_kit.sql.engine import engine_for, flattened
from nl2sql_kit.sql.query import Query
from nl2sql_kit.sql.sandbox import sandbox_for
from nl2sql_kit.sql.statement import Statement
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.table import Table

_CELLS_SHOWN = 30


def interface(package: str, name: str, **values: object) -> str:
    """A labelling interface, from the template of that name in a package."""
    return fragment(files(package).joinpath(name).read_text(encoding="utf-8")).render(values)


def table_html(table: Table, limit: int, query: Query | None = None) -> str:
    """Up to `limit` rows. Those that a query keeps are tinted, and never left out in favour of others."""
    try:
        kept = (
            engine_for(table).rows(query.conditions).nonzero()[0][:limit].tolist() if query and query.conditions else []
        )
    except (QueryError, IndexError):
        kept = []
    shown = sorted(list(dict.fromkeys([*kept, *range(min(limit, len(table.rows)))]))[:limit])
    rows = [(table.rows[index], index in kept) for index in shown]
    return _TABLE.render(names=[column.name for column in table.columns], rows=rows, total=len(table.rows))


def outcome(table: Table, query: Predicted) -> tuple[str, str]:
    """A prediction's SQL and its answer, as text."""
    try:
        if isinstance(query, QueryError):
            raise query
        if isinstance(query, Statement):
            return query.text, answer_text(flattened(sandbox_for(Database.of(table)).run(query.text).rows))
        return engine_for(table).sql(query), answer_text(engine_for(table).execute(query))
    except QueryError as error:
        return "(no query that runs)", f"(none: {error})"


def outcome_html(table: Table, query: Predicted) -> str:
    sql, answer = outcome(table, query)
    return _OUTCOME.render(sql=sql, answer=answer)


def answer_text(cells: Sequence[Cell]) -> str:
    filled = [f"{cell:.12g}" if isinstance(cell, float) else str(cell) for cell in cells if cell is not None]
    more = f", … ({len(filled):,} in all)" * (len(filled) > _CELLS_SHOWN)
    return ", ".join(filled[:_CELLS_SHOWN]) + more or "(empty)"


_TABLE = fragment(
    "<table><tr>{% for name in names %}<th>{{ name }}</th>{% endfor %}</tr>"
    "{% for row, kept in rows %}<tr{% if kept %} class=kept{% endif %}>"
    "{% for cell in row %}<td>{{ '' if cell is none else cell }}</td>{% endfor %}</tr>{% endfor %}</table>"
    "{% if rows | length < total %}<p>{{ rows | length }} of {{ total }} rows are shown.</p>{% endif %}"
)
_OUTCOME = fragment("<p><code>{{ sql }}</code></p><p>Answer: <b>{{ answer }}</b></p>")
