"""Stand-ins for factorials, and for the special functions that have an order or a degree.

Factorials are written with the gamma function. An order or a degree must be a constant.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from rejlib.intervals.primitives import lambert_w
from rejlib.intervals.tracing.branches import fail_where
from rejlib.intervals.tracing.recording import Untraceable
from rejlib.intervals.tracing.stand_ins.python import number
from rejlib.intervals.tracing.tracer import Tracer, as_array, as_tracer, elementwise, is_traced

MAX_ORDER = 50  # of a Bessel function: the ends of its range are right only up to here
MAX_DEGREE = 150  # of a polynomial: beyond it SciPy's leading coefficients overflow
FAMILIES = [
    *("legendre", "chebyt", "chebyu", "gegenbauer", "jacobi"),
    *("laguerre", "genlaguerre", "hermite", "hermitenorm"),
    *("sh_legendre", "sh_chebyt", "sh_chebyu"),
]


def _log_factorial(n: Tracer) -> Any:
    """Negative n is dealt with by the caller. Here it must only stay clear of the poles."""
    return special.gammaln(np.maximum(n, 0) + 1)


def _log_perm(n: Any, k: Any) -> Any:
    """With k fixed, both factorials are of one clamped value, so their growth can be cancelled."""
    n, k = as_tracer(n), as_array(k)
    if is_traced(k):
        return _log_factorial(n) - _log_factorial(n - k)
    rest = np.maximum(n - k, 0) + 1
    return special.gammaln(rest + np.maximum(k, 0)) - special.gammaln(rest)


def _count(log: Tracer, none: Any, *arguments: Any) -> Any:
    """The count that has this logarithm, or zero where there are `none`."""
    log.tape.note("counts")
    count = as_tracer(np.where(none, 0, np.exp(log)))
    log.tape.is_whole[count.node.index] = all(as_tracer(a).whole for a in arguments)
    return count


def factorial(n: Any, exact: bool = False) -> Any:
    n = as_tracer(n)
    return _count(_log_factorial(n), n < 0, n)


def perm(N: Any, k: Any, exact: bool = False) -> Any:
    return _count(_log_perm(N, k), (as_tracer(k) < 0) | (as_tracer(N) < k), N, k)


def comb(N: Any, k: Any, *, exact: bool = False) -> Any:
    log, k = _log_perm(N, k), as_tracer(k)
    return _count(log - _log_factorial(k), (k < 0) | (k > N), N, k)


def _from_math(function: Callable[..., Any], *values: Any) -> Tracer:
    """Where SciPy gives zero for a negative argument, `math` raises."""
    for value in values:
        fail_where(value < 0, ValueError("the arguments must not be negative"))
    count = function(*[number(value) if is_traced(value) else value for value in values])
    return number(count).posing(int)


def _constant(value: Any, lower: float, upper: float, name: str, whole: bool = False) -> float:
    if is_traced(value) or np.size(value) != 1:
        raise Untraceable(f"{name} with an order that is an array, or depends on x")
    number = float(np.asarray(value).item())
    if not lower <= number <= upper or (whole and number % 1):
        kind = "a whole number " if whole else ""
        raise Untraceable(f"{name}, unless its order is {kind}from {lower:g} to {upper:g}")
    return number


def _bessel(function: np.ufunc, lowest: float, order: Any, x: Any) -> Any:
    order = _constant(order, lowest, MAX_ORDER, function.__name__, whole=function is special.kn)
    return elementwise(function, order, x)


def _jv(order: Any, x: Any) -> Any:
    return special.j1(x) if _constant(order, 0, 1, "jv", whole=True) else special.j0(x)


def _expi(x: Any) -> Any:
    return np.where(x < 0, -special.exp1(abs(x)), elementwise(special.expi, abs(x)))


def _lambertw(z: Any, k: Any = 0, tol: float = 1e-8) -> Any:
    """Below -1/e, where SciPy's is not real, this is NaN."""
    if is_traced(k) or np.any(k):
        raise Untraceable("lambertw off its principal branch")
    return elementwise(lambert_w, z).astype(complex)


