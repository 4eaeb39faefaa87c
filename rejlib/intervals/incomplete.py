"""The incomplete gamma and beta functions on floats, as log-odds: log(cdf / sf).

One number then holds both tails with all their digits, however small either is. The variable is
on the whole line too: the log of a gamma variable, and the log-odds of a beta variable. Where
SciPy nears underflow, the continued fractions of DLMF 8.9 and 8.17(v) take over.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from rejlib.intervals.primitives import log1mexp

FAINT = 1e-100  # a smaller tail, or a smaller x, is not left to SciPy
FRACTION_PAIRS = 8  # of terms in a continued fraction, which give every digit in such a tail
EXP1_FAR = 200  # where the exponential integral is about as faint


def gamma_log_odds(a: Any, u: Any) -> Any:
    """log(P / Q), for the regularised incomplete gamma functions at x = e^u."""
    x = np.exp(u)
    below, above = special.gammainc(a, x), special.gammaincc(a, x)
    log_density = np.where(x < np.inf, a * u - x - special.gammaln(a), -np.inf)
    odds = np.log(below) - np.log(above)
    odds = _in_tail(odds, np.minimum(below, x) < FAINT, log_density, _lower_ratio, a, 0.0, x)
    return -_in_tail(-odds, (above < FAINT) & (x > 1), log_density, _upper_ratio, a, x)


def beta_log_odds(a: Any, b: Any, u: Any) -> Any:
    """log(I / (1 - I)), for the regularised incomplete beta function at x = expit(u)."""
    sign = np.where(u > 0, -1, 1)  # reflect, since only an x under ½ has all its digits
    a, b, u = np.where(u > 0, b, a), np.where(u > 0, a, b), -np.abs(u)
    x, y = special.expit(u), special.expit(-u)
    below, above = special.betainc(a, b, x), special.betaincc(a, b, x)
    log_density = a * u + (a + b) * np.log1p(-x) - special.betaln(a, b)
    odds = np.log(below) - np.log(above)
    odds = _in_tail(odds, np.minimum(below, x) < FAINT, log_density, _lower_ratio, a, x, b * x)
    is_far = (above < FAINT) & (x > FAINT)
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
