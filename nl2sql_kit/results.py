"""What the functions of the Python API return."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import DECLINED_LINE, Predicted
from nl2sql_kit.errors import QueryError
from nl2sql_kit.evaluation.scores import Scores, Slice, verdict_record
from nl2sql_kit.evaluation.slices import facets_of
from nl2sql_kit.evaluation.verdicts import Verdict
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.query import Query
from nl2sql_kit.system.files import write_json_lines, write_text

if TYPE_CHECKING:
    from pandas import DataFrame

    from nl2sql_kit.decoders import Prediction
    from nl2sql_kit.evaluation.comparison import Comparison
    from nl2sql_kit.model.predictor import Predictor


@dataclass(frozen=True, repr=False)
class Predictions:
    examples: list[Example]  # each with the table that was chosen for it
    predictions: "list[Prediction]"
    predictor: "Predictor"

    def __len__(self) -> int:
        return len(self.examples)

    def __repr__(self) -> str:
        return f"<{len(self):,} predictions>"

    @property
    def records(self) -> list[dict[str, Any]]:
        """The lines of a prediction file."""
        from nl2sql_kit.model.predictor import prediction_record

        return list(map(prediction_record, self.examples, self.predictions))

    def save(self, path: str | PathLike[str]) -> None:
        """As JSON Lines or, if the name ends in .sql, as one line of SQL text for each question."""
        if Path(path).suffix.lower() != ".sql":
            write_json_lines(Path(path), self.records)
            return
        pairs = zip(self.examples, self.predictions, strict=True)
        texts = (DECLINED_LINE if each.query.declined else _sql(example, each.query) for example, each in pairs)
        write_text(Path(path), "".join(f"{text or ''}\n" for text in texts))

    def to_frame(self) -> "DataFrame":
        return _frame(
            [
                {
                    "table_id": example.table.id,
                    "question": example.question,
                    "sql": _sql(example, prediction.query),
                    "query": prediction.query,
                    "confidence": prediction.confidence,
                }
                for example, prediction in zip(self.examples, self.predictions, strict=True)
            ]
        )

    def slot_probabilities(self) -> "DataFrame":
        """A row for each choice that a head weighed. This runs the model once more."""
        from nl2sql_kit.model.probabilities import slot_options

        options = slot_options(self.predictor, self.examples, self.predictions)
        return _frame(list(map(vars, options))).astype({"condition": "Int64"})


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    lf_interval: tuple[float, float] | None
    ex_interval: tuple[float, float] | None
    by_kind: dict[str, Slice]
    judged: list[tuple[Example, Predicted, Verdict]] = field(repr=False)

    @property
    def records(self) -> list[dict[str, Any]]:
        """The lines of a file of verdicts."""
        return [verdict_record(*each) for each in self.judged]

    @cached_property
    def verdicts(self) -> "DataFrame":
        """A row for each question, with what its gold query has, to group by."""
        facets = [asdict(facets_of(example)) for example, _, _ in self.judged]
        rows = [record | more for record, more in zip(self.records, facets, strict=True)]
        return _frame(rows).astype({"conditions": "Int64"})


@dataclass(frozen=True, repr=False)
class Report:
    comparison: "Comparison"

    def __repr__(self) -> str:
        return f"<a report on {', '.join(variant.name for variant in self.comparison.variants)}>"

    def to_frame(self) -> "DataFrame":
        """A row for each system, as in report.csv."""
        from nl2sql_kit.studies.report import variant_row

        return _frame(list(map(variant_row, self.comparison.variants))).set_index("variant")

    def show(self) -> None:
        from nl2sql_kit.studies.report import show_comparison

        show_comparison(self.comparison)

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        from nl2sql_kit.studies.report import write_reports

        return write_reports(Path(folder), self.comparison)


def _sql(example: Example, query: Query) -> str | None:
    try:
        return None if query.declined else engine_for(example.table).sql(query)
    except QueryError:
        return None


def _frame(rows: list[dict[str, Any]]) -> "DataFrame":
    import pandas  # slow to import

    return pandas.DataFrame(rows)
