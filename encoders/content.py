"""An encoder that also sees column types, and which cells and headers the question mentions."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from nl2sql_kit import registry
from nl2sql_kit.encoders.encoding import Encoding
from nl2sql_kit.encoders.features import MATCH_FLAGS, Batch, Features
from nl2sql_kit.encoders.transformer import Dropout, TransformerEncoder
from nl2sql_kit.tables.cell_index import Closeness, Match, find_matches
from nl2sql_kit.tables.mentions import named_shares, word_mentions
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.spans import Span

CELL_PIECES = 4  # of a column's best match, shown after its header
_KINDS = {"text": 1, "number": 2, "date": 3}
# How many values each tag has. Tag 0, the segment, belongs to the transformer, and value 0 always means "nothing".
TAG_SIZES = {
    "value": 1 + 2 * len(Closeness),  # a question piece starts or continues a match, and how closely
    "mention": 3,  # a question piece is a word of a header that is partly or fully named
    "shape": 4,  # a question word is capitalised, in capitals, or holds a digit
    "kind": 1 + len(_KINDS),  # a header's column holds text, numbers or dates
    "named": 3,  # a header is partly or fully named
    "matched": 1 + 2 * len(Closeness),  # a header's column has a match, or this piece is that cell's
}


@registry.encoder.register("content")
class ContentEncoder(TransformerEncoder):
    """SQLova's layout, plus learned tags on every token and a matched cell after each header."""

    tag_sizes: ClassVar[dict[str, int]] = TAG_SIZES
    _most_cell_pieces = CELL_PIECES

    def __init__(
        self,
        *,
        model: str = "sentence-transformers/all-MiniLM-L6-v2",
        matching: bool = True,
        layers: PositiveInt = 1,
        freeze: bool = False,
        dropout: Dropout | None = 0.0,
        pretrained: bool = True,
    ) -> None:
        super().__init__(model=model, layers=layers, freeze=freeze, dropout=dropout, pretrained=pretrained)
        self.reads_cells = matching
        self._first_rows = [0, *accumulate(self.tag_sizes.values())]
        # Zero at first, so that training starts from the pretrained model's own behaviour.
        self.tag_vectors = nn.Parameter(torch.zeros(self._first_rows[-1], self.word_embeddings().embedding_dim))
        self.mixer = ColumnMixer(self.output_size)

    def featurize(self, question: str, table: Table) -> Features:
        pieces = self.splitter.split(question)
        matches = find_matches(question, table) if self.reads_cells else []
        # Best last, so that it wins wherever matches compete.
        matches = sorted(matches, key=lambda match: (match.closeness != Closeness.PARTIAL, _length(match)))
        best = {match.column: match for match in matches}
        headers = [self.splitter.ids(name) for name in table.header]
        cells = {column: self.splitter.ids(match.cell)[:CELL_PIECES] for column, match in best.items()}
        listed = self.listed_cells(question, table)
        listings = {column: [piece for _, cell in listing for piece in cell] for column, listing in listed.items()}
        shown = [header + listings.get(column, []) + cells.get(column, []) for column, header in enumerate(headers)]
        features = self.lay_out(pieces, shown)

        tags = {name: [0] * len(features.token_ids) for name in self.tag_sizes}

        def tag(name: str, first: int, count: int, value: int) -> None:
            tags[name][first : first + count] = [value] * count

        starts = [start for start, _ in pieces.offsets]

        def tokens_of(span: Span) -> range:
            return range(bisect_right(starts, span.start) - 1, bisect_left(starts, span.end))

        located = [(match, tokens_of(match.span)) for match in matches]
        features.matches = [(match.column, found[0], found[-1], int(match.closeness)) for match, found in located]
        for match, found in located:
            tag("value", 1 + found[0], len(found), 2 + 2 * match.closeness)
            tag("value", 1 + found[0], 1, 1 + 2 * match.closeness)

        naming = list(map(_naming, named_shares(question, table)))
        mentions = word_mentions(question, table)
        features.mentions = [(column, token) for column, span in mentions for token in tokens_of(span)]
        for column, token in features.mentions:
            tags["mention"][1 + token] = max(tags["mention"][1 + token], naming[column])
        tags["shape"][1 : 1 + len(starts)] = [_shape(question[start:end]) for start, end in pieces.offsets]

        for index, (first, end) in enumerate(features.header_spans):
            kind = table.columns[index].kind if self.reads_cells or table.types[index] == "real" else "text"
            tag("kind", first, end - first, _KINDS[kind])
            tag("named", first, len(headers[index]), naming[index])
            if index in best:
                tag("matched", first, len(headers[index]), 1 + 2 * best[index].closeness)
                tag("matched", end - len(cells[index]), len(cells[index]), 2 + 2 * best[index].closeness)
        features.header_spans = [
            (first, first + len(header)) for (first, _), header in zip(features.header_spans, headers, strict=True)
        ]
        features.cells = []
        for column, listing in listed.items():
            _, end = features.header_spans[column]
            for position, cell in listing:
                features.cells.append((column, end, end + len(cell), position))
                end += len(cell)
        for more in self.more_tags(question, table, features):
            tag(*more)
        features.tags = [*features.tags, *tags.values()]
        return features

    def listed_cells(self, question: str, table: Table) -> dict[int, list[tuple[int, list[int]]]]:
        """For a subclass: by column, more cells to show, each as its position in `distinct` and its pieces."""
        return {}

    def more_tags(self, question: str, table: Table, features: Features) -> Iterable[tuple[str, int, int, int]]:
        """For a subclass: tags of its own, each as its name, first position, number of tokens and value."""
        return ()

    def embed_words(self, batch: Batch) -> Tensor:
        values = batch.tags[:, 1:].mT  # [batch, tokens, kinds of tag]
        rows = values + values.new_tensor(self._first_rows[:-1])
        chosen = self.tag_vectors.new_zeros(*values.shape[:2], len(self.tag_vectors))
        chosen.scatter_(-1, rows, (values > 0).to(chosen.dtype))  # [batch, tokens, tag values]
        return super().embed_words(batch) + chosen @ self.tag_vectors

    def forward(self, batch: Batch) -> Encoding:
        encoding = super().forward(batch)
        encoding.columns, encoding.attention = self.mixer(encoding)
        return encoding


