"""Arrays of intervals, and arithmetic on them that always rounds outward.

An end is never NaN. A lower end is never +inf, nor an upper end -inf: a value too large for a
float is [HUGE, inf], and log 0 is [-inf, -HUGE]. So no sum ever meets inf - inf. Zero has no
sign: 1/0 is +inf, and 0 times anything is 0.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from rejlib.intervals.primitives import HUGE

EPSILON = 2.0**-52  # one unit in the last place (ulp), at most, as a fraction of the value
TINY = 2.0**-1074  # the spacing of floats near zero
SMALLEST_NORMAL = 2.0**-1022  # below this, errors are absolute and not relative
LOG_ZERO = -1e300  # a logarithm under this is that of zero, perhaps scaled


@dataclass(eq=False, slots=True)
class Interval:
    """For each element, every real number from `lo` to `hi`. A truth value runs from 0 to 1."""

    lo: Any
    hi: Any

    def __getitem__(self, key: Any) -> "Interval":
        return Interval(self.lo[key], self.hi[key])

    def __neg__(self) -> "Interval":
        return Interval(-self.hi, -self.lo)

    def __abs__(self) -> "Interval":
        return Interval(
            np.maximum(np.maximum(self.lo, -self.hi), 0.0), np.maximum(-self.lo, self.hi)
        )

    def __add__(self, other: "Interval") -> "Interval":
        return outward(self.lo + other.lo, self.hi + other.hi)

    def __sub__(self, other: "Interval") -> "Interval":
        return outward(self.lo - other.hi, self.hi - other.lo)

    def __mul__(self, other: "Interval") -> "Interval":
        if self is ONE:
            return other
        with suppress(FloatingPointError), np.errstate(under="raise", invalid="raise"):
            return outward(*corners(np.multiply, self, other))
        # A product underflowed, or was 0 * inf. Allow for it without losing a known sign.
        lo, hi = corners(np.multiply, self, other)
        can_be_negative = (self.lo < 0) & (other.hi > 0) | (self.hi > 0) & (other.lo < 0)
        can_be_positive = (self.lo < 0) & (other.lo < 0) | (self.hi > 0) & (other.hi > 0)
        return outward(
            np.fmax(lo - TINY, np.where(can_be_negative, -np.inf, 0.0)),
            np.fmin(hi + TINY, np.where(can_be_positive, np.inf, 0.0)),
        )

    def __truediv__(self, other: "Interval") -> "Interval":
        return self * other.reciprocal()

    def reciprocal(self) -> "Interval":
        """1 / self. A zero counts as +0."""
        if self.lo.min() > 0 and self.hi.max() < 1 / SMALLEST_NORMAL:
            return outward(1 / self.hi, 1 / self.lo)
        ends = outward(1 / (self.hi + 0.0), 1 / (self.lo + 0.0), absolute=TINY)
        if_negative = pick(self.hi < 0, ends.clip(-np.inf, 0), WHOLE_LINE)
        return pick(self.lo >= 0, ends.clip(0, np.inf), if_negative)

    def clip(self, floor: Any, ceiling: Any) -> "Interval":
        """Tighten the interval, given that the true value lies between these."""
        return Interval(np.maximum(self.lo, floor), np.minimum(self.hi, ceiling))


def exactly(value: Any) -> Interval:
    """The intervals that hold just these values."""
    value = np.asarray(value, dtype=float)[()]
    if math.isfinite(value) if value.ndim == 0 else np.isfinite(value).all():
        return Interval(value, value)
    return Interval(np.minimum(value, HUGE), np.maximum(value, -HUGE))


def outward(lo: Any, hi: Any, ulps: Any = 1, absolute: Any = None) -> Interval:
    """Widen computed ends by the error that they may carry. An exact zero stays where it is."""
    lo, hi = np.minimum(lo, HUGE), np.maximum(hi, -HUGE)
    lo -= _error(lo, ulps, absolute)
    hi += _error(hi, ulps, absolute)
    return Interval(lo, hi)


def _error(end: Any, ulps: Any, absolute: Any) -> Any:
    error = np.abs(end)
    error *= ulps * EPSILON  # in place: every operation on intervals comes through here
    if absolute is not None:
        error += absolute
    return error


def corners(operation: np.ufunc, a: Interval, b: Interval) -> tuple[Any, Any]:
    """The least and greatest of an operation over the ends of its operands, unrounded."""
    p, q = operation(a.lo, b.lo), operation(a.hi, b.hi)
    lo, hi = np.fmin(p, q), np.fmax(p, q)
    if a.lo is a.hi or b.lo is b.hi:
        return lo, hi
    p, q = operation(a.lo, b.hi), operation(a.hi, b.lo)
    return np.fmin(lo, np.fmin(p, q)), np.fmax(hi, np.fmax(p, q))


def where(condition: Interval, a: Interval, b: Interval) -> Interval:
    """`a` where the condition is true, `b` where it is false, and both where it is undecided."""
    return hull(pick(condition.hi > 0, a, EMPTY), pick(condition.lo < 1, b, EMPTY))


def pick(condition: Any, a: Interval, b: Interval) -> Interval:
    """`np.where`, for a condition that is a plain array."""
    return Interval(np.where(condition, a.lo, b.lo), np.where(condition, a.hi, b.hi))


def less(a: Interval, b: Interval) -> Interval:
    """The truth of a < b: 1 where it is sure, 0 where it cannot be, and [0, 1] otherwise."""
    return Interval(1.0 * (a.hi < b.lo), 1.0 * (a.lo < b.hi))


def hull(a: Interval, b: Interval) -> Interval:
    """The least interval that holds both."""
    return Interval(np.minimum(a.lo, b.lo), np.maximum(a.hi, b.hi))


def intersection(a: Interval, b: Interval) -> Interval:
    """What two enclosures of one value have in common."""
    shared = a.clip(b.lo, b.hi)
    apart = shared.lo > shared.hi  # they may differ on the sign of 0, and so of 1/0: keep both
    return pick(apart, hull(a, b), shared) if apart.any() else shared


ZERO, HALF, ONE, TWO = exactly(0), exactly(0.5), exactly(1), exactly(2)
WHOLE_LINE = Interval(np.float64(-np.inf), np.float64(np.inf))
EMPTY = Interval(np.inf, -np.inf)  # only ever a part of a `hull`
