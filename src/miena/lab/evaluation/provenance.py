"""What a result must record for somebody to repeat it."""

import platform
from importlib.metadata import version

from miena import __version__

_LIBRARIES = ("av", "numpy", "onnxruntime", "scikit-learn", "scipy")


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"miena": __version__, "python": platform.python_version(), **libraries}
