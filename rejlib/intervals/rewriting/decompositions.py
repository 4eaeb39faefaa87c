"""Write NumPy's and SciPy's many functions in terms of a few, which `logs` knows.
To add a function that can be written with others, add a line to `DECOMPOSITIONS`.

Subtractions that are known to cancel go too. ``1 - ndtr(x)`` is 0 ± 1e-16 throughout its tail,
and on an infinite domain that floor has infinite mass. ``ndtr(-x)`` is the same, with its digits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from rejlib.intervals.primitives import (
    HUGE,
    beta_log_odds,
    gamma_log_odds,
    log_erfcx,
    log_exp1e,
    log_i0,
    log_iv_reduced,
    log_kve,
    python_round,
)
from rejlib.intervals.rewriting.sums import rest_of_sum
from rejlib.intervals.tape import Node, Operation, Program, Tape, apply

# Nearer zero than these, a form with no 0/0 agrees to within 1e-20.
SINC_NEAR, EXPREL_NEAR = 1e-5, 1e-10


def where(condition: Any, a: Any, b: Any) -> Node:
    return apply(np.where, condition, a, b)


def of_number(function: np.ufunc, value: float, like: Node) -> Node:
    """A constant such as log 2, recorded as a step so that its rounding error is accounted for."""
    return like.tape.record(function, value)


def sinc(a: Node) -> Node:
    angle = np.pi * a
    return where(
        abs(a) < SINC_NEAR, np.cos(angle / of_number(np.sqrt, 3, a)), np.sin(angle) / angle
    )


def gamma(a: Node) -> Node:
    size = np.exp(special.gammaln(a))
    return where((a < 0) & (np.floor(a) % 2 == 1), -size, size)


def exprel(a: Node) -> Node:
    """Near 0 this exceeds exp(a/2) by less than the rounding that the cosine brings in."""
    return where(abs(a) < EXPREL_NEAR, np.exp(a / 2) / np.cos(a), np.expm1(a) / a)


def hypot(a: Node, b: Node) -> Node:
    infinity_wins = np.isnan(a) & np.isinf(b) | np.isinf(a) & np.isnan(b)
    return where(infinity_wins, np.inf, np.sqrt(a**2 + b**2))


def arctan2(a: Node, b: Node) -> Node:
    right_angle = 2 * of_number(np.arctan, 1, a)
    steep = np.sign(a) * right_angle - np.arctan(b / a)
    shallow = np.arctan(a / where(b, b, 1)) + where(b < 0, where(a < 0, -2, 2) * right_angle, 0)
    return where(abs(b) < abs(a), steep, shallow)


def iv(order: Node, a: Node) -> Node:
    reduced = apply(log_iv_reduced, abs(a), fixed=order.step.fixed)
    return (a / 2) ** order * np.exp(reduced - special.gammaln(order + 1))


def kve(order: Node, a: Node) -> Node:
    return np.exp(apply(log_kve, a, fixed=(abs(order.step.fixed[0]),)))


def beta_cdf(a: Any, b: Any, log_odds: Node) -> Node:
    return special.expit(apply(beta_log_odds, a, b, log_odds))


def student_cdf(df: Node, t: Node) -> Node:
    tail = beta_cdf(df / 2, 0.5, np.log(df) - 2 * np.log(abs(t))) / 2
    return where(t < 0, tail, 1 - tail)


DECOMPOSITIONS: dict[Operation, Callable[..., Node]] = {
    np.positive: lambda a: a,
    np.subtract: lambda a, b: a + -b,
    np.reciprocal: lambda a: 1 / a,
    np.square: lambda a: a**2,
    np.sqrt: lambda a: a**0.5,
    np.cbrt: lambda a: np.sign(a) * abs(a) ** of_number(np.reciprocal, 3, a),
    np.float_power: lambda a, b: a**b,
    np.hypot: hypot,
    np.fabs: np.absolute,
    np.sign: lambda a: where(a > 0, 1, where(a < 0, -1, 0 * a)),
    np.copysign: lambda a, b: where(b < 0, -abs(a), abs(a)),
    np.heaviside: lambda a, b: where(a > 0, 1, where(a < 0, 0, b + 0 * a)),
    np.ceil: lambda a: -np.floor(-a),
    np.trunc: lambda a: where(a < 0, np.ceil(a), np.floor(a)),
    np.fmod: lambda a, b: where(a < 0, -(-a % abs(b)), a % abs(b)),
    np.minimum: lambda a, b: -np.maximum(-a, -b),
    np.fmax: lambda a, b: where(np.isnan(a), b, where(np.isnan(b), a, np.maximum(a, b))),
    np.fmin: lambda a, b: -np.fmax(-a, -b),
    np.nan_to_num: lambda a: where(
        np.isnan(a), 0, where(np.isinf(a), where(a < 0, -HUGE, HUGE), a)
    ),
    # Exponentials and logarithms
    np.exp2: lambda a: 2**a,
    special.exp10: lambda a: 10**a,
    np.log2: lambda a: np.log(a) / of_number(np.log, 2, a),
    np.log10: lambda a: np.log(a) / of_number(np.log, 10, a),
    np.logaddexp: lambda a, b: np.log(np.exp(a) + np.exp(b)),
    np.logaddexp2: lambda a, b: np.log2(2**a + 2**b),
    special.exprel: exprel,
    special.log_expit: lambda a: -np.log1p(np.exp(-a)),
    special.logit: lambda a: np.log(a) - np.log1p(-a),
    # Trigonometric and hyperbolic functions
    np.tan: lambda a: np.sin(a) / np.cos(a),
    special.cosm1: lambda a: np.cos(a) - 1,
    np.arccos: lambda a: 2 * np.arcsin(np.sqrt((1 - a) / 2)),
    np.arctan2: arctan2,
    np.sinc: sinc,
    np.deg2rad: lambda a: a * np.pi / 180,
    np.rad2deg: lambda a: a * 180 / np.pi,
    np.radians: np.deg2rad,
    np.degrees: np.rad2deg,
    np.sinh: lambda a: (np.expm1(a) - np.expm1(-a)) / 2,
    np.cosh: lambda a: (np.exp(a) + np.exp(-a)) / 2,
    np.arccosh: lambda a: 2 * np.arcsinh(np.sqrt((a - 1) / 2)),
    np.arctanh: lambda a: (np.log1p(a) - np.log1p(-a)) / 2,
    # Special functions
    special.erfc: lambda a: 2 * special.ndtr(-a * of_number(np.sqrt, 2, a)),
    special.erfcx: lambda a: np.exp(apply(log_erfcx, a)),
    special.gamma: gamma,
    special.rgamma: lambda a: np.reciprocal(gamma(a)),
    special.loggamma: lambda a: where(a < 0, np.nan, special.gammaln(a)),
    special.betaln: lambda a, b: special.gammaln(a) + special.gammaln(b) - special.gammaln(a + b),
    special.beta: lambda a, b: gamma(a) * gamma(b) / gamma(a + b),
    special.poch: lambda a, m: gamma(a + m) / gamma(a),
    special.binom: lambda n, k: gamma(n + 1) / (gamma(k + 1) * gamma(n - k + 1)),
    special.i0: lambda a: np.exp(apply(log_i0, abs(a))),
    special.i0e: lambda a: special.i0(a) * np.exp(-abs(a)),
    np.i0: special.i0,
    special.iv: iv,
    special.ive: lambda order, a: iv(order, a) * np.exp(-abs(a)),
    special.i1: lambda a: special.iv(1, a),
    special.i1e: lambda a: special.ive(1, a),
    special.kve: kve,
    special.kv: lambda order, a: kve(order, a) * np.exp(-a),
    special.kn: special.kv,
    special.k0: lambda a: special.kv(0, a),
    special.k1: lambda a: special.kv(1, a),
    special.k0e: lambda a: special.kve(0, a),
    special.k1e: lambda a: special.kve(1, a),
    special.exp1: lambda a: np.exp(apply(log_exp1e, a) - a),
    # Distribution functions
    special.gammainc: lambda a, x: special.expit(apply(gamma_log_odds, a, np.log(x))),
    special.gammaincc: lambda a, x: 1 - special.gammainc(a, x),
    special.chdtr: lambda df, x: special.gammainc(df / 2, x / 2),
    special.chdtrc: lambda df, x: special.gammaincc(df / 2, x / 2),
    special.gdtr: lambda rate, a, x: special.gammainc(a, rate * x),
    special.gdtrc: lambda rate, a, x: special.gammaincc(a, rate * x),
    special.pdtr: lambda k, mean: where(k < 0, np.nan, special.gammaincc(np.floor(k) + 1, mean)),
    special.pdtrc: lambda k, mean: where(k < 0, np.nan, special.gammainc(np.floor(k) + 1, mean)),
    special.betainc: lambda a, b, x: beta_cdf(a, b, special.logit(x)),
    special.betaincc: lambda a, b, x: 1 - special.betainc(a, b, x),
    special.fdtr: lambda m, n, x: beta_cdf(m / 2, n / 2, np.log(x) + np.log(m) - np.log(n)),
    special.fdtrc: lambda m, n, x: 1 - special.fdtr(m, n, x),
    special.stdtr: student_cdf,
    python_round: lambda a, digits: np.rint(a * 10**digits.number) / 10**digits.number,
    # Truth values
    np.greater: lambda a, b: b < a,
    np.greater_equal: lambda a, b: b <= a,
    np.equal: lambda a, b: ~np.isnan(a) if a is b else (a <= b) & (b <= a),
    np.not_equal: lambda a, b: ~(a == b),
    np.isfinite: lambda a: ~(np.isinf(a) | np.isnan(a)),
    np.bitwise_and: np.logical_and,
    np.bitwise_or: np.logical_or,
    np.bitwise_xor: np.logical_xor,
    np.invert: np.logical_not,
    np.logical_not: lambda a: np.logical_xor(a, True),
}


# Each S-shaped function, moved up or down so that it tends to 0 on the left.
FROM_ZERO: dict[Operation, Callable[[Any], Any]] = {
    special.ndtr: special.ndtr,
    special.expit: special.expit,
    special.erf: lambda a: special.erfc(-a),
    np.tanh: lambda a: 2 * special.expit(2 * a),
    np.arctan: lambda a: np.arctan2(1.0, -a),
}
SCALINGS = {(np.multiply, 0), (np.multiply, 1), (np.divide, 0), (np.negative, 0)}  # of that operand


def decomposed(program: Program) -> Program:
    """The same calculation, in the operations that `logs` knows."""
    return Program(program.onto(RewritingTape))


class RewritingTape(Tape):
    """A tape that rewrites each operation as it is recorded."""

    def record(self, operation: Operation, *operands: Any, fixed: tuple[Any, ...] = ()) -> Node:
        nodes = [self.node_for(operand) for operand in operands]
        if operation in DECOMPOSITIONS:
            return DECOMPOSITIONS[operation](*nodes)
        if operation in COMMUTING:
            better = COMMUTING[operation](*nodes) or COMMUTING[operation](*nodes[::-1])
        else:
            better = _better(operation, *nodes)
        return better or super().record(operation, *nodes, fixed=fixed)


def _better(*step: Any) -> Any:
    """A form of this operation on these operands that loses less, if there is one."""
    match step:
        case np.negative, Node(number=float(number), tape=tape):
            return tape.node_for(-number)
        case np.log, Node(np.add, [Node(number=1), a] | [a, Node(number=1)]):
            return np.log1p(a)
        case np.log, Node(np.negative, [Node(np.expm1, [a])]):
            return np.log1p(-np.exp(a))
        case np.log1p, Node(np.negative, [Node(special.expit | special.ndtr) as chance]):
            return np.log(1 - chance)
        case special.xlog1py, k, Node(np.negative, [Node(special.expit | special.ndtr) as chance]):
            return special.xlogy(k, 1 - chance)
        case np.less_equal, Node(special.expit | special.ndtr) as chance, Node(number=1):
            return ~np.isnan(chance)  # though its bound may be rounded past 1
        case np.less_equal, Node(number=0), Node(special.expit | special.ndtr) as chance:
            return ~np.isnan(chance)


def _better_sum(first: Node, second: Node) -> Any:
    match first, second:
        case Node(number=1), Node(np.negative, [term]):
            return _one_minus(term)
        case Node(number=-1), term if rest := _one_minus(term):
            return -rest
        case Node(number=1), Node(np.tanh | special.erf as odd, [a]):
            return FROM_ZERO[odd](a)
        case _, Node(np.negative, [part]) if part.varies and (rest := rest_of_sum(part, first)):
            return rest[0] + 0 * part  # (p + q) - p, which is NaN if p is
        case Node(f, [a]), Node(np.negative, [Node(g, [b])]) if f is g and f in FROM_ZERO:
            # f(a) - f(b) is also f(-b) - f(-a). Take whichever pair lies further to the left.
            left, right = FROM_ZERO[f](np.minimum(a, -b)), FROM_ZERO[f](np.minimum(b, -a))
            return left - abs(right)  # it is positive already, but is not to be matched again
        case Node(np.multiply, [c, a]), Node(np.negative, [Node(np.multiply, [same, b])]) if (
            c is same and a.operation is b.operation is special.ndtr
        ):
            return c * (a - b)  # as a difference of erfc's is


def _one_minus(term: Node) -> Any:
    match term:
        case Node(special.ndtr | special.expit | special.erf | np.tanh as f, [a]):
            return FROM_ZERO[f](-a)
        case Node(np.exp, [a]):
            return -np.expm1(a)
        case Node(np.cos, [a]):
            return 2 * np.sin(a / 2) ** 2
        case Node(np.power, [Node(np.tanh, [a]), Node(number=2)]):
            return np.cosh(a) ** -2
        case Node(np.divide, [part, whole]) if rest := rest_of_sum(part, whole):
            return 1 / (1 + part / rest[0])


def _square_first(scaled: Node, a: Node) -> Any:
    """(c * a) * a as c * (a * a), so that a sum over data is seen to be one of squares."""
    places = [i for i, part in enumerate(scaled.operands) if part is a]
    is_linear = (scaled.operation, *places) in SCALINGS
    return scaled.rebuilt({a.index: a**2}) if a.is_wide and a.varies and is_linear else None


COMMUTING = {np.add: _better_sum, np.multiply: _square_first}
