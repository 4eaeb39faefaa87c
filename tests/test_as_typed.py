"""Densities as people type them: each is proved, and its draws fit an independent reference.

The reference is the function itself, called on a fine grid and integrated.
"""

import math
from math import exp

import judge
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special

from rejlib import ProofError, Sampler

DRAWS = 20_000
DATA = np.random.default_rng(0).normal(1, 2, 30)
SERIES = pd.Series([*DATA, np.nan])
FRAME = pd.DataFrame(DATA.reshape(10, 3))
EDGES, COUNTS = np.array([0, 1, 2.5, 3, 5]), np.array([4, 0, 7, 1])
RATES = [3.0, 1.0, 2.0]
SHAPE = np.polynomial.Polynomial([1, 0, -1]) ** 2
PRECISION = np.array([[2.0, -1.0], [-1.0, 1.0]])


def initial_mass(m):
    if m < 0.08:
        return 0
    elif m < 0.5:
        return 2 * m**-1.3
    elif m < 10:
        return m**-2.3
    return 0


def fermi_dirac(energy):
    try:
        return math.sqrt(energy) / (math.exp((energy - 5) / 0.01) + 1)
    except OverflowError:
        return 0


def tent(x):
    return max(0, min(x, 2 - x))


def huber(r):
    return r * r / 2 if abs(r) < 1 else abs(r) - 0.5


def planck(x):
    x = np.asarray(x, dtype=float)
    y = np.zeros(x.shape)
    y[x > 0] = x[x > 0] ** 3 / np.expm1(x[x > 0])
    return y


def filled_in_a_loop(x):
    y = np.empty(len(x))
    for i, t in enumerate(x):
        y[i] = 1 + math.cos(t) ** 2 if t > 0 else 1
    return y


def resonances(m):
    amplitude = 1 / (m * m - 0.77**2 + 1j * 0.77 * 0.15) + 2 * np.exp(1j * 0.8)
    return abs(amplitude) ** 2


def two_slits(angle):
    field = np.sinc(angle) * (np.exp(4j * angle) + 0.8 * np.exp(-4j * angle))
    return (field * field.conj()).real


class Schechter:
    def __init__(self, slope):
        self.slope = slope

    def __call__(self, luminosity):
        return math.pow(luminosity, self.slope) * exp(-luminosity)


DENSITIES = {
    "if and elif": (initial_mass, (0, 12)),
    "a chained comparison": (lambda x: 3 if 0 < x < 1 else 1, (-1, 3)),
    "min and max": (tent, (-1, 3)),
    "vectorize": (np.vectorize(initial_mass), (0, 12)),
    "vectorize, with whole values first": (np.vectorize(lambda x: 2 * x if x > 1 else 0), (0, 2)),
    "piecewise": (lambda x: np.piecewise(x, x > 0, [2, 3]), (-1, 1)),
    "math": (lambda u: math.pow(math.exp(u), -1.35), (0, math.log(100))),
    "a handler": (fermi_dirac, (0, 20)),
    "an object": (Schechter(-0.7), (0.1, 20)),
    "float first": (lambda x: exp(-abs(float(x))), (-9, 9)),
    "asarray and a mask": (planck, (-1, 30)),
    "a loop over x": (filled_in_a_loop, (-2, 6)),
    "a comprehension": (lambda x: np.array([tent(t) for t in x]), (-1, 3)),
    "a sum of a list": (lambda x: np.sum([np.exp(-((x - d) ** 2)) for d in DATA], axis=0), (-9, 9)),
    "a stack": (lambda x: RATES @ np.stack([x, x**2, np.sin(x) ** 2]), (0, 3)),
    "a polynomial": (SHAPE, (-1, 1)),
    "poly1d": (np.poly1d([1, 0, 1]), (-1, 2)),
    "searchsorted": (lambda x: COUNTS[np.searchsorted(EDGES, x) - 1], (0, 5)),
    "digitize": (lambda x: (COUNTS / np.diff(EDGES))[np.digitize(x, EDGES[1:-1])], (0, 5)),
    "astype": (lambda t: COUNTS[t.astype(int)], (0, 3.5)),
    "a list": (lambda t: RATES[int(t)], (0, 3)),
    "an amplitude": (resonances, (0.3, 1.5)),
    "conj and real": (two_slits, (-3, 3)),
}
LOG_DENSITIES = {
    "a list over data": (lambda m: np.sum([-((d - m) ** 2) / 8 for d in DATA]), (-3, 5)),
    "a helper with an if": (lambda m: -sum(huber(d - m) for d in DATA), (-3, 5)),
    "a Series with a gap": (lambda m: -((SERIES - m) ** 2).mean() / 2, (-7, 9)),
    "a DataFrame's columns": (lambda m: -sum(((m - FRAME[i]) ** 2).mean() for i in FRAME), (-3, 5)),
    "logsumexp": (lambda x: special.logsumexp([-x * x, -((x - 4) ** 2) - 1], axis=0), (-5, 9)),
    "a variance": (lambda b: -15 * np.log(np.var(DATA - b * np.arange(30))), (-1, 1)),
    "an assertion": (lambda s: -2000 - math.log(s) - math.sqrt(1 - s), (0.1, 1)),
}


