"""The range of a function over an interval, allowing for that function's own rounding error.

First come the functions that only rise or only fall, then NumPy's others, and then SciPy's.
Last are the log-odds of the gamma and beta distributions. They are monotone in each argument, and
so are the parts of their slopes, so two corners of a box bound them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rejlib.intervals import primitives
from rejlib.intervals.enclosing.interval import (
    EPSILON,
    HALF,
    ONE,
    SMALLEST_NORMAL,
    TINY,
    TWO,
    WHOLE_LINE,
    ZERO,
    Interval,
    corners,
    exactly,
    hull,
    intersection,
    outward,
    pick,
)
from rejlib.intervals.primitives import HUGE, beta_log_odds, gamma_log_odds

NUMPY_ULPS = 4  # NumPy's own tests hold its float64 functions to this or better
UNDERFLOW = NUMPY_ULPS * TINY
REDUCTION_ERROR = 1e-25  # absolute, in a large angle less its whole turns; glibc's reaches 2e-28
LOG_SUM_ULPS = 800  # exp magnifies the rounding of a - b up to 745 times
UNDER_PI = 3  # by enough to cover the rounding of a width
EXACT_QUOTIENT = 2**50  # below this, floats tell a quotient from the next whole number
EXACT_WHOLE = 2**53  # floats hold every whole number up to here
ULPS = 32
ABSOLUTE = ULPS * EPSILON  # near a zero of the function, the error is not relative
ANY_ORDER = 1e-11  # absolute, in the log of a Bessel function whose order is a parameter
LOG_NDTR_ULPS = 8192  # in the upper tail, the exponential magnifies the rounding of a²/2
ERF_ULPS = 16
GAMMA_LEAST_AT = 1.4616321449683623
GAMMALN_FINITE = (SMALLEST_NORMAL, 1e305)  # SciPy overflows a little early at both ends
J_HEIGHT = 0.83  # of √a |J(a)|, at most: it peaks at 0.8250, for J1
EXPI_ULPS = 256  # just past 40, SciPy's asymptotic series is cut short
EXPI_FINITE = 709  # SciPy overflows a little early
K_FINITE = 1e-300  # soon under this, SciPy takes Bessel's K of any order to be infinite
FLUSHED = 1e-300  # SciPy may return 0 for anything smaller
Range = Callable[[Interval], Interval]
POSITIVE, NEGATIVE = (0, np.inf), (-np.inf, 0)

ODDS_ERROR = 1e-13  # times the size of the log-odds and of the terms that cancel in them
LEAST_SHAPE = 1e-10  # here that allowance has left one digit
CHORD = 1e-5  # of a shape: over a shorter one, rounding would outweigh the curvature


@dataclass(frozen=True)
class Monotone:
    """The range of a function that only rises or only falls, and is right to `ulps` + `absolute`.

    The log channel learns its domain and its sign from this too.
    """

    function: Callable[..., Any]
    ulps: float = NUMPY_ULPS
    absolute: float | None = UNDERFLOW
    falls: bool = False
    domain: tuple[float, float] | None = None  # an operand that is loose or undefined is moved in
    between: tuple[float, float] | None = None  # the limits of its values
    through_zero: float = 0  # if f(0) = 0, its slope there. Then its sign survives the rounding.
    widened: Range | None = None  # for an operand at which the allowance would not hold

    def __call__(self, a: Interval, *fixed: Any) -> Interval:
        a = self.widened(a) if self.widened else a
        ends = [a.hi, a.lo] if self.falls else [a.lo, a.hi]
        ends = [np.clip(end, *self.domain) for end in ends] if self.domain else ends
        lo, hi = (self.function(end, *fixed) for end in ends)
        values = outward(lo, hi, self.ulps, self.absolute)
        if self.through_zero:
            values = values.clip(np.where(a.lo < 0, -np.inf, 0), np.where(a.hi > 0, np.inf, 0))
        return values.clip(*self.between) if self.between else values


sqrt = Monotone(np.sqrt, 1, absolute=None, domain=POSITIVE)
exp = Monotone(np.exp, between=POSITIVE)
expm1 = Monotone(np.expm1, through_zero=1)
expit = Monotone(lambda a: 1 / (1 + np.exp(-a)), NUMPY_ULPS + 2, FLUSHED, between=(0, 1))
log1p = Monotone(primitives.log1p, NUMPY_ULPS + 2, domain=(-1, np.inf), through_zero=1)
log1p_ratio = Monotone(primitives.log1p_ratio, NUMPY_ULPS + 1, falls=True, domain=(-1, np.inf))
log_erfcx = Monotone(primitives.log_erfcx, ULPS, ABSOLUTE, falls=True)
i1_over_i0 = Monotone(primitives.i1_over_i0, 2 * ULPS, FLUSHED, domain=POSITIVE, between=(0, 1))
log_iv_reduced = Monotone(
    primitives.log_iv_reduced, ULPS, ANY_ORDER, domain=POSITIVE, between=POSITIVE
)
log_kve = Monotone(
    primitives.log_kve,
    ULPS,
    ANY_ORDER,
    falls=True,
    domain=POSITIVE,
    widened=lambda a: Interval(np.where(a.lo < K_FINITE, 0, a.lo), np.maximum(a.hi, K_FINITE)),
)
expi = Monotone(
    special.expi,
    EXPI_ULPS,
    ABSOLUTE,
    domain=POSITIVE,
    widened=lambda a: Interval(np.minimum(a.lo, EXPI_FINITE), np.minimum(a.hi, HUGE)),
)
lambert_w = Monotone(
    primitives.lambert_w,
    ULPS,
    domain=(-1 / np.e, np.inf),
    between=(-1, np.inf),
    through_zero=1,
    widened=lambda a: outward(a.lo, a.hi, ULPS),  # it is vertical at -1/e
)


def staircase(function: np.ufunc) -> Range:
    """For a function that never falls, and is computed exactly."""
    return lambda a: Interval(function(a.lo), function(a.hi))


def wave(function: np.ufunc, derivative: Callable[[Any], Any]) -> Range:
    """For sine and cosine. An interval shorter than π holds at most one turning point."""

    def enclose(a: Interval) -> Interval:
        long = ~(a.hi - a.lo < UNDER_PI)
        first, last = function(a.lo), function(a.hi)
        lo, hi = np.fmin(first, last), np.fmax(first, last)
        error = REDUCTION_ERROR * (abs(a).hi > UNDER_PI)
        lo, hi = lo - (error + UNDERFLOW * (lo != 0)), hi + (error + UNDERFLOW * (hi != 0))
        ends = outward(lo, hi, NUMPY_ULPS)
        entering, leaving = derivative(a.lo), derivative(a.hi)
        trough, crest = (entering < 0) & (leaving > 0), (entering > 0) & (leaving < 0)
        return Interval(
            np.where(long | trough, -1.0, ends.lo), np.where(long | crest, 1.0, ends.hi)
        ).clip(-1, 1)

    return enclose


def power(a: Interval, b: Interval) -> Interval:
    """a ** b for a >= 0, which is monotone in each argument."""
    size = abs(a)
    lo, hi = corners(np.power, Interval(size.lo + 0.0, size.hi + 0.0), b)  # (-0.0) ** -1 is -inf
    return outward(lo, hi, NUMPY_ULPS, UNDERFLOW).clip(0, np.inf)


def square(a: Interval) -> Interval:
    """a * a, knowing that both are the same number."""
    size = abs(a)
    return outward(size.lo * size.lo, size.hi * size.hi, absolute=TINY).clip(0, np.inf)


def floor_divide(a: Interval, b: Interval) -> Interval:
    """a // b. NumPy finds it exactly, unless it is too large for floats to tell from the next."""
    loose = staircase(np.floor)(a / b)
    lo, hi = corners(np.floor_divide, a, b)
    return pick((abs(loose).hi < EXACT_QUOTIENT) & (abs(b).lo > 0), Interval(lo, hi), loose)


