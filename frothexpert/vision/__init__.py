"""From pixels to a verdict on the froth's texture, and measurements of the froth."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from frothexpert.vision.monitor import PCAMonitor
    from frothexpert.vision.texture_units import texture_unit_distribution

__all__ = ["PCAMonitor", "texture_unit_distribution"]

_HOMES = {"PCAMonitor": "monitor", "texture_unit_distribution": "texture_units"}


def __getattr__(name: str) -> Any:
    # Imported on demand, so that advice without frames does not wait for Numba.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
