"""Reads a patient's face during rehabilitation: pain, strain, tiredness and mood."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# ONNX Runtime reads this once, when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from miena.app.analysis import analyze as analyze
    from miena.app.analyzer import Analyzer as Analyzer
    from miena.app.live import Live as Live
    from miena.app.readings import Alert as Alert
    from miena.app.readings import Face as Face
    from miena.app.readings import Reading as Reading
    from miena.app.reassessment import reassess as reassess
    from miena.assess.settings import Settings as Settings
    from miena.errors import MienaError as MienaError
    from miena.report.result import Session as Session

_HOMES = {
    "analyze": "app.analysis",
    "reassess": "app.reassessment",
    "Live": "app.live",
    "Session": "report.result",
    "Analyzer": "app.analyzer",
    "Alert": "app.readings",
    "Face": "app.readings",
    "Reading": "app.readings",
    "Settings": "assess.settings",
    "MienaError": "errors",
}
__all__ = [
    "Alert",
    "Analyzer",
    "Face",
    "Live",
    "MienaError",
    "Reading",
    "Session",
    "Settings",
    "analyze",
    "reassess",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'miena' has no attribute {name!r}")
    return getattr(import_module(f"miena.{_HOMES[name]}"), name)
