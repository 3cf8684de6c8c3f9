"""A decoder's view of the model: log-probabilities for one batch, given any earlier choices."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor

from nl2sql_kit.encoders import Encoding
from nl2sql_kit.heads import Choices, Head
from nl2sql_kit.heads.base import checked_scores
from nl2sql_kit.sql.query import ORDERINGS, USABLE_OPERATORS, WIKISQL_OPERATORS, Aggregate, Operator
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.spans import Span

IMPOSSIBLE = -1e9  # no log-probability at or below this stands for a real choice


class Scorer:
    """Tensors go in and come out on the CPU. Padding has an impossible score.

    With `for_people`, the operators beyond WikiSQL's three are allowed, and dates can be compared.
    """

    def __init__(
        self,
        heads: Mapping[str, Head],
        encoding: Encoding,
        questions: Sequence[str],
        tables: Sequence[Table],
        for_people: bool = False,
    ) -> None:
        self.questions, self.tables, self.for_people = questions, tables, for_people
        self._heads, self._encoding = heads, encoding
        self._states = {slot: head.prepare(encoding) for slot, head in heads.items()}
        self.offsets: list[list[list[int]]] = encoding.offsets.tolist()
        self.encoder_attention = encoding.attention
        known = getattr(heads["where_operator"], "num_labels")  # noqa: B009 - not every head has labels
        self.operators = [each for each in (USABLE_OPERATORS if for_people else WIKISQL_OPERATORS) if each < known]

    def select_column(self) -> Tensor:
        """[batch, columns]"""
        return self._log_probabilities("select_column")

    def aggregation(self, select_column: Tensor) -> Tensor:
        """[batch, aggregates], given [batch]."""
        return self._log_probabilities("aggregation", select_column=select_column)

    def where_number(self) -> Tensor:
        """[batch, 5]"""
        return self._log_probabilities("where_number")

    def where_column(self) -> Tensor:
        """[batch, columns]. Each column has its own probability, so they need not sum to 1."""
        return self._log_probabilities("where_column")

    def where_operator(self, columns: Tensor) -> Tensor:
        """[batch, conditions, operators], given [batch, conditions]."""
        return self._log_probabilities("where_operator", where_columns=columns)

    def where_value(self, columns: Tensor, operators: Tensor) -> Tensor:
        """[batch, conditions, question tokens, 2]. A value cannot start or end inside a word."""
        scores = self._log_probabilities("where_value", where_columns=columns, where_operators=operators)
        return scores.masked_fill(~self._word_edges[:, None], 2 * IMPOSSIBLE)

    def attention(self, slot: str) -> Tensor | None:
        return self._heads[slot].attention(self._states[slot])

    def span(self, example: int, first_token: int, last_token: int) -> Span:
        """The characters of the question from one token to another, inclusive."""
        return Span(self.offsets[example][first_token][0], self.offsets[example][last_token][1])

    def best_selections(self, count: int) -> tuple[Tensor, Tensor]:
        """The likeliest select columns, [batch, count], and their scores with each aggregate, [batch, count, 6]."""
        select = self.select_column()
        scores, columns = select.topk(min(count, select.shape[1]))
        return columns, scores[..., None] + torch.stack([self.aggregation(each) for each in columns.T], dim=1)

    def best_conditions(self, count: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each of the likeliest where columns with each allowed operator, as [batch, pairs].

        Returns the columns, the operators, the columns' log-probabilities and the operators'.
        """
        where = self.where_column()
        scores, columns = where.topk(min(count, where.shape[1]))
        allowed = torch.tensor(self.operators)
        operator_scores = self.where_operator(columns)[..., allowed].flatten(1)
        columns, scores = (each.repeat_interleave(len(allowed), dim=1) for each in (columns, scores))
        return columns, allowed.repeat(len(columns), columns.shape[1] // len(allowed)), scores, operator_scores

    @cached_property
    def legal_aggregates(self) -> Tensor:
        """[batch, columns, aggregates]: text can only be listed or counted, and dates also ranked."""
        legal = torch.ones(*self._kinds.shape[:2], len(Aggregate), dtype=torch.bool)
        legal[..., [Aggregate.SUM, Aggregate.AVG]] = self._kinds[..., :1]
        legal[..., [Aggregate.MAX, Aggregate.MIN]] = self._kinds.any(-1, keepdim=True)
        return legal

    @cached_property
    def legal_operators(self) -> Tensor:
        """[batch, columns, all operators]: text has no order."""
        legal = torch.zeros(*self._kinds.shape[:2], len(Operator), dtype=torch.bool)
        legal[..., self.operators] = True
        legal[..., list(ORDERINGS)] &= self._kinds.any(-1, keepdim=True)
        return legal

    @cached_property
    def _kinds(self) -> Tensor:
        """[batch, columns, 2]: whether a column holds numbers, and whether it holds dates that may be compared."""
        width = self._encoding.column_mask.shape[1]
        rows = [[(kind == "real", False) for kind in table.types] for table in self.tables]
        if self.for_people:
            rows = [[(each.kind == "number", each.holds_dates) for each in table.columns] for table in self.tables]
        return torch.tensor([row + [(False, False)] * (width - len(row)) for row in rows])

    @cached_property
    def _word_edges(self) -> Tensor:
        """[batch, question tokens, 2]: whether a token starts a word, and whether it ends one."""
        word_ids = self._encoding.word_ids.cpu()
        changes = torch.nn.functional.pad(word_ids, (1, 1), value=-1).diff() != 0
        return torch.stack([changes[:, :-1], changes[:, 1:]], dim=-1) & (word_ids >= 0)[..., None]

    def _log_probabilities(self, slot: str, **choices: Tensor) -> Tensor:
        given = Choices(**{name: choice.to(self._encoding.summary.device) for name, choice in choices.items()})
        head = self._heads[slot]
        scores = checked_scores(head, self._states[slot], self._encoding, given)
        return head.log_probabilities(scores, self._encoding).cpu()


def best_spans(values: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """From `where_value`'s scores: the best spans' scores, first tokens and last tokens, [batch, conditions, count]."""
    tokens = values.shape[2]
    backwards = torch.full((tokens, tokens), 2 * IMPOSSIBLE).tril(-1)
    pairs = values[..., :1] + values[..., None, :, 1] + backwards  # [batch, conditions, first token, last token]
    scores, positions = pairs.flatten(2).topk(min(count, tokens * tokens))
    return scores, positions // tokens, positions % tokens