def cdf_of(function, domain, log=False):
    """By the midpoint rule, on a grid that has every jump among its edges."""
    edges = np.linspace(*domain, round((domain[1] - domain[0]) * 100) + 1)
    takes_arrays = function in (filled_in_a_loop, DENSITIES["a comprehension"][0])
    middles = (edges[1:] + edges[:-1]) / 2
    values = function(middles) if takes_arrays else np.array([function(x) for x in middles], float)
    mass = np.append(0, np.cumsum(np.exp(values - values.max()) if log else values))
    return lambda x: np.interp(x, edges, mass / mass[-1])


def assert_proved_and_right(sampler, cdf):
    draws = sampler.sample(DRAWS, rng=0)
    assert sampler.proven
    assert judge.fits(draws, cdf)
    assert not judge.fits(draws + 0.15 * draws.std(), cdf)


@pytest.mark.parametrize("name", DENSITIES)
def test_a_density(name):
    function, domain = DENSITIES[name]
    assert_proved_and_right(Sampler(function, domain=domain), cdf_of(function, domain))


@pytest.mark.parametrize("name", LOG_DENSITIES)
def test_a_log_density(name):
    function, domain = LOG_DENSITIES[name]
    assert_proved_and_right(Sampler(logpdf=function, domain=domain), cdf_of(function, domain, True))


def test_math_does_not_overflow_on_an_infinite_domain():
    sampler = Sampler(lambda x: 1 / math.cosh(x))
    assert_proved_and_right(sampler, lambda x: 2 / np.pi * np.arctan(np.exp(x)))


@pytest.mark.parametrize(
    ("function", "last"),
    [
        (lambda k: 3**k / math.factorial(k) ** 1.5, 7),
        (lambda k: math.comb(8, k) * 0.4**k * 0.6 ** (8 - k), 8),
        (lambda k: special.comb(k + 2, k) / special.factorial(k), 6),
        (lambda k: RATES[k] if k < 3 else 1, 5),
    ],
)
def test_weights_on_integers(function, last):
    """The domain has no end, so that listing it cannot take the place of a trace."""
    weights = np.array([function(k) for k in range(last + 1)])
    sampler = Sampler(lambda k: function(k) if k <= last else 0, (0, None), discrete=True)
    assert sampler.proven
    assert judge.counts_fit(sampler.sample(DRAWS, rng=0), weights / weights.sum())


def log_normal_pair(theta):
    a, b = theta
    if a < -8:
        return -np.inf
    v = np.array([a, b])
    return -0.5 * v @ PRECISION @ v


@pytest.mark.parametrize(
    "function",
    [
        log_normal_pair,
        lambda x: -0.5 * np.einsum("ni,ij,nj->n", x, PRECISION, x),
        lambda x, y: -0.5 * np.linalg.norm([x, y - x], axis=0) ** 2,
    ],
)
def test_a_quadratic_form(function):
    """x and y - x are independent standard normals, so the squared radius is chi-squared."""
    x, y = Sampler(logpdf=function, domain=[(-9, 9), (-12, 12)]).sample(DRAWS, rng=0).T
    assert judge.fits(x**2 + (y - x) ** 2, lambda r: -np.expm1(-r / 2))
    assert judge.fits(np.arctan2(y - x, x), lambda angle: angle / (2 * np.pi) + 0.5)


def halving(x):
    while x > 1:
        x = x / 2
    return x


@pytest.mark.parametrize(
    ("function", "line", "way_out"),
    [
        (halving, "while x > 1:", "fixed number of turns"),
        (lambda x: integrate.quad(np.exp, 0, x)[0], "integrate.quad", "np.interp"),
        (lambda x: special.airy(-x)[0] ** 2, "special.airy", "np.interp"),
        (lambda x: sum(range(int(x) + 2)), "range", "discrete=True"),
        (lambda x: np.ma.masked_where(x < 0, x), "masked_where", "np.where"),
    ],
)
def test_a_refusal_names_the_line_and_the_way_out(function, line, way_out):
    with pytest.raises(ProofError, match=f"(?s)in `[^`]*{line}.*{way_out}.*narrow peak"):
        Sampler(function, domain=(0, 3))
