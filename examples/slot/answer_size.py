from dataclasses import replace

from torch import Tensor, nn

from nl2sql_kit import Choices, Encoding, Engine, Example, LabelHead, Reader, Slot, registry

SIZES = ["no row", "one row", "several rows"]


class AnswerSizeHead(LabelHead):
    """The base class of this slot's heads."""

    num_labels = len(SIZES)


heads = registry.add_slot(Slot.of_labels("answer_size", AnswerSizeHead, SIZES))


@heads.register("linear")
class LinearAnswerSize(AnswerSizeHead):
    """Guess from the summary how many rows the conditions will keep."""

    def __init__(self, *, input_size: int) -> None:
        super().__init__()
        self.classify = nn.Linear(input_size, self.num_labels)

    def prepare(self, encoding: Encoding) -> Tensor:
        return self.classify(encoding.summary)  # [batch, sizes]

    def score(self, state: Tensor, given: Choices) -> Tensor:
        return state


@registry.reader.register("sized_sample")
class SizedSample(Reader):
    """The sample questions, each with a label for the new slot."""

    def read(self, split: str) -> list[Example]:
        examples = []
        for example in registry.reader.get("sample")(questions=400).read(split):
            rows = Engine(example.table).rows(example.gold.conditions).sum()
            gold = replace(example.gold, extra={"answer_size": SIZES[min(rows, 2)]})
            examples.append(replace(example, query=gold))
        return examples
