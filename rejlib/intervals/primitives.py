"""The few float functions that the log channel needs and NumPy lacks.

They may overflow or underflow on the way to a right result, so callers silence NumPy.

The incomplete gamma and beta functions are held as log-odds: log(cdf / sf). One number then holds
both tails with all their digits, however small either is. The variable is on the whole line too:
the log of a gamma variable, and the log-odds of a beta variable. Where SciPy nears underflow, the
continued fractions of DLMF 8.9 and 8.17(v) take over.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

BLOCK = 1024  # a long sum goes by blocks, so that no term is rounded very many times
HUGE = float(np.finfo(float).max)
BESSEL_FAR = 1e8  # SciPy gives up soon after this, and the asymptotic form has every digit
FAR_LEFT = -6  # below this, erfc is 2 to the last digit
LAMBERT_STEP = 1e-7  # Halley's method has every digit after so small a step
SERIES_FROM = 1e3  # from here the next term of the series in `log_poch` is under its rounding

FAINT_TAIL = 1e-100  # a smaller tail, or a smaller x, is not left to SciPy
FRACTION_PAIRS = 8  # of terms in a continued fraction, which give every digit in such a tail
EXP1_FAR = 200  # where the exponential integral is about as faint


def log_abs(a: Any) -> Any:
    """log|a|."""
    return np.log(np.abs(a))


def log1p(a: Any) -> Any:
    """log(1 + a), put right for the rounding of the sum. Twice as fast as glibc's own."""
    rounded = 1 + a
    return np.log(rounded) + np.fmin((a - (rounded - 1)) / rounded, 1)  # fmin: NaN at -1 and inf


def log1p_abs(a: Any) -> Any:
    """log|1 + a|, accurate near a = 0."""
    return log1p(np.maximum(a, -2 - a))


def log1p_ratio(a: Any) -> Any:
    """log(1 + a) / a for a >= -1, which is 1 at a = 0."""
    return np.where(a == 0, 1.0, np.log1p(np.minimum(a, HUGE)) / a)


def line_less_exp(a: Any, w: Any) -> Any:
    """a w - e^w, in which e^w wins if both are infinite."""
    return np.minimum(a * w, HUGE) - np.exp(w)


def log_sum_excess(a: Any, b: Any) -> Any:
    """How far log(e^a + e^b) exceeds the larger of a and b."""
    return log1p(np.exp(np.fmin(-np.abs(a - b), 0)))  # fmin: -inf minus -inf is NaN


def log_sum(a: Any, b: Any) -> Any:
    """log(e^a + e^b). Several times faster than `np.logaddexp`."""
    return np.maximum(a, b) + log_sum_excess(a, b)


def log1mexp(a: Any) -> Any:
    """log(1 - e^-a) for a >= 0, accurate at both ends."""
    return np.where(a < np.log(2), np.log(-np.expm1(-a)), np.log1p(-np.exp(-a)))


def log_i0(a: Any) -> Any:
    """The log of the modified Bessel function I0, for a >= 0."""
    return np.maximum(a + np.log(special.i0e(np.minimum(a, HUGE))), 0)


def i1_over_i0(a: Any) -> Any:
    """The derivative of `log_i0`."""
    a = np.minimum(a, HUGE)
    return special.i1e(a) / special.i0e(a)


def log_erfcx(a: Any) -> Any:
    """The log of exp(a²) erfc(a)."""
    return np.where(a < FAR_LEFT, a * a + np.log(2), np.log(special.erfcx(a)))


def log_iv_reduced(a: Any, order: float) -> Any:
    """The log of the Bessel function I over its leading term at zero, for a >= 0."""
    near = np.log(special.hyp0f1(order + 1, np.minimum(a, 1) ** 2 / 4))
    a = np.clip(a, 1, HUGE)
    far = -(np.log(2 * np.pi) + np.log(a)) / 2 - (4 * order**2 - 1) / 8 / a
    scaled = np.where(a < BESSEL_FAR, np.log(special.ive(order, a)), far)
    reduced = a + scaled - order * np.log(a / 2) + special.gammaln(order + 1)
    return np.where(a > 1, reduced, near)


def log_kve(a: Any, order: float) -> Any:
    """The log of e^a times the Bessel function K, for an order >= 0. Under 1e-300 it is rough."""
    far = (np.log(np.pi / 2) - np.log(a)) / 2 + (4 * order**2 - 1) / 8 / a
    middle = np.log(special.kve(order, a))
    leading = special.gammaln(order) - np.log(2) - special.xlogy(order, a / 2)
    near = a + leading - a * a / (4 * max(order - 1, 1))  # for where SciPy overflows
    return np.where(a > BESSEL_FAR, far, np.where(middle < np.inf, middle, near))


def log_poch(a: Any, m: Any) -> Any:
    """log|Γ(a + m) / Γ(a)|, without the cancellation when a is large."""
    middle = a + (m - 1) / 2
    series = m * (np.log(middle) + (1 - m) / middle * ((1 + m) / middle) / 24)
    direct = special.gammaln(a + m) - special.gammaln(a)
    return np.where(middle > SERIES_FROM * np.maximum(np.abs(m), 1), series, direct)


