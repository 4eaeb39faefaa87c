"""A quantity in two channels: as a value, and as a sign and the logarithm of its size.

Logic on the tape. What is plainly true or false stays a Python bool, and records no step.

0·∞, 0/0, ∞/∞ and ∞ - ∞ are NaN, wherever the function looks for NaN.

`np.nan_to_num(p * np.log(p), nan=2)` is 2 where p is 0. Only a true zero and a true infinity, such
as log 0, count: overflow and underflow make neither. The tests for them take time, so they are
made only on the way to a step that could turn a NaN into a number.
"""

import math
from collections.abc import Callable, Container
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from rejlib.intervals.enclosing.interval import LOG_ZERO
from rejlib.intervals.incomplete import log_exp1e
from rejlib.intervals.primitives import either_way, log_abs, log_kve, piecewise_polynomial
from rejlib.intervals.tape import Node, Operation, Program, Step, Tape, apply, constant

Truth: TypeAlias = Node | bool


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
    infinite: Truth = False  # truly, not by overflow; kept only where `indeterminate` needs it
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
    **dict.fromkeys([log_kve, log_exp1e, special.expi], lambda a, *_: is_zero(a)),
    special.ndtri: lambda a: either(is_zero(a), is_one(a)),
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
