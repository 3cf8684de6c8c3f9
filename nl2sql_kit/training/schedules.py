"""How the learning rates fall after the warm-up."""

import math
from abc import ABC, abstractmethod

from nl2sql_kit import registry
from nl2sql_kit.config.schema import Share


class Schedule(ABC):
    @abstractmethod
    def share(self, update: int, updates: int) -> float:
        """The share of the peak rates for this update, counted from 0, of all those that follow the warm-up."""


@registry.schedule.register("linear")
class Linear(Schedule):
    """A straight line down to zero."""

    def share(self, update: int, updates: int) -> float:
        return (updates - update) / updates


@registry.schedule.register("none")
class Constant(Schedule):
    """The peak rates throughout."""

    def share(self, update: int, updates: int) -> float:
        return 1.0


@registry.schedule.register("cosine")
class Cosine(Schedule):
    """Half a cosine wave, down to a floor."""

    def __init__(self, *, floor: Share = 0) -> None:
        self.floor = floor

    def share(self, update: int, updates: int) -> float:
        return self.floor + (1 - self.floor) * (1 + math.cos(math.pi * update / updates)) / 2
