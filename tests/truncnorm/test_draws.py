"""The draws follow the truncated normal, on every path through the code."""

import numpy as np
import pytest
from judge import LEVEL
from scipy import stats
from truncnorm.exact_normal import Exact, sweep

from rejlib import BudgetError, truncated_normal
from rejlib.truncnorm import STRETCH, WORTH_AN_ENVELOPE, methods
from rejlib.truncnorm.shortcuts import ALL

inf = np.inf
NAMED = ["naive", "box", "exponential", "piecewise", "inverse"]

# (lower, upper, loc, scale) and the mean
HARD = [
    ((2.5, inf, 0, 1), 2.822744798),
    ((8.3, inf, 0, 1), 8.417213966),
    ((100, 101, 0, 1), 100.009998),
    ((-inf, 20, 33, 1), 19.92396144),
    ((5.5, 1e6, 0, 1), 5.671410314),
    ((-1, 1, 1.1, 0.005), 0.9997512347),
    ((-0.52, -0.25, -0.14, 0.19), -0.3482477353),
    ((0, inf, -1, 1e-8), 1e-16),
    ((0, 1, 0, 1e15), 0.5),
    ((1, 2, 0.5, 2e-160), 1),
    ((3, 3, 0, 1), 3),
]
EXTREME = [
    (-inf, inf, 0, 1),
    (-1e308, 1e308, 5, 2),  # the width overflows
    (1e8, inf, 0, 1),  # a draw is one of a few floats
    (-inf, 0, 1e8, 1),
    (1, 1 + 1e-12, 0, 1),
    (-1e-12, 1e-12, 0, 1),
    (1, 1 + 4e-16, 0, 1),  # three floats, of which the ends get a quarter each
    (0, inf, -1e160, 1),  # the distance squared overflows
    (0, 1e-300, 0, 1e300),  # the width in standard deviations underflows
    (0, 1e-20, -1e20, 1),  # narrow, yet not flat
    (0, inf, 0, 1e300),
    (1e308, 1.5e308, -1e308, 1e308),  # lower - loc overflows
    (-1e-300, inf, 0, 1e-300),
    (-1e-310, 1, 0, 1),  # a subnormal bound
    (0, 1.5e308, -1e308, 1e308),  # only upper - loc overflows
    (1e16, 1e16 + 4, 1e16, 1),  # near the peak, yet a draw is one of three floats
    (36, inf, 0, 1),  # inversion just reaches
    (-inf, -38, 0, 1),  # the CDF is subnormal
    (3.9, 4.1, 0, 1),  # across the end of the guide table
    (-1e-5, 2e-5, 0, 1),  # within the two middle strips
]


def one_at_a_time(row, rng):
    return [truncated_normal(*row, rng=rng) for _ in range(1000)]


def a_few_at_a_time(row, rng):
    return [truncated_normal(*row, size=7, rng=rng) for _ in range(200)]


def fixed(row, rng):
    return truncated_normal(*row, size=50_000, rng=rng)


def per_element(row, rng):
    return truncated_normal(*(np.full(50_000, value) for value in row), rng=rng)


def in_a_gibbs_step(row, rng):
    return [truncated_normal(*(np.full(1000, value) for value in row), rng=rng) for _ in range(20)]


def among_ordinary_elements(row, rng):
    """The others are near the peak, so the strips are tried whatever the row."""
    columns = np.tile(np.array([[-1.0], [1], [0], [1]]), 60_000)
    columns[:, 1::3] = np.transpose([row])
    return truncated_normal(*columns, rng=rng)[1::3]


def through_the_envelope(row, rng):
    return truncated_normal(*row, size=WORTH_AN_ENVELOPE, rng=rng)


PATHS = [
    one_at_a_time,
    a_few_at_a_time,
    fixed,
    per_element,
    through_the_envelope,
    in_a_gibbs_step,
    among_ordinary_elements,
]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(("row", "mean"), HARD, ids=str)
def test_hard_cases(row, mean, path):
    draws = np.ravel(path(row, np.random.default_rng(0)))
    error = draws.std() / np.sqrt(draws.size)
    assert abs(draws.mean() - mean) <= stats.norm.isf(LEVEL / 2) * error
    if error:
        assert Exact(*row).fits(draws)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("row", EXTREME, ids=str)
def test_the_ends_of_float64(row, path):
    assert Exact(*row).fits(path(row, np.random.default_rng(1)))


@pytest.mark.parametrize("path", PATHS)
def test_sweep(path):
    rng = np.random.default_rng(2)
    for row in sweep(30, seed=PATHS.index(path)):
        assert Exact(*row).fits(path(row, rng)), row


def test_sweep_with_every_regime_in_one_call():
    rows = sweep(150, seed=10)
    draws = truncated_normal(*rows.T, size=(10_000, len(rows)), rng=3)
    for row, column in zip(rows, draws.T, strict=True):
        assert Exact(*row).fits(column), row


