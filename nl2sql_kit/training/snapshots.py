"""A run folder made from another run's checkpoint, to score a long training before its epoch ends."""

import shutil
from pathlib import Path

from nl2sql_kit.errors import UserError
from nl2sql_kit.model.card import write_card
from nl2sql_kit.model.runs import Run
from nl2sql_kit.model.tensors import save_tensors
from nl2sql_kit.system.files import atomic, write_json
from nl2sql_kit.training.adapters import merged
from nl2sql_kit.training.checkpoint import read_weights


def snapshot(source: Run, folder: Path) -> int:
    """Returns the number of updates behind the weights. `source` is only read, and may be training."""
    about = source.about
    if folder.exists():
        raise UserError(f"{folder} already exists. Choose another folder with --out.")
    if about["finished"]:
        raise UserError(f"{source.folder} is finished and keeps no checkpoint. Use the run itself.")
    if not source.checkpoint_path.exists():
        raise UserError(f"{source.folder} has no checkpoint yet. Let it train for longer.")
    source.verify()
    weights, progress = read_weights(source.checkpoint_path)
    notice = f"This model is a snapshot after {progress.updates:,} updates. {about['notice']}".strip()
    with atomic(folder) as scratch:
        run = Run(scratch)
        shutil.copytree(source.encoder_folder, run.encoder_folder)
        shutil.copy(source.config_path, run.config_path)
        save_tensors(run.weights_path, merged(weights, source.config.training.lora))
        write_json(run.decoder_path, {})
        # Finished, so that --resume can never train over it.
        changes = {"finished": True, "seconds": progress.seconds, "notice": notice, "checksums": run.checksums()}
        write_json(run.about_path, about | changes)
        write_card(run)
    return progress.updates
