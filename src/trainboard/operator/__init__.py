"""Wires decisions to the cluster: settings, watches, leader election and metrics."""

from trainboard.operator.main import run_operator
from trainboard.operator.settings import Settings

__all__ = ["Settings", "run_operator"]
