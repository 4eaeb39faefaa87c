"""Sampler.check passes right draws, names what is wrong with others, and refuses bad input."""

import re

import numpy as np
import pandas as pd
import pytest
from judge import LEVEL
from scipy import stats

from rejlib import Sampler
from rejlib.checking import check

N = 20_000
NORMAL = Sampler(lambda x: np.exp(-x * x / 2))
HUMP = Sampler(lambda x: 30 * x * (1 - x) ** 4, (0, 1))
DIE = Sampler(lambda k: 1, (1, 10), discrete=True)
SQUARE = Sampler(lambda x, y: 1, [(0, 1)] * 2)
CUBE = Sampler(lambda x, y, z: 1, [(0, 1)] * 3)
DISC = Sampler(lambda x, y: 1.0 * (x * x + y * y <= 1), [(-1, 1)] * 2)
MIXED = Sampler(lambda k, x: 0.5**k * np.exp(-x), [(1, None), (0, None)], discrete=[True, False])
TEN = Sampler(
    stats.multivariate_normal(np.zeros(10)),
    proposal=stats.multivariate_normal(np.zeros(10)),
    c=1.01,
)


def polar(radius, rng):
    angle = rng.uniform(0, 2 * np.pi, len(radius))
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


RIGHT = {
    "normal": (NORMAL, lambda rng, n: rng.normal(size=n)),
    "float32": (NORMAL, lambda rng, n: rng.standard_normal(n, dtype=np.float32)),
    "beta": (HUMP, lambda rng, n: rng.beta(2, 5, n)),
    "pole": (Sampler(lambda x: x**-0.9, (0, 1)), lambda rng, n: rng.random(n) ** 10),
    "cauchy": (Sampler(lambda x: 1 / (1 + x * x)), lambda rng, n: rng.standard_cauchy(n)),
    "die": (DIE, lambda rng, n: rng.integers(1, 11, n)),
    "rare": (Sampler(stats.poisson(0.01)), lambda rng, n: rng.poisson(0.01, n)),
    "sure": (Sampler(lambda k: k, (0, 1), discrete=True), lambda rng, n: np.ones(n, bool)),
    "disc": (DISC, lambda rng, n: polar(np.sqrt(rng.random(n)), rng)),
    "cube": (CUBE, lambda rng, n: rng.random((n, 3))),
    "mixed": (MIXED, lambda rng, n: np.c_[rng.geometric(0.5, n), rng.exponential(size=n)]),
    "ten": (TEN, lambda rng, n: rng.normal(size=(n, 10))),
}


@pytest.mark.parametrize("n", [20, 1001, N])
@pytest.mark.parametrize("name", RIGHT)
def test_right_draws_pass(name, n):
    sampler, draw = RIGHT[name]
    verdict = sampler.check(draw(np.random.default_rng(n), n))
    assert verdict.passed is True
    assert type(verdict.p_value) is float
    assert LEVEL < verdict.p_value <= 1
    assert "A pass is not a proof" in str(verdict)


def test_the_samplers_own_draws_pass_with_any_small_seed():
    for sampler in (NORMAL, DIE):
        assert all(sampler.check(sampler.sample(500, rng=seed)) for seed in range(30))


def p_values(name, n, runs):
    """Of `runs` right samples, each against fresh exact draws."""
    (sampler, draw), rng = RIGHT[name], np.random.default_rng(0)
    shape = np.shape(sampler.sample(rng=0))

    def fresh(size, **seed_and_values):
        return sampler.sample(size, rng=rng)

    verdicts = (check(draw(rng, n), None, fresh, sampler.log_target, shape) for _ in range(runs))
    return np.array([verdict.p_value for verdict in verdicts])


@pytest.mark.parametrize("name", ["normal", "rare", "mixed"])
def test_false_alarms_are_no_commoner_than_the_p_value_says(name):
    runs, level = 100, 0.1
    alarms = np.sum(p_values(name, 300, runs) <= level)
    assert stats.binom.sf(alarms - 1, runs, level) > LEVEL


def under(c, rng, n):
    x, u = rng.random((2, 5 * n))
    return x[u * c <= 30 * x * (1 - x) ** 4][:n]


def hurried(c, tries, rng, n):
    x, u = rng.random((2, n, tries))
    kept = u * c <= 30 * x * (1 - x) ** 4
    kept[:, -1] = True
    return x[np.arange(n), kept.argmax(axis=1)]


def where(condition, x):
    return x[condition(x)]


def parity(rng, n):
    """Each pair of the three is independent, but together they fill half of the cube."""
    bits = rng.integers(0, 2, (n, 2))
    return (np.c_[bits, bits.sum(axis=1) % 2] + rng.random((n, 3))) / 2


def moving_average(rng, n):
    z = rng.normal(size=n + 1)
    return (z[1:] + 0.2 * z[:-1]) / np.hypot(1, 0.2)


