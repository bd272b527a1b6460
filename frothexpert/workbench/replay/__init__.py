"""Runs a site's rules over history, of any length, in a fixed amount of memory."""

from frothexpert.workbench.replay.replaying import History, Replay

__all__ = ["History", "Replay"]