def remainder(a: Interval, b: Interval) -> Interval:
    """a % b: linear while a // b stays the same, and always between 0 and b."""
    lo, hi = corners(np.remainder, a, b)
    whole = (a.lo == a.hi) & (b.lo == b.hi) & (a.lo % 1 + b.lo % 1 == 0) & (abs(b.lo) < EXACT_WHOLE)
    any_turn = Interval(np.minimum(b.lo, 0), np.maximum(b.hi, 0))
    ends = outward(lo, hi, np.where(whole, 0, 1))  # so that floor(x) % 2 == 1 can be decided
    return pick(one_turn(a, b) & np.isfinite(lo + hi), ends, any_turn)


def remainder_slope(a: Interval, b: Interval) -> Interval:
    """The slope of a % b along a: 1, unless it may jump."""
    return pick(one_turn(a, b), ONE, WHOLE_LINE)


def one_turn(a: Interval, b: Interval) -> Any:
    """Whether a // b is sure to stay the same."""
    quotient = floor_divide(a, b)
    return ((quotient.lo == quotient.hi) | (a.lo == a.hi) & (b.lo == b.hi)) & (abs(b).lo > 0)


def log_abs(a: Interval) -> Interval:
    """log|a|."""
    size = a if a.lo.min() >= 0 else abs(a)
    return outward(np.log(size.lo), np.log(size.hi), NUMPY_ULPS)


