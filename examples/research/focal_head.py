from torch import Tensor, nn

from nl2sql_kit import AggregationHead, Choices, Encoding, registry


@registry.aggregation.register("focal")
class FocalAggregation(AggregationHead):
    """The selected column's vector and the summary, trained with a focal loss."""

    def __init__(self, *, input_size: int, gamma: float = 2.0) -> None:
        super().__init__()
        self.column, self.summary = nn.Linear(input_size, self.num_labels), nn.Linear(input_size, self.num_labels)
        self.gamma = gamma

    def prepare(self, encoding: Encoding) -> Tensor:
        return self.column(encoding.columns) + self.summary(encoding.summary)[:, None]  # [batch, columns, aggregates]

    def score(self, state: Tensor, given: Choices) -> Tensor:
        return state[range(len(state)), given.select_column]  # [batch, aggregates]

    def losses(self, scores: Tensor, encoding: Encoding, labels: Tensor) -> Tensor:
        usual = super().losses(scores, encoding, labels)  # [batch], and 0 where an example has no label
        return (1 - (-usual).exp()) ** self.gamma * usual