class ColumnMixer(nn.Module):
    """Lets each column gather the question tokens that concern it, once for all heads."""

    def __init__(self, size: int, hidden_size: int = 256, key_size: int = 64) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(size, key_size), nn.Linear(size, key_size, bias=False)
        self.link_bias = nn.Parameter(torch.ones(MATCH_FLAGS + 1))
        self.hidden = nn.Linear(2 * size + MATCH_FLAGS + 1, hidden_size)
        self.from_summary = nn.Linear(size, hidden_size, bias=False)
        self.output = nn.Linear(hidden_size, size)

    def forward(self, encoding: Encoding) -> tuple[Tensor, Tensor]:
        """The new columns, [batch, columns, size], and their attention, [batch, columns, question tokens]."""
        query, key = self.query(encoding.columns), self.key(encoding.question)
        scores = query @ key.mT * key.shape[-1] ** -0.5 + (encoding.links * self.link_bias).sum(-1)
        weights = scores.masked_fill(~encoding.question_mask[:, None], -torch.inf).softmax(-1)
        context = weights @ encoding.question  # [batch, columns, size]
        hidden = self.hidden(torch.cat([encoding.columns, context, encoding.links.amax(2)], dim=-1))
        mixed = self.output(functional.silu(hidden + self.from_summary(encoding.summary)[:, None]))
        return encoding.columns + mixed, weights


def _naming(share: float) -> int:
    """0 if the question uses none of a header's words, 1 if it uses some, and 2 if all."""
    if share == 0:
        return 0
    return 2 if share == 1 else 1


def _length(match: Match) -> tuple[int, int]:
    return match.span.end - match.span.start, -match.closeness


@lru_cache(maxsize=1 << 16)
def _shape(piece: str) -> int:
    if any(map(str.isdigit, piece)):
        return 3
    return 2 if len(piece) > 1 and piece.isupper() else int(piece[:1].isupper())
