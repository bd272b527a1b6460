import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frothexpert.workbench.scenarios import run_scenarios
from frothexpert.workbench.scenarios.reading import ScenarioReader


def tried(advisor, text):
    reader = ScenarioReader(advisor.site, [])
    reader.read(f"scenario s\n{text}", "x.scenarios")
    sound = [scenario for scenario in reader.scenarios if not scenario.faulty]
    return run_scenarios(advisor, sound), reader.faults


def test_the_starters_scenarios_pass_and_cover_every_rule(run, starter_folder):
    result = run("--site", starter_folder, "test", "--every-rule")
    assert result.code == 0
    assert "passed and 0 failed" in result.out


def test_a_failure_shows_the_degrees_under_its_condition(run, site_folder, append):
    append("rules/a.scenarios", "scenario mine\n given pH = 9.1\n after 5 min\n expect check pH")
    result = run("--site", site_folder, "test")
    assert result.code == 1
    for told in ("FAILED: mine", "a.scenarios:4", "Expected after 5 min", "← pH is low: 75%"):
        assert told in result.out
    assert "held back by: pH is low for 10 min: 0%, possibly 75%" in result.out


def test_an_uncovered_rule_is_named_and_fails_only_on_request(run, boiler):
    scenarios = (
        "scenario low\n given level = 10; steam = 5\n expect open feed by 2\n expect fuel = 5"
    )
    (boiler / "rules/a.scenarios").write_text(scenarios)
    result = run("--site", boiler, "test", "--json")
    assert (result.code, result.json["passed"]) == (0, 1)
    assert result.json["coverage"] == {
        "rules": 4,
        "covered": 1,
        "uncovered": ["drain", "idle", "work"],
    }
    assert run("--site", boiler, "test", "--every-rule").code == 1

    (boiler / "rules/a.scenarios").write_text(scenarios.replace("fuel = 5", "fuel = 6 within 0.5"))
    (failure,) = run("--site", boiler, "test", "--json").json["scenarios"][0]["failures"]
    assert (failure["line"], failure["found"]) == (4, "It is 5.")


@pytest.mark.parametrize(
    ("expected", "found"),
    [
        ("advise reduce collector", None),
        ("reduce collector by 8%", None),
        ("reduce collector to 23 g/t", None),
        ("not increase collector", None),
        ("collector dose is excessive and tails is unknown", None),
        ("not froth is runny", None),
        ("reduce collector by 5", "The move is collector rate from 25 to 23 g/t."),
        ("reduce collector to 20", "The move is collector rate from 25 to 23 g/t."),
        ("not reduce collector", "It advises: reduce collector"),
        ("no move", "It advises: reduce collector"),
        ("no advice", "It advises: reduce collector"),
        ("increase frother", "under the 30% needed"),
        ("pulp level is high", "Its degree is"),
        ("not froth is sticky", "Its degree is"),
    ],
)
def test_each_expectation_can_pass_and_fail(advisor, expected, found):
    trial, faults = tried(advisor, f"given froth is sticky\nand collector = 25\nexpect {expected}")
    ((_, failures),) = trial.results
    assert faults == []
    assert [found in f.miss.found and bool(f.miss.lines) for f in failures] == (
        [True] if found else []
    )


def test_evidence_can_be_withdrawn_and_moves_grow_old(advisor):
    trial, faults = tried(
        advisor,
        """
        Given: tq = 2; air flow moved 8 min ago; oily sheen
        expect check for oil spills
        given colour is unknown
        after 1 min
        expect look at the froth
        and not check for oil spills
        after 2 min
        expect lower pulp level
        given texture is unknown
        expect no advice
        """,
    )
    assert (faults, trial.results[0][1]) == ([], [])


@pytest.mark.parametrize(
    ("line", "at", "told"),
    [
        ("givn pH = 9", "givn", 'Did you mean "given"'),
        ("given pHH = 9", "pHH", 'Did you mean "pH"'),
        ("given pH is lwo", "pH", 'Did you mean "low"'),
        ("given slugish", "slugish", 'Did you mean "sluggish"'),
        ("given description is impossible", "desc", "cannot be given"),
        ("given duty is cleaner", "duty", "cannot change"),
        ("after 5", "5", "5 min"),
        ("after 9999 d", "9999", "over the limit"),
        ("expect reduce colector", "reduce", 'Did you mean "reduce collector"'),
        ("expect not reduce colector", "not", 'Did you mean "reduce collector"'),
        ("expect check pH by 2", "check", "moves no lever"),
        ("expect froth is stiky", "froth", 'Did you mean "sticky"'),
        ("scenario S", "scenario", "already a scenario"),
        ("scenario other", "scenario", "expects nothing"),
    ],
)
def test_a_mistake_is_pointed_at(advisor, line, at, told):
    _, (fault,) = tried(advisor, f"expect no advice\n{line}")
    assert (fault.place.line, fault.place.column) == (3, line.index(at) + 1)
    assert told in str(fault)


WORDS = [
    "froth",
    "pH",
    "tq",
    "flow",
    "cell",
    "duty",
    "mode",
    "ore",
    "camera",
    "texture",
    "air flow",
    "nothing",
    "is",
    "is",
    "=",
    ":",
    ";",
    "not",
    "no",
    "moved",
    "ago",
    "by",
    "to",
    "within",
    "unknown",
    "sticky",
    "low",
    "fast",
    "usable",
    "smooth",
    "stopped",
    "check pH",
    "reduce collector",
    "advice",
    "5",
    "0 s",
    "5 min",
    "nan",
    "-1",
    "(",
    '"',
    "#",
]
LINES = st.tuples(
    st.sampled_from(["given", "given", "expect", "expect", "after", "and", "scenario", ""]),
    st.one_of(st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join), st.text(max_size=10)),
).map(" ".join)


@settings(max_examples=300)
@given(st.lists(LINES, max_size=2))
def test_any_text_gives_a_result_or_located_faults(advisor, lines):
    trial, faults = tried(advisor, "\n".join([*lines, "expect no advice"]))
    assert trial.results or faults
    assert all(fault.place.line and fault.place.column and fault.cure for fault in faults)
