import numpy as np
import pytest

from frothexpert.errors import InputError
from frothexpert.vision import PCAMonitor

# Missed detections of T² and Q, from Russell, Chiang and Braatz (2000), Table 4.
MISSED = {1: (0.008, 0.003), 4: (0.956, 0.038), 5: (0.775, 0.746), 11: (0.794, 0.356)}


@pytest.fixture(scope="module")
def tennessee(outside_data):
    return lambda name: np.loadtxt(outside_data / "tennessee-eastman" / f"{name}.dat")


@pytest.fixture(scope="module")
def monitor(tennessee):
    return PCAMonitor.fit(tennessee("d00").T, components=11)


@pytest.mark.parametrize("fault", MISSED)
def test_tennessee_eastman_missed_detections(monitor, tennessee, fault):
    normal, faulty = tennessee("d00_te"), tennessee(f"d{fault:02}_te")[160:]
    missed = [np.mean(of(faulty) <= np.sort(of(normal))[-10]) for of in (monitor.t2, monitor.q)]
    assert missed == pytest.approx(MISSED[fault], abs=0.03)


def test_tennessee_eastman_textbook_limits(monitor):
    assert monitor.t2_limit(0.99) == pytest.approx(25.69, abs=0.01)
    assert monitor.q_limit(0.99) == pytest.approx(41.69, abs=0.01)


def test_limits_hold_their_confidence_on_independent_rows():
    random = np.random.default_rng(0)
    rows = random.normal(size=(22_000, 12)) @ random.normal(size=(12, 12))
    monitor, later = PCAMonitor.fit(rows[:2_000]), rows[2_000:]
    assert np.mean(monitor.t2(later) > monitor.t2_limit(0.95)) == pytest.approx(0.05, abs=0.015)
    assert np.mean(monitor.q(later) > monitor.q_limit(0.95)) == pytest.approx(0.05, abs=0.015)


def test_the_q_limit_survives_where_jackson_and_mudholkar_break_down():
    residual = np.array([1.0] + [0.02] * 100)  # h₀ is below zero
    monitor = PCAMonitor(*[np.ones(1)] * 4, residual, rows=100)
    q = np.random.default_rng(0).chisquare(1, (20_000, len(residual))) @ residual
    assert np.mean(q > monitor.q_limit(0.95)) == pytest.approx(0.05, abs=0.015)


def test_the_fewest_components_that_explain_nine_tenths_are_kept():
    sources = np.random.default_rng(0).normal(size=(500, 3))
    assert PCAMonitor.fit(sources[:, [0] * 12 + [1] * 7 + [2]]).components == 2


def test_a_constant_column_does_not_spoil_the_statistics():
    rows = np.random.default_rng(0).normal(size=(50, 4))
    padded = np.c_[rows, np.full(50, 0.1)]
    assert PCAMonitor.fit(padded, 2).t2(padded) == pytest.approx(PCAMonitor.fit(rows, 2).t2(rows))


@pytest.mark.parametrize(
    ("rows", "components", "message"),
    [
        ([[1, 2], [3, 4]], 1, "three rows or more"),
        ([[1, 2], [3, np.nan], [0, 1]], 1, "finite numbers"),
        ([[1, 2]] * 5, 1, "all the same"),
        ([[1, 2], [3, 1], [0, 1]], 3, "cannot give 3 components"),
    ],
)
def test_rows_that_cannot_be_fitted_are_refused(rows, components, message):
    with pytest.raises(InputError, match=message):
        PCAMonitor.fit(rows, components)
