"""The contract of a decoder, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from nl2sql_kit.decoders.scorer import Scorer
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.query import Query
from nl2sql_kit.text.spans import Span


@dataclass(frozen=True, slots=True)
class Candidate:
    query: Query
    probability: float
    spans: tuple[Span, ...] = ()  # where the question spells each condition's value
    evidence: str = ""  # what execution said of it


@dataclass(frozen=True, slots=True)
class Prediction:
    candidates: Sequence[Candidate]  # the chosen one first
    confidence: float

    @classmethod
    def of(cls, chosen: Candidate, *others: Candidate) -> "Prediction":
        """A prediction whose confidence is the chosen query's probability."""
        return cls((chosen, *others), chosen.probability)

    @property
    def query(self) -> Query:
        return self.candidates[0].query

    def renumbered(self, new_index: Sequence[int]) -> "Prediction":
        candidates = [replace(each, query=each.query.renumbered(new_index)) for each in self.candidates]
        return Prediction(candidates, self.confidence)


class Decoder(ABC):
    fills_optional_slots = False  # if not, each one's likeliest legal choice is written into its queries afterwards

    @abstractmethod
    def decode(self, scorer: Scorer, engines: Sequence[Engine]) -> list[Prediction]:
        """One prediction for each question of the batch. `engines[i]` runs queries on question i's table."""

    def fit(self, batches: Iterable[tuple[Scorer, Sequence[Engine], Sequence[Query]]]) -> dict[str, Any]:
        """Learn from held-out questions and their gold queries. The run stores the result, as JSON, for `load`."""
        return {}

    def load(self, fitted: dict[str, Any]) -> None:  # noqa: B027 - most decoders have nothing to fit
        """Take up what `fit` returned."""
