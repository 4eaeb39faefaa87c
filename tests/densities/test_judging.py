"""The function is the judge: it is listed on integers, and compared with its trace elsewhere."""

import functools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from judge import LEVEL, counts_fit, fits
from scipy import special, stats

from rejlib import BoundError, ProofError, Sampler, find_bound
from rejlib.envelopes import steps
from rejlib.intervals import trace

BINOMIAL = stats.binom(50, 0.3)


def has_mean(draws, mean):
    return 2 * stats.norm.sf(abs(draws.mean() - mean) / stats.sem(draws)) > LEVEL


def by_match(k):
    match k % 100 == 0:
        case True:
            return 2
    return 1


def assert_is_the_function(sampler, f, k):
    assert sampler.proven
    weights = np.array([f(*np.atleast_1d(each).tolist()) for each in k], float)
    for curve in (sampler.log_target, sampler.log_envelope):
        np.testing.assert_allclose(np.exp(curve(k)), weights, rtol=1e-9)


@pytest.mark.parametrize("end", [50, None])
@pytest.mark.parametrize("at", range(4, 30))
def test_a_tie_with_its_own_value(at, end):
    def f(k):
        return BINOMIAL.pmf(k) * (BINOMIAL.pmf(k) >= BINOMIAL.pmf(at))

    assert_is_the_function(Sampler(f, (0, end), discrete=True), f, np.arange(51))


@pytest.mark.parametrize(
    ("f", "first", "last"),
    [
        (lambda k: math.comb(30, k) * (math.comb(30, k) >= math.comb(30, 7)), 0, 30),
        (lambda k: 1 / (1 + math.floor(math.log10(k))), 1, 20_000),
        (lambda k: 1 / (1 + np.floor(np.log10(k))), 1, 100_000),
        (lambda k: 2 if str(int(k)).endswith("00") else 1, 1, 1000),
        (lambda k: len(f"{k:b}".replace("0", "")), 1, 100_000),
        (by_match, 1, 1000),
        (lambda k: 1 + int(k / 2), 0, 99),
        (lambda k: 1 / math.ceil(k / 3), 1, 12),
        (lambda k: k / 10 <= 0.3, 0, 10),
        (lambda k: 0.5 + (sum([k / 10] * 10) >= k), 0, 100),  # from Python 3.12, not as on arrays
        (lambda k: 3**k % 7, 0, 1000),
        (lambda k: 2**k % 7 * 0.997**k, 0, 15_000),
        (lambda k: k**5 % 10, 0, 20_000),
        (lambda k: (k**5 + 1) - k**5 + k % 2, 1, 50_000),
        (lambda k: (3**k + k) - 3**k, 1, 600),
        (lambda k: (k + 3) ** 5 - 3 * (k + 2) ** 5 + 3 * (k + 1) ** 5 - k**5, 1, 100_000),
        (lambda k: sum((-1) ** j * math.comb(8, j) * (k - j) ** 8 for j in range(9)), 0, 3000),
        (lambda k: np.where(k * k * k * k % 2 == 1, 3.0, 1.0), 0, 50_000),
    ],
)
def test_the_functions_own_values_decide(f, first, last):
    k = np.arange(first, last + 1)
    sampler = Sampler(f, (first, last), discrete=True)
    assert_is_the_function(sampler, f, k)
    assert_is_the_function(pickle.loads(pickle.dumps(sampler)), f, k[:20])
    bound = find_bound(f, (first, last), proposal=stats.randint(first, last + 1))
    assert bound.c == pytest.approx(len(k) * max(map(f, k.tolist())), rel=1e-9)


def test_a_tie_is_drawn_as_often_as_it_should_be():
    def f(k):
        return BINOMIAL.pmf(k) * (BINOMIAL.pmf(k) >= BINOMIAL.pmf(17))

    for options in ({"discrete": True}, {"proposal": BINOMIAL}, {"proposal": BINOMIAL, "c": 1}):
        assert has_mean(Sampler(f, (0, 50), **options).sample(20_000, rng=0) == 17, 0.17577)


