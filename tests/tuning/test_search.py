"""The search, on functions whose minima are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onlinefc.tuning.search.scales import Scale
from onlinefc.tuning.search.trust_region import TrustRegion


def minimise(function, start, low=-4.0, high=4.0, rival=np.inf):
    start, scores, seen = np.array(start, dtype=float), [], []
    box = np.full(start.shape[1], low), np.full(start.shape[1], high)

    def losses(points, rough=False):
        seen.extend(points)
        return np.array([function(point) for point in points])

    search = TrustRegion(losses, start, function(start), box, lambda _, score: scores.append(score))
    converged = search.run(rival)
    assert all(low <= point.min() and point.max() <= high for point in seen)
    assert scores == sorted(scores, reverse=True)
    return search, converged, len(seen)


@pytest.mark.parametrize("seed", range(10))
def test_a_tilted_bowl_for_each_group(seed):
    random = np.random.default_rng(seed)
    centre = np.column_stack(
        [np.tile(random.uniform(-2, 2, 3), (20, 1)), random.uniform(-3, 3, 20)]
    )
    mixing = np.eye(4) + 0.25 * random.normal(size=(20, 4, 4))

    def function(point):
        return np.sqrt(1 + 0.05 * (np.einsum("gij,gj->gi", mixing, point - centre) ** 2).sum(1))

    search, converged, trials = minimise(function, np.zeros((20, 4)))
    assert converged and trials < 250
    assert search.loss.sum() == pytest.approx(20, rel=2e-5)


def test_a_curved_valley():
    def function(p):
        return 1 + (1 - p[:, 0]) ** 2 + 10 * (p[:, 1] - p[:, 0] ** 2) ** 2

    assert minimise(function, [[-1.2, 1]])[0].point[0] == pytest.approx([1, 1], abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_bowl_with_ripples_takes_few_trials(seed):
    random = np.random.default_rng(seed)
    centre = np.column_stack([np.tile([1.0, -0.5], (20, 1)), random.uniform(-2, 2, 20)])
    phases = random.uniform(0, 7, (20, 3))

    def function(p):
        return 4 + (0.1 * (p - centre) ** 2 + 0.001 * np.sin(90 * p + phases)).sum(axis=1)

    search, converged, trials = minimise(function, np.zeros((20, 3)))
    assert converged and trials < 150
    assert search.loss.sum() < function(centre).sum()


def test_a_start_on_a_plateau_is_left():
    search, _, _ = minimise(lambda p: 2 - np.exp(-((p - 2) ** 2)).mean(axis=1), [[-4, -4]])
    assert search.point[0] == pytest.approx([2, 2], abs=0.01)


def test_a_narrow_valley_at_the_start_is_not_given_up_for_a_wide_one():
    def function(p):
        wide, narrow = np.exp(-((p[:, 0] + 2) ** 2)), 2 * np.exp(-((p[:, 0] - 1.7) ** 2) / 0.05)
        return 3 - wide - narrow + p[:, 1] ** 2

    assert minimise(function, [[1.45, 0]])[0].point[0, 0] == pytest.approx(1.7, abs=0.01)


def test_each_group_finds_the_deeper_of_its_two_dips():
    deep = np.array([-2.5, 2.5, 2.5, -2.5])

    def function(p):
        return 3 - np.exp(-((p[:, 0] - deep) ** 2)) - 0.5 * np.exp(-((p[:, 0] + deep) ** 2))

    assert minimise(function, -deep[:, None])[0].point[:, 0] == pytest.approx(deep, abs=0.01)


def test_a_minimum_past_a_bound_ends_exactly_on_it():
    search, _, _ = minimise(lambda p: 1 + ((p - [9, -9]) ** 2).sum(axis=1), [[0.1, 0.3]])
    assert search.point.tolist() == [[4, -4]]


def test_a_region_that_fails_is_kept_out_of():
    def function(p):
        return np.where(p[:, 0] > 1, np.inf, 1 + ((p - 2) ** 2).sum(axis=1))

    assert minimise(function, [[0, 0]])[0].loss.sum() == pytest.approx(2, abs=0.1)


def test_a_hopeless_search_stops_sooner():
    def function(p):
        return 5 + np.cosh(p[:, 0] - 1) + np.cosh(p[:, 0] + p[:, 1])

    _, converged, trials = minimise(function, [[0, 0]])
    search, went_on, fewer = minimise(function, [[0, 0]], rival=1.0)
    assert converged and not went_on and fewer < trials
    assert search.loss.sum() == pytest.approx(7, abs=0.1)


@given(
    st.sampled_from([(0, 0.999), (0.9, 1), (0.01, 100), (-3, 7), (0.99, 0.9901), (1e-9, 2e-9)]),
    st.floats(0, 1),
)
def test_a_scale_gives_back_the_value_at_a_position(bounds, share):
    scale = Scale(*bounds)
    first, last = scale.ends
    position = first + share * (last - first)
    assert (scale.value(first), scale.value(last)) == bounds
    assert scale.position(scale.value(position)) == pytest.approx(position, abs=1e-3)
