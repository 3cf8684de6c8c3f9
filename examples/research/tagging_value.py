import torch
from torch import Tensor, nn
from torch.nn import functional

from nl2sql_kit import Choices, Encoding, Labels, WhereValueHead, registry

OUTSIDE, BEGINS, CONTINUES = range(3)


@registry.where_value.register("tagging")
class TaggingValue(WhereValueHead):
    """In the style of IE-SQL: tag each token of the question, for each column, and read values off the tags."""

    def __init__(self, *, input_size: int, hidden_size: int = 64) -> None:
        super().__init__()
        self.token, self.column = nn.Linear(input_size, hidden_size), nn.Linear(input_size, hidden_size)
        self.classify = nn.Linear(hidden_size, 3)

    def prepare(self, encoding: Encoding) -> Tensor:
        pairs = self.token(encoding.question)[:, None] + self.column(encoding.columns)[:, :, None]
        tags = self.classify(pairs.tanh()).log_softmax(-1)  # [batch, columns, question tokens, 3]
        return tags.masked_fill(~encoding.question_mask[:, None, :, None], 0)  # any tag is right for padding

    def score(self, state: Tensor, given: Choices) -> Tensor:
        tags = state[torch.arange(len(state))[:, None], given.where_columns]  # [batch, conditions, tokens, 3]
        # A value ends at a token that is inside it, if the next one is outside or there is none.
        next_is_outside = functional.pad(tags[:, :, 1:, OUTSIDE], (0, 1))
        ends = tags[..., BEGINS:].logsumexp(-1) + next_is_outside
        return torch.stack([tags[..., BEGINS], ends], dim=-1)

    def auxiliary_losses(self, state: Tensor, encoding: Encoding, gold: Labels) -> dict[str, Tensor]:
        wanted = torch.full(state.shape[:3], OUTSIDE, device=state.device)  # [batch, columns, question tokens]
        counts = encoding.column_mask.clone()  # [batch, columns]
        for example, (columns, spans) in enumerate(zip(gold["where_column"], gold["where_value"], strict=True)):
            for column, first, last in zip(columns, spans[0::2], spans[1::2], strict=False):
                if first >= 0:
                    wanted[example, column, first] = BEGINS
                    wanted[example, column, first + 1 : last + 1] = CONTINUES
                elif column >= 0:  # the question does not spell this value
                    counts[example, column] = False
        per_column = -state.gather(-1, wanted[..., None]).sum((2, 3))  # [batch, columns]
        return {"tags": per_column.masked_fill(~counts, 0).sum(1) / encoding.column_mask.sum(1)}
