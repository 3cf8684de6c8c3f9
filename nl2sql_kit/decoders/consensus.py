"""The `joint` decoder, with the question's wording as more evidence and a vote on the answer."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from nl2sql_kit import registry
from nl2sql_kit.decoders.doubts import Doubts, Mentions
from nl2sql_kit.decoders.joint import JointDecoder, Ranking
from nl2sql_kit.decoders.scorer import Scorer
from nl2sql_kit.decoders.search import Hypothesis
from nl2sql_kit.sql.engine import Engine


@registry.decoder.register("consensus")
class ConsensusDecoder(JointDecoder):
    """As `joint`, but a query should use what the question names, and rivals with the same answer support it."""

    unfitted: ClassVar[Mapping[str, float]] = {**JointDecoder.unfitted, **dict.fromkeys(Doubts._fields, 1.0)}

    def _search(self, scorer: Scorer, engines: Sequence[Engine]) -> Iterator[list[Hypothesis]]:
        for question, table, found in zip(
            scorer.questions, scorer.tables, super()._search(scorer, engines), strict=True
        ):
            mentions = Mentions(question, table)
            yield [each._replace(more_evidence=mentions.doubts_about(each)) for each in found]

    def _ranked(self, hypotheses: list[Hypothesis]) -> Ranking:
        """First the query with the best chance of being right plus that of giving the right answer."""
        ranked = super()._ranked(hypotheses)
        votes: dict[object, float] = defaultdict(float)
        for probability, each in ranked:
            votes[each.answer_key] += probability
        winner = max(ranked, key=lambda pair: pair[0] + votes[pair[1].answer_key])
        return [winner, *(pair for pair in ranked if pair is not winner)]
