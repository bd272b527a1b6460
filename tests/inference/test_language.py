import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frothexpert import InputError, limits


def faults_in(engine_for, text):
    with pytest.raises(InputError, match=r"x\.rules") as raised:
        engine_for(text)
    return raised.value.faults


def test_case_comments_quotes_and_wrapped_reasons(engine_for):
    (rule,) = engine_for("""
        # A comment.
        RULE Leaks:  # and another
          IF A IS Very HIGH
            and (b is low
                 or c is not “high”) for 90 s
          THEN advise Check For Leaks and "state of pump and pipe" is bad
          because “It is the first
             rule of plumbing, #1.”
          certainty 0,5
          unless valve moved within 1 hour
    """).rulebase.rules
    assert rule.name == "Leaks"
    assert rule.condition.text == "a is very high and (b is low or not c is high) for 90 s"
    assert rule.unless.text == "valve moved within 1 h"
    assert rule.say_conclusions().endswith("leaks and state of pump and pipe is bad, certainty 0.5")
    assert rule.because == "It is the first rule of plumbing, #1."


@pytest.mark.parametrize(
    ("body", "code", "at", "told"),
    [
        ("if a is hihg then x is so", "unknown-name", "hihg", 'Did you mean "high"'),
        ("if d is high then x is so", "unknown-name", "d is", "readings.toml"),
        ("if a is high then advise chek for leaks", "unknown-name", "chek", '"check for leaks"'),
        ("if a is high than advise check for leaks", "syntax", "than", 'Did you mean "then"'),
        ("if a is high adn b is low then x is so", "syntax", "adn", 'Did you mean "and"'),
        ("if a high then x is so", "syntax", "a high", 'no "is"'),
        ("if a > 0.5 then x is so", "syntax", "a >", "is above"),
        ("if a is high or low then x is so", "syntax", "low", "names its subject"),
        ("if a is high then check leaks", "syntax", "check", '"advise check leaks"'),
        ("if (a is high then x is so", "syntax", "then", '")"'),
        ('if a is high then x is so because "why', "syntax", '"why', "never closed"),
        ("if a is high then x is so because why", "syntax", "why", "quotes"),
        ("if a is high for 5 then x is so", "syntax", "5", "5 min"),
        ("if a is rising then x is so", "syntax", "rising", "over 10 min"),
        ("if a is high then x is so, certainty 2", "syntax", "2", "from 0 to 1"),
        ("if a is high then advise open valve", "step", "open", "by a small step"),
        ("if a is high then advise check for leaks by a small step", "step", "a small", "no lever"),
        ("if a is high then b is low", "concludes-evidence", "b is", "name of its own"),
    ],
)
def test_a_mistake_is_pointed_at_with_its_cure(engine_for, body, code, at, told):
    (fault,) = faults_in(engine_for, f"rule r\n{body}")
    assert (fault.code, fault.place.line, fault.place.column) == (code, 2, body.index(at) + 1)
    assert told in str(fault)


def test_a_faulty_rule_does_not_make_those_that_rest_on_it_faulty(engine_for):
    rules = "rule one\n if a high then x is so\nrule two\n if x is so then advise check for leaks"
    assert [fault.place.line for fault in faults_in(engine_for, rules)] == [2]


def test_every_cycle_is_named(engine_for):
    first, second = faults_in(
        engine_for,
        """
        rule one
          if p is so then q is so
        rule two
          if a is high unless q is so then p is so
        rule three
          if r is unknown then r is so
        """,
    )
    assert first.code == second.code == "cycle"
    assert all(name in first.cure + second.cure for name in ('"one"', '"two"', '"three"'))


@pytest.mark.parametrize(
    ("opening", "closing"), [("(", ")"), ("not ", ""), ("(b is low or c is low and ", ") for 1 s")]
)
def test_nesting_up_to_the_limit_and_no_further(engine_for, rows_of, opening, closing):
    def nested(depth):
        return f"rule r\n if {opening * depth}a is high{closing * depth} then x is so"

    evaluation = engine_for(nested(limits.NESTING)).run(rows_of(a=1, b=1, c=0))
    assert evaluation.conclusions["x is so"][0] == 1
    for depth in (limits.NESTING + 1, 3_000):
        assert faults_in(engine_for, nested(depth))[0].code == "too-large"


def test_too_many_rules(engine_for):
    assert faults_in(engine_for, "rule r\n" * (limits.RULES + 1))[0].code == "too-large"


WORDS = [
    "if",
    "then",
    "is",
    "is",
    "not",
    "and",
    "or",
    "unless",
    "(",
    ")",
    "a",
    "b",
    "x",
    "y",
    "high",
    "very",
    "unknown",
    "for",
    "5 min",
    "0 s",
    "over",
    "rising",
    "by",
    "above",
    "1e999",
    "nan",
    "valve",
    "moved",
    "within",
    "advise",
    "open valve",
    "a small step",
    ",",
    "certainty",
    "0.5",
    "because",
    '"',
    '""',
    '"so"',
    "#",
    "\n",
    "\nrule s\n",
]
SOUND = [
    "if",
    "a",
    "is",
    "high",
    "for",
    "5",
    "min",
    "and",
    "not",
    "(",
    "b",
    "is",
    "rising",
    "over",
    "1",
    "h",
    ")",
    "then",
    "x",
    "is",
    "so",
    ",",
    "certainty",
    "0.5",
]


@st.composite
def damaged(draw):
    words = list(SOUND)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(words)))
        words[at : at + draw(st.integers(0, 2))] = draw(
            st.lists(st.sampled_from(WORDS), max_size=2)
        )
    return " ".join(words)


@settings(max_examples=700)
@given(st.one_of(damaged(), st.lists(st.sampled_from(WORDS)).map(" ".join), st.text()))
def test_any_text_gives_rules_that_run_or_located_faults(engine_for, rows_of, body):
    try:
        engine = engine_for(f"rule r\n{body}")
    except InputError as error:
        assert all(f.place.line and f.place.column and f.cure for f in error.faults)  # noqa: PT017
    else:
        evaluation = engine.run(rows_of([0, 60], a=[0.2, 0.9]))
        assert all(((d >= 0) & (d <= 1)).all() for d in evaluation.conclusions.values())
