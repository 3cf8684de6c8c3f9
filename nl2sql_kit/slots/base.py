"""What declares a slot, and what a declaration can see of an example."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from nl2sql_kit.grounding import Grounder
from nl2sql_kit.sql.query import Query
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import ROWS, rows_position
from nl2sql_kit.text.spans import Span

PADDING = -1  # in labels: nothing is here
UNKNOWN = -2  # in labels: something is here, but the example does not teach what

Choice = Sequence[int]  # positions in a head's scores; most slots choose one


@dataclass(frozen=True)
class Context:
    """One question and its table as the encoder saw them. Queries number their columns as `table` does."""

    grounder: Grounder
    offsets: Sequence[Sequence[int]]  # per question token: its first character, and the one after its last
    listed: Sequence[Sequence[int]]  # per column: the cells that the encoder showed, as positions in `distinct`
    spans: Sequence[Span | None] = ()  # per condition: where the question spells its value

    @property
    def question(self) -> str:
        return self.grounder.question

    @property
    def table(self) -> Table:
        return self.grounder.table

    def position(self, column: int) -> int:
        """A query's column, as a position in a head's scores."""
        return len(self.table.header) - 1 if column == ROWS else column

    def column(self, position: int) -> int:
        """The reverse of `position`."""
        return ROWS if position == rows_position(self.table) else position

    def tokens(self, span: Span | None) -> list[int]:
        return [token for token, offsets in enumerate(self.offsets) if span and span.overlaps(Span(*offsets))]


def _always(query: Query) -> bool:
    return True


@dataclass(frozen=True)
class Slot:
    name: str  # its key under "heads" in a config
    head: Any  # its heads' base class, or "module:Class" so that it is imported only when needed
    label: Callable[[Query, Context], Choice]  # the choice that a gold query makes
    read: Callable[[Query], Hashable]  # its part of a query; the slot is right where two queries agree in this
    # The query with a choice written in, or None if that is illegal. Decoders write SQLova's six themselves.
    write: Callable[[Query, Choice, Context], Query | None] | None = None
    describe: Callable[[Choice, Context], str] | None = None  # a choice in words, for `explain`
    given: tuple[str, ...] = ()  # the earlier slots whose choices its head is told
    applies: Callable[[Query], bool] = _always  # where it does not, it has no label and nothing is written
    title: str = ""  # in reports, if shorter than its name
    needs_rows: bool = False  # it can choose whole rows, so the encoder is shown a column that stands for them

    @classmethod
    def of_labels(cls, name: str, head: Any, labels: Sequence[str], given: Sequence[str] = ()) -> "Slot":
        """A slot that chooses one of some labels, and keeps it in `query.extra[name]`."""

        def label(query: Query, context: Context) -> Choice:
            return [labels.index(query.extra[name]) if query.extra.get(name) in labels else UNKNOWN]

        return cls(
            name,
            head,
            label,
            read=lambda query: query.extra.get(name),
            write=lambda query, choice, _: replace(query, extra={**query.extra, name: labels[choice[0]]}),
            describe=lambda choice, _: labels[choice[0]],
            given=tuple(given),
        )

    def is_used_by(self, query: Query) -> bool:
        """Whether the query says anything that a model without this slot could not."""
        return self.read(query) != self.read(_PLAINEST)


_PLAINEST = Query(0)
