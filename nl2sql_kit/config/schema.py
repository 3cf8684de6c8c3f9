"""The shape of the strict JSON config."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    create_model,
)

from nl2sql_kit.config.components import STRICT, Component
from nl2sql_kit.slots import CORE_SLOTS

CONFIG_FORMAT = 1

Share = Annotated[float, Field(ge=0, le=1)]
Precision = Literal["auto", "fp32", "bf16"]


class Section(BaseModel):
    model_config = STRICT


class _NamedHeads(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow")
    __pydantic_extra__: dict[str, Component] = Field(init=False)  # optional slots, checked once plugins are loaded


_CORE_HEADS: dict[str, Any] = dict.fromkeys(CORE_SLOTS, (Component, Component(name="light")))
Heads = create_model("Heads", __base__=_NamedHeads, **_CORE_HEADS)


class Augment(Section):
    """For each perturbation, the chance that it replaces an example in an epoch, where it applies."""

    value_swapped: Share = 0
    value_absent: Share = 0
    value_misspelled: Share = 0
    value_partial: Share = 0
    columns_shuffled: Share = 0
    distractor_columns: Share = 0
    lower_case: Share = 0
    more_operators: Share = 0
    opposite: Share = 0
    column_missing: Share = 0
    table_unnamed: Share = 0
    question_misspelled: Share = 0


class Lora(Section):
    """Low-rank adapters train in place of the pretrained weights, and are merged into them when the run is saved."""

    rank: PositiveInt = 8
    alpha: PositiveInt = Field(default=16, description="An adapter's output is scaled by alpha / rank.")
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0
    modules: Annotated[list[str], Field(min_length=1)] = Field(
        default=["query", "value"], description="How the names of the linear layers to adapt end."
    )


class Training(Section):
    epochs: PositiveInt = 2
    batch_size: PositiveInt = Field(default=32, description="Examples per batch, summed over all processes.")
    accumulation: PositiveInt = Field(default=1, description="Batches per update.")
    encoder_learning_rate: NonNegativeFloat = Field(default=2e-4, description="For pretrained weights.")
    head_learning_rate: PositiveFloat = Field(default=1e-3, description="For all other weights.")
    weight_decay: NonNegativeFloat = 0.01
    warmup: Share = Field(default=0.05, description="The share of updates over which the rates rise from zero.")
    decay: Literal["linear", "none"] = "linear"
    clip_norm: PositiveFloat | None = 1.0
    sparse_embeddings: bool = Field(default=True, description="Update only the word embeddings that a batch uses.")
    loss_scaling: Literal["per_example", "original"] = "per_example"
    operator_feeding: Literal["gold", "predicted"] = "gold"
    precision: Precision = "auto"
    augment: Augment = Augment()
    train_share: Annotated[float, Field(gt=0, le=1)] = Field(
        default=1.0, description="The share of train's tables to use."
    )
    held_out_share: Annotated[float, Field(ge=0, le=0.5)] = Field(
        default=0.0, description="Tables kept to fit the decoder."
    )
    extra_repeats: PositiveInt = Field(default=1, description="How often an epoch sees each example of extra_data.")
    replay: NonNegativeInt = Field(
        default=0, description="Office questions to mix in if the model has optional slots, so that it keeps them."
    )
    start_from: str | None = Field(default=None, description="A run whose weights are the starting point.")
    checkpoint_seconds: NonNegativeFloat = 120
    trackers: list[str] = Field(default=[], description='Trackers known to accelerate, such as "tensorboard".')
    loss_weights: dict[str, NonNegativeFloat] = Field(default={}, description='By "slot", or "slot/auxiliary loss".')
    optimizer: Component | None = Field(default=None, description="By default AdamW.")
    schedule: Component | None = Field(default=None, description="The rates after warm-up, in place of decay.")
    layer_decay: Annotated[float, Field(gt=0, le=1)] = Field(
        default=1.0, description="Each pretrained layer's rate, as a share of that of the layer above."
    )
    averaging: Annotated[float, Field(gt=0, lt=1)] | None = Field(
        default=None, description="Score and keep a moving average of the weights, with this decay."
    )
    lora: Lora | None = None
    only_heads: bool | list[str] = Field(default=False, description="Freeze all but the heads, or these slots' heads.")

    def trains(self, slot: str) -> bool:
        return not self.only_heads or self.only_heads is True or slot in self.only_heads


class Config(Section):
    json_schema: str | None = Field(default=None, alias="$schema", exclude=True)
    format: int = CONFIG_FORMAT
    seed: NonNegativeInt = Field(default=1, lt=2**32)
    plugins: list[str] = Field(default=[], description="Python files that register components.")
    data: Component
    extra_data: list[Component] = Field(default=[], description="More readers, whose train splits are added.")
    encoder: Component = Component(name="content")
    heads: Heads = Heads()  # type: ignore[valid-type]
    decoder: Component = Component(name="joint")
    training: Training = Training()

    @property
    def slots(self) -> dict[str, Component]:
        """The head of each slot that the model has."""
        return dict(self.heads)