def test_two_dice():
    def f(a, b):
        return (max(a, b) >= 18) + (min(a, b) >= 18) + 1

    draws = Sampler(f, [(1, 20), (1, 20)], discrete=True).sample(50_000, rng=0)
    assert has_mean(draws.min(axis=1) >= 18, 27 / 520)
    assert not has_mean(draws.min(axis=1) >= 18, 18 / 511)


@pytest.mark.parametrize("last", [3000, 100_000, None])
@pytest.mark.parametrize(
    "f",
    [
        lambda k: 900.0**k / special.factorial(k),
        lambda k: 900.0**k / math.factorial(k),
        lambda k: 900**k / math.factorial(k) / 1e300,
    ],
)
def test_weights_that_overflow_as_floats(f, last):
    draws = Sampler(f, (0, last), discrete=True).sample(20_000, rng=0)
    shares = np.diff(stats.poisson(900).cdf([-1, 850, 880, 900, 920, 950, np.inf]))
    assert counts_fit(np.searchsorted([850, 880, 900, 920, 950], draws), shares)


def test_a_list_has_the_trace_for_its_tail():
    def f(k):
        return k**-2.0 / (1 + np.floor(np.log10(k)) % 2)

    sampler = Sampler(f, (1, None), discrete=True)
    assert_is_the_function(sampler, f, np.array([1, 9, 10, 999, 1000, 10_000]))
    assert sampler.log_target(3e9) == pytest.approx(np.log(f(3e9)))
    assert sampler.sample(10**6, rng=0).max() > 10**5


def cube(x):
    p = x
    for _ in range(2):
        p *= x
    return p


def background_twice(x):
    total = background = np.exp(-x / 5)
    total += np.exp(-((x - 2) ** 2))
    return total - background / 2


@pytest.mark.parametrize(
    "options",
    [{}, {"discrete": True}, {"proposal": stats.uniform(1, 9), "c": 1e4}, {"prove": False}],
)
@pytest.mark.parametrize("f", [cube, background_twice])
def test_a_second_name_for_a_number_is_not_a_second_name_for_an_array(f, options):
    x = np.arange(1, 11)
    logs = Sampler(f, (1, 10), **options).log_target(x)
    np.testing.assert_allclose(logs, np.log([f(float(each)) for each in x]))


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize(
    "f",
    [
        lambda x: (x > 3000.5) + (x > 6000) + 1,
        lambda x: (x > 2000) - (x > 6000),
        lambda x: 5 if (x > 6179.9) + (x < 6181.1) == 2 else 1,
        lambda x: 5 if (x > 5000) is True else 1,
        lambda x: np.where(~(x > 6000), 2, 1),
        lambda x: (x > 3000.5) + (x > 6000) + 1 if ~np.isnan(x) else 0,
    ],
)
def test_truth_values_are_those_of_a_plain_number_unless_they_are_inverted(f, discrete):
    x = np.array([10, 4000, 6180, 6181, 9000])
    numbers = np.float64(x) if "where" in f.__code__.co_names else x.tolist()
    sampler = Sampler(f, (0, 10_000), discrete=discrete)
    np.testing.assert_allclose(np.exp(sampler.log_target(x)), list(map(f, numbers)))


def test_a_zero_with_a_sign_is_not_taken_for_an_underflow():
    with pytest.raises(ProofError, match="the sign of a zero"):
        Sampler(lambda x: 4 + np.arctan2(-np.floor(x), -1), (0, 3))
    mended = Sampler(lambda x: 4 + np.arctan2(0 - np.floor(x), -1), (0, 3))
    assert mended.log_target(0.5) == pytest.approx(np.log(4 + np.pi))


def test_a_tie_beyond_the_list_falls_as_in_the_function():
    def f(k):
        return np.where(np.log10(k) >= 6, 2.0, 1.0)

    k = 10**6 + np.arange(-1, 2)
    logs = Sampler(f, (1, 10**7), discrete=True).log_target(k)
    np.testing.assert_allclose(np.exp(logs), f(k))


def test_a_remainder_of_a_large_power_is_exact_on_an_endless_range():
    def f(k):
        return 3**k % 7 * 0.9**k

    assert_is_the_function(Sampler(f, (0, None), discrete=True), f, np.arange(200))


