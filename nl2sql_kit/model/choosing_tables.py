"""Choosing which table of a database a question is about."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from nl2sql_kit.data.example import Example
from nl2sql_kit.decoders import Prediction
from nl2sql_kit.errors import UserError
from nl2sql_kit.model.predictor import Predictor

MAX_TABLES = 100  # each costs one pass of the model


def predict_on_best_tables(
    predictor: Predictor,
    examples: Sequence[Example],
    *,
    for_people: bool = False,
    advance: Callable[[float], object] | None = None,
) -> list[tuple[Example, Prediction]]:
    """Each example with its prediction. One that names no table is put to each, and the surest answer wins."""
    rivals = [_on_each_table(predictor, example) for example in examples]
    flat = [each for listed in rivals for each in listed]
    predictor.check_lengths(flat)
    scaled = advance and (lambda count: advance(count * len(examples) / len(flat)))
    predictions = iter(predictor.predict(flat, for_people=for_people, advance=scaled))
    return [max(((each, next(predictions)) for each in listed), key=_promise) for listed in rivals]


def _on_each_table(predictor: Predictor, example: Example) -> list[Example]:
    if example.names_table or example.database is None:
        return [example]
    tables = example.database.tables
    if "answerable" not in predictor.model.heads or len(tables) > MAX_TABLES:
        cause = f"there are over {MAX_TABLES}" if len(tables) > MAX_TABLES else "this model cannot choose one"
        raise UserError(
            f"{example.place or 'ask'}: the question names no table, and {cause}. Name it with --table, "
            f'or as "table_id" in a file of questions.\n  {example.database.listing()}'
        )
    return [replace(example, table=table) for table in tables.values()]


def _promise(pair: tuple[Example, Prediction]) -> float:
    _, prediction = pair
    return -prediction.confidence if prediction.query.declined else prediction.confidence
