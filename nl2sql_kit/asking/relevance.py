"""Whether a question is about this table at all, and whether the table has the column that it asks for."""

import re

import torch
from torch import Tensor

from nl2sql_kit.asking.answer import Clause, Declined
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.encoders import Encoder
from nl2sql_kit.sql.query import Aggregate, Query
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.spans import Span

# Cosines between word embeddings. Below the first, two words are unrelated; above the second, near synonyms.
_RELATED, _ALIKE = 0.3, 0.45
_NOUN = "[a-z]+(?: [a-z]+)?"
_ATTRIBUTE = re.compile(
    r"(?:what|who|when|where)(?:'s| is| was| are| were) "
    rf"(?:the (?:total |average |highest |lowest )?({_NOUN}) (?:of|for|in)\b|[^?]*\S's ({_NOUN})\W*$)"
    r"|how (tall|old|heavy|long|far|big|fast)\b"
    r"|what ([a-z]+) (?:is|was|does|did)\b"
)
_COUNTED = re.compile(r"how many ([a-z]+)( (?:did|does|has) \0)?")


def doubt_about(query: Query, clauses: list[Clause], wording: Wording, encoder: Encoder) -> str:
    """A note on a doubtful reading, or nothing. Declines a question that the table cannot speak to."""
    name, counted = wording.columns[query.select_column].name, _COUNTED.search(wording.plain)
    implied = wording.implied_columns(wording.plain)
    found_a_value = bool(wording.values) or any(
        clause.in_table and (wording.columns[clause.condition.column].kind == "text" or not clause.note)
        for clause in clauses
    )
    if not (wording.mentions or found_a_value or set(implied) & set(query.columns) or (counted and not clauses)):
        words = [span.cut(wording.question) for span in wording.spans if not wording.is_filler(span)]
        if not words or _similarity(" ".join(words), name, encoder) < _ALIKE:
            raise Declined("Nothing in it matches a column or a cell of this table.")

    if query.select_column in (*implied, *(mention.column for mention in wording.mentions)):
        return ""
    if query.aggregate == Aggregate.COUNT:
        # "How many planets are there?" and "How many legs does Rex have?" look just like fair questions.
        is_suspect = counted and not wording.is_filler(Span(*counted.span(1))) and (not clauses or counted[2])
        return f'No column is called "{counted[1]}", so this counts rows.' if counted and is_suspect else ""
    asked = _ATTRIBUTE.match(wording.plain)
    span = Span(*asked.span(asked.lastindex)) if asked and asked.lastindex else None
    if span is None or wording.is_filler(span) or any(span.overlaps(clause.span) for clause in clauses):
        return ""
    attribute = span.cut(wording.question)
    if _similarity(attribute, name, encoder) < _RELATED:
        raise Declined(f'No column matches "{attribute}". The columns are: {wording.table.column_listing()}.')
    return f'"{attribute}" was read as the column "{name}".'


@torch.no_grad()
def _similarity(words: str, header: str, encoder: Encoder) -> float:
    """The highest cosine between one of the words and a word of the header."""
    embeddings = encoder.word_embeddings()
    if embeddings is None:
        return 1.0  # nothing to judge by, so the model's choice stands
    features = encoder.featurize(words, Table("", [re.sub(r"[\W_]+", " ", header)], ["text"], []))
    centre = embeddings.weight[::16].mean(0)

    def vectors(first: int, end: int) -> Tensor:
        return torch.nn.functional.normalize(embeddings.weight[features.token_ids[first:end]] - centre, dim=-1)

    question = vectors(features.question_start, features.question_start + len(features.offsets))
    return float((question @ vectors(*features.header_spans[0]).T).max())
