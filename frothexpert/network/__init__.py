"""The back-propagation network that turns beliefs in values into beliefs in froth types."""

from frothexpert.network.layout import Group, Layout
from frothexpert.network.network import THRESHOLD, Network
from frothexpert.network.settings import METHODS, Settings
from frothexpert.network.training import train

__all__ = ["METHODS", "THRESHOLD", "Group", "Layout", "Network", "Settings", "train"]
