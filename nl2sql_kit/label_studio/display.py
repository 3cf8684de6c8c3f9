"""Tables and answers as HTML for a task. Every header and cell is escaped."""

from collections.abc import Container, Sequence
from importlib.resources import files

from nl2sql_kit.label_studio.outcomes import ENTRIES_SHOWN, Outcome
from nl2sql_kit.pages import fragment
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.table import Table

_TABLE = fragment(
    "{% if title %}<p class=title>{{ title }}</p>{% endif %}"
    "<table><tr>{% for name in names %}<th>{{ name }}</th>{% endfor %}</tr>"
    "{% for row, is_tinted in rows %}<tr{% if is_tinted %} class=kept{% endif %}>"
    "{% for cell in row %}<td>{{ '' if cell is none else cell }}</td>{% endfor %}</tr>{% endfor %}</table>"
    "{% if rows | length < total %}<p>{{ rows | length }} of {{ total }} rows are shown.</p>{% endif %}"
)
_OUTCOME = fragment(
    "{% if title %}<p class=title>{{ title }}</p>{% endif %}"
    "{% if remark %}<p class=remark>{{ remark }}</p>{% endif %}"
    "{% if outcome.reading %}<p>{{ outcome.reading }}</p>{% endif %}"
    "{% if outcome.sql %}<p><code>{{ outcome.sql }}</code></p>{% endif %}"
    "{% if outcome.failure %}<p>No answer: {{ outcome.failure }}</p>"
    "{% elif outcome.columns | length > 1 and outcome.rows %}<div class=result>"
    "<table><tr>{% for name in outcome.columns | select %}<th>{{ name }}</th>{% endfor %}</tr>"
    "{% for row in outcome.rows[:limit] %}"
    "<tr>{% for cell in row %}<td>{{ cell | for_the_eye }}</td>{% endfor %}</tr>{% endfor %}</table></div>"
    "{% if outcome.rows | length > 3 %}<p>The answer has {{ outcome.rows | length }} rows.</p>{% endif %}"
    "{% elif not outcome.declined %}<p>Answer: <b>{{ outcome.answer }}</b></p>{% endif %}"
)


def interface(package: str, name: str, **values: object) -> str:
    """A labelling interface, from the template of that name in a package."""
    return fragment(files(package).joinpath(name).read_text(encoding="utf-8")).render(values)


def table_html(
    table: Table,
    limit: int,
    *,
    titled: bool = False,
    first_rows: Sequence[int] = (),
    first_columns: Sequence[int] = (),
    tinted: Container[int] = (),
) -> str:
    """Up to `limit` rows."""
    rows = list(dict.fromkeys([*first_rows, *range(min(limit, len(table.rows)))]))[:limit]
    columns = list(dict.fromkeys([*first_columns, *range(len(table.header))]))

    def in_order(cells: Sequence[Cell]) -> list[Cell]:
        return [cells[column] for column in columns]

    return _TABLE.render(
        title=table.id if titled else "",
        names=[table.columns[column].name for column in columns],
        rows=[(in_order(table.rows[row]), row in tinted) for row in rows],
        total=len(table.rows),
    )


def outcome_html(outcome: Outcome, title: str = "", remark: str = "") -> str:
    return _OUTCOME.render(outcome=outcome, title=title, remark=remark, limit=ENTRIES_SHOWN)
