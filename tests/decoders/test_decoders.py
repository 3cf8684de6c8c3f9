"""Decoders on stated head scores."""

import math

import pytest
import torch

from nl2sql_kit import Batch, Engine, Example, Scorer, Table, UserError, registry
from nl2sql_kit.decoders import ConsensusDecoder, ExecutionGuidedDecoder, GreedyDecoder, JointDecoder
from nl2sql_kit.testing.common import StandInEncoder
from support import PLAYERS, query

DECODERS = [
    GreedyDecoder(),
    ExecutionGuidedDecoder(),
    ExecutionGuidedDecoder(beam_size=1),
    ExecutionGuidedDecoder(beam_size=50),
    JointDecoder(),
    ConsensusDecoder(),
]
LOW = -20.0


def stated(question, *, select, number, conditions=(), aggregate=None, table=PLAYERS):
    """A scorer whose heads give these scores. A condition is (column, operator, words, score)."""
    encoder = StandInEncoder()
    encoding = encoder(Batch.of([encoder.featurize(question, table)]))
    starts, ends = encoding.offsets[0].T.tolist()

    def scores(size, values):
        return torch.tensor([[values.get(index, LOW) for index in range(size)]])

    width = len(table.header)
    where, operators, spans = {}, torch.full((width, 4), LOW), torch.full((width, 4, len(starts), 2), LOW)
    for column, operator, words, score in conditions:
        where[column] = max(where.get(column, LOW), score + 3)
        operators[column, operator] = max(operators[column, operator], score)
        first, last = (words, words) if isinstance(words, str) else words
        spans[column, operator, starts.index(question.index(first)), 0] = score
        spans[column, operator, ends.index(question.index(last) + len(last)), 1] = score
    outputs = {
        "select_column": lambda given: scores(width, select),
        "aggregation": lambda given: scores(6, aggregate or {0: 0.0}),
        "where_number": lambda given: scores(5, number),
        "where_column": lambda given: scores(width, where),
        "where_operator": lambda given: operators[given.where_columns],
        "where_value": lambda given: spans[given.where_columns, given.where_operators],
    }
    methods = {
        slot: {"prepare": lambda self, encoding: None, "score": lambda self, state, given, of=of: of(given)}
        for slot, of in outputs.items()
    }
    heads = {slot: type("Stated", (registry.heads[slot].base,), methods[slot])() for slot in outputs}
    return Scorer(heads, encoding, [question], [table])


def decode(decoder, scorer):
    (prediction,) = decoder.decode(scorer, [Engine(scorer.tables[0])])
    return prediction


@pytest.mark.parametrize("decoder", DECODERS)
class TestEveryDecoder:
    def test_two_conditions_with_values_cut_from_the_question(self, decoder):
        conditions = [(1, 0, "Red Foxes", 0), (2, 1, "5", 0)]
        found = decode(
            decoder,
            stated("Which Red Foxes player scored over 5?", select={0: 0}, number={2: 0}, conditions=conditions),
        )
        assert found.query == query(0, 0, [[1, 0, "Red Foxes"], [2, 1, "5"]])
        assert Engine(PLAYERS).execute(found.query) == ["Ada Vale"]
        assert 0.8 < found.confidence <= 1

    def test_three_columns(self, decoder):
        table = PLAYERS.with_columns([0, 1, 2])
        scorer = stated("Who scored 7 points?", select={0: 0}, number={1: 0}, conditions=[(2, 0, "7", 0)], table=table)
        assert Engine(table).execute(decode(decoder, scorer).query) == ["Bo Lind"]

    def test_one_column_and_a_wish_for_four_conditions(self, decoder):
        scorer = stated(
            "Bo Lind?",
            select={0: 0},
            number={4: 0, 1: -1},
            conditions=[(0, 0, "Bo Lind", 0)],
            table=PLAYERS.with_columns([0]),
        )
        assert decode(decoder, scorer).query.conditions[0] == (0, 0, "Bo Lind")

    def test_no_placeholder_no_average_of_text_and_no_backward_span(self, decoder):
        conditions = [(2, 3, "7", 0), (2, 0, ("points", "Who"), -1), (2, 0, "7", -1.1)]
        scorer = stated(
            "Who scored 7 points?",
            select={0: 0},
            aggregate={5: 0, 4: 0, 1: 0, 2: 0, 3: -3},
            number={1: 0},
            conditions=conditions,
        )
        found = decode(decoder, scorer).query
        assert (found.select_column, found.aggregate) == (0, 3)
        assert all(each.operator == 0 and each.value for each in found.conditions)


def test_greedy_confidence_is_the_product_of_the_heads():
    scorer = stated("Who scored 7?", select={0: 0, 1: 0}, number={1: 0}, conditions=[(2, 0, "7", 0)])
    assert decode(GreedyDecoder(), scorer).confidence == pytest.approx(0.5 / (1 + math.exp(-3)), rel=1e-4)


MISPLACED = {"select": {2: 0}, "number": {1: 0}, "conditions": [(0, 0, "Blue Owls", 0), (1, 0, "Blue Owls", -1)]}


@pytest.mark.parametrize(
    ("decoder", "column"), [(GreedyDecoder(), 0), (ExecutionGuidedDecoder(), 1), (JointDecoder(), 1)]
)
def test_execution_moves_a_value_to_its_column(decoder, column):
    assert decode(decoder, stated("Points of Blue Owls?", **MISPLACED)).query == query(2, 0, [[column, 0, "Blue Owls"]])


@pytest.mark.parametrize(("decoder", "column"), [(ExecutionGuidedDecoder(), 0), (JointDecoder(), 1)])
def test_under_count_only_joint_sees_an_empty_result(decoder, column):
    assert (
        decode(decoder, stated("Count Blue Owls", aggregate={3: 0}, **MISPLACED)).query.conditions[0].column == column
    )


