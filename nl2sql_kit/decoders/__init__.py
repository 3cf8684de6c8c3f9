"""Decoders: the heads' scores in, queries out. Importing this package registers the built-in ones."""

from nl2sql_kit.decoders.base import Candidate, Decoder, Prediction
from nl2sql_kit.decoders.consensus import ConsensusDecoder
from nl2sql_kit.decoders.execution_guided import ExecutionGuidedDecoder
from nl2sql_kit.decoders.greedy import GreedyDecoder
from nl2sql_kit.decoders.joint import JointDecoder
from nl2sql_kit.decoders.scorer import Scorer

__all__ = [
    "Candidate",
    "ConsensusDecoder",
    "Decoder",
    "ExecutionGuidedDecoder",
    "GreedyDecoder",
    "JointDecoder",
    "Prediction",
    "Scorer",
]