def log1p_abs(a: Interval) -> Interval:
    """log|1 + a|."""
    inside = a.lo >= -1
    return log1p(a) if inside.all() else pick(inside, log1p(a), log_abs(ONE + a))


def log1p_ratio_slope(value: Interval, a: Interval) -> Interval:
    """Minus the mean of t / (1 + at)² for t from 0 to 1. That form has no 0/0."""
    mean = HALF / square(hull(ONE, ONE + a))
    return intersection(-mean, ((ONE + a).reciprocal() - value) / a)


def line_less_exp(a: Interval, w: Interval) -> Interval:
    """a w - e^w. It rises with w as far as log a, and then falls."""
    peak = log_abs(maximum(a, ZERO))
    near_peak = minimum(maximum(peak, Interval(w.lo, w.lo)), Interval(w.hi, w.hi))
    return Interval((a * w - exp(w)).lo, (a * near_peak - exp(near_peak)).hi)


def log_sum(a: Interval, b: Interval) -> Interval:
    """log(e^a + e^b), which increases with both."""
    lo, hi = primitives.log_sum_excess(a.lo, b.lo), primitives.log_sum_excess(a.hi, b.hi)
    excess = outward(lo, hi, LOG_SUM_ULPS, UNDERFLOW)
    return maximum(a, b) + excess.clip(0, 1)


def total(a: Interval, terms: int, width: int) -> Interval:
    """A sum over data. Terms of one sign cannot cancel, so their total has a relative error."""
    additions = min(terms, primitives.BLOCK) + terms // primitives.BLOCK

    def of_one_sign(part: Interval) -> Interval:
        lo, hi = primitives.total(part.lo, terms, width), primitives.total(part.hi, terms, width)
        return outward(lo, hi, additions)

    return of_one_sign(maximum(a, ZERO)) + of_one_sign(minimum(a, ZERO))


def maximum(a: Interval, b: Interval) -> Interval:
    """The larger of two values; for truth values, `or`."""
    return Interval(np.maximum(a.lo, b.lo), np.maximum(a.hi, b.hi))


def minimum(a: Interval, b: Interval) -> Interval:
    """The smaller of two values; for truth values, `and`."""
    return Interval(np.minimum(a.lo, b.lo), np.minimum(a.hi, b.hi))


def log_kve_slope(value: Interval, a: Interval, order: float) -> Interval:
    return ONE - exp(log_kve(a, abs(order - 1)) - value) - exactly(order) / a


