"""Training: from a config to a run folder."""

from nl2sql_kit.training.environment import is_main_process
from nl2sql_kit.training.snapshots import snapshot
from nl2sql_kit.training.start import train

__all__ = ["is_main_process", "snapshot", "train"]
