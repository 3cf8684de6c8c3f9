"""The reader of a `datasets` data set."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from nl2sql_kit import registry
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.questions import parse_examples
from nl2sql_kit.data.readers.base import Reader
from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.readers.databases import TableSource
from nl2sql_kit.tables.readers.wikisql import parse_tables


@registry.reader.register("dataset")
class DatasetReader(Reader):
    """A `datasets` data set: a folder from `save_to_disk` under `path`, or a name on the hub under `hub`."""

    def __init__(self, *, path: Path | None = None, hub: str | None = None, tables: Path | None = None) -> None:
        if (path is None) == (hub is None):
            raise UserError('the reader "dataset" needs either "path" or "hub".')
        self.path, self.hub, self.tables = path, hub, tables

    def read(self, split: str) -> list[Example]:
        import datasets  # slow to import

        name = str(self.path or self.hub)
        try:
            splits = datasets.load_from_disk(name) if self.path else datasets.load_dataset(name)
        except Exception as error:  # the hub client and each file format raise their own kinds
            raise UserError(f'the data set "{name}" could not be loaded: {error}') from error
        if not isinstance(splits, dict):
            splits = {"train": splits}
        key = "validation" if split == "dev" and "dev" not in splits else split
        return read_dataset(splits.get(key, ()), self.tables, f"{name}, {key}")


def read_dataset(
    rows: Iterable[Mapping[str, Any]], tables: Path | str | None = None, name: str = "the data set"
) -> list[Example]:
    """Labelled examples from a `datasets.Dataset` whose rows name their tables or, as in WikiSQL's, hold them."""
    records = [(f"{name}, row {number}", dict(row)) for number, row in enumerate(rows, start=1)]
    if tables is not None:
        return parse_examples(records, TableSource(Path(tables)), labelled=True)
    for place, record in records:
        if not isinstance(record.get("table"), dict):
            raise UserError(f'{place}: the row holds no table. Say where the tables are, with "tables".')
    own = parse_tables((place, record["table"]) for place, record in records)
    converted = [(place, _in_wikisql_form(record)) for place, record in records]
    return parse_examples(converted, TableSource(Database(name, own)), labelled=True)


def _in_wikisql_form(record: dict[str, Any]) -> dict[str, Any]:
    gold = record.get("sql")
    if isinstance(gold, dict) and isinstance(parts := gold.get("conds"), dict):  # one list for each part
        conditions = zip(*(parts.get(key, ()) for key in ("column_index", "operator_index", "condition")), strict=False)
        gold = {"sel": gold.get("sel"), "agg": gold.get("agg"), "conds": list(map(list, conditions))}
    return {"question": record.get("question"), "table_id": record["table"]["id"], "sql": gold}
