"""The answer to a query that a person gives, with no model."""

from nl2sql_kit.asking.answer import Answer
from nl2sql_kit.sql.engine import engine_for, flattened
from nl2sql_kit.sql.query import Query
from nl2sql_kit.sql.sandbox import sandbox_for
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.table import Table


def answer_to_text(text: str, database: Database) -> Answer:
    sandbox = sandbox_for(database)
    columns, rows = sandbox.run(_strict(text))
    return Answer(
        text,
        flattened(rows),
        text,
        confidence=1.0,
        columns=[name.replace("`", '"') for name in columns],
        table_notes=list(sandbox.notes),
    )


def _strict(text: str) -> str:
    if '"' not in text:
        return text
    from nl2sql_kit.sql.parsing import with_strict_names  # slow to import

    return with_strict_names(text)


def answer_to_query(query: Query, table: Table) -> Answer:
    engine = engine_for(table)
    sql = engine.sql(query)
    return Answer(
        sql, engine.answer(query), sql, query, 1.0, engine.headings(query), table=table.id, table_notes=table.notes
    )