def log_iv_reduced_slope(value: Interval, a: Interval, order: float) -> Interval:
    """The ratio of I of the next order to I of this one."""
    ratio = exp(log_iv_reduced(a, order + 1) - value) * a / (TWO * (exactly(order) + ONE))
    return ratio.clip(0, 1)


def gammaln(a: Interval) -> Interval:
    """log|Γ(a)|: a valley for a >= 0, and left unbounded among the poles below that."""
    # Anywhere nearer the bottom still gives a lower bound.
    lowest = special.gammaln(np.clip(np.clip(GAMMA_LEAST_AT, a.lo, a.hi), *GAMMALN_FINITE))
    highest = np.maximum(special.gammaln(a.lo), special.gammaln(np.minimum(a.hi, HUGE)))
    return pick(a.lo >= 0, outward(lowest, highest, ULPS, ABSOLUTE), WHOLE_LINE)


def digamma(a: Interval) -> Interval:
    """The derivative of `gammaln`."""
    return pick(a.lo > 0, Monotone(special.digamma, ULPS, ABSOLUTE)(a), WHOLE_LINE)


def log_poch(a: Interval, m: Interval) -> Interval:
    """log|Γ(a + m) / Γ(a)|, which is m times the mean of digamma from a to a + m.

    Digamma exceeds log(z - ½) by less than 1 / 24(z - ½)², and over a stretch of length m that log
    falls short of its value in the middle by less than m² times as much, on average.
    """
    least = minimum(a, a + m) - HALF
    correction = Interval(-square(m).hi, ONE.hi) / (exactly(24) * square(least))
    mean = pick(least.lo > 0, log_abs(a + (m - ONE) * HALF) + correction, WHOLE_LINE)
    return intersection(gammaln(a + m) - gammaln(a), m * mean)


def log_poch_slope(a: Interval, m: Interval) -> Interval:
    """Its slope along a. That of digamma lies between 1 / z and 1 / (z - ½)."""
    span = hull(a, a + m)
    span = hull(span - HALF, span)
    mean = pick(span.lo > 0, span.reciprocal(), WHOLE_LINE)
    return intersection(digamma(a + m) - digamma(a), m * mean)


def j0(a: Interval) -> Interval:
    return _bessel_j(special.j0, a, 1.0)


def j1(a: Interval) -> Interval:
    return _bessel_j(special.j1, a, np.minimum(abs(a).hi, 1))


def _bessel_j(function: np.ufunc, a: Interval, scale: float) -> Interval:
    """For a J with |J| and |J''| at most `scale`: it strays scale·width²/8 from its chord."""
    size, first, last = abs(a), function(a.lo), function(a.hi)
    rounding = ABSOLUTE * (1 + np.sqrt(size.hi))  # SciPy loses digits of the phase
    stray = scale * ((a.hi - a.lo) ** 2 / 8 + rounding) + FLUSHED
    height = np.minimum(scale, J_HEIGHT / np.sqrt(size.lo + 0.0))
    lo, hi = np.minimum(first, last) - stray, np.maximum(first, last) + stray
    return Interval(np.fmax(lo, -height), np.fmin(hi, height))


def by_corners(at: Callable[..., Interval], ways: Sequence[int], *operands: Interval) -> Interval:
    """The range of a function that rises (+1) or falls (-1) with each operand.

    `at` encloses it at points.
    """
    ends = [(a.lo, a.hi)[::way] for a, way in zip(operands, ways, strict=True)]
    least, most = zip(*ends, strict=True)
    return Interval(at(*least).lo, at(*most).hi)