def test_so_it_is_beyond_the_list_where_the_power_overflows():
    points = [(a, b) for a in (7, 33, 399) for b in (2, 366, 400)]
    logs = Sampler(lambda a, b: a**b % 5, [(1, 400)] * 2, discrete=True).log_target(points)
    np.testing.assert_allclose(np.exp(logs), [a**b % 5 for a, b in points])


@pytest.mark.parametrize(
    ("f", "domain"),
    [
        (lambda k: k**k % 10 / k**2, (1, None)),
        (lambda k: 2**k % 7, (0, 200_000)),
        (lambda a, b: a**b % 5, [(1, 20), (1, 9000)]),
    ],
)
def test_or_is_refused_where_that_would_take_long(f, domain):
    with pytest.raises(ProofError, match="remainder.*shorter range"):
        Sampler(f, domain, discrete=True)


def test_a_tie_on_a_lattice_too_large_to_list_falls_as_in_the_function():
    def f(i, j):
        return 1 + (math.hypot(i / 10, j / 10) <= 62.5)

    circle = [(i, j) for i in range(626) for j in range(626) if i * i + j * j == 625**2]
    logs = Sampler(f, [(0, 700), (0, 700)], discrete=True).log_target(circle)
    np.testing.assert_allclose(np.exp(logs), [f(i, j) for i, j in circle])


def test_a_far_tie_does_not_ask_for_a_vast_factorial():
    def f(k):
        return (1 + int(0.1 * k + 0.5) % 2) * 2**k / math.factorial(k)

    assert Sampler(f, (0, None), discrete=True).log_target(10**9 + 5) < -1e9


def test_a_handler_is_reached_though_an_array_would_not_raise():
    def f(n):
        try:
            return 1 / (n - 5) ** 2
        except ZeroDivisionError:
            return 3

    logs = Sampler(f, (0, 100), discrete=True).log_target([4, 5, 7])
    np.testing.assert_allclose(np.exp(logs), [1, 3, 0.25])


def test_a_gap_in_a_series_is_skipped_as_it_is_for_one_point():
    s = pd.Series([1, None, 3])
    sampler = Sampler(logpdf=lambda x: s.apply(lambda d: -((d - x) ** 2) / 2).sum(), domain=(-5, 9))
    np.testing.assert_allclose(sampler.log_target([2, 3]), [-1, -2])


@pytest.fixture
def mistraced(monkeypatch):
    """Makes a function whose trace is that of another."""

    def make(function, seen):
        def wrong(f, *args, **options):
            return trace(seen if f is function else f, *args, **options)

        monkeypatch.setattr("rejlib.densities.function.trace", wrong)
        return function

    return make


def decay(x):
    return np.exp(-x / 5)


def with_band(start, width, height):
    return lambda x: np.where((x > start) & (x < start + width), height, decay(x))


ROUTES = [
    lambda f: Sampler(f, (0, 10)),
    lambda f: Sampler(f, (0, None)),
    lambda f: Sampler(f, (0, 10), proposal=stats.uniform(0, 10)),
    lambda f: find_bound(f, (0, 10), proposal=stats.expon(scale=9)),
]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("start", [0.37, 4.9, 9.3])
@pytest.mark.parametrize("height", [0, 2])
def test_a_band_that_the_trace_loses_or_invents_is_caught(mistraced, route, start, height):
    lost, invented = with_band(start, 0.05, height), with_band(start, 1e-5, height)
    for function, seen in [(lost, decay), (decay, invented)]:
        with pytest.raises(ProofError, match="when it is traced"):
            route(mistraced(function, seen))


@pytest.mark.parametrize("seen", [lambda x: 0 * x, lambda x: decay(x) * (x < 3), np.log])
def test_the_function_is_not_blamed_for_a_trace_that_is_empty_or_negative(mistraced, seen):
    with pytest.raises(ProofError, match="when it is traced"):
        Sampler(mistraced(decay, seen), (0, 10))


def test_a_patch_in_two_variables_is_caught(mistraced):
    def seen(x, y):
        return np.exp(-x * x - y * y) * (x < 1)

    def f(x, y):
        return seen(x, y) + 0.01 * (np.hypot(x - 4, y + 2) < 0.7)

    with pytest.raises(ProofError, match="when it is traced"):
        Sampler(mistraced(f, seen), [(-6, 6), (-6, 6)])


