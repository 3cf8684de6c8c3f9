"""Tables in WikiSQL's JSON form."""

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import Records
from nl2sql_kit.tables.table import Table


def parse_tables(records: Records) -> dict[str, Table]:
    tables: dict[str, Table] = {}
    for place, record in records:
        table = Table.from_json(record, place)
        if table.id in tables and tables[table.id].to_json() != table.to_json():
            raise UserError(f'{place}: an earlier, different table has the id "{table.id}". Give each its own id.')
        tables[table.id] = table
    return tables