class LogOdds(NamedTuple):
    """A distribution of u whose log-density is concave in u, and linear in each shape."""

    function: Callable[..., Any]  # log(cdf / sf), of the shapes and then u
    ways: tuple[int, ...]  # whether each shape moves the mass up (+1) or down (-1)
    most_shape: float  # for which the function keeps its allowance
    log_kernel: Callable[..., Interval]  # the log-density, before it is normalised
    log_total: Callable[..., Interval]  # the log of that kernel's integral

    def range(self, *operands: Interval) -> Interval:
        """Beyond the shapes that are trusted, the last of them still gives a bound on one side."""
        *shapes, u = operands
        shapes = [
            Interval(np.minimum(a.lo, self.most_shape), np.maximum(a.hi, LEAST_SHAPE))
            for a in shapes
        ]
        return by_corners(self._at, [*(-way for way in self.ways), 1], *shapes, u)

    def slope(self, axis: int, d: Interval, _value: Interval, *operands: Interval) -> Interval:
        """One operand's share of the slope: that of the lower tail's log, less the upper's."""
        if axis == len(self.ways):
            lower = by_corners(lambda *at: self._hazard(-1, *at), [*self.ways, -1], *operands)
            upper = by_corners(lambda *at: -self._hazard(1, *at), [*self.ways, -1], *operands)
            return d * (lower - upper).clip(0, np.inf)
        ways = [way * self.ways[axis] for way in (*self.ways, 1)]
        means = by_corners(lambda *at: self._means(axis, *at), ways, *operands)
        return d * (means[0] - means[1])

    def _at(self, *point: Any) -> Interval:
        given = np.array(np.broadcast_arrays(*point[:-1]))
        shapes = np.clip(given, LEAST_SHAPE, self.most_shape)
        terms = np.where(shapes == given, (1 + shapes) * (1 + np.abs(np.log(shapes))), np.nan)
        size = terms.sum(axis=0) / shapes.min(axis=0, initial=1)  # a small shape thins a tail
        odds = self.function(*shapes, point[-1])
        ends = outward(odds, odds, ODDS_ERROR / EPSILON, ODDS_ERROR * size)
        return Interval(np.fmax(ends.lo, -np.inf), np.fmin(ends.hi, np.inf))  # NaN bounds nothing

    def _log_tails(self, *point: Any) -> Interval:
        """The logs of the kernel's integrals below u, and above, in two rows."""
        odds = self._at(*point)
        against = Interval(np.array([-odds.hi, odds.lo]), np.array([-odds.lo, odds.hi]))
        return self.log_total(*map(exactly, point[:-1])) - log_sum(ZERO, against)

    def _hazard(self, side: int, *point: Any) -> Interval:
        """The density over one tail. It rises as that tail shrinks, by concavity."""
        log_tail = self._log_tails(*point)[int(side > 0)]
        return exp(self.log_kernel(*map(exactly, point)) - log_tail)

    def _means(self, axis: int, *point: Any) -> Interval:
        """The slopes of `_log_tails` along a shape, which has none in closed form.

        Each is the mean over a tail of what the shape multiplies, so it is monotone. The logs are
        therefore convex, and the slope lies between those of the chords on either side.
        """
        shape = np.clip(point[axis], LEAST_SHAPE / 2, 2 * self.most_shape)  # still not trusted
        shapes = [shape * (1 - CHORD), shape, shape * (1 + CHORD)]
        logs = [self._log_tails(*point[:axis], a, *point[axis + 1 :]) for a in shapes]
        before, after = (
            (logs[i + 1] - logs[i]) / exactly(shapes[i + 1] - shapes[i]) for i in (0, 1)
        )
        return Interval(before.lo, after.hi)


GAMMA = LogOdds(
    gamma_log_odds,
    ways=(1,),
    most_shape=1e5,  # soon after, SciPy cuts its series short
    log_kernel=lambda a, u: a * u - exp(u),
    log_total=gammaln,
)
BETA = LogOdds(
    beta_log_odds,
    ways=(1, -1),
    most_shape=1e9,
    log_kernel=lambda a, b, u: -(a * log_sum(ZERO, -u) + b * log_sum(ZERO, u)),
    log_total=lambda a, b: gammaln(a) + gammaln(b) - gammaln(a + b),
)
