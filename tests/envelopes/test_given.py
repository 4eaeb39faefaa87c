"""A parameter for each draw. Every draw is put through its own CDF, which rejlib has no part in."""

import math
import pickle
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pytest
from judge import LEVEL, fits, jointly_fit, spread
from numpy import cos, exp, log, pi, sin, sqrt
from scipy import special, stats

from rejlib import BoundError, BudgetError, ProofError, Sampler
from rejlib.intervals import trace

DRAWS = 4_000  # in each band
NODES, WEIGHTS = np.polynomial.legendre.leggauss(96)


def integral(f, lower, upper):
    lower, upper = np.broadcast_arrays(lower, upper)
    x = lower + (upper - lower) * (NODES[:, None] + 1) / 2
    return (upper - lower) / 2 * (WEIGHTS @ f(x))


def by_quadrature(f, ends):
    def uniforms(x, **values):
        lower, upper = ends(**values)
        below, above = (integral(lambda t: f(t, **values), *r) for r in [(lower, x), (x, upper)])
        return [below / (below + above)]

    return uniforms


@dataclass
class Target:
    arguments: dict
    uniforms: Callable
    whole: bool = False

    @cached_property
    def sampler(self):
        return Sampler(**self.arguments)

    def bands(self, rng):
        """Both ends of each range, stretches of it, and all of it."""
        for low, high in [(0, 0), (1, 1), (0, 0.01), (0.3, 0.4), (0.9, 1), (0, 1)]:
            for other in (False, True)[: len(self.arguments["given"])]:
                shares = rng.uniform(low, high, (3, DRAWS))
                shares[0] = 1 - shares[0] if other else shares[0]
                ranges = zip(self.arguments["given"].items(), shares, strict=False)
                values = {name: np.interp(share, (0, 1), ends) for (name, ends), share in ranges}
                yield {name: a.round() if self.whole else a for name, a in values.items()}


def klein_nishina(mu, k):
    r = 1 / (1 + k * (1 - mu))
    return r * r * (r + 1 / r - 1 + mu * mu)


def king(v, W):
    return v * v * (exp(W - v * v / 2) - 1)


def log_shape(a, b):
    return 50 * a * log(b) - 50 * special.gammaln(a) + (a - 1) * 20 - a / 10


def log_rate(x, y, m):
    return y * x - exp(x) - (x - m) ** 2 / 2


def about_the_peak(log_f, grid):
    """For a log-density with one peak, which the grid finds."""

    def uniforms(x, **values):
        logs = log_f(grid[:, None], **values)
        holds = logs > logs.max(axis=0) - 40
        first, last = holds.argmax(axis=0), len(grid) - 1 - holds[::-1].argmax(axis=0)
        ends = grid[np.maximum(first - 1, 0)], grid[np.minimum(last + 1, len(grid) - 1)]
        scaled = by_quadrature(lambda t: exp(log_f(t, **values) - logs.max(axis=0)), lambda: ends)
        return scaled(x)

    return uniforms


def discrete_gaussian(k, c):
    k_all = np.arange(-40, 41)[:, None]
    weights = special.softmax(-((k_all - c) ** 2) / 2 / 1.7**2, axis=0)
    return [spread(k, lambda at: (weights * (k_all <= at)).sum(axis=0))]


def visible_normals(polar, azimuth, view):
    facets = 1 / (cos(polar) ** 2 * (0.3**2 - 1) + 1) ** 2
    seen = sin(view) * sin(polar) * cos(azimuth) + cos(view) * cos(polar)
    return facets * np.maximum(0, seen) * sin(polar)


def on_a_hemisphere(x, view):
    """Unstretched, a visible normal reflects the view uniformly over a cap of the sphere."""
    polar, azimuth = np.arctan(np.tan(x[:, 0]) / 0.3), x[:, 1]
    view = np.arctan(np.tan(view) * 0.3)
    normal = np.array([sin(polar) * cos(azimuth), sin(polar) * sin(azimuth), cos(polar)])
    towards = np.array([sin(view), 0 * view, cos(view)])
    a, b, height = 2 * (normal * towards).sum(axis=0) * normal - towards
    return [(1 - height) / (1 + cos(view)), np.arctan2(b, a) / (2 * pi) + 0.5]


