"""The table of rules: for each primitive operation, its range and its derivative.

Each key is the operation on floats. `Rule.range` takes intervals for the operands, and encloses
every value that the operation takes on them. `Rule.slopes` is the chain rule, one function for
each operand: given that operand's slope d, the result v and the operands, it encloses the
operand's share of the result's slope. An operation that only jumps has no slopes.

A new primitive goes in `MONOTONE` if it only rises or only falls, and in `FINITE` if its value is
a finite float everywhere. Any other goes in `RULES`, and must also tell `rewriting/logs.py` where
it is undefined (`SIGNED_LOGS`) and where it is infinite (`POLES`).
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rejlib.intervals import primitives
from rejlib.intervals.enclosing import ranges
from rejlib.intervals.enclosing.interval import (
    HALF,
    ONE,
    TWO,
    ZERO,
    Interval,
    intersection,
    less,
    outward,
    where,
)
from rejlib.intervals.enclosing.ranges import (
    ABSOLUTE,
    BETA,
    GAMMA,
    NEGATIVE,
    POSITIVE,
    ULPS,
    Monotone,
    exp,
    sqrt,
    square,
)


class Rule(NamedTuple):
    """How to enclose one operation, and its derivative."""

    range: Callable[..., Interval]
    slopes: tuple[Callable[..., Interval], ...] = ()


sin = ranges.wave(np.sin, np.cos)
cos = ranges.wave(np.cos, lambda a: -np.sin(a))

ROOT_HALF = sqrt(HALF)
ROOT_TWO_PI = sqrt(TWO * outward(np.pi, np.pi))
TWO_OVER_ROOT_PI = TWO / sqrt(outward(np.pi, np.pi))


def columns(a: Interval, index: Any) -> Interval:
    return Interval(primitives.columns(a.lo, index), primitives.columns(a.hi, index))


def logical_not(a: Interval) -> Interval:
    return Interval(1 - a.hi, 1 - a.lo)


def j1_over_a(v: Interval, a: Interval) -> Interval:
    """J1(a) / a, which at a = 0 is 1/2 and not 0."""
    return where(less(ZERO, abs(a)), v / a, HALF).clip(-0.5, 0.5)


def share_if_larger(d: Interval, a: Interval, b: Interval) -> Interval:
    """d where a surely exceeds b, nothing where it surely falls short, and either at a tie."""
    return where(Interval(a.lo > b.hi, a.hi >= b.lo), d, ZERO)


def chain_rule(derivative: Callable[..., Interval], d: Interval, *at: Any) -> Interval:
    return d * derivative(*at)


# Each function of one operand that only rises or only falls, and its derivative.
MONOTONE: dict[Monotone, Callable[..., Interval]] = {
    sqrt: lambda v, a: ONE / (v + v),
    exp: lambda v, a: v,
    ranges.expm1: lambda v, a: exp(a),
    ranges.log1p_ratio: ranges.log1p_ratio_slope,
    Monotone(primitives.log1mexp, 4 * ranges.NUMPY_ULPS, domain=POSITIVE, between=NEGATIVE): (
        lambda v, a: ONE / ranges.expm1(a)
    ),
    Monotone(np.arcsin, domain=(-1, 1), through_zero=1): lambda v, a: ONE / sqrt(ONE - square(a)),
    Monotone(np.arctan, through_zero=1): lambda v, a: ONE / (ONE + square(a)),
    Monotone(np.tanh, between=(-1, 1), through_zero=1): lambda v, a: ONE - square(v),
    Monotone(np.arcsinh, through_zero=1): lambda v, a: ONE / sqrt(ONE + square(a)),
    Monotone(special.erf, ranges.ERF_ULPS, between=(-1, 1), through_zero=2 / np.sqrt(np.pi)): (
        lambda v, a: TWO_OVER_ROOT_PI * exp(-square(a))
    ),
    Monotone(special.log_ndtr, ranges.LOG_NDTR_ULPS, ranges.FLUSHED, between=NEGATIVE): (
        lambda v, a: TWO_OVER_ROOT_PI * ROOT_HALF * exp(-ranges.log_erfcx(-a * ROOT_HALF))
    ),
    ranges.log_erfcx: lambda v, a: a + a - TWO_OVER_ROOT_PI * exp(-v),
    Monotone(special.ndtri, ULPS, domain=(0, 1)): lambda v, a: ROOT_TWO_PI * exp(square(v) * HALF),
    Monotone(primitives.log_i0, ULPS, ABSOLUTE, domain=POSITIVE, between=POSITIVE): (
        lambda v, a: ranges.i1_over_i0(a)
    ),
    ranges.log_iv_reduced: ranges.log_iv_reduced_slope,
    ranges.log_kve: ranges.log_kve_slope,
    ranges.expi: lambda v, a: exp(a) / a,
    Monotone(primitives.log_exp1e, ULPS, ABSOLUTE, falls=True, domain=POSITIVE): (
        lambda v, a: ONE - exp(-v) / a
    ),
    ranges.lambert_w: lambda v, a: exp(-v) / (ONE + v),
}
# Each other function that is defined everywhere, and has no pole and no overflow.
FINITE: dict[Callable[..., Any], Rule] = {
    np.sin: Rule(sin, (lambda d, v, a: d * cos(a),)),
    np.cos: Rule(cos, (lambda d, v, a: -(d * sin(a)),)),
    special.j0: Rule(ranges.j0, (lambda d, v, a: -(d * ranges.j1(a)),)),
    special.j1: Rule(ranges.j1, (lambda d, v, a: d * (ranges.j0(a) - j1_over_a(v, a)),)),
    np.floor: Rule(ranges.staircase(np.floor)),
    np.rint: Rule(ranges.staircase(np.rint)),
}
RULES: dict[Callable[..., Any], Rule] = {
    **FINITE,
    **{f.function: Rule(f, (partial(chain_rule, slope),)) for f, slope in MONOTONE.items()},
    # Arithmetic
    np.add: Rule(Interval.__add__, (lambda d, v, a, b: d, lambda d, v, a, b: d)),
    np.subtract: Rule(Interval.__sub__, (lambda d, v, a, b: d, lambda d, v, a, b: -d)),
    np.negative: Rule(Interval.__neg__, (lambda d, v, a: -d,)),
    np.multiply: Rule(Interval.__mul__, (lambda d, v, a, b: d * b, lambda d, v, a, b: d * a)),
    np.divide: Rule(
        Interval.__truediv__, (lambda d, v, a, b: d / b, lambda d, v, a, b: -(d * v / b))
    ),
    np.absolute: Rule(Interval.__abs__, (lambda d, v, a: where(less(a, ZERO), -d, d),)),
    np.square: Rule(square, (lambda d, v, a: d * (a + a),)),
    np.power: Rule(
        ranges.power,
        (
            lambda d, v, a, b: d * b * ranges.power(a, b - ONE),
            lambda d, v, a, b: d * v * ranges.log_abs(a),
        ),
    ),
    np.remainder: Rule(
        ranges.remainder,
        (
            lambda d, v, a, b: d * ranges.remainder_slope(a, b),
            lambda d, v, a, b: -d * ranges.remainder_slope(a, b) * ranges.floor_divide(a, b),
        ),
    ),
    # Exponentials and logarithms
    primitives.log_abs: Rule(ranges.log_abs, (lambda d, v, a: d / a,)),
    primitives.log1p_abs: Rule(ranges.log1p_abs, (lambda d, v, a: d / (ONE + a),)),
    primitives.line_less_exp: Rule(
        ranges.line_less_exp, (lambda d, v, a, w: d * w, lambda d, v, a, w: d * (a - exp(w)))
    ),
    primitives.log_sum: Rule(
        ranges.log_sum,
        (lambda d, v, a, b: d * ranges.expit(a - b), lambda d, v, a, b: d * ranges.expit(b - a)),
    ),
    # Special functions
    special.gammaln: Rule(ranges.gammaln, (lambda d, v, a: d * ranges.digamma(a),)),
    primitives.log_poch: Rule(
        ranges.log_poch,
        (
            lambda d, v, a, m: d * ranges.log_poch_slope(a, m),
            lambda d, v, a, m: d * ranges.digamma(a + m),
        ),
    ),
    **{
        odds.function: Rule(odds.range, tuple(partial(odds.slope, i) for i in range(operands)))
        for odds, operands in [(GAMMA, 2), (BETA, 3)]
    },
    # Choices and tables
    np.maximum: Rule(
        ranges.maximum,
        (lambda d, v, a, b: share_if_larger(d, a, b), lambda d, v, a, b: share_if_larger(d, b, a)),
    ),
    np.where: Rule(
        where,
        (
            lambda d, v, c, a, b: d,
            lambda d, v, c, a, b: where(c, d, ZERO),
            lambda d, v, c, a, b: where(c, ZERO, d),
        ),
    ),
    primitives.piecewise_polynomial: Rule(
        lambda a, table: table.range(a), (lambda d, v, a, table: d * table.slope(a),)
    ),
    primitives.columns: Rule(columns, (lambda d, v, a, index: columns(d, index),)),
    primitives.total: Rule(ranges.total, (lambda d, v, a, *shape: ranges.total(d, *shape),)),
    primitives.either_way: Rule(intersection, (lambda d, v, a, b: d, lambda d, v, a, b: d)),
    # Steps and truth values
    np.floor_divide: Rule(ranges.floor_divide),
    np.less: Rule(less),
    np.logical_and: Rule(ranges.minimum),
    np.logical_or: Rule(ranges.maximum),
    np.logical_xor: Rule(lambda a, b: where(a, logical_not(b), b)),
}
