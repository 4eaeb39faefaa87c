"""The methods: what each proposes, what share it keeps, and which jobs it must refuse.

A proposal gives n candidate offsets in the standard form (a scalar if n is None), each with its
chance of being kept. "piecewise" has none of its own: it is the automatic envelope.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy import special

from rejlib.arrays import FloatArray
from rejlib.errors import BudgetError
from rejlib.loop import HOPELESS_RATE, Budget, accepts, retry
from rejlib.sampler import Sampler
from rejlib.truncnorm.parameters import Method, Parameters, Standard, Values, at, standardise

REMEDY = 'Use method="auto", which suits every interval.'
FAIR_COST = 100  # candidates a draw, which any number of draws may take
MOST_CANDIDATES = 1e9  # for one call, beyond that: some ten seconds of work
MOST_CANCELLATION = 1e7  # inversion may lose seven of its sixteen digits
MOST_ENVELOPES = 256  # each takes a few milliseconds to build
ORDINARY = 1e50  # a spread between this and its reciprocal can be squared without overflow
MOST_OFFSET = 1e3  # of the mode from 0, in spreads: x - mode then loses three digits at most


def naive(form: Standard, rng: Generator, n: int | None) -> tuple[Values, Values]:
    """Draw from the whole normal, and keep what lands between the bounds."""
    outward = np.where(form.left > 0, -1, 1)
    y = outward * (rng.standard_normal(n) - form.distance) / form.t
    return y, (-form.left <= y) & (y <= form.right)


def box(form: Standard, rng: Generator, n: int | None) -> tuple[Values, Values]:
    """Throw darts at a rectangle as high as the density's maximum."""
    y = rng.random(n) * form.width - form.left
    return y, np.exp(form.log_density(y))


def exponential(form: Standard, rng: Generator, n: int | None) -> tuple[Values, Values]:
    """Robert's (1995) envelope, exp(t²/2 - |y|), cut at the bounds.

    It falls away on both sides of a mode inside the interval, and never keeps under exp(-1/2).
    """
    y, log_height = cut_exponential(form.left, form.right, rng.random(n))
    return y, np.exp(-0.5 * ((log_height + 1) * form.t) ** 2)


def inverse(form: Standard, rng: Generator, n: int | None) -> tuple[Values, Values]:
    """Invert the log survival function, whose fall from the mode is a cut exponential variate."""
    d = form.distance
    top = special.log_ndtr(-d)
    left, right = (top - special.log_ndtr(-d - form.t * end) for end in (form.left, form.right))
    side, change = cut_exponential(left, right, rng.random(n))
    z = -special.ndtri_exp(top + change)
    # Far out ndtri_exp keeps only 12 digits. The slope there is -1 a step: a Newton correction.
    away = (z - d) / form.t + (special.log_ndtr(-z) - top - change)
    return np.copysign(away, side), np.isfinite(away)  # a uniform of exactly 0 can give inf


def cut_exponential(left: Values, right: Values, uniforms: Values) -> tuple[Values, Values]:
    """Draws of y from exp(-|y|) on [-left, right], by inversion, and the log of its height."""
    start = np.expm1(-left)  # the integral from 0 to the left end, which is negative
    integral = start - uniforms * (start + np.expm1(-right))
    log_height = np.log1p(-abs(integral))
    return np.copysign(log_height, integral), log_height


PROPOSALS = {
    "auto": exponential,
    "naive": naive,
    "box": box,
    "exponential": exponential,
    "inverse": inverse,
}


def samplers(form: Standard) -> Iterator[tuple[Values, Sampler]]:
    """A sampler for each distinct element of `form`, with a mask of the elements that it serves."""
    distinct = sorted(set(np.broadcast(*form)))
    if len(distinct) > MOST_ENVELOPES:
        raise ValueError(
            'method="piecewise" builds an envelope for each distinct set of parameters, '
            f"and there are more than {MOST_ENVELOPES}. {REMEDY}"
        )
    for one in map(Standard._make, distinct):
        mask = (form.t == one.t) & (form.left == one.left) & (form.right == one.right)
        yield mask, Sampler(logpdf=one.log_density, domain=(-one.left, one.right))


