"""Loading a Hugging Face encoder and its tokenizer, with errors that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.process import owns_process


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' progress bars and its list of a checkpoint's unused weights, if the process is ours."""
    if not owns_process():
        yield
        return
    from transformers import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@quietly()
def load_pretrained(name: str, *, with_weights: bool, dropout: float | None) -> tuple[Any, Any]:
    """The model and its tokenizer. Code that comes with a model is never run."""
    import transformers  # slow to import

    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        for key, value in vars(config).items():
            if dropout is not None and "dropout" in key and isinstance(value, float):
                setattr(config, key, dropout)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        # Plain attention trains faster on a CPU, and a model's config could otherwise name a kernel to download.
        options: dict[str, Any] = {"dtype": "float32", "trust_remote_code": False, "attn_implementation": "eager"}
        if with_weights:
            model, report = transformers.AutoModel.from_pretrained(
                name, config=config, output_loading_info=True, **options
            )
        else:
            model = transformers.AutoModel.from_config(config, **options)
            report = {"missing_keys": []}
    except Exception as error:  # the hub client, the tokenizers and the weight formats each raise their own kinds
        remedy = (
            "The folder needs config.json, the weights and the tokenizer's files."
            if Path(name).is_dir()
            else "Check the name and the connection to huggingface.co, or give a folder that holds the model."
        )
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f'encoder.model: "{name}" could not be loaded: {cause}\n  {remedy}') from error
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise UserError(
            f'encoder.model: "{name}" lacks {len(missing)} weights, such as {missing[0]}. Use a complete checkpoint.'
        )
    if tokenizer.cls_token_id is None or tokenizer.sep_token_id is None or config.is_encoder_decoder:
        raise UserError(f'encoder.model: "{name}" is not a BERT-like encoder with start and separator tokens.')
    if getattr(model, "pooler", None) is not None:
        model.pooler = None  # never used, and unused weights break data-parallel training
    return model, tokenizer


def revision_of(name: str) -> str:
    """The hub's commit from which a model was loaded. Nothing for a folder."""
    if Path(name).is_dir():
        return ""
    from huggingface_hub import try_to_load_from_cache  # slow to import

    cached = try_to_load_from_cache(name, "config.json")
    return Path(cached).parent.name if isinstance(cached, str) else ""