def _polynomial(polynomial: np.poly1d, x: Any) -> Any:
    """SciPy's orthogonal polynomials are of a subclass, which keeps their roots as `weights`."""
    is_orthogonal = hasattr(polynomial, "weights")
    return _from_roots(polynomial, x) if is_orthogonal else np.polyval(polynomial.coeffs, x)


def _from_roots(polynomial: Any, x: Any) -> Any:
    """As a product, which unlike its powers or its recurrence has nothing to cancel."""
    _constant(polynomial.order, 0, MAX_DEGREE, "an orthogonal polynomial")
    x = as_tracer(x)
    if not polynomial.order:
        return np.full_like(x, polynomial.coeffs[0], dtype=float)
    roots = np.real(polynomial.weights[:, 0])
    return float(polynomial.coeffs[0]) * np.prod(x[..., None] - roots, axis=-1)


def _evaluate(family: Callable[..., Any], degree: Any, *arguments: Any) -> Any:
    """``eval_family(degree, *parameters, x)``. It has real roots only if it is orthogonal."""
    name, (*parameters, x) = f"eval_{family.__name__}", arguments
    least = math.nextafter(-0.5 if family is special.gegenbauer else -1, 0)
    parameters = [_constant(value, least, np.inf, name) for value in parameters]
    degree = _constant(degree, 0, MAX_DEGREE, name, whole=True)
    return _from_roots(family(int(degree), *parameters), x)


def _lpmv(order: Any, degree: Any, x: Any) -> Any:
    n = int(_constant(degree, 0, MAX_ORDER, "lpmv", whole=True))
    m = abs(signed := int(_constant(order, -n, n, "lpmv", whole=True)))
    scale = math.prod(range(1, 2 * m, 2)) * (
        1 / math.perm(n + m, 2 * m) if signed < 0 else (-1) ** m
    )
    x = as_tracer(x)
    return (
        float(scale)
        * ((1 - x) * (1 + x)) ** (m / 2)
        * _evaluate(special.gegenbauer, n - m, m + 0.5, x)
    )


def _spherical_harmonic(function: Any, *arguments: Any) -> Any:
    if function is not special.sph_harm_y:  # it shares its class with some Legendre functions
        raise Untraceable("a Legendre function other than eval_legendre, lpmv and sph_harm_y")
    degree, order, polar, azimuth = arguments
    n = int(_constant(degree, 0, MAX_ORDER, "sph_harm_y", whole=True))
    m = int(_constant(order, -n, n, "sph_harm_y", whole=True))
    scale = math.sqrt((2 * n + 1) / (4 * math.pi) * math.factorial(n - m) / math.factorial(n + m))
    return scale * special.lpmv(m, n, np.cos(polar)) * np.exp(1j * m * azimuth)


STAND_INS: dict[Any, Any] = {
    special.factorial: factorial,
    special.perm: perm,
    special.comb: comb,
    math.factorial: partial(_from_math, factorial),
    math.perm: lambda n, k=None: _from_math(perm, n, n if k is None else k),
    math.comb: partial(_from_math, comb),
    **{f: partial(_bessel, f, -MAX_ORDER) for f in (special.kv, special.kve, special.kn)},
    **{f: partial(_bessel, f, -0.5) for f in (special.iv, special.ive)},
    special.jv: _jv,
    special.expi: _expi,
    special.lambertw: _lambertw,
    (np.poly1d, "__call__"): _polynomial,
    **{getattr(special, f"eval_{f}"): partial(_evaluate, getattr(special, f)) for f in FAMILIES},
    special.assoc_laguerre: lambda x, n, k=0.0: _evaluate(special.genlaguerre, n, k, x),
    special.lpmv: _lpmv,
    (type(special.sph_harm_y), "__call__"): _spherical_harmonic,
}
