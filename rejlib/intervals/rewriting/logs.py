"""The log channel: beside each value, work out its sign and the logarithm of its size.

``x**199 * np.exp(-x)`` overflows at x = 200, but ``199 * log(x) - x`` does not. This file does
that algebra for any formula, and also works out where the formula would give NaN.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import special

from rejlib.intervals.enclosing.interval import HUGE
from rejlib.intervals.enclosing.ranges import NEGATIVE, Monotone
from rejlib.intervals.enclosing.rules import MONOTONE
from rejlib.intervals.incomplete import beta_log_odds, gamma_log_odds
from rejlib.intervals.primitives import (
    columns,
    either_way,
    line_less_exp,
    log1mexp,
    log1p_abs,
    log1p_ratio,
    log_abs,
    log_sum,
    piecewise_polynomial,
    reduced,
    total,
)
from rejlib.intervals.rewriting.signed_log import (
    SignedLog,
    Truth,
    both,
    choose,
    differ,
    either,
    from_log,
    from_truth,
    is_one,
    is_zero,
    negation,
    number,
    plain,
    safer_first,
    truth_of,
    watched_steps,
    with_infinities,
)
from rejlib.intervals.rewriting.terms import rest_of_sum
from rejlib.intervals.tape import Node, Operation, Program, Step, apply, constant, variable

STEEP_POWER = 8  # a higher one overflows at sizes, under 1e38, that a density may reach
LOG_TINY = -40  # below this, a squared is lost in the rounding of a
SHORT_SUM = 12  # terms; a longer sum is over data, and too dear to keep a careful log for


def negative(a: SignedLog) -> SignedLog:
    return SignedLog(-a.value, a.log, negation(a.negative), steep=a.steep)


def absolute(a: SignedLog) -> SignedLog:
    return SignedLog(a.value if a.negative is False else abs(a.value), a.log, False, steep=a.steep)


def add(a: SignedLog, b: SignedLog) -> SignedLog:
    value, steep = a.value + b.value, a.steep or b.steep
    log, sign = apply(log_sum, a.log, b.log), a.negative
    if (opposed := differ(a.negative, b.negative)) is not False:
        lead = a.log - b.log
        log = choose(opposed, np.maximum(a.log, b.log) + apply(log1mexp, abs(lead)), log)
        sign = choose(np.less(0, lead), a.negative, b.negative)
    return from_log(value, log, sign, steep)._replace(
        log=safer_first(steep, apply(log_abs, value), log),
        negative=safer_first(steep, np.less(value, 0), sign),
    )


def multiply(a: SignedLog, b: SignedLog) -> SignedLog:
    if b.truth is not None:
        a, b = b, a
    if a.truth is not None:  # a factor of zero wins, however large the other
        return where(a, b, number(a.value.tape, 0.0))
    value = np.square(a.value) if a is b else a.value * b.value
    return from_log(value, a.log + b.log, differ(a.negative, b.negative), a.steep or b.steep)


def divide(a: SignedLog, b: SignedLog) -> SignedLog:
    """Here a zero's sign would matter, so it is dropped: 1/0 is +inf in both channels."""
    if a.truth is not None:
        return multiply(a, divide(number(a.value.tape, 1.0), b))
    sign = differ(a.negative, b.negative if b.value.number else b.below_zero)
    steep = a.steep or b.steep
    log = a.log + -b.log  # a sum, so that its terms can be cancelled
    if not steep and (rest := rest_of_sum(a.value, b.value)):  # p / (p + q), often near 1
        log = apply(either_way, -apply(log1p_abs, rest[0] / a.value), log)
    return from_log(a.value / b.value, log, sign, steep)


def power(a: SignedLog, b: SignedLog) -> SignedLog:
    exponent, size = b.value.number, absolute(a).value
    odd: Truth
    fractional: Truth
    if exponent is None:
        fractional = np.less(np.floor(b.value), b.value)
        odd = np.less(0.5, b.value % 2)
    else:
        fractional, odd = exponent % 1 != 0, exponent % 2 == 1
    sign = both(a.negative, odd)
    if exponent == 2:
        value = np.square(a.value)
    else:
        value = np.sqrt(size) if exponent == 0.5 else np.power(size, b.value)
        value = choose(sign, -value, value)
    steep = a.steep or exponent is None or abs(exponent) > STEEP_POWER
    result = from_log(value, b.value * a.log, sign, steep)
    imaginary = fractional is not False and both(a.below_zero, fractional)
    return result._replace(undefined=either(imaginary, _nan_in_power(a, b)))


def _nan_in_power(a: SignedLog, b: SignedLog) -> Truth:
    """A NaN is passed on, except that nan ** 0 and 1 ** nan are 1."""
    if a.undefined is b.undefined:
        return a.undefined
    not_one = either(a.undefined, negation(is_one(a)))
    return either(both(a.undefined, truth_of(b)), both(b.undefined, not_one))