@pytest.mark.parametrize("method", NAMED)
def test_a_named_method_is_right_or_refuses(method):
    rng, served = np.random.default_rng(4), 0
    for row in [*sweep(50, seed=11), *(row for row, _ in HARD[:-1]), *EXTREME]:
        size = 300 if method in ("naive", "box") else 20_000
        if method in ("naive", "box") and 1e-6 < Exact(*row).acceptance(method) < 1e-3:
            continue  # allowed, and slow
        try:
            draws = truncated_normal(*row, size=size, method=method, rng=rng)
        except (ValueError, BudgetError):
            assert method not in ("exponential", "piecewise"), row
        else:
            served += 1
            assert Exact(*row).fits(draws), row
    assert served >= 15


@pytest.mark.parametrize("method", NAMED)
def test_every_method_with_a_different_interval_for_each_element(method):
    rows = np.array(
        [
            (2, 5, 0, 1),
            (-9, -3, 1, 3),
            (-1, 2, 0, 1),
            (-4, 0.5, 0.4, 2),
            (0, 0.1, 0, 1),
            (2, 5, 0, 1),
        ]
    )
    draws = truncated_normal(*rows.T[:, :, None], size=(6, 100_000), method=method, rng=5)
    for row, its_draws in zip(rows, draws, strict=True):
        assert Exact(*row).fits(its_draws), row


@pytest.mark.parametrize("method", NAMED)
def test_every_method_one_draw_at_a_time(method):
    rng = np.random.default_rng(6)
    draws = [truncated_normal(-3, -1, 0.5, 2, method=method, rng=rng) for _ in range(100)]
    assert Exact(-3, -1, 0.5, 2).fits(draws)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("row", [(0, inf, -1, 1e-8), (-inf, 0, 1e8, 1), (0, 1e-12, -5, 1)], ids=str)
def test_draws_keep_their_digits_near_a_bound(row, path):
    draws = np.ravel(path(row, np.random.default_rng(7)))
    assert np.unique(draws).size >= draws.size - 1


@pytest.mark.parametrize("distance", [0, 8.3, 40, 1000, 3000])
def test_inversion_keeps_eight_digits_as_far_as_it_goes(distance):
    row = (0, inf, -distance, 1)
    draws = truncated_normal(*row, size=50, method="inverse", rng=8)
    uniforms = np.random.default_rng(8).random(50)
    assert [Exact(*row).cdf(x) for x in draws] == pytest.approx(uniforms, rel=0, abs=1e-8)


@pytest.mark.parametrize("method", ["auto", *NAMED])
def test_draws_are_independent_in_the_order_returned(method):
    draws = truncated_normal(0.5, 3, size=3 * STRETCH, method=method, rng=9)
    high = draws > np.median(draws)
    for lag in (1, 2, STRETCH):
        agree = (high[lag:] == high[:-lag]).sum()
        assert stats.binomtest(agree, high.size - lag).pvalue > LEVEL
    for part in (draws[:2000], draws[STRETCH - 2000 : STRETCH], draws[-2000:]):
        assert Exact(0.5, 3).fits(part)


@pytest.mark.parametrize("n", [1000, 50_000])
def test_each_draw_of_a_gibbs_step_follows_its_own_mean(n):
    rng = np.random.default_rng(10)
    means, positive = rng.normal(0, 2, (100_000 // n, n)), rng.random(n) < 0.5
    lower, upper = np.where(positive, 0, -inf), np.where(positive, inf, 0)
    draws = np.array([truncated_normal(lower, upper, mean, rng=rng) for mean in means])
    uniforms = stats.truncnorm.cdf(draws, lower - means, upper - means, loc=means)
    assert stats.kstest(uniforms.ravel(), "uniform").pvalue > LEVEL


@pytest.mark.parametrize("path", [one_at_a_time, a_few_at_a_time, fixed, per_element])
def test_a_sampler_that_keeps_every_candidate_fails(path, monkeypatch):
    monkeypatch.setattr("rejlib.truncnorm.first_try", lambda *arguments: ALL)
    monkeypatch.setattr(methods, "accepts", lambda uniforms, chance: uniforms < 1)
    assert not Exact(0, inf).fits(path((0, inf), np.random.default_rng(0)))


def test_a_slightly_broken_bound_fails(monkeypatch):
    monkeypatch.setattr(methods, "accepts", lambda uniforms, chance: uniforms < 1.1 * chance)
    assert not Exact(0, inf).fits(
        truncated_normal(0, inf, size=500_000, method="exponential", rng=0)
    )


def test_a_sampler_that_loses_its_digits_fails():
    row = (0, inf, -1, 1e-8)
    rounded = (truncated_normal(*row, size=1000, rng=0) + 1) - 1
    assert not Exact(*row).fits(rounded)
