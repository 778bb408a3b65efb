"""Optional dependencies."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import an optional module, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f'{module} is needed: install the "{extra}" extra with `pip install ".[{extra}]"` in the sngp checkout'
        ) from error