def target(f, domain, given, uniforms, whole=False, **options):
    return Target({"pdf": f, "domain": domain, "given": given} | options, uniforms, whole)


TARGETS = {
    "Klein–Nishina": target(
        klein_nishina, (-1, 1), {"k": (0.01, 40)}, by_quadrature(klein_nishina, lambda k: (-1, 1))
    ),
    "King": target(
        king,
        lambda W: (0, sqrt(2 * W)),
        {"W": (0.05, 7)},
        by_quadrature(king, lambda W: (0, sqrt(2 * W))),
    ),
    "above a cut": target(
        lambda x: x * exp(-x),
        lambda cut: (cut, None),
        {"cut": (0.5, 30)},
        lambda x, cut: [(1 + x) / (1 + cut) * exp(cut - x)],
    ),
    "below a cut": target(
        stats.norm(),
        lambda cut: (None, cut),
        {"cut": (-8, 2)},
        lambda x, cut: [special.ndtr(x) / special.ndtr(cut)],
    ),
    "a cut in the function": target(
        lambda x, c: exp(-x) if x > c else 0, (0, None), {"c": (0.5, 3)}, lambda x, c: [exp(c - x)]
    ),
    "a gamma's shape": target(
        None,
        (0, None),
        {"b": (0.01, 100)},
        about_the_peak(log_shape, np.geomspace(1e-3, 300, 300)),
        logpdf=log_shape,
    ),
    "a log-rate": target(
        None,
        None,
        {"y": (0, 100), "m": (-5, 5)},
        about_the_peak(log_rate, np.linspace(-15, 7, 200)),
        logpdf=log_rate,
    ),
    "a discrete Gaussian": target(
        lambda k, c: math.exp(-((k - c) ** 2) / 2 / 1.7**2),
        None,
        {"c": (-20, 20)},
        discrete_gaussian,
        discrete=True,
    ),
    "poles that come and go": target(
        lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1),
        (0, 1),
        {"a": (0.5, 20), "b": (0.5, 20)},
        lambda x, a, b: [special.betainc(a, b, x)],
    ),
    "a whole parameter": target(
        lambda n, k: math.comb(n, k) * (3 / 7) ** k,
        lambda n: (0, n),
        {"n": (1, 50)},
        lambda k, n: [spread(k, stats.binom(n, 0.3).cdf)],
        whole=True,
        discrete=True,
    ),
    "SciPy's density": target(
        lambda x, *, a: stats.gamma.pdf(x, a),
        (0, None),
        {"a": (0.2, 50)},
        lambda x, a: [special.gammainc(a, x)],
    ),
    "Henyey–Greenstein": target(
        lambda mu, g: (1 - g * g) / (1 + g * g - 2 * g * mu) ** 1.5,
        (-1, 1),
        {"g": (-0.9, 0.9)},
        lambda mu, g: [(1 - g * g) / (2 * g) * ((1 + g * g - 2 * g * mu) ** -0.5 - 1 / (1 + g))],
    ),
    "visible normals": target(
        visible_normals, [(0, pi / 2), (-pi, pi)], {"view": (0, 1.5)}, on_a_hemisphere
    ),
    "a point, in a box that moves": target(
        lambda p, side: p[0] * exp(-p[1]),
        lambda side: [(0, side), (side, None)],
        {"side": (1, 4)},
        lambda x, side: [(x[:, 0] / side) ** 2, exp(side - x[:, 1])],
    ),
    "three parameters": target(
        lambda x, a, b, c: 1 + a * x + b * x**2 + c * x**3,
        (0, 1),
        {"a": (0, 1), "b": (0, 2), "c": (0, 3)},
        by_quadrature(lambda x, a, b, c: 1 + a * x + b * x**2 + c * x**3, lambda a, b, c: (0, 1)),
    ),
}
COMPTON = TARGETS["Klein–Nishina"]


@pytest.mark.parametrize("name", TARGETS)
def test_every_value_has_its_own_law(name):
    case, rng = TARGETS[name], np.random.default_rng(0)
    assert case.sampler.proven
    for values in case.bands(rng):
        assert jointly_fit(case.uniforms(case.sampler.sample(given=values, rng=rng), **values))


