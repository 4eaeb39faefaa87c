"""The log channel: beside each value, work out its sign and the logarithm of its size.

``x**199 * np.exp(-x)`` overflows at x = 200, but ``199 * log(x) - x`` does not. This file does
that algebra for any formula, and also works out where the formula would give NaN. A truth
that is plainly true or false stays a Python bool, and records no step.

0·∞, 0/0, ∞/∞ and ∞ - ∞ are NaN wherever the function looks for NaN, so that
`np.nan_to_num(p * np.log(p), nan=2)` is 2 where p is 0. Only a true zero and a true infinity, such
as log 0, count: overflow and underflow make neither. The tests for them take time, so they are
made only on the way to a step that could turn a NaN into a number.
"""

import math
from collections.abc import Callable, Container
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from rejlib.intervals.enclosing.interval import LOG_ZERO
from rejlib.intervals.enclosing.ranges import NEGATIVE, Monotone
from rejlib.intervals.enclosing.rules import FINITE, MONOTONE
from rejlib.intervals.primitives import (
    HUGE,
    beta_log_odds,
    columns,
    either_way,
    gamma_log_odds,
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
from rejlib.intervals.rewriting.sums import rest_of_sum
from rejlib.intervals.tape import Node, Operation, Program, Step, Tape, apply, constant, variable

Truth: TypeAlias = Node | bool

STEEP_POWER = 8  # a higher one overflows at sizes, under 1e38, that a density may reach
LOG_TINY = -40  # below this, a squared is lost in the rounding of a
SHORT_SUM = 12  # terms; a longer sum is over data, and too dear to keep a careful log for


def both(a: Truth, b: Truth) -> Truth:
    if a is False or b is False:
        return False
    return b if a is True else a if b is True else apply(np.logical_and, a, b)


def either(a: Truth, b: Truth) -> Truth:
    if a is True or b is True:
        return True
    return b if a is False or a is b else a if b is False else apply(np.logical_or, a, b)


def differ(a: Truth, b: Truth) -> Truth:
    if a is b:
        return False
    return b if a is False else a if b is False else apply(np.logical_xor, a, b)


def negation(a: Truth) -> Truth:
    return not a if type(a) is bool else differ(a, True)


def choose(condition: Truth, a: Any, b: Any) -> Any:
    b = False if b is condition else b
    if condition is True or a is b:
        return a
    return b if condition is False else apply(np.where, condition, a, b)


class SignedLog(NamedTuple):
    """One quantity, as steps on a tape. Where it is undefined, the other fields mean nothing."""

    value: Node
    log: Node  # of the absolute value
    negative: Truth  # may go either way where the value is zero
    undefined: Truth = False
    infinite: Truth = False  # truly, not by overflow; kept only where `INDETERMINATE` needs it
    steep: bool = False  # grows or shrinks exponentially, so the log is the safer channel
    truth: Truth | None = None  # set if the quantity is a truth value

    @property
    def below_zero(self) -> Truth:
        return self.negative is not False and both(self.negative, np.less(LOG_ZERO, self.log))


def plain(value: Node, negative: Truth | None = None) -> SignedLog:
    """For a value that offers no short cut to its logarithm."""
    return SignedLog(
        value, apply(log_abs, value), np.less(value, 0) if negative is None else negative
    )


def number(tape: Tape, value: Any) -> SignedLog:
    """For a constant: a float, a truth value, or a row of either."""
    if type(value) is float and math.isfinite(value):
        return plain(tape.node_for(value), value < 0)
    if np.asarray(value).dtype == bool:
        return from_truth(tape, _settled(tape, value))
    missing = np.isnan(value)
    filled = np.where(missing, 0.0, value) if missing.any() else value
    return plain(tape.node_for(filled), _settled(tape, np.less(value, 0)))._replace(
        undefined=_settled(tape, missing), infinite=_settled(tape, np.isinf(value))
    )


def _settled(tape: Tape, truths: Any) -> Truth:
    """A row of truth values, or just one if they all agree."""
    return bool(np.any(truths)) if np.all(truths) or not np.any(truths) else tape.node_for(truths)


def from_truth(tape: Tape, truth: Truth) -> SignedLog:
    value, log = choose(truth, 1.0, 0.0), choose(truth, 0.0, -np.inf)
    return SignedLog(tape.node_for(value), tape.node_for(log), False, truth=truth)


def truth_of(a: SignedLog) -> Truth:
    return either(a.undefined, negation(is_zero(a))) if a.truth is None else a.truth


def is_zero(a: SignedLog) -> Truth:
    if a.truth is not None:
        return negation(a.truth)
    if a.value.operation is constant:
        return _settled(a.value.tape, np.equal(a.value.step.fixed[0], 0))
    return np.less(a.log, LOG_ZERO) if a.steep else negation(np.less(0, abs(a.value)))


def is_one(a: SignedLog) -> Truth:
    return negation(either(np.less(a.value, 1), np.less(1, a.value)))


def from_log(value: Node, log: Node, negative: Truth, steep: bool) -> SignedLog:
    """For a value that is rebuilt from its log if the usual way overflows."""
    size = np.exp(log)
    careful = size if negative is False else choose(negative, -size, size)
    return SignedLog(apply(either_way, value, careful), log, negative, steep=steep)


def safer_first(steep: bool, from_value: Any, from_logs: Any) -> Any:
    """Values keep more digits and logs more range. Only the first is used in ordinary cells."""
    if type(from_logs) is bool:
        return from_logs
    return apply(either_way, *((from_logs, from_value) if steep else (from_value, from_logs)))


def zero_times_infinity(a: SignedLog, b: SignedLog) -> Truth:
    return b.infinite is not False and both(is_zero(a), b.infinite)


# Where each operation gives NaN although its operands are not.
INDETERMINATE: dict[Operation, Callable[..., Truth]] = {
    np.add: lambda a, b: both(both(a.infinite, b.infinite), differ(a.negative, b.negative)),
    np.multiply: lambda a, b: either(zero_times_infinity(a, b), zero_times_infinity(b, a)),
    np.divide: lambda a, b: either(both(is_zero(a), is_zero(b)), both(a.infinite, b.infinite)),
    np.floor_divide: lambda a, b: both(a.infinite, negation(is_zero(b))),
    special.xlogy: lambda a, b: both(a.infinite, is_one(b)),
    special.xlog1py: lambda a, b: zero_times_infinity(b, a),
    **dict.fromkeys([np.sin, np.cos, np.remainder], lambda a, *_: a.infinite),
}
# Where the commonest operations are infinite.
INFINITE: dict[Operation, Callable[..., Truth]] = {
    **dict.fromkeys([np.add, np.multiply], lambda a, b: either(a.infinite, b.infinite)),
    **dict.fromkeys([np.negative, np.absolute], lambda a: a.infinite),
    np.log: lambda a: either(a.infinite, is_zero(a)),
    np.divide: lambda a, b: either(a.infinite, is_zero(b)),
}
# Any other is infinite where it is huge, and either has an infinite operand or may be at a pole.
POLES: dict[Operation, Callable[..., Truth]] = {
    **{shape.function: lambda *_: True for shape in MONOTONE if shape.domain},  # at an end of that
    **dict.fromkeys([np.log1p, special.xlog1py], lambda *a: a[-1].negative),
    **dict.fromkeys([special.xlogy, np.floor_divide], lambda a, b: is_zero(b)),
    np.power: lambda a, b: both(is_zero(a), b.negative),
    special.gammaln: lambda a: negation(np.less(0, a.value)),
    piecewise_polynomial: lambda a, table: bool(np.isinf(table.controls).any()),
}


def with_infinities(step: Step, operands: list[SignedLog], result: SignedLog) -> SignedLog:
    """The result of a step, which now also says where it is infinite, and where indeterminate."""
    operation, _, fixed = step
    if operation in INFINITE:
        infinite = INFINITE[operation](*operands)
    else:
        pole = operation in POLES and POLES[operation](*operands, *fixed)
        reached = reduce(either, [a.infinite for a in operands], pole)
        infinite = reached is not False and both(reached, _is_huge(result))
    nan = operation in INDETERMINATE and INDETERMINATE[operation](*operands)
    return result._replace(infinite=infinite, undefined=either(result.undefined, nan))


def _is_huge(a: SignedLog) -> Truth:
    return np.less(np.log(-LOG_ZERO), a.log) if a.steep else np.less(-LOG_ZERO, abs(a.value))


def watched_steps(program: Program, tests: Container[Operation]) -> set[int]:
    """The steps that lead to one of these `tests`, or to the condition of a choice."""
    seen = [a for op, operands, _ in program.steps if op in tests for a in operands]
    conditions = [operands[0] for op, operands, _ in program.steps if op is np.where]
    return program.leading_to(seen + conditions)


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
    **{f: partial(simply, f) for f in (*FINITE, special.gammaln, log1p_ratio, line_less_exp)},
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