@pytest.mark.parametrize("decoder", [ExecutionGuidedDecoder(), JointDecoder()])
def test_words_are_not_numbers(decoder):
    scorer = stated(
        "Who is under abc or 10?", select={0: 0}, number={1: 0}, conditions=[(2, 2, "abc", 0), (2, 2, "10", -1)]
    )
    assert decode(decoder, scorer).query == query(0, 0, [[2, 2, "10"]])


def test_an_unreadable_database_is_an_error():
    engine = Engine(PLAYERS)
    engine.database.close()
    with pytest.raises(UserError, match="cannot be used"):
        ExecutionGuidedDecoder().decode(stated("Points of Blue Owls?", **MISPLACED), [engine])


def test_joint_keeps_a_value_that_is_absent():
    scorer = stated("What team is Acme in?", select={1: 0}, number={1: 0, 0: -3}, conditions=[(0, 0, "Acme", 0)])
    found = decode(JointDecoder(), scorer)
    assert [each.query for each in found.candidates[:2]] == [query(1, 0, [[0, 0, "Acme"]]), query(1)]
    assert "no rows match" in found.candidates[0].evidence
    assert found.candidates[0].probability > found.candidates[1].probability


def test_joint_uses_a_column_twice_for_a_range_but_not_for_two_equalities():
    scorer = stated(
        "Who is between 5 and 15?", select={0: 0}, number={2: 0}, conditions=[(2, 1, "5", 0), (2, 2, "15", 0)]
    )
    assert decode(JointDecoder(), scorer).query == query(0, 0, [[2, 1, "5"], [2, 2, "15"]])
    scorer = stated(
        "Red Foxes, Blue Owls",
        select={0: 0},
        number={2: 0, 1: -1},
        conditions=[(1, 0, "Red Foxes", 0), (1, 0, "Blue Owls", 0)],
    )
    assert len(decode(JointDecoder(), scorer).query.conditions) == 1


@pytest.mark.parametrize(("gold", "keeps_it"), [(query(1, 0, [[0, 0, "Acme"]]), True), (query(1), False)])
def test_joint_learns_its_penalties_and_confidence(gold, keeps_it):
    scorer = stated("What team is Acme in?", select={1: 0}, number={1: 0, 0: -1}, conditions=[(0, 0, "Acme", 0)])
    fitted = JointDecoder().fit([(scorer, [Engine(PLAYERS)], [Example("", PLAYERS, gold).gold])] * 200)
    decoder = JointDecoder()
    decoder.load(fitted)
    found = decode(decoder, scorer)
    assert (fitted["penalties"]["absent_values"] < 1, found.query) == (keeps_it, gold)
    assert found.confidence > 0.95


GAMES = Table(
    "games",
    ["Home team", "Home team score", "Venue", "Crowd size"],
    ["text", "text", "text", "real"],
    [["Leeds", "12.7 (79)", "Elm Park", 900], ["York", "9.4 (58)", "Elm Park", 400], ["Hull", "3.1 (19)", "Dock", 70]],
)
AT_DOCK = {"number": {1: 0}, "conditions": [(2, 0, "Dock", 0)]}


@pytest.mark.parametrize(
    ("question", "scores", "expected"),
    [
        ("Home team score at Dock?", {"select": {0: 0, 1: -0.5}, **AT_DOCK}, query(1, 0, [[2, 0, "Dock"]])),
        ("The crowd at Dock?", {"select": {0: 0, 3: -0.5}, **AT_DOCK}, query(3, 0, [[2, 0, "Dock"]])),
        (
            "Crowd size for York at Elm Park?",
            {"select": {3: 0}, "number": {1: 0, 2: -0.5}, "conditions": [(0, 0, "York", -1), (2, 0, "Elm Park", 0)]},
            query(3, 0, [[0, 0, "York"], [2, 0, "Elm Park"]]),
        ),
        (
            "How many points at Dock?",
            {"select": {1: 0}, "aggregate": {3: 0, 0: -0.5}, **AT_DOCK},
            query(1, 0, [[2, 0, "Dock"]]),
        ),
    ],
    ids=["header", "word", "cell", "figures"],
)
def test_consensus_lets_the_wording_settle_a_close_call(question, scores, expected):
    scorer = stated(question, table=GAMES, **scores)
    assert decode(JointDecoder(), scorer).query != expected
    assert decode(ConsensusDecoder(), scorer).query == expected


@pytest.mark.parametrize(("venue", "aggregate"), [("Dock", 4), ("Elm Park", 3)])
def test_consensus_pools_aggregates_only_where_they_give_one_answer(venue, aggregate):
    scorer = stated(
        f"Total number of people at {venue}?",
        select={3: 0},
        aggregate={3: 0, 4: -0.2, 0: -0.3, 1: -0.4},
        number={1: 0},
        conditions=[(2, 0, venue, 0)],
        table=GAMES,
    )
    found = decode(ConsensusDecoder(), scorer)
    assert decode(JointDecoder(), scorer).query.aggregate == 3
    assert found.query.aggregate == aggregate
    assert (found.confidence > 0.5) == (venue == "Dock")
    assert sorted(each.query.aggregate for each in found.candidates) == [0, 1, 3, 4]


@pytest.mark.parametrize("column", [0, 3])
def test_consensus_learns_how_much_the_wording_counts(column):
    scorer = stated("The crowd at Dock?", select={0: 0, 3: -0.5}, table=GAMES, **AT_DOCK)
    gold = query(column, 0, [[2, 0, "Dock"]])
    decoder = ConsensusDecoder()
    decoder.load(ConsensusDecoder().fit([(scorer, [Engine(GAMES)], [gold])] * 200))
    assert decode(decoder, scorer).query == gold
