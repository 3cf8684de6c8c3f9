"""SQLova's BiLSTM, over sequences of different lengths."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from nl2sql_kit.encoders.stock import is_stock

State = tuple[Tensor, Tensor]  # hidden and cell, each [layers * 2, sequences, size / 2]

_DIRECTIONS = torch.tensor([[0], [1]])
_ROW_BLOCK = 64  # bf16 kernels are compiled per shape, so row counts are rounded up to keep the shapes few


class Packing:
    """Orders tokens step by step, longest sequence first, so that the sequences still running are always a prefix."""

    def __init__(self, lengths: Tensor) -> None:
        device, lengths = lengths.device, lengths.cpu()  # one wait for a GPU, rather than one for each size below
        ends, steps = lengths.cumsum(0), torch.arange(int(lengths.max()))
        layout: Any = pack_padded_sequence(steps.expand(len(lengths), -1), lengths, True, enforce_sorted=False)
        forwards, backwards = (ends - lengths)[:, None] + steps, ends[:, None] - 1 - steps
        running = (steps < lengths[layout.sorted_indices, None]).T  # [steps, sequences]
        # [2, tokens]: the token that each direction reads at each packed position, and the reverse.
        reads = torch.stack([each[layout.sorted_indices].T[running] for each in (forwards, backwards)])
        self.reads, self.writes = reads.to(device), reads.argsort(1).to(device)
        self.ends, self.layout = ends.to(device), layout.to(device)  # `ends` is [sequences]


class BiLSTM(nn.Module):
    def __init__(self, input_size: int, size: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size, size // 2, layers, dropout=dropout if layers > 1 else 0, bidirectional=True)

    def forward(self, tokens: Tensor, packing: Packing, state: State | None = None) -> Tensor:
        """[tokens, size], from [tokens, input_size], in which one sequence follows another with no padding."""
        if tokens.device.type == "cpu" and is_stock(self.lstm, [nn.LSTM]):
            return self.stepwise(tokens, packing, state)
        return self.native(tokens, packing, state)

    def native(self, tokens: Tensor, packing: Packing, state: State | None = None) -> Tensor:
        output, _ = self.lstm(PackedSequence(tokens[packing.reads[0]].float(), *packing.layout[1:]), state)
        return output.data[packing.writes[0]]

    def stepwise(self, tokens: Tensor, packing: Packing, state: State | None = None) -> Tensor:
        """The same as `native`, which on a CPU spends most of its time in autograd's bookkeeping."""
        lstm, count = self.lstm, len(tokens)
        weights: Any = lstm.all_weights  # [layers * 2][input, hidden, input bias, hidden bias]
        zeros = torch.zeros(len(weights), len(packing.ends), lstm.hidden_size)
        hidden, cell = (each[:, packing.layout.sorted_indices] for each in state or (zeros, zeros))
        tokens = functional.pad(tokens, (0, 0, 0, -count % _ROW_BLOCK))
        for first in range(0, len(weights), 2):
            both = slice(first, first + 2)
            for_input, for_hidden, *biases = (torch.stack(pair) for pair in zip(*weights[both], strict=True))
            tokens = functional.dropout(tokens, lstm.dropout, self.training and first > 0)
            gates = functional.linear(tokens, for_input.flatten(0, 1).to(tokens.dtype)).float()
            gates = gates.view(2 * len(tokens), -1).index_select(0, (2 * packing.reads + _DIRECTIONS).flatten())
            gates = gates.view(2, count, -1) + (biases[0] + biases[1])[:, None]
            outputs = _Steps.apply(gates, for_hidden, hidden[both], cell[both], packing.layout.batch_sizes.tolist())
            tokens = outputs.flatten(0, 1).index_select(0, (packing.writes + count * _DIRECTIONS).T.flatten())
            tokens = tokens.view(count, -1)  # [tokens, size]
        return tokens


class _Steps(torch.autograd.Function):
    """One layer's recurrence, both directions at once. Tensors are [2, packed tokens or sequences, ...]."""

    @staticmethod
    def forward(context: Any, gates: Tensor, weight: Tensor, hidden: Tensor, cell: Tensor, sizes: list[int]) -> Tensor:
        size, steps = hidden.shape[-1], []
        for step in gates.split(sizes, dim=1):
            previous_hidden, previous_cell = hidden[:, : step.shape[1]], cell[:, : step.shape[1]]
            step = torch.baddbmm(step, previous_hidden, weight.mT)
            candidate = step[..., 2 * size : 3 * size].tanh()
            keep_new, keep_old, _, show = step.sigmoid_().chunk(4, dim=-1)
            cell = (keep_old * previous_cell).addcmul_(keep_new, candidate)
            squashed = cell.tanh()
            hidden = show * squashed
            steps.append((hidden, step, candidate, squashed, previous_hidden, previous_cell))
        outputs, *kept = (torch.cat(parts, dim=1) for parts in zip(*steps, strict=True))
        context.save_for_backward(weight, *kept)
        context.sizes = sizes
        return outputs

    @staticmethod
    def backward(context: Any, by_outputs: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        weight, opened, candidate, squashed, previous_hidden, previous_cell = context.saved_tensors
        keep_new, keep_old, _, show = opened.chunk(4, dim=-1)
        # Every factor that does not depend on a later step, for all steps at once: [2, tokens, 4 gates, size].
        by_gates = torch.stack(
            [
                candidate * keep_new * (1 - keep_new),
                previous_cell * keep_old * (1 - keep_old),
                keep_new * (1 - candidate.square()),
                squashed * show * (1 - show),
            ],
            dim=2,
        )
        by_hidden, by_cell = torch.zeros(2, 2, context.sizes[0], candidate.shape[-1])
        parts = (
            each.split(context.sizes, dim=1) for each in (by_outputs, by_gates, show * (1 - squashed**2), keep_old)
        )
        for by_output, by_step, into_cell, forget in reversed(list(zip(*parts, strict=True))):
            own_hidden, own_cell = by_hidden[:, : by_step.shape[1]], by_cell[:, : by_step.shape[1]]
            own_cell.addcmul_(own_hidden.add_(by_output), into_cell)
            by_step.mul_(torch.stack([own_cell, own_cell, own_cell, own_hidden], dim=2))
            own_cell.mul_(forget)
            own_hidden.copy_(by_step.flatten(2).bmm(weight))
        return by_gates.flatten(2), by_gates.flatten(2).mT @ previous_hidden, by_hidden, by_cell, None