def antithetic(rng, n):
    z = rng.normal(size=n // 2)
    return np.r_[z, -z]


WRONG = {
    "broken bound": (HUMP, lambda rng, n: under(1.5, rng, n), "Too (few|many) draws with .* ≤ x ≤"),
    "gives up": (
        HUMP,
        lambda rng, n: hurried(10, 10, rng, n),
        "Too many draws in the tail x > 0.9",
    ),
    "clamped": (NORMAL, lambda rng, n: rng.normal(size=n).clip(-2), "The commonest, -2, occurs"),
    "cut": (
        NORMAL,
        lambda rng, n: where(lambda z: z < 2.5, rng.normal(size=n)),
        "No draws in the tail x > 2.4",
    ),
    "hole": (
        NORMAL,
        lambda rng, n: where(lambda z: abs(z - 1) > 0.02, rng.normal(size=n)),
        "draws with 0.9.* ≤ x ≤ 1.0",
    ),
    "resampled": (NORMAL, lambda rng, n: rng.choice(rng.normal(size=50 * n), n), "x repeat"),
    "stuck": (Sampler(stats.norm(2**30)), lambda rng, n: np.full(n, 2.0**30), "x repeat"),
    "modulo": (DIE, lambda rng, n: rng.integers(0, 16, n) % 10 + 1, "Too few draws with"),
    "off by one": (DIE, lambda rng, n: rng.integers(0, 10, n), "outside the support.* is 0"),
    "not whole": (DIE, lambda rng, n: rng.uniform(1, 10, n), "20,000 of 20,000 .* outside"),
    "sorted": (NORMAL, lambda rng, n: np.sort(rng.normal(size=n)), "order matters"),
    "correlated": (NORMAL, moving_average, "high values .* too often, at lag 1\\."),
    "antithetic": (NORMAL, antithetic, "at lag 10,000"),
    "reseeded": (DIE, lambda rng, n: np.resize(rng.integers(1, 11, 777), n), "order matters"),
    "radius": (DISC, lambda rng, n: polar(rng.random(n), rng), r"Too many .*x\[0\].* and .*x\[1\]"),
    "corners": (DISC, lambda rng, n: rng.uniform(-1, 1, (n, 2)), "outside the support"),
    "shared u": (SQUARE, lambda rng, n: rng.random((n, 1)).repeat(2, 1), r"x\[0\].* and .*x\[1\]"),
    "parity": (CUBE, parity, r"x\[0\].*x\[1\].*x\[2\]"),
    "too wide": (TEN, lambda rng, n: 1.02 * rng.normal(size=(n, 10)), "≤ log f ≤"),
}


@pytest.mark.parametrize("name", WRONG)
def test_wrong_draws_fail_and_the_fault_is_named(name):
    sampler, draw, words = WRONG[name]
    verdict = sampler.check(draw(np.random.default_rng(0), N))
    assert verdict.passed is False
    assert not verdict
    assert re.search(words, str(verdict)), verdict


def test_untidy_input_gives_the_same_verdict_and_is_not_changed():
    rng = np.random.default_rng(0)
    x = (1.1 * rng.normal(size=5000)).astype(np.float32)
    tidy = x.astype(float)
    series = pd.Series(x, index=np.arange(5000)[::-1])
    forms = [x, tidy, x.tolist(), series, series.to_frame(), series.astype("Float64"), x[:, None]]
    assert len({NORMAL.check(form) for form in forms}) == 1
    assert np.array_equal(tidy, x)
    k, t = rng.geometric(0.45, 5000), rng.exponential(size=5000)
    forms = [np.c_[k, t], pd.DataFrame({"k": k, "t": t}), list(zip(k, t, strict=True))]
    assert len({MIXED.check(form) for form in forms}) == 1


def test_rounding_to_float32_is_not_a_fault():
    rng = np.random.default_rng(0)
    flat = Sampler(lambda x: 1, (0, 1))
    assert flat.check(rng.random(300_000, dtype=np.float32))  # thousands of values repeat
    draws = rng.uniform(0, 0.1, 1000).astype(np.float32)
    draws[0] = 0.1
    assert float(draws[0]) > 0.1
    assert Sampler(lambda x: 1, (0, 0.1)).check(draws)


def test_a_point_where_the_formula_is_nan_is_not_outside():
    planck = Sampler(lambda x, y: x**3 / np.expm1(x), [(0, 20), (0, 1)])
    draws = planck.sample(1000, rng=0)
    draws[0, 0] = 0
    assert planck.check(draws)


@pytest.mark.parametrize(
    ("sampler", "draws", "error", "words"),
    [
        (NORMAL, [], ValueError, "20 draws or more, not 0"),
        (NORMAL, 1.5, ValueError, r"shape \(n,\)"),
        (NORMAL, np.zeros((50, 2)), ValueError, r"shape \(n,\).*\(50, 2\)"),
        (SQUARE, np.zeros((2, 50)), ValueError, r"shape \(n, 2\), with a row for each draw"),
        (SQUARE, np.zeros(50), ValueError, r"shape \(n, 2\)"),
        (NORMAL, [0.5] * 30 + [np.nan], ValueError, r"NaN or infinite.*draws\[30\]"),
        (NORMAL, [np.inf] * 30, ValueError, "NaN or infinite"),
        (NORMAL, ["1"] * 30, TypeError, "real numbers"),
        (NORMAL, [1j] * 30, TypeError, "real numbers"),
        (SQUARE, [[1, 2], [3]], TypeError, "real numbers"),
        (NORMAL, NORMAL.sample, TypeError, "real numbers"),
        (NORMAL, np.ma.masked_less(np.arange(30), 3), ValueError, "masked"),
        (
            Sampler(abs, proposal=stats.uniform(), c=0.5, allow_bias=True),
            [0.5] * 30,
            ValueError,
            "allow_bias",
        ),
    ],
)
def test_bad_input_is_refused(sampler, draws, error, words):
    with pytest.raises(error, match=words):
        sampler.check(draws)
