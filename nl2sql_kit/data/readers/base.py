"""The contract of a reader."""

from abc import ABC, abstractmethod

from nl2sql_kit.data.example import Example


class Reader(ABC):
    notice = ""  # shown after training

    @abstractmethod
    def read(self, split: str) -> list[Example]:
        """The labelled examples of "train", "dev" or "test". None at all if there is no such split."""
