"""Complex arithmetic, written out in real and imaginary parts, so that it needs no new rules."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rejlib.intervals.tracing.recording import Untraceable

MOST_FACTORS = 16  # a whole power up to this is multiplied out, which is tighter than by angles
# The sign of a zero decides which side of the negative axis a root or a log is taken on.
ZERO, ANY_ZERO = np.float64(0), np.float64(-0.0)  # +0, and one whose sign is not known


class Pair(NamedTuple):
    """The parts are tracers or plain arrays. One that is known to vanish is one of two zeros."""

    real: Any
    imag: Any


ONE, TURN = Pair(np.float64(1), ZERO), Pair(ZERO, np.float64(1))  # 1 and i


def _vanishes(a: Any) -> bool:
    return a is ZERO or a is ANY_ZERO


def _plus(a: Any, b: Any) -> Any:
    return a if b is ANY_ZERO else b if _vanishes(a) else a if b is ZERO else a + b


def _minus(a: Any) -> Any:
    return ANY_ZERO if _vanishes(a) else -a


def _times(a: Any, b: Any, operation: np.ufunc = np.multiply) -> Any:
    if not (_vanishes(a) or _vanishes(b)):
        return operation(a, b)
    positive = all(each is ZERO or (type(each) is np.float64 and each > 0) for each in (a, b))
    return ZERO if positive else ANY_ZERO


def add(z: Pair, w: Pair) -> Pair:
    return Pair(_plus(z.real, w.real), _plus(z.imag, w.imag))


def negative(z: Pair) -> Pair:
    return Pair(_minus(z.real), _minus(z.imag))


def conjugate(z: Pair) -> Pair:
    return Pair(z.real, _minus(z.imag))


def multiply(z: Pair, w: Pair) -> Pair:
    real = _plus(_times(z.real, w.real), _minus(_times(z.imag, w.imag)))
    return Pair(real, _plus(_times(z.real, w.imag), _times(z.imag, w.real)))


def divide(z: Pair, w: Pair) -> Pair:
    if not _vanishes(w.imag):
        z, w = multiply(z, conjugate(w)), Pair(w.real**2 + w.imag**2, ZERO)
    return Pair(*[_times(part, w.real, np.divide) for part in z])


def absolute(z: Pair) -> Any:
    return abs(_plus(*z)) if any(map(_vanishes, z)) else np.hypot(*z)


def angle(z: Pair) -> Any:
    if z.imag is ANY_ZERO:
        raise Untraceable("a complex root, log or angle on an unknown side of its cut", "cut")
    return np.arctan2(z.imag, z.real)


def _polar(size: Any, turn: Any) -> Pair:
    return Pair(size, turn) if _vanishes(turn) else Pair(size * np.cos(turn), size * np.sin(turn))


def exp(z: Pair) -> Pair:
    return _polar(np.exp(z.real), z.imag)


def log(z: Pair) -> Pair:
    return Pair(np.log(absolute(z)), angle(z))


def sqrt(z: Pair) -> Pair:
    if z.imag is ZERO:
        return Pair(np.sqrt(np.maximum(z.real, 0)), np.sqrt(np.maximum(-z.real, 0)))
    return _polar(np.sqrt(absolute(z)), angle(z) / 2)


def power(z: Pair, w: Pair) -> Pair:
    n = w.real if _vanishes(w.imag) and type(w.real) is np.float64 else np.nan
    if n == 0.5:
        return sqrt(z)
    if n not in range(-MOST_FACTORS, MOST_FACTORS + 1):
        return exp(multiply(w, log(z)))
    product = ONE
    for _ in range(int(abs(n))):
        product = z if product is ONE else multiply(product, z)
    return product if n >= 0 else divide(ONE, product)


def _odd(function: np.ufunc, a: Any) -> Any:
    return a if _vanishes(a) else function(a)


def sin(z: Pair) -> Pair:
    return Pair(np.sin(z.real) * np.cosh(z.imag), _times(np.cos(z.real), _odd(np.sinh, z.imag)))


def cos(z: Pair) -> Pair:
    product = _times(_odd(np.sin, z.real), _odd(np.sinh, z.imag))
    return Pair(np.cos(z.real) * np.cosh(z.imag), _minus(product))


def where(condition: Pair, z: Pair, w: Pair) -> Pair:
    return Pair(*[np.where(condition.real, a, b) for a, b in zip(z, w, strict=True)])


ON_PAIRS: dict[Any, Callable[..., Any]] = {
    np.add: add,
    np.subtract: lambda z, w: add(z, negative(w)),
    np.negative: negative,
    np.conjugate: conjugate,
    np.multiply: multiply,
    np.square: lambda z: multiply(z, z),
    np.divide: divide,
    np.reciprocal: lambda z: divide(ONE, z),
    np.absolute: absolute,
    np.power: power,
    np.sqrt: sqrt,
    np.exp: exp,
    np.log: log,
    np.sin: sin,
    np.cos: cos,
    np.tan: lambda z: divide(sin(z), cos(z)),
    np.sinh: lambda z: divide(sin(multiply(TURN, z)), TURN),
    np.cosh: lambda z: cos(multiply(TURN, z)),
    np.where: where,
    np.angle: angle,
    np.equal: lambda z, w: (z.real == w.real) & (z.imag == w.imag),
    np.not_equal: lambda z, w: (z.real != w.real) | (z.imag != w.imag),
    np.isnan: lambda z: np.isnan(z.real) | np.isnan(z.imag),
}
