"""A decoder's view of the model: log-probabilities for one batch, given any earlier choices."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor

from nl2sql_kit.encoders import Encoding
from nl2sql_kit.grounding import Grounder
from nl2sql_kit.heads import Choices, Head
from nl2sql_kit.heads.base import PADDING_SCORE, checked_scores
from nl2sql_kit.slots import CORE_SLOTS, SLOTS, Choice, Context, grounds_values
from nl2sql_kit.sql.query import ORDERINGS, PATTERNS, USABLE_OPERATORS, WIKISQL_OPERATORS, Aggregate, Operator, Query
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import rows_position
from nl2sql_kit.text.spans import Span

IMPOSSIBLE = -1e9  # no log-probability at or below this stands for a real choice
MARGIN = 9.0  # in nats; a choice this much worse than its best rival is not worth trying
_CHOICES_KEPT = 48


class Scorer:
    """Tensors go in and come out on the CPU. Padding has an impossible score.

    With `for_people`, the operators beyond WikiSQL's three are allowed, and dates can be compared. A model that
    grounds its values always works so.
    """

    def __init__(
        self,
        heads: Mapping[str, Head],
        encoding: Encoding,
        questions: Sequence[str],
        tables: Sequence[Table],
        for_people: bool = False,
    ) -> None:
        self.questions, self.tables = questions, tables
        self.grounds_values = grounds_values(heads)
        self.for_people = for_people = for_people or self.grounds_values
        self.optional_slots = [slot for slot in heads if slot not in CORE_SLOTS]
        self.widths = [len(table.header) if rows_position(table) is None else len(table.header) - 1 for table in tables]
        self._contexts: dict[int, Context] = {}
        self._choices: dict[object, list[tuple[float, Choice]]] = {}
        self._unconditioned: dict[str, Tensor] = {}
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
        return self._log_probabilities("aggregation", select_column=select_column[:, None])

    def where_number(self) -> Tensor:
        """[batch, 5]"""
        return self._log_probabilities("where_number")

    def where_column(self) -> Tensor:
        """[batch, columns]. Each column has its own probability, so they need not sum to 1."""
        scores = self._log_probabilities("where_column")
        return scores.masked_fill(~self._can_be_tested, PADDING_SCORE)

    def where_operator(self, columns: Tensor) -> Tensor:
        """[batch, conditions, operators], given [batch, conditions]."""
        return self._log_probabilities("where_operator", where_column=columns)

    def where_value(self, columns: Tensor, operators: Tensor) -> Tensor:
        """[batch, conditions, question tokens, 2]. A value cannot start or end inside a word."""
        scores = self._log_probabilities("where_value", where_column=columns, where_operator=operators)
        return scores.masked_fill(~self._word_edges[:, None], 2 * IMPOSSIBLE)

    def where_source(self, columns: Tensor, operators: Tensor) -> Tensor:
        """[batch, conditions, sources]. Without that slot, a value is always words of the question."""
        if not self.grounds_values:
            return torch.zeros(*columns.shape, 1)
        return self._log_probabilities("where_source", where_column=columns, where_operator=operators)

    def best_choices(self, slot: str, example: int, query: Query, context: Context) -> list[tuple[float, Choice]]:
        """An optional slot's likeliest choices for one question, given the earlier ones that `query` has made."""
        given = {name: tuple(SLOTS[name].label(query, context)) or (0,) for name in SLOTS[slot].given}
        key = (slot, example, *given.values())
        if key not in self._choices:
            repeated = {
                name: torch.tensor([choice] * len(self.questions)).clamp(min=0) for name, choice in given.items()
            }
            scores = self._log_probabilities(slot, **repeated)[example]
            self._choices[key] = self._heads[slot].best_choices(scores, _CHOICES_KEPT)
        return self._choices[key]

    def context(self, example: int) -> Context:
        if example not in self._contexts:
            listed = [[cell for cell in cells if cell >= 0] for cells in self._encoding.listed[example].tolist()]
            grounder = Grounder(self.questions[example], self.tables[example])
            self._contexts[example] = Context(grounder, self.offsets[example], listed)
        return self._contexts[example]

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
        legal[..., list(PATTERNS)] &= ~self._kinds[..., :1]
        return legal & self._can_be_tested[..., None]

    @cached_property
    def _can_be_tested(self) -> Tensor:
        """[batch, columns]: neither padding, nor the column that stands for whole rows."""
        return torch.arange(self._encoding.column_mask.shape[1]) < torch.tensor(self.widths)[:, None]

    @cached_property
    def _kinds(self) -> Tensor:
        """[batch, columns, 2]: whether a column holds numbers, and whether it holds dates or times to compare."""
        width = self._encoding.column_mask.shape[1]
        rows = [[(kind == "real", False) for kind in table.types] for table in self.tables]
        if self.for_people:
            rows = [
                [(each.kind == "number", each.holds_dates or each.holds_times) for each in table.columns]
                for table in self.tables
            ]
        return torch.tensor([row + [(False, False)] * (width - len(row)) for row in rows])

    @cached_property
    def _word_edges(self) -> Tensor:
        """[batch, question tokens, 2]: whether a token starts a word, and whether it ends one."""
        word_ids = self._encoding.word_ids.cpu()
        changes = torch.nn.functional.pad(word_ids, (1, 1), value=-1).diff() != 0
        return torch.stack([changes[:, :-1], changes[:, 1:]], dim=-1) & (word_ids >= 0)[..., None]

    def _log_probabilities(self, slot: str, **choices: Tensor) -> Tensor:
        if slot in self._unconditioned:
            return self._unconditioned[slot].clone()
        given = Choices({name: choice.to(self._encoding.summary.device) for name, choice in choices.items()})
        head = self._heads[slot]
        scores = checked_scores(head, self._states[slot], self._encoding, given)
        result = head.log_probabilities(scores, self._encoding).cpu()
        if not choices:
            self._unconditioned[slot] = result.clone()
        return result


def best_spans(values: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """From `where_value`'s scores: the best spans' scores, first tokens and last tokens, [batch, conditions, count]."""
    tokens = values.shape[2]
    backwards = torch.full((tokens, tokens), 2 * IMPOSSIBLE).tril(-1)
    pairs = values[..., :1] + values[..., None, :, 1] + backwards  # [batch, conditions, first token, last token]
    scores, positions = pairs.flatten(2).topk(min(count, tokens * tokens))
    return scores, positions // tokens, positions % tokens