@pytest.mark.parametrize("size", [5_000, 100_000])  # the second would use a squeeze
def test_with_a_given_c_the_function_takes_over(mistraced, size):
    f = mistraced(with_band(4.9, 0.1, 0), decay)
    sampler = Sampler(f, (0, 10), proposal=stats.uniform(0, 10), c=10)
    assert not sampler.proven
    assert not (abs(sampler.sample(size, rng=0) - 4.95) < 0.05).any()


@pytest.mark.parametrize("last", [100, 90_000])
def test_on_few_integers_so_it_does_unasked(mistraced, last):
    f = mistraced(lambda k: math.exp(-k / 5) + (k > 90) / 100, lambda k: math.exp(-k / 5))
    assert_is_the_function(Sampler(f, (0, last), discrete=True), f, np.arange(100))


@pytest.mark.parametrize(("share", "b"), [(0.01, 1e-6), (0.5, 1e-8), (0.001, 1e-4)])
def test_a_power_law_that_is_still_steepening_is_not_trusted(share, b):
    def f(x):
        return (1 - share) * stats.beta.pdf(x, 1, 0.5) + share * stats.beta.pdf(x, 1, b)

    with pytest.raises((ProofError, BoundError), match="mass"):
        Sampler(f, (0, 1))


def test_one_that_has_a_weaker_pole_under_it_is():
    sampler = Sampler(lambda x: 0.5 * (1 - x) ** -0.5 + 0.7 * (1 - x) ** -0.3, (0, 1))
    assert fits(sampler.sample(20_000, rng=0), lambda x: 1 - ((1 - x) ** 0.5 + (1 - x) ** 0.7) / 2)


@pytest.mark.parametrize(
    ("arguments", "mean", "sd"),
    [
        ((stats.norminvgauss(10, -1),), -0.100504, 0.31862),
        ((lambda x: np.exp(5 * x) * special.k0(10 * x), (0, None)), 0.121800, 0.151189),
        ((stats.poisson(3e9),), 3e9, 54772.3),
    ],
)
def test_bounds_at_the_limits_of_floats(arguments, mean, sd):
    draws = Sampler(*arguments).sample(100_000, rng=0)
    assert has_mean(draws, mean)
    assert has_mean((draws - mean) ** 2, sd**2)


def test_a_distribution_that_is_lost_in_rounding_has_a_way_out():
    with pytest.raises(ProofError, match=r"Draw from poisson\(1e\+12\) with its own method"):
        Sampler(stats.poisson(1e12))


def test_a_jump_through_the_centre_of_a_box_is_not_rounding():
    weights = np.arange(1, 17).reshape(4, 4)
    sampler = Sampler(
        lambda x, y: weights[int((x - 10) / 7.5), int((y - 10) / 7.5)], [(10, 40), (10, 40)]
    )
    assert has_mean(sampler.sample(50_000, rng=0)[:, 0], 29.4118)


@pytest.mark.parametrize("broken", [np.nan, np.inf, -np.inf])
def test_nothing_is_drawn_from_a_broken_envelope(monkeypatch, broken):
    def spoiled(boxes, top, *rest, make=steps.Steps):
        return make(boxes, np.where(top == top.max(), broken, top), *rest)

    monkeypatch.setattr(steps, "Steps", spoiled)
    with pytest.raises(ProofError, match="a fault in rejlib"):
        Sampler(lambda x: 2 - x, (0, 1))


def test_a_wrapper_has_its_own_arguments():
    def f(x, a):
        return np.exp(-a * x)

    @functools.wraps(f)
    def wrapper(x):
        return f(x, 2)

    @functools.wraps(f)
    def passes_all_on(*args):
        return f(*args)

    assert fits(Sampler(wrapper, (0, None)).sample(5000, rng=0), stats.expon(0, 0.5).cdf)
    assert Sampler(passes_all_on, [(1, 2), (1, 2)]).sample(3).shape == (3, 2)


def test_a_far_jump_that_only_an_int_makes_is_seen():
    def f(k):
        return np.where(k > 1e5, np.full_like(k, 2.5), 1)

    logs = Sampler(f, (0, 300_000), discrete=True).log_target([5, 200_000])
    np.testing.assert_allclose(np.exp(logs), [f(5), f(200_000)])
