"""Whether a module is still as its library built it. A fast path may read only such a module's weights directly."""

from collections.abc import Collection

from torch import nn


def is_stock(module: nn.Module, kinds: Collection[type]) -> bool:
    """It is of exactly one of these classes, with no `forward` or hook of a user's."""
    if type(module) not in kinds or "forward" in vars(module):
        return False
    tables = (module._forward_pre_hooks, module._forward_hooks, module._backward_pre_hooks, module._backward_hooks)
    # transformers adds hooks of its own, which only record outputs.
    return all(getattr(hook, "__module__", "").startswith("transformers.") for each in tables for hook in each.values())
