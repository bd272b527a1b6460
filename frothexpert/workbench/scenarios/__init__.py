"""Scenarios: given this evidence, perhaps over time, expect this advice and not that."""

from frothexpert.workbench.scenarios.reading import Scenario, read_scenarios
from frothexpert.workbench.scenarios.running import Trial, run_scenarios

__all__ = ["Scenario", "Trial", "read_scenarios", "run_scenarios"]
