"""The optional slots: what a gold query teaches is what decoding writes, and decoders give only legal queries."""

from dataclasses import replace

import pytest
import torch

from nl2sql_kit import Engine, Operator, Query, registry
from nl2sql_kit.config.components import Component
from nl2sql_kit.config.schema import Config, Heads
from nl2sql_kit.data.alignment import align_grounded
from nl2sql_kit.data.readers import OfficeReader
from nl2sql_kit.grounding import Grounder
from nl2sql_kit.model.labels import labelled_features
from nl2sql_kit.model.network import Model
from nl2sql_kit.model.predictor import Predictor
from nl2sql_kit.model.wide_tables import fitted
from nl2sql_kit.slots import CORE_SLOTS, SLOTS, UNKNOWN, Context
from nl2sql_kit.sql.equality import identity

OPTIONAL = [slot for slot in SLOTS if slot not in CORE_SLOTS]


@pytest.fixture(scope="module")
def examples():
    return [each for each in OfficeReader().read("train")[::11] if each.query]


@pytest.fixture(scope="module")
def encoder(tiny_bert):
    return registry.encoder.get("categories")(model=str(tiny_bert))


def test_writing_each_label_gives_the_gold_query_back(encoder, examples):
    rebuilt = 0
    for example in examples:
        features, labels = labelled_features(encoder, SLOTS, example)
        table, _ = fitted(encoder, example, SLOTS)
        listed = [[each[3] for each in features.cells if each[0] == column] for column in range(len(table.header))]
        context = Context(Grounder(example.question, table), features.offsets, listed, align_grounded(example))
        gold = example.gold
        query = Query(gold.select_column, gold.aggregate, tuple(each._replace(value="") for each in gold.conditions))
        for name in OPTIONAL:
            if query and SLOTS[name].applies(query) and labels[name] != [UNKNOWN]:
                query = SLOTS[name].write(query, [max(choice, 0) for choice in labels[name]], context)
        rebuilt += query is not None and identity(query) == identity(gold)
    assert rebuilt / len(examples) > 0.97


@pytest.mark.parametrize("decoder", ["greedy", "execution_guided", "joint", "consensus"])
def test_untrained_heads_still_give_legal_queries(encoder, examples, decoder):
    heads = Heads.model_validate({slot: Component(name="light") for slot in SLOTS})
    shapes = set()
    for seed in range(3):
        torch.manual_seed(seed)
        model = Model(Config(data=Component(name="office"), heads=heads), encoder, len(Operator))
        for weight in model.head.parameters():
            torch.nn.init.normal_(weight, std=0.5)
        asked = examples[seed::40]
        for example, prediction in zip(
            asked, Predictor(model, registry.decoder.get(decoder)()).predict(asked), strict=True
        ):
            query = prediction.query
            # Words that only the person can settle, such as a month without its year, stay as they were written.
            settled = tuple(each for each in query.conditions if not example.table.columns[each.column].holds_dates)
            Engine(example.table).execute(replace(query, conditions=settled))
            shapes |= {slot for slot in OPTIONAL if SLOTS[slot].is_used_by(query)}
    assert len(shapes) >= 4


def test_wikisql_teaches_no_aggregate(encoder, wikisql):
    for example in registry.reader.get("wikisql_conditions")(path=wikisql, questions=40).read("dev"):
        _, labels = labelled_features(encoder, SLOTS, example)
        assert labels["aggregation"] == labels["select_items"] == labels["order_by"] == [UNKNOWN]
        assert labels["where_number"] == [len(example.gold.conditions)]
        assert (labels["select_column"] == [UNKNOWN]) == bool(example.gold.aggregate)


def test_the_encoder_sees_the_tables_name_and_headers_as_words(encoder, examples):
    table = replace(examples[0].table.with_columns([0, 1]), id="sales_log", header=["unitPrice", "HTTPCode_v2"])
    example = replace(examples[0], table=table)
    assert fitted(encoder, example, SLOTS)[0].header == ["unit Price", "HTTP Code v2", "sales log"]
    assert fitted(encoder, example, CORE_SLOTS)[0] is table
