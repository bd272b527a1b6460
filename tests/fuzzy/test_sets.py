import numpy as np
import pytest
import skfuzzy
from hypothesis import given
from hypothesis import strategies as st

from frothexpert import InputError
from frothexpert.fuzzy.defuzzify import Output
from frothexpert.fuzzy.sets import FuzzySet
from frothexpert.fuzzy.variables import Variable

SHAPES = {  # numbers, and the degrees at 0, 2, 3, 4 and 10
    "triangle": ((2, 4, 6), (0, 0, 0.5, 1, 0)),
    "trapezoid": ((2, 4, 10, 10), (0, 0, 0.5, 1, 1)),
    "rising": ((2, 4), (0, 0, 0.5, 1, 1)),
    "falling": ((2, 4), (1, 1, 0.5, 0, 0)),
    "s": ((2, 4), (0, 0, 0.5, 1, 1)),
    "z": ((2, 4), (1, 1, 0.5, 0, 0)),
    "points": ((2, 1, 4, 0.2), (1, 1, 0.6, 0.2, 0.2)),
    "gaussian": ((3, 1), (0.0111, 0.6065, 1, 0.6065, 0)),
    "bell": ((1, 2, 3), (0.0122, 0.5, 1, 0.5, 0.0004)),
    "sigmoid": ((3, 2), (0.0025, 0.1192, 0.5, 0.8808, 1)),
    "constant": ((3,), (0, 0, 1, 0, 0)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_memberships_with_none_for_a_dead_sensor(shape):
    numbers, degrees = SHAPES[shape]
    values = np.array([0, 2, 3, 4, 10, np.nan, np.inf, -np.inf])
    found = FuzzySet(shape, numbers).membership(values)
    assert found == pytest.approx([*degrees, 0, 0, 0], abs=1e-4)


@given(st.lists(st.integers(0, 10), min_size=3, max_size=4).filter(lambda p: min(p) < max(p)))
def test_straight_sets_agree_with_scikit_fuzzy_even_with_upright_sides(corners):
    corners, x = sorted(corners), np.linspace(-1, 11, 49)
    shape, theirs = (
        ("triangle", skfuzzy.trimf) if len(corners) == 3 else ("trapezoid", skfuzzy.trapmf)
    )
    assert FuzzySet(shape, tuple(corners)).membership(x) == pytest.approx(theirs(x, corners))


@pytest.mark.parametrize(
    ("shape", "numbers"),
    [
        ("triangle", (3, 2, 1)),
        ("triangle", (1, 2)),
        ("rising", (1, 1)),
        ("gaussian", (1, 0)),
        ("points", (1, 2)),
        ("falling", (1, np.inf)),
    ],
)
def test_bad_numbers_are_refused_rather_than_asserted(shape, numbers):
    with pytest.raises(InputError, match=f"does not make a {shape} set"):
        FuzzySet(shape, numbers)


def test_an_impossible_value_is_not_clipped_into_range():
    ph = Variable("pH", 0, 14, {"low": FuzzySet("falling", (9, 10))})
    assert ph.fuzzify(np.array([-9999, 0, 100_664.0]))[:, 0].tolist() == [0, 1, 0]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_typical_value_is_at_the_top_of_its_set(shape):
    fuzzy = FuzzySet(shape, SHAPES[shape][0])
    typical = Variable("x", 0, 100, {"set": fuzzy}).typical("set")
    assert fuzzy.membership(np.array([typical]))[0] == pytest.approx(1)
    assert typical < 20


def output(**sets):
    return Output(Variable("y", 0, 1000, {name: FuzzySet(*made) for name, made in sets.items()}))


def test_where_nothing_fired_there_is_no_number():
    found = output(a=("triangle", (0, 30, 90))).defuzzify([("a", np.array([0.0, 1.0]))], 2)
    assert np.isnan(found[0])
    assert found[1] == pytest.approx(40, abs=0.1)


def test_a_peak_narrower_than_the_grid_is_not_lost():
    found = output(a=("triangle", (500.1, 500.2, 500.3))).defuzzify([("a", np.array([0.5]))], 1)
    assert found[0] == pytest.approx(500.2)


def test_constants_are_averaged_by_strength():
    votes = [("a", np.array([0.25])), ("b", np.array([0.75]))]
    assert output(a=("constant", (4,)), b=("constant", (8,))).defuzzify(votes, 1)[0] == 7
