import torch

from nl2sql_kit import Batch, Encoding, TransformerEncoder, registry


@registry.encoder.register("per_column")
class PerColumnEncoder(TransformerEncoder):
    """In the style of HydraNet: the transformer reads the question once for each column, with that header alone."""

    def __init__(self, *, model: str = "sentence-transformers/all-MiniLM-L6-v2", pretrained: bool = True) -> None:
        super().__init__(model=model, layers=1, pretrained=pretrained)

    def forward(self, batch: Batch) -> Encoding:
        examples, columns = batch.column_mask.nonzero().T  # each [pairs]
        positions = torch.arange(batch.token_ids.shape[1], device=examples.device)
        first, separator = batch.header_spans[examples, columns].T[..., None]  # each [pairs, 1]
        # Everything before the first header, then this header with the separator that follows it.
        in_question = positions < batch.header_spans[examples, :1, 0]
        kept = in_question | ((first <= positions) & (positions <= separator))  # [pairs, tokens]
        sources = kept.argsort(dim=1, descending=True, stable=True)[:, : int(kept.sum(1).max())]
        mask = kept.gather(1, sources)  # [pairs, a pair's tokens]
        token_ids = batch.token_ids[examples[:, None], sources]
        pairs = self.transformer(token_ids, attention_mask=mask).last_hidden_state  # [pairs, a pair's tokens, size]

        # Back into the batch's layout, where a token of the question is its mean over the columns.
        places = (examples[:, None].expand_as(sources)[mask], sources[mask])
        sums = pairs.new_zeros(*batch.token_ids.shape, self.output_size).index_put(places, pairs[mask], accumulate=True)
        counts = pairs.new_zeros(*batch.token_ids.shape, 1).index_put(places, pairs.new_ones(1), accumulate=True)
        encoding = Encoding(sums / counts.clamp(min=1), batch)
        blank = pairs.new_zeros(*batch.column_mask.shape, self.output_size)
        encoding.columns = blank.index_put((examples, columns), pairs[:, 0])  # each pair's start token
        return encoding