def lambert_w(a: Any) -> Any:
    """The principal branch of Lambert's W, for a >= -1/e. SciPy gives NaN at that very end."""
    return np.where(a > -1 / np.e, special.lambertw(a, tol=LAMBERT_STEP).real, -1.0)


def python_round(a: Any, digits: Any) -> Any:
    """Python rounds 0.15 down, as that float is under a half. NumPy scales it first, to a half."""
    return np.vectorize(lambda a, digits: round(a, int(digits)), otypes=[float])(a, digits)


def piecewise_polynomial(a: Any, table: Any) -> Any:
    """A look-up, a histogram or a spline: `table` is a `PiecewisePolynomial`."""
    return table(a)


def columns(a: Any, index: Any) -> Any:
    """Some of the columns of a value that is broadcast over data. One column stands for all."""
    return a if np.shape(a)[-1:] in ((), (1,)) else a[..., index]


def total(a: Any, terms: int, width: int) -> Any:
    """Add up `terms` runs of `width` columns each. One column stands for all."""
    if np.shape(a)[-1:] in ((), (1,)):
        return a * terms
    rows = a.reshape(*a.shape[:-1], terms, width)
    if terms > BLOCK:
        rows = np.add.reduceat(rows, np.arange(0, terms, BLOCK), axis=-2)
    return np.einsum("...tw->...w", rows)  # on short rows it is three times as fast as `sum`


def reduced(by_halves: Any, _rows: Any, _ufunc: np.ufunc, _terms: int, _width: int) -> Any:
    """The result of a reduction, marked with what it reduced so that `total` can do the work."""
    return by_halves


def either_way(usual: Any, _careful: Any) -> Any:
    """One value, computed in two ways. The second is slower, and is used when the first fails."""
    return usual


def gamma_log_odds(a: Any, u: Any) -> Any:
    """log(P / Q), for the regularised incomplete gamma functions at x = e^u."""
    x = np.exp(u)
    below, above = special.gammainc(a, x), special.gammaincc(a, x)
    log_density = np.where(x < np.inf, a * u - x - special.gammaln(a), -np.inf)
    odds = np.log(below) - np.log(above)
    odds = _in_tail(odds, np.minimum(below, x) < FAINT_TAIL, log_density, _lower_ratio, a, 0.0, x)
    return -_in_tail(-odds, (above < FAINT_TAIL) & (x > 1), log_density, _upper_ratio, a, x)


def beta_log_odds(a: Any, b: Any, u: Any) -> Any:
    """log(I / (1 - I)), for the regularised incomplete beta function at x = expit(u)."""
    sign = np.where(u > 0, -1, 1)  # reflect, since only an x under ½ has all its digits
    a, b, u = np.where(u > 0, b, a), np.where(u > 0, a, b), -np.abs(u)
    x, y = special.expit(u), special.expit(-u)
    below, above = special.betainc(a, b, x), special.betaincc(a, b, x)
    log_density = a * u + (a + b) * np.log1p(-x) - special.betaln(a, b)
    odds = np.log(below) - np.log(above)
    odds = _in_tail(odds, np.minimum(below, x) < FAINT_TAIL, log_density, _lower_ratio, a, x, b * x)
    is_far = (above < FAINT_TAIL) & (x > FAINT_TAIL)
    return -sign * _in_tail(-odds, is_far, log_density, _lower_ratio, b, y, a * y)


def log_exp1e(a: Any) -> Any:
    """The log of e^a times the exponential integral E1, for a >= 0."""
    return np.log(np.where(a < EXP1_FAR, np.exp(a) * special.exp1(a), _upper_ratio(0, a)))


def _in_tail(odds: Any, is_far: Any, log_density: Any, ratio: Callable[..., Any], *at: Any) -> Any:
    """The log-odds, with those far in the lower tail found from its `ratio` to the density."""
    if not is_far.any():
        return odds
    log_tail = log_density + np.log(ratio(*at))
    return np.where(is_far, log_tail - log1mexp(np.maximum(-log_tail, 0)), odds)


def _lower_ratio(a: Any, x: Any, bx: Any) -> Any:
    """For a beta. A gamma is its limit as x falls to 0, while b times x stays the same."""
    rest = 1.0
    for m in range(FRACTION_PAIRS, 0, -1):
        middle = a + (2 * m - 1)
        rest = 1 + m * (bx - m * x) / (middle * (middle + 1) * rest)
        step = a + (m - 1)
        rest = 1 - step / (step + (m - 1)) * (bx + step * x) / (middle * rest)
    return 1 / (a * rest)


def _upper_ratio(a: Any, x: Any) -> Any:
    """For a gamma."""
    rest = 1.0
    for m in range(FRACTION_PAIRS, 0, -1):
        rest = 1 + (m - a) / (x + m / rest)
    return 1 / (x * rest)
