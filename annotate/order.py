"""Which questions to review first."""

from collections.abc import Sequence
from typing import Literal

from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import Predicted
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.verdicts import judge_all

Order = Literal["confidence", "label-errors", "file"]


def queue(
    examples: Sequence[Example], predictions: Sequence[Predicted], confidences: Sequence[float | None], order: Order
) -> list[int]:
    """The examples' positions."""
    positions = list(range(len(examples)))
    if order == "file":
        return positions
    if all(confidence is None for confidence in confidences):
        raise UserError('the predictions have no "confidence" to order them by. Pass --order file.')
    if order == "confidence":
        return sorted(positions, key=lambda index: confidences[index] or 0)
    verdicts = judge_all(examples, predictions)
    return sorted(
        (index for index in positions if not verdicts[index].lf), key=lambda index: -(confidences[index] or 0)
    )
