"""Runs scenarios, and finds the rules that none of them tries."""

from collections.abc import Iterable
from dataclasses import dataclass

from frothexpert.advisor import Advisor
from frothexpert.inference.rules import Rule
from frothexpert.workbench.scenarios.expectations import Expectation, Miss, Outcome
from frothexpert.workbench.scenarios.reading import Scenario

_FIRED = 0.5  # of a rule's certainty


@dataclass(frozen=True)
class Failure:
    expectation: Expectation
    miss: Miss
    seconds: float  # into the scenario


@dataclass(frozen=True)
class Trial:
    """The failures of each scenario, and the rules that fire at no `expect`."""

    results: list[tuple[Scenario, list[Failure]]]
    uncovered: list[Rule]

    @property
    def failed(self) -> int:
        return sum(bool(failures) for _, failures in self.results)


def run_scenarios(advisor: Advisor, scenarios: Iterable[Scenario]) -> Trial:
    uncovered, results = list(advisor.site.rulebase.rules), []
    for scenario in scenarios:
        timeline = scenario.timeline
        rulings = advisor.rule_over(timeline.cell, timeline.evidence())
        outcomes = {row: Outcome(rulings, timeline.cell.name, row) for row, _ in scenario.expected}
        failures = [
            Failure(expectation, miss, timeline.times[row])
            for row, expectation in scenario.expected
            if (miss := expectation.miss(outcomes[row]))
        ]
        results.append((scenario, failures))
        uncovered = [
            rule
            for rule in uncovered
            if not any(
                outcome.explainer.strength(rule) > _FIRED * rule.certainty
                for outcome in outcomes.values()
            )
        ]
    return Trial(results, uncovered)