@pytest.mark.parametrize("name", TARGETS)
def test_the_bound_and_the_rate_hold_for_each_value(name):
    sampler, rng = TARGETS[name].sampler, np.random.default_rng(1)
    for values in TARGETS[name].bands(rng):
        values = {key: a[:500] for key, a in values.items()}
        darts = sampler.trials(500, given=values, rng=rng)
        log_f = sampler.log_target(darts.candidates, given=values)
        assert (log_f <= darts.log_envelope + 1e-9).all()
        assert (darts.accepted == (darts.uniforms < exp(log_f - darts.log_envelope))).all()
        assert stats.binom.cdf(darts.accepted.sum(), 500, sampler.acceptance_rate - 1e-9) > LEVEL
    x = darts.candidates
    np.testing.assert_allclose(sampler.log_envelope(x, given=values), darts.log_envelope, atol=1e-6)
    assert (sampler.log_squeeze(x, given=values) <= log_f + 1e-9).all()


def test_draws_that_are_given_to_the_wrong_values_fail():
    k = np.geomspace(0.01, 40, DRAWS)
    draws = COMPTON.sampler.sample(given={"k": k}, rng=2)
    assert jointly_fit(COMPTON.uniforms(draws, k=k))
    assert not jointly_fit(COMPTON.uniforms(draws[::-1], k=k))


@pytest.mark.parametrize("name", ["King", "a gamma's shape", "a log-rate", "a discrete Gaussian"])
def test_one_draw_a_call(name):
    case, rng = TARGETS[name], np.random.default_rng(3)
    *_, values = case.bands(rng)
    draws = [
        case.sampler.sample(given={key: a[i] for key, a in values.items()}, rng=rng)
        for i in range(DRAWS)
    ]
    assert np.shape(draws) == (DRAWS,)
    assert jointly_fit(case.uniforms(np.array(draws), **values))


def test_a_pooled_mean():
    cuts = np.linspace(0.5, 30, 40)
    draws = TARGETS["above a cut"].sampler.sample((10_000, 40), given={"cut": cuts}, rng=0)
    assert abs(draws.mean() - 16.3595) < 5 * (draws - cuts).std() / sqrt(draws.size)


def test_values_broadcast_as_numpys_parameters_do():
    sampler = TARGETS["three parameters"].sampler
    values = {"a": [[0], [1]], "b": [0, 1, 2], "c": 1}
    assert sampler.sample(given=values).shape == (2, 3)
    assert sampler.sample((4, 2, 3), given=values).shape == (4, 2, 3)
    assert sampler.log_target(0.5, given=values)[1, 2] == pytest.approx(log(2.125))
    assert COMPTON.sampler.sample(given={"k": []}).shape == (0,)
    assert COMPTON.sampler.sample(1, given={"k": 2}).shape == (1,)
    assert TARGETS["visible normals"].sampler.sample(given={"view": 1}).shape == (2,)
    assert TARGETS["a whole parameter"].sampler.sample(given={"n": [3, 4]}).dtype == np.int64


@pytest.mark.parametrize("kind", [list, pd.Series, np.float32, np.int8, tuple])
def test_untidy_values_give_the_same_draws(kind):
    k = np.arange(1, 41)
    given = kind(k)
    draws = COMPTON.sampler.sample(given={"k": given}, rng=0)
    np.testing.assert_array_equal(draws, COMPTON.sampler.sample(given={"k": 1.0 * k}, rng=0))
    np.testing.assert_array_equal(given, k)


def test_an_end_of_the_range_in_float32_is_inside_it():
    assert np.float32(0.01) < np.float64(0.01)
    given = {"k": np.float32([0.01, 40] * 50)}
    assert COMPTON.sampler.check(COMPTON.sampler.sample(given=given, rng=0), given=given).passed


def test_pickles_threads_and_seeds():
    sampler, values = TARGETS["King"].sampler, {"W": np.linspace(0.05, 7, 100_000)}
    expected = sampler.sample(given=values, rng=4)
    copies = [sampler, sampler, pickle.loads(pickle.dumps(sampler))]
    with ThreadPoolExecutor(3) as threads:
        for draws in threads.map(lambda each: each.sample(given=values, rng=4), copies):
            np.testing.assert_array_equal(draws, expected)