def exp(a: SignedLog) -> SignedLog:
    return SignedLog(np.exp(a.value), a.value, False, steep=True)


def expit(a: SignedLog) -> SignedLog:
    one = number(a.value.tape, 1.0)
    return divide(one, add(one, exp(negative(a))))


def log(a: SignedLog) -> SignedLog:
    return plain(a.log)._replace(undefined=a.below_zero)


def through_zero(a: SignedLog, value: Node, log: Node | None = None, slope: float = 1) -> SignedLog:
    """For a function that keeps the sign of a, and is slope·a to within rounding when a is tiny."""
    log = apply(log_abs, value) if log is None else log
    careful = choose(a.log < LOG_TINY, a.log + math.log(slope), log)  # even adding 0 rounds outward
    return SignedLog(value, safer_first(a.steep, log, careful), a.negative)


def expm1(a: SignedLog) -> SignedLog:
    log = np.maximum(a.value, 0) + apply(log1mexp, absolute(a).value)
    return through_zero(a, np.expm1(a.value), log)._replace(steep=True)


def log1p(a: SignedLog) -> SignedLog:
    total = add(number(a.value.tape, 1.0), a)
    value = safer_first(a.steep, apply(log1p_abs, a.value), total.log)
    return through_zero(a, value)._replace(undefined=total.below_zero, steep=a.steep)


def times_log(logarithm: Callable[[SignedLog], SignedLog], a: SignedLog, b: SignedLog) -> SignedLog:
    """For `xlogy` and `xlog1py`, which are 0 where a is, even if b has no logarithm."""
    if (zero := is_zero(a)) is True:
        return number(a.value.tape, 0.0)
    factor = logarithm(b)
    product = multiply(a, factor)
    return product._replace(
        log=a.value.tape.node_for(choose(zero, -np.inf, product.log)),
        undefined=both(factor.undefined, negation(zero)),
    )


def monotone(shape: Monotone, a: SignedLog, *fixed: Any) -> SignedLog:
    """The operand is moved into the domain by steps of its own, so that its slope is right."""
    lower, upper = shape.domain or (-np.inf, np.inf)
    inside: Node = a.value
    undefined: Truth = False
    if lower > -np.inf and a.negative is not False:
        inside, undefined = np.maximum(inside, lower), both(a.negative, np.less(inside, lower))
    if upper < np.inf:
        inside, undefined = -np.maximum(-inside, -upper), either(undefined, np.less(upper, a.value))
    value = apply(shape.function, inside, fixed=fixed)
    if shape.through_zero:
        return through_zero(a, value, slope=shape.through_zero)._replace(undefined=undefined)
    return plain(value, shape.between == NEGATIVE or None)._replace(undefined=undefined)


def simply(operation: Operation, *operands: SignedLog) -> SignedLog:
    """For a function that is defined wherever it is used, and does not overflow."""
    return plain(apply(operation, *[a.value for a in operands]))


