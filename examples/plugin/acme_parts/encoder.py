import zlib

from torch import nn

from nl2sql_kit import Batch, Encoder, Encoding, Features, Table
from nl2sql_kit.text import word_spans, words


class ConvolutionEncoder(Encoder):
    """Hashed words through convolutions: no transformer, no download and no vocabulary to store."""

    def __init__(self, *, size: int = 96, layers: int = 3, buckets: int = 8192) -> None:
        super().__init__()
        self.output_size, self.buckets = size, buckets
        self.words, self.roles = nn.Embedding(buckets, size), nn.Embedding(4, size)
        self.layers = nn.ModuleList(nn.Conv1d(size, size, kernel_size=5, padding=2) for _ in range(layers))

    def featurize(self, question: str, table: Table) -> Features:
        spans = word_spans(question)
        asked = [span.cut(question).lower() for span in spans]
        tokens, header_spans = list(asked), []
        for name in table.header:
            header = words(name.lower()) or [""]
            header_spans.append((len(tokens), len(tokens) + len(header)))
            tokens += header
        # A token's role: whether it is in a header, and whether the question and a header share it.
        shared = set(asked) & set(tokens[len(asked) :])
        roles = [1 if token in shared else 0 for token in asked]
        roles += [3 if token in shared else 2 for token in tokens[len(asked) :]]
        token_ids = [zlib.crc32(token.encode()) % self.buckets for token in tokens]
        return Features(token_ids, 0, spans, list(range(len(spans))), header_spans, tags=[roles])

    def forward(self, batch: Batch) -> Encoding:
        mask = batch.token_mask[..., None]  # [batch, tokens, 1]
        vectors = self.words(batch.token_ids) + self.roles(batch.tags[:, 0])  # [batch, tokens, size]
        for layer in self.layers:
            vectors = vectors + layer((vectors * mask).mT).mT.relu()
        encoding = Encoding(vectors, batch)
        encoding.summary = (vectors * mask).sum(1) / mask.sum(1)  # [batch, size]
        return encoding
