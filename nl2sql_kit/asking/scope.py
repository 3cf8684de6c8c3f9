"""Whether a model that cannot decline is able to say what a question needs. The shipped model is the judge."""

from nl2sql_kit.asking.answer import Declined
from nl2sql_kit.asking.answering import reason_for
from nl2sql_kit.data.example import Example
from nl2sql_kit.model.network import Model
from nl2sql_kit.model.predictor import Predictor
from nl2sql_kit.slots import CORE_SLOTS, SLOTS, grounds_values
from nl2sql_kit.sql.query import VALUELESS


def check_scope(example: Example, model: Model, shipped: Predictor) -> None:
    (prediction,) = shipped.predict([example])
    query, spans = prediction.query, prediction.candidates[0].spans
    if query.declined:
        raise Declined(reason_for(query.declined, example.table))
    optional = [name for name in SLOTS if name not in CORE_SLOTS and name not in model.heads]
    needs = [f'the slot "{name}"' for name in optional if SLOTS[name].is_used_by(query)]
    for condition, span in zip(query.conditions, spans, strict=True):
        if condition.operator >= model.operator_count:
            needs.append(f'the operator "{condition.operator.symbol}"')
        elif span.end == 0 and condition.operator not in VALUELESS and not grounds_values(model.heads):
            needs.append("a value that the question does not spell")
    if needs:
        raise Declined(f"It needs {needs[0]}, which is beyond this run. Leave the run out, to use the shipped model.")