def floor_divide(a: SignedLog, b: SignedLog) -> SignedLog:
    return plain(a.value // b.value)._replace(undefined=both(is_zero(a), is_zero(b)))


def remainder(a: SignedLog, b: SignedLog) -> SignedLog:
    return plain(a.value % b.value)._replace(undefined=is_zero(b))


def log_odds(operation: Operation, *operands: SignedLog) -> SignedLog:
    """For a distribution's log-odds. All operands but the last are shapes."""
    *shapes, u = operands
    value = apply(operation, *[absolute(a).value for a in shapes], u.value)
    return plain(value)._replace(undefined=reduce(either, [a.below_zero for a in shapes]))


def tabulated(a: SignedLog, table: Any) -> SignedLog:
    value = apply(piecewise_polynomial, a.value, fixed=(table,))
    return plain(value, False if table.controls.min() >= 0 else None)


def maximum(a: SignedLog, b: SignedLog) -> SignedLog:
    value, steep = np.maximum(a.value, b.value), a.steep or b.steep
    larger, smaller = np.maximum(a.log, b.log), -np.maximum(-a.log, -b.log)
    log = choose(a.negative, choose(b.negative, smaller, b.log), choose(b.negative, a.log, larger))
    log = safer_first(steep, apply(log_abs, value), log)
    return SignedLog(value, log, both(a.negative, b.negative), steep=steep)


def where(condition: SignedLog, a: SignedLog, b: SignedLog) -> SignedLog:
    truth = truth_of(condition)
    undefined = choose(truth, a.undefined, b.undefined)
    if a.undefined is True or b.undefined is True:  # then its value must not widen the bounds
        return (b if a.undefined is True else a)._replace(undefined=undefined, truth=None)
    return SignedLog(
        value=choose(truth, a.value, b.value),
        log=choose(truth, a.log, b.log),
        negative=choose(truth, a.negative, b.negative),
        undefined=undefined,
        infinite=choose(truth, a.infinite, b.infinite),
        steep=a.steep or b.steep,
    )


def is_less(a: SignedLog, b: SignedLog) -> Truth:
    truth = np.less(a.value, b.value)
    if a.steep and b.steep:  # both may have underflowed
        return apply(either_way, truth, add(a, negative(b)).below_zero)
    return truth


def compared(truth: Truth, a: SignedLog, b: SignedLog) -> SignedLog:
    """Any comparison with NaN is false."""
    return from_truth(a.value.tape, both(truth, negation(either(a.undefined, b.undefined))))


def logical(connective: Callable[[Truth, Truth], Truth], a: SignedLog, b: SignedLog) -> SignedLog:
    return from_truth(a.value.tape, connective(truth_of(a), truth_of(b)))


def some_columns(a: SignedLog, index: Any) -> SignedLog:
    fields: list[Any] = [apply(columns, f, fixed=(index,)) if type(f) is Node else f for f in a]
    chosen = SignedLog(*fields)
    if a.value.operation is variable:  # its log and sign need not involve the other variables
        return plain(chosen.value, False if a.negative is False else None)
    return chosen


def in_one_step(
    by_halves: SignedLog, rows: SignedLog, ufunc: np.ufunc, terms: int, width: int
) -> SignedLog:
    """The value of a sum, and the log of a product, is a total."""

    def summed(row: Node) -> Node:
        return apply(total, row, fixed=(terms, width))

    if type(rows.undefined) is Node and by_halves.infinite is False:  # so no NaN is made here
        by_halves = by_halves._replace(undefined=np.less(0, summed(rows.undefined)))
    if ufunc is np.multiply:
        return by_halves._replace(log=summed(rows.log))
    if rows.steep:
        return by_halves._replace(value=summed(rows.value))
    result = plain(summed(rows.value), False if rows.negative is False else None)
    if terms <= SHORT_SUM:
        result = result._replace(log=apply(either_way, result.log, by_halves.log))
    return result._replace(undefined=by_halves.undefined, infinite=by_halves.infinite)


# These can turn a NaN into a number.
TESTS: dict[Operation, Callable[..., SignedLog]] = {
    np.less: lambda a, b: compared(is_less(a, b), a, b),
    np.less_equal: lambda a, b: compared(negation(is_less(b, a)), a, b),
    np.isnan: lambda a: from_truth(a.value.tape, a.undefined),
    np.isinf: lambda a: compared(either(a.infinite, np.less(np.log(HUGE), a.log)), a, a),
    np.logical_and: partial(logical, both),
    np.logical_or: partial(logical, either),
    np.logical_xor: partial(logical, differ),
}
# These fill in every field for themselves. The others leave NaN and infinity to `signed_log_of`.
COMPLETE: dict[Operation, Callable[..., SignedLog]] = {
    **TESTS,
    np.where: where,
    columns: some_columns,
    reduced: in_one_step,
}
SIGNED_LOGS: dict[Operation, Callable[..., SignedLog]] = {
    **{shape.function: partial(monotone, shape) for shape in MONOTONE},
    **COMPLETE,
    np.negative: negative,
    np.absolute: absolute,
    np.add: add,
    np.multiply: multiply,
    np.divide: divide,
    np.power: power,
    np.maximum: maximum,
    np.exp: exp,
    np.expm1: expm1,
    special.expit: expit,
    special.ndtr: lambda a: exp(simply(special.log_ndtr, a)),
    np.log: log,
    np.log1p: log1p,
    special.xlogy: partial(times_log, log),
    special.xlog1py: partial(times_log, log1p),
    np.floor_divide: floor_divide,
    np.remainder: remainder,
    piecewise_polynomial: tabulated,
    **{f: partial(log_odds, f) for f in (gamma_log_odds, beta_log_odds)},
    **{f: partial(simply, f) for f in (np.sin, np.cos, np.floor, np.rint, special.j0, special.j1)},
    **{f: partial(simply, f) for f in (special.gammaln, log1p_ratio, line_less_exp)},
}


def signed_log_of(program: Program, x: SignedLog) -> SignedLog:
    """A program's result in both channels, written on the tape of x."""
    watched = watched_steps(program, TESTS)

    def interpret(index: int, step: Step, operands: list[SignedLog]) -> SignedLog:
        if step.operation is constant:
            return number(x.value.tape, *step.fixed)
        result = SIGNED_LOGS[step.operation](*operands, *step.fixed)
        if step.operation in COMPLETE:
            return result
        if step.operation is not np.power:
            passed_on = [a.undefined for a in operands]
            result = result._replace(undefined=reduce(either, passed_on, result.undefined))
        return with_infinities(step, operands, result) if index in watched else result

    return program.run(x, interpret)[0]
