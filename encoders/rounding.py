"""A matrix as int8 codes, with a scale for each row."""

import torch
from torch import Tensor

_OTHER_GRID = 0.89  # of the largest code
# The mean distance from a weight to its code is 0 if it was rounded before, and a quarter if it never was.
_ON_THE_GRID, _UNRELATED = 0.001, 0.24


def rounded(matrix: Tensor, largest_code: float = 127) -> tuple[Tensor, Tensor]:
    """The codes, [rows, columns], and the scales, [rows, 1]."""
    scales = matrix.abs().amax(1, keepdim=True).clamp(min=1e-12) / largest_code
    steps = matrix / scales
    # A run that was trained on from a packed one lies just beside that one's grid. Rounding to the same grid would
    # take every weight back, and undo what was learned. On another grid the errors cancel out.
    if _ON_THE_GRID < (steps - steps.round()).abs().mean() < _UNRELATED:
        scales, steps = scales / _OTHER_GRID, steps * _OTHER_GRID
    return steps.round_().to(torch.int8), scales