def sampler_in_data_units(given: Parameters) -> Sampler | None:
    """A sampler whose draws need no scaling, for one interval of ordinary size and place."""
    if given.shape():
        return None
    mode, step, form = standardise(given)
    spread = step * min(form.width, 1)
    if not (1 / ORDINARY < spread <= step < ORDINARY and abs(mode) < MOST_OFFSET * spread):
        return None
    return Sampler(logpdf=lambda x: form.log_density((x - mode) / step), domain=given[:2])


def piecewise(given: Parameters, rng: Generator, shape: tuple[int, ...]) -> FloatArray:
    """Draws for any intervals, each from the envelope of its standard form."""
    mode, step, form = standardise(given)
    y = np.empty(shape)
    for mask, sampler in samplers(form):
        places = np.broadcast_to(mask, shape)
        y[places] = sampler.sample(int(places.sum()), rng=rng)
    return given.in_data_units(y, mode, step)


def exact_rate(given: Parameters, method: Method) -> Values:
    """The area under the target over the area under the method's envelope."""
    _, step, form = standardise(given)
    if method == "inverse":
        return np.ones(given.shape())
    if method == "piecewise":
        rate = np.empty(given.shape())
        for mask, sampler in samplers(form):
            rate[mask] = sampler.acceptance_rate
        return rate
    if method == "naive":
        envelope = np.sqrt(2 * np.pi) * np.exp(form.distance**2 / 2) * (given.scale / step)
    elif method == "box":
        envelope = form.width
    else:
        envelope = np.exp(form.t**2 / 2) * -(np.expm1(-form.left) + np.expm1(-form.right))
    return np.minimum(form.mass() / envelope, 1)


def check_cost(given: Parameters, method: Method, draws: int) -> None:
    """Refuse a job that a box or normal proposals would not finish."""
    endless = np.isinf(given.lower) | np.isinf(given.upper)
    if method == "box" and endless.any():
        raise ValueError(f'method="box" needs finite bounds: got {given.first(endless)}. {REMEDY}')
    rate = exact_rate(given, method)
    cost = draws * np.mean(1 / rate)
    if rate.min() < HOPELESS_RATE or cost > MOST_CANDIDATES + FAIR_COST * draws:
        keeps = f"a fraction {rate.min():.2g}" if rate.min() else "none"
        raise BudgetError(
            f'method="{method}" would keep {keeps} of its candidates, too few for {draws:,} '
            f"draw{'s' * (draws > 1)}, at {given.first(rate == rate.min())}. {REMEDY}"
        )


def check_precision(given: Parameters) -> None:
    """Refuse to invert where the draws' spread is lost beside their distance from `loc`."""
    _, step, form = standardise(given)
    spread = np.minimum(form.width, 1) * step / given.scale
    spread = np.where(given.lower < given.upper, spread, form.t)  # a point has no digits to lose
    lost = 1 + form.distance > MOST_CANCELLATION * spread
    if lost.any():
        raise ValueError(
            'method="inverse" would lose its digits in so far a tail or so narrow an interval: '
            f"got {given.first(lost)}. {REMEDY}"
        )


def attempt(method: Method, form: Standard, rng: Generator, n: int | None) -> tuple[Values, Values]:
    """n candidates, and which of them are kept."""
    y, chance = PROPOSALS[method](form, rng, n)
    uniforms: Values = rng.random(n)
    return y, accepts(uniforms, chance)


def draws_by(method: Method, given: Parameters, rng: Generator, n: int | None) -> Values:
    """n draws, or a scalar if n is None. A rejected element is tried again in its own place."""
    mode, step, form = standardise(given)
    y, kept = attempt(method, form, rng, n)
    if n is None:  # the first try needs no arrays
        return given.in_data_units(y, mode, step) if kept else draws_by(method, given, rng, 1)[0]
    waiting = (~kept).nonzero()[0]
    budget = Budget(REMEDY, tried=n, kept=n - waiting.size)
    retry(y, waiting, lambda rows: attempt(method, at(form, rows), rng, rows.size), budget)
    return given.in_data_units(y, mode, step)