def test_memory_is_the_output_and_a_few_megabytes():
    sampler = COMPTON.sampler
    tracemalloc.start()
    sampler.sample(3_000_000, given={"k": 2.5}, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24e6 + 8e6


def test_a_budget_and_a_bar(capsys):
    with pytest.raises(BudgetError, match="max_proposals"):
        COMPTON.sampler.sample(1000, given={"k": 2}, max_proposals=1001, rng=0)
    draws = COMPTON.sampler.sample(5000, given={"k": 2}, max_proposals=6000, progress=True, rng=0)
    assert fits(draws, lambda x: COMPTON.uniforms(x, k=2)[0])
    assert "100%" in capsys.readouterr().err


def test_check_marks_draws_against_their_own_values():
    sampler, rng = TARGETS["SciPy's density"].sampler, np.random.default_rng(5)
    a = np.linspace(0.2, 50, 10_000)
    draws = rng.gamma(a)
    assert sampler.check(draws, given={"a": a}).passed
    assert " a " in str(sampler.check(rng.permutation(draws), given={"a": a}))
    assert sampler.check(rng.gamma(3, size=5000), given={"a": 3}).passed
    assert not sampler.check(rng.gamma(3, size=5000), given={"a": 3.5}).passed


@pytest.mark.parametrize(
    ("size", "given", "words"),
    [
        (None, {"k": [1, 2, 41]}, r"k\[2\] is 41, but must be from 0.01 to 40"),
        (None, {"k": [[1, np.nan]]}, r"k\[0, 1\] is nan"),
        (None, {"k": 0}, "k is 0"),
        (None, {"k": np.nan}, "k is nan"),
        (None, {"k": "high"}, "k must be a real number"),
        (None, {"k": np.ma.masked_array([1, 2], [0, 1])}, "masked"),
        (None, {"energy": 1}, 'given={"k": ...}'),
        (5, None, 'given={"k": ...}'),
        (5, {"k": [1, 2]}, "do not broadcast"),
        (1, {"k": [1, 2]}, "ask for"),
    ],
)
def test_bad_values_are_named(size, given, words):
    with pytest.raises((ValueError, TypeError), match=words):
        COMPTON.sampler.sample(size, given=given)


@pytest.mark.parametrize("counts", [(1, 50), range(1, 51)])
def test_a_whole_parameter_beside_a_real_one(counts):
    given, rng = {"n": counts, "p": (0.05, 0.95)}, np.random.default_rng(6)
    sampler = Sampler(
        lambda k, n, p: stats.binom.pmf(k, n, p), lambda n: (0, n), discrete=True, given=given
    )
    n, p = rng.integers(1, 51, DRAWS), rng.uniform(0.05, 0.95, DRAWS)
    draws = sampler.sample(given={"n": n, "p": p}, rng=rng)
    assert jointly_fit([spread(draws, stats.binom(n, p).cdf)])


def is_steep(a):
    try:
        return abs(1 / (a - 2)) > 1
    except ZeroDivisionError:
        return False


@pytest.mark.parametrize(
    ("test", "tie"),
    [
        (lambda a: np.log10(a) >= 3, 1000),
        (lambda a: np.cbrt(a) - 4 >= 0, 64),
        (lambda a: round(a, 1) > 1.15, 1.15),
        (is_steep, 2.0),
        (lambda a: (a == 2) is True, 2.0),
        (lambda a: a ** (1 / 3) >= 3, 27.0),
        (lambda a: sum([a] * 10) - 11 >= 0, 1.1),
        (lambda a: sum([a] * 10) == 11, 1.1),
        (lambda a: sum([a] * 10) == sum([1.1] * 10), 1.1),
        (lambda a: math.floor(math.prod([a] * 9) / math.prod([1.3] * 9)) > 0, 1.3),
        (lambda a: np.interp(a, [1, 8], [0.1, 0.9]) >= np.interp(4, [1, 8], [0.1, 0.9]), 4.0),
    ],
)
def test_a_parameter_just_at_a_jump_is_on_the_functions_side_of_it(test, tie):
    sampler = Sampler(lambda x, a: x if test(a) else 1 - x, (0, 1), given={"a": (1, 5000)})
    law = stats.beta(2, 1) if test(tie) else stats.beta(1, 2)
    assert jointly_fit([law.cdf(sampler.sample(DRAWS, given={"a": tie}, rng=0))])


def test_the_functions_side_counts_though_its_value_is_rounded():
    sampler = Sampler(lambda x, a: x if sum([a] * 10) >= 1 else 1 - x, (0, 1), given={"a": (0, 1)})
    x = np.geomspace(1e-9, 0.5, 200)
    wanted = x if sum([0.1] * 10) >= 1 else 1 - x
    np.testing.assert_allclose(np.exp(sampler.log_target(x, given={"a": 0.1})), wanted)


def test_a_tie_of_whole_numbers_needs_no_function():
    sampler = Sampler(lambda k, r: k**2 <= r**2, (-10, 10), discrete=True, given={"r": (0.5, 9)})
    draws = pickle.loads(pickle.dumps(sampler)).sample(DRAWS, given={"r": 3.0}, rng=0)
    assert set(draws) == set(range(-3, 4))


def plus_zero(a):
    return a + (0j if np.iscomplexobj(a) else 0)


@pytest.mark.parametrize(
    ("angle", "value"),
    [
        (lambda x, k, mend: np.arctan2(mend(-k), x), 0),
        (lambda x, k, mend: math.atan2(mend(k), x), -0.0),
        (lambda x, k, mend: np.copysign(3, mend((1 - k) * x)), 1),
        (lambda x, k, mend: np.arctan2(mend(x * (1 + 4 * k)), -1), -0.25),
        (lambda x, k, mend: np.arctan2(mend(-np.log(k + 1.5)), x), -0.5),
        (lambda x, k, mend: np.angle(mend(np.conj(x + 1j * k))), 0),
    ],
)
def test_a_value_at_which_the_sign_of_a_zero_decides_is_refused(angle, value):
    def make(mend):
        return Sampler(lambda x, k: 4 + angle(x, k, mend), (-1, 1), given={"k": (-1, 1)})

    def has_its_law(sampler, k):
        left, right = (4 + angle(x, float(k), plus_zero) for x in (-0.5, 0.5))
        cdf = partial(np.interp, xp=[-1, 0, 1], fp=[0, left / (left + right), 1])
        return fits(sampler.sample(DRAWS, given={"k": k}, rng=0), cdf)

    sampler = make(lambda a: a)
    one_of_many = np.insert(np.linspace(0.1, 0.9, 40_000), 33_333, value)
    for each in (sampler, pickle.loads(pickle.dumps(sampler))):
        for values in (value, one_of_many):
            with pytest.raises(ProofError, match=f"At k = {value:g} an angle or a copysign"):
                each.sample(given={"k": values})
        assert has_its_law(each, value - 1e-12)
    assert has_its_law(make(plus_zero), value)


def test_so_are_two_equal_values_and_one_that_equals_an_integer_variable():
    def phase(w, a, b):
        return pi + np.arctan2((a - b) * w, 1 - w * w)

    def side(n, k):
        return 2 + math.copysign(1, -(n - k))

    for sampler, values in [
        (Sampler(phase, (-3, 3), given={"a": (0, 2), "b": (0, 2)}), {"a": 0.7, "b": 0.7}),
        (Sampler(side, (0, 6), discrete=True, given={"k": (0, 6)}), {"k": 3.0}),
    ]:
        with pytest.raises(ProofError, match="meets a zero"):
            sampler.sample(given=values)


@pytest.mark.parametrize(
    ("quotient", "values", "value"),
    [
        (lambda x, k, mend: x / mend(-k), (-1, 0), 0),
        (lambda x, k, mend: x / mend(-k), range(-2, 3), 0),
        (lambda x, k, mend: x / mend(k), (0, 1), -0.0),
        (lambda x, k, mend: x * mend(-2 * (1 - k)) ** -3.0, (1, 2), 1),
        (lambda x, k, mend: x / mend(x * (0 - k)), (0, 1), 0),
    ],
)
def test_a_value_at_which_the_function_divides_by_minus_zero_is_refused(quotient, values, value):
    def make(mend):
        return Sampler(
            lambda x, k: 1 + 4 * (quotient(x, k, mend) > 0), (-1, 1), given={"k": values}
        )

    sampler = make(lambda a: a)
    for each in (sampler, pickle.loads(pickle.dumps(sampler))):
        with pytest.raises(ProofError, match=f"At k = {value:g} the function divides by -0"):
            each.sample(given={"k": value})
    draws = make(plus_zero).sample(DRAWS, given={"k": value}, rng=0)
    assert fits(draws, partial(np.interp, xp=[-1, 0, 1], fp=[0, 1 / 6, 1]))


@pytest.mark.parametrize(
    ("typed", "advice", "mended"),
    [
        (lambda k, n: 1 + (k + n >= 5), "k + n > 4.5", lambda k, n: 1 + (k + n > 4.5)),
        (
            lambda k, n: 1 + (k + n) % 2,
            "np.floor(k + n + 0.5) % 2",
            lambda k, n: 1 + np.floor(k + n + 0.5) % 2,
        ),
        (lambda k, n: k == n + 1, "abs(a - b) < 1e-6", lambda k, n: abs(k - (n + 1)) < 1e-6),
    ],
)
def test_a_sum_of_integers_on_a_jump_is_refused_with_a_way_out_that_works(typed, advice, mended):
    make = partial(Sampler, domain=(0, 10), discrete=True, given={"n": range(10)})
    with pytest.raises(ProofError) as refusal:
        make(typed)
    assert advice in str(refusal.value)
    k, n = np.indices((11, 10))
    np.testing.assert_allclose(np.exp(make(mended).log_target(k, given={"n": n})), typed(k, n))


def test_a_zero_whose_sign_changes_nothing_is_allowed():
    def f(x, k):
        return exp(-x * x / 2) * abs(sqrt(1 + 1j * k * x))

    sampler = Sampler(f, given={"k": (0, 1)})
    assert fits(sampler.sample(DRAWS, given={"k": 0}, rng=0), stats.norm.cdf)


@pytest.mark.parametrize("k", [1, 1.7])
@pytest.mark.parametrize(
    "mean", [lambda k: np.arctan2(k, 1), lambda k: k if k < 1 else k * k, lambda k: float(k > 1)]
)
def test_a_formula_may_change_at_some_value(mean, k):
    sampler = Sampler(lambda x, k: exp(-((x - mean(k)) ** 2) / 2), given={"k": (0.5, 2)})
    assert sampler.acceptance_rate > 0.2
    assert fits(sampler.sample(DRAWS, given={"k": k}, rng=0), stats.norm(mean(k)).cdf)


@pytest.mark.parametrize("c", [0, 0.3, 1])
def test_a_triangle_may_peak_at_an_end(c):
    def f(k, c):
        return stats.triang.pdf(k, c, 0, 10)

    sampler, k = Sampler(f, (0, 10), discrete=True, given={"c": (0, 1)}), np.arange(11)
    np.testing.assert_allclose(np.exp(sampler.log_target(k, given={"c": c})), f(k, c))


@pytest.mark.parametrize(
    "f", [lambda x, a: x ** (a & 3), lambda x, a: 4 + np.arctan2(a * (x - 0.5), -1)]
)
def test_no_way_out_is_offered_that_parameters_forbid(f):
    with pytest.raises(ProofError, match="a sampler for each value") as caught:
        Sampler(f, (0, 1), given={"a": range(9)})
    assert "prove=False" not in str(caught.value)


def test_a_tie_that_the_function_can_no_longer_decide_is_refused():
    def make(limits, margin=0.0):
        def density(x, a):
            return x if math.log(a) >= limits[0] - margin else 1 - x

        return Sampler(density, (0, 1), given={"a": (1, 9)})

    limits = [math.log(3)]
    sampler, with_margin = make(limits), make(limits, 1e-9)
    copy, with_margin = pickle.loads(pickle.dumps((sampler, with_margin)))
    limits[0] = 2.0
    for each in (sampler, copy):
        assert fits(each.sample(DRAWS, given={"a": 4}, rng=0), stats.beta(2, 1).cdf)
        with pytest.raises(ProofError, match="hangs on a last digit.*margin"):
            each.sample(DRAWS, given={"a": 3}, rng=0)
    assert fits(with_margin.sample(DRAWS, given={"a": 3}, rng=0), stats.beta(2, 1).cdf)


def test_a_whole_parameter_takes_no_fractions():
    with pytest.raises(ValueError, match="n is 2.5, but must be a whole number"):
        TARGETS["a whole parameter"].sampler.sample(given={"n": 2.5})


@pytest.mark.parametrize("name", ["mass", "log_mass", "envelope_mass", "edges", "gaps"])
def test_what_has_no_meaning_without_a_value_says_so(name):
    with pytest.raises(ValueError, match="depends on the parameters"):
        getattr(COMPTON.sampler, name)


@pytest.mark.parametrize(
    ("f", "domain", "ends", "error", "words"),
    [
        (lambda x, a: 1 + a * x, (-1, 1), (0, 3), ValueError, "negative.*\n.*x and then a"),
        (lambda x, a: x**-a, (1, None), (0.5, 3), BoundError, "infinite"),
        (lambda x, a: x**-a, (1, None), (1.05, 3), ProofError, "mass may lie.*\n.*x and then a"),
        (lambda x, a: x**-a, (0, 1), (0, 0.99), ProofError, "mass may lie"),
        (lambda x, a: 1.0 * (x < a), (0, 1), (-1, 1), ValueError, "zero everywhere for a from -1"),
        (lambda x, a: a * x, (0, 1), (0.0, 1.0), ProofError, "for a from 0 to .*no density"),
        (lambda x, a: exp(-1e6 * (x - a) ** 2), None, (0, 1e3), ProofError, "shifted or scaled"),
        (lambda x: 1, lambda a: (1, a), (0, 3), ValueError, "domain is empty or NaN for a = "),
        (lambda x, b: x, (0, 1), (0, 1), TypeError, "'a', which neither"),
        (lambda x, a: x, (0, 1), (0, None), ValueError, "finite range"),
        (lambda x, a: x, (0, 1), [1, 2, 3], ValueError, "values themselves go to `sample`"),
    ],
)
def test_a_refusal_says_which_values_and_why(f, domain, ends, error, words):
    with pytest.raises(error, match=words):
        Sampler(f, domain, given={"a": ends})


@pytest.mark.parametrize(
    ("given", "words"),
    [({"a": range(20, 21)}, r"lower end below the upper.*not range\(20, 21\)"), (2.5, "not 2.5")],
)
def test_a_bad_range_is_quoted_as_it_was_typed(given, words):
    with pytest.raises(ValueError, match=words):
        Sampler(lambda x, a: x**a, (0, 1), given=given)


def test_a_range_may_count_down():
    up, down = (
        Sampler(lambda x, a: x**a, (0, 1), given={"a": values}).sample(given={"a": [1, 5]}, rng=0)
        for values in (range(1, 6), range(5, 0, -1))
    )
    assert up.tolist() == down.tolist()


@pytest.mark.parametrize("options", [{"prove": False}, {"proposal": stats.uniform(-1, 2)}])
def test_it_needs_the_proof(options):
    with pytest.raises(TypeError, match="leave out proposal, prove"):
        Sampler(klein_nishina, (-1, 1), given={"k": (1, 2)}, **options)


def test_the_function_judges_the_trace_at_every_value(monkeypatch):
    def seen(x, a):
        return np.where(a < 1.02, 1, 1 + x)

    monkeypatch.setattr(
        "rejlib.densities.function.trace", lambda f, *args, **options: trace(seen, *args, **options)
    )
    with pytest.raises(ProofError, match="when it is traced"):
        Sampler(lambda x, a: 1 + x, (0, 1), given={"a": (1.0, 5.0)})


def test_arrays_of_parameters_are_led_here():
    k = np.array([0.5, 1, 2])
    for f, domain in [(lambda mu: klein_nishina(mu, k), (-1, 1)), (lambda x: exp(-x), (k, None))]:
        with pytest.raises(ValueError, match="given="):
            Sampler(f, domain)
    with pytest.raises(TypeError, match="no parameters"):
        Sampler(np.cos, (0, 1)).sample(given={"k": k})
