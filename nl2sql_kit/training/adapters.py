"""LoRA through peft. The adapters are merged into the saved weights, so that the run loads like any other."""

from torch import Tensor, nn

from nl2sql_kit.config.schema import Lora
from nl2sql_kit.encoders import Encoder
from nl2sql_kit.errors import UserError

_BASE, _DOWN, _UP = ".base_layer.", ".lora_A.default.", ".lora_B.default."


def add_adapters(encoder: Encoder, lora: Lora) -> None:
    """Freezes the pretrained weights. The encoder's other weights train as before."""
    try:
        import peft
    except ImportError as error:
        raise UserError('training.lora needs peft. In the checkout, run: pip install ".[lora]"') from error
    pretrained = set(encoder.pretrained_parameters())
    linear = [name for name, each in encoder.named_modules() if type(each) is nn.Linear and each.weight in pretrained]
    targets = []
    for ending in lora.modules:
        found = [name for name in linear if f".{name}".endswith(f".{ending}")]
        if not found:
            endings = ", ".join(dict.fromkeys(name.rpartition(".")[2] for name in linear))
            raise UserError(
                f'training.lora.modules: the encoder has no pretrained linear layer called "{ending}".\n'
                f"  Its layers: {endings or 'none'}"
            )
        targets += found
    others = [weight for weight in encoder.parameters() if weight.requires_grad and weight not in pretrained]
    settings = peft.LoraConfig(r=lora.rank, lora_dropout=lora.dropout, target_modules=targets, lora_alpha=lora.alpha)
    peft.inject_adapter_in_model(settings, encoder)
    for weight in others:
        weight.requires_grad_()


def merged(weights: dict[str, Tensor], lora: Lora | None) -> dict[str, Tensor]:
    """The weights of the same model without adapters."""
    if lora is None:
        return weights
    plain = {}
    for name, weight in weights.items():
        if name.endswith(f"{_BASE}weight"):
            change = weights[name.replace(_BASE, _UP)] @ weights[name.replace(_BASE, _DOWN)]  # [outputs, inputs]
            weight = weight + change * (lora.alpha / lora.rank)
        if not is_adapter(name):
            plain[name.replace(_BASE, ".")] = weight
    return plain


def is_adapter(name: str) -> bool:
    return _DOWN in name or _UP in name
