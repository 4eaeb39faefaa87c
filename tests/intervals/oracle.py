"""Every operation again, from its definition, in mpmath. Nothing here uses rejlib's algebra.

A value is an mpmath number, or UNDEFINED where NumPy would give NaN, or NO_CLAIM at a lone point
such as 0/0 and wherever a number is too large even for mpmath.
"""

import bisect
import operator
from functools import partial

import mpmath as mp
import numpy as np
from scipy import special

from rejlib.intervals import primitives
from rejlib.intervals.tape import constant

UNDEFINED, NO_CLAIM = None, mp.nan
QUICK, THOROUGH = 160, 4400  # bits; the second can add the least float to the greatest
SHAKEN = THOROUGH + 1  # the last resort: see `exact_value`
HUGE = np.finfo(float).max
MOST_TERMS = 6000
VAST = mp.mpf(2) ** 1030


def on(lower, upper, function):
    return lambda a: function(a) if lower <= a <= upper else UNDEFINED


def tame(function):
    return lambda a: function(a) if abs(a) < VAST else NO_CLAIM


def exp(a):
    return mp.exp(a) if abs(a) < VAST or mp.isinf(a) else NO_CLAIM


def power(a, b):
    if a < 0 and b != mp.floor(b):
        return UNDEFINED
    return a**b if a == 0 or abs(b * mp.log(abs(a))) < VAST else NO_CLAIM


def log_erfcx(a):
    if a > 1e6:
        return mp.log(mp.hyperu(0.5, 0.5, a * a) / mp.sqrt(mp.pi))
    return a * a + mp.log(mp.erfc(max(a, -1e6)))


def erfc(a):
    return mp.erfc(max(a, -1e6)) if a < 1e6 else exp(-a * a) * mp.exp(log_erfcx(a))


def log_ndtr(a):
    return mp.log(erfc(-a / mp.sqrt(2)) / 2) if a < 0 else mp.log1p(-erfc(a / mp.sqrt(2)) / 2)


def gammaln(a):
    return mp.inf if a <= 0 and a == mp.floor(a) else mp.re(mp.loggamma(a))


def kv(order, a):
    return mp.besselk(order, a) if 0 < a < VAST else UNDEFINED if a < 0 else NO_CLAIM


def iv(order, a):
    if a < 0 and order % 1:
        return UNDEFINED
    return mp.besseli(order, a) if abs(a) < VAST else NO_CLAIM


def series(ratio):
    """1 + r(0) + r(0) r(1) + ..., whose terms are positive. None if it is too slow."""
    total = term = mp.mpf(1)
    for n in range(MOST_TERMS):
        term *= ratio(n)
        total += term
        if term < total * mp.eps:
            return total
    return None


def odds_of(log_tail):
    return log_tail - mp.log(-mp.expm1(log_tail)) if log_tail < -(mp.eps**0.5) else NO_CLAIM


def gamma_log_odds(a, u):
    if a <= 0 or u == -mp.inf:
        return UNDEFINED if a < 0 else u if a else NO_CLAIM
    if a > 1e7 or u > 1e4:
        return NO_CLAIM
    x = mp.exp(u)
    if x > a + 10:
        return -odds_of(a * u - x - mp.loggamma(a) + mp.log(legendre_fraction(a, x)))
    total = series(lambda n: x / (a + n + 1))
    return odds_of(a * u - x - mp.loggamma(a + 1) + mp.log(total)) if total else NO_CLAIM


def legendre_fraction(a, x):
    """Γ(a, x) e^x / x^a, by Lentz's method."""
    b = x + 1 - a
    c, d, value = mp.inf, 1 / b, 1 / b
    for n in range(1, MOST_TERMS):
        top, b = -n * (n - a), b + 2
        c, d = b + top / c, 1 / (b + top * d)
        value *= c * d
        if abs(c * d - 1) < 8 * mp.eps:
            return value
    return NO_CLAIM


def beta_log_odds(a, b, u):
    if min(a, b) <= 0 or mp.isinf(u):
        return UNDEFINED if min(a, b) < 0 else u if a and b else NO_CLAIM
    if max(a, b) > 1e12 or abs(u) > VAST:
        return NO_CLAIM
    log_x, log_y = -mp.log1p(mp.exp(-u)), -mp.log1p(mp.exp(u))
    log_density = a * log_x + b * log_y - mp.loggamma(a) - mp.loggamma(b) + mp.loggamma(a + b)
    sides = [(1, a, mp.exp(log_x)), (-1, b, mp.exp(log_y))]
    for sign, shape, x in sides[:: 1 if u < mp.log((a + 1) / (b + 1)) else -1]:
        if total := series(lambda n, x=x, shape=shape: x * (a + b + n) / (shape + n + 1)):
            return sign * odds_of(log_density + mp.log(total / shape))
    return NO_CLAIM


def cdf(log_odds, *shapes, side=1):
    """A cdf, or with side = -1 an sf. The last of the `shapes` is where."""
    odds = UNDEFINED if UNDEFINED in shapes else log_odds(*shapes)
    return odds if odds is UNDEFINED else 1 / (1 + exp(-side * odds))


def tails(lower, upper, function):
    return {lower: partial(function, side=1), upper: partial(function, side=-1)}


def gamma_cdf(a, x, side):
    return cdf(gamma_log_odds, a, log(x), side=side)


def beta_cdf(a, b, x, side):
    return cdf(beta_log_odds, a, b, on(0, 1, lambda x: mp.log(x) - mp.log(1 - x))(x), side=side)


def f_cdf(m, n, x, side):
    return cdf(beta_log_odds, m / 2, n / 2, log(x * abs(m / n)), side=side)


def poisson_cdf(k, mean, side):
    return gamma_cdf(mp.floor(k) + 1, mean, -side) if k >= 0 else UNDEFINED


def student_cdf(df, t):
    tail = cdf(beta_log_odds, df / 2, mp.mpf(0.5), mp.log(abs(df)) - 2 * mp.log(abs(t)))
    return tail and (tail / 2 if t < 0 else 1 - tail / 2)


def ndtri(p):
    """By Newton's method, from SciPy's value."""
    if p > 0.5:
        return -ndtri(1 - p)
    z = mp.mpf(special.ndtri_exp(float(mp.log(p))))
    for _ in range(10 if z > -1e6 else 0):
        z -= (mp.ncdf(z) - p) / mp.npdf(z)
    return z if z > -1e6 or p == 0 else NO_CLAIM


def log_exp1e(a):
    return mp.log(legendre_fraction(0, a) if a > 100 else mp.e1(a) * mp.exp(a))


def floor_divide(a, b):
    return mp.floor(mp.fdiv(a, b, prec=THOROUGH)) if b else NO_CLAIM if a else UNDEFINED


def remainder(a, b):
    return mp.fsub(a, mp.fmul(b, floor_divide(a, b), exact=True)) if b else UNDEFINED


def piecewise_polynomial(a, table):
    edges = table.edges.tolist()
    i = (bisect.bisect_right if table.side == "right" else bisect.bisect_left)(edges, a)
    controls, n = [mp.mpf(c) for c in table.controls[:, i]], table.degree
    if len(set(controls)) == 1:
        return controls[0]
    start, end = mp.mpf(edges[i - 1]), mp.mpf(edges[i])
    terms = [mp.binomial(n, k) * (a - start) ** k * (end - a) ** (n - k) for k in range(n + 1)]
    return mp.fdot(controls, terms) / (end - start) ** n


def times(logarithm):
    return lambda a, b: 0 if a == 0 else UNDEFINED if logarithm(b) is None else a * logarithm(b)


log, log1p = on(0, mp.inf, mp.log), on(-1, mp.inf, lambda a: mp.log1p(a) if a > -1 else -mp.inf)
gamma = tame(lambda a: 1 / mp.rgamma(a))

# What users may call. NaN in gives NaN out.
FUNCTIONS = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.reciprocal: lambda a: 1 / a,
    np.positive: operator.pos,
    np.negative: operator.neg,
    np.absolute: abs,
    np.fabs: abs,
    np.square: lambda a: a * a,
    np.sqrt: on(0, mp.inf, mp.sqrt),
    np.cbrt: lambda a: mp.sign(a) * mp.cbrt(abs(a)),
    np.power: power,
    np.float_power: power,
    np.hypot: mp.hypot,
    np.sign: mp.sign,
    np.floor: tame(mp.floor),
    np.ceil: tame(mp.ceil),
    np.rint: tame(mp.nint),
    np.trunc: tame(lambda a: mp.sign(a) * mp.floor(abs(a))),
    np.floor_divide: floor_divide,
    np.remainder: remainder,
    np.fmod: lambda a, b: mp.sign(a) * remainder(abs(a), abs(b)) if b else UNDEFINED,
    np.maximum: max,
    np.minimum: min,
    np.exp: exp,
    np.exp2: lambda a: power(mp.mpf(2), a),
    special.exp10: lambda a: power(mp.mpf(10), a),
    np.expm1: tame(mp.expm1),
    special.expm1: tame(mp.expm1),
    special.exprel: tame(lambda a: mp.expm1(a) / a if a else 1),
    np.log: log,
    np.log2: on(0, mp.inf, lambda a: mp.log(a, 2)),
    np.log10: on(0, mp.inf, mp.log10),
    np.log1p: log1p,
    special.log1p: log1p,
    np.logaddexp: lambda a, b: max(a, b) + mp.log1p(exp(-abs(a - b))),
    np.logaddexp2: lambda a, b: max(a, b) + mp.log1p(exp(-abs(a - b) * mp.ln2)) / mp.ln2,
    special.xlogy: times(log),
    special.xlog1py: times(log1p),
    special.expit: lambda a: 1 / (1 + exp(-a)),
    special.log_expit: lambda a: -mp.log1p(exp(-a)),
    special.logit: on(0, 1, lambda a: mp.log(a / (1 - a))),
    np.sin: tame(mp.sin),
    np.cos: tame(mp.cos),
    np.tan: tame(mp.tan),
    np.sinc: tame(mp.sincpi),
    np.arcsin: on(-1, 1, mp.asin),
    np.arccos: on(-1, 1, mp.acos),
    np.arctan: mp.atan,
    np.arctan2: lambda a, b: mp.atan2(a, b) if a or b else NO_CLAIM,
    np.deg2rad: mp.radians,
    np.radians: mp.radians,
    np.rad2deg: mp.degrees,
    np.degrees: mp.degrees,
    np.sinh: tame(mp.sinh),
    np.cosh: tame(mp.cosh),
    np.tanh: tame(mp.tanh),
    np.arcsinh: mp.asinh,
    np.arccosh: on(1, mp.inf, mp.acosh),
    np.arctanh: on(-1, 1, mp.atanh),
    special.erf: lambda a: mp.erf(max(min(a, 1e6), -1e6)),
    special.erfc: tame(erfc),
    special.erfcx: tame(lambda a: exp(log_erfcx(a))),
    special.ndtr: tame(lambda a: erfc(-a / mp.sqrt(2)) / 2),
    special.log_ndtr: tame(log_ndtr),
    special.gamma: gamma,
    special.rgamma: tame(lambda a: mp.rgamma(a) if a > 0 or a % 1 else NO_CLAIM),
    special.gammaln: tame(gammaln),
    special.loggamma: on(0, mp.inf, tame(gammaln)),
    special.beta: lambda a, b: gamma(a) * gamma(b) / gamma(a + b),
    special.betaln: lambda a, b: mp.log(abs(gamma(a) * gamma(b) / gamma(a + b))),
    special.poch: lambda a, m: gamma(a + m) / gamma(a),
    special.binom: lambda n, k: gamma(n + 1) / gamma(k + 1) / gamma(n - k + 1),
    special.cosm1: tame(lambda a: -2 * mp.sin(a / 2) ** 2),
    np.i0: tame(lambda a: mp.besseli(0, a)),
    special.i0: tame(lambda a: mp.besseli(0, a)),
    special.i0e: tame(lambda a: mp.besseli(0, a) * mp.exp(-abs(a))),
    special.iv: iv,
    special.ive: lambda order, a: iv(order, a) and iv(order, a) * exp(-abs(a)),
    special.i1: lambda a: iv(1, a),
    special.i1e: lambda a: iv(1, a) * exp(-abs(a)),
    special.j0: tame(mp.j0),
    special.j1: tame(mp.j1),
    special.kv: kv,
    special.kn: kv,
    special.kve: lambda order, a: kv(order, a) and kv(order, a) * exp(a),
    special.k0: lambda a: kv(0, a),
    special.k1: lambda a: kv(1, a),
    special.k0e: lambda a: kv(0, a) and kv(0, a) * exp(a),
    special.k1e: lambda a: kv(1, a) and kv(1, a) * exp(a),
    special.exp1: on(0, mp.inf, tame(lambda a: mp.exp(log_exp1e(a) - a))),
    special.expi: tame(mp.ei),
    special.ndtri: on(0, 1, ndtri),
    **tails(special.gammainc, special.gammaincc, gamma_cdf),
    **tails(special.chdtr, special.chdtrc, lambda df, x, side: gamma_cdf(df / 2, x / 2, side)),
    **tails(special.gdtr, special.gdtrc, lambda rate, a, x, side: gamma_cdf(a, rate * x, side)),
    **tails(special.pdtr, special.pdtrc, poisson_cdf),
    **tails(special.betainc, special.betaincc, beta_cdf),
    **tails(special.fdtr, special.fdtrc, f_cdf),
    special.stdtr: student_cdf,
}


def comparison(test, with_nan=False):
    return lambda a, b: with_nan if UNDEFINED in (a, b) else test(a, b)


def true(a):
    return a is UNDEFINED or a != 0


def ignoring_nan(choose):
    return lambda *pair: choose((a for a in pair if a is not UNDEFINED), default=UNDEFINED)


# These say for themselves what becomes of a NaN.
NAN_AWARE = {
    np.less: comparison(operator.lt),
    np.less_equal: comparison(operator.le),
    np.greater: comparison(operator.gt),
    np.greater_equal: comparison(operator.ge),
    np.equal: comparison(operator.eq),
    np.not_equal: comparison(operator.ne, with_nan=True),
    np.isnan: lambda a: a is UNDEFINED,
    np.isinf: lambda a: a is not UNDEFINED and abs(a) > HUGE,
    np.isfinite: lambda a: a is not UNDEFINED and abs(a) <= HUGE,
    np.nan_to_num: lambda a: 0 if a is UNDEFINED else max(min(a, HUGE), -HUGE),
    np.fmax: ignoring_nan(max),
    np.fmin: ignoring_nan(min),
    np.heaviside: lambda a, b: UNDEFINED if a is UNDEFINED else b if a == 0 else a > 0,
    np.copysign: lambda a, b: (
        a if a is UNDEFINED else NO_CLAIM if b is UNDEFINED else -abs(a) if b < 0 else abs(a)
    ),
    np.where: lambda condition, a, b: a if true(condition) else b,
    **dict.fromkeys([np.logical_and, np.bitwise_and], lambda a, b: true(a) and true(b)),
    **dict.fromkeys([np.logical_or, np.bitwise_or], lambda a, b: true(a) or true(b)),
    **dict.fromkeys([np.logical_xor, np.bitwise_xor], lambda a, b: true(a) != true(b)),
    **dict.fromkeys([np.logical_not, np.invert], lambda a: not true(a)),
}

PRIMITIVES = {
    primitives.piecewise_polynomial: piecewise_polynomial,
    primitives.log_abs: lambda a: mp.log(abs(a)),
    primitives.log1p_abs: lambda a: log1p(a) if a >= -1 else mp.log(-1 - a),
    primitives.log_sum: FUNCTIONS[np.logaddexp],
    primitives.log1mexp: on(
        0, mp.inf, lambda a: mp.log(-mp.expm1(-a)) if a < 1 else mp.log1p(-exp(-a))
    ),
    primitives.log_poch: lambda a, m: gammaln(a + m) - gammaln(a),
    primitives.log_erfcx: log_erfcx,
    primitives.log1p_ratio: on(-1, mp.inf, lambda a: log1p(a) / a if a else 1),
    primitives.line_less_exp: lambda a, w: a * w - exp(w),
    primitives.lambert_w: lambda a: mp.lambertw(a).real if a >= -1 / mp.e else UNDEFINED,
    primitives.log_exp1e: on(0, mp.inf, tame(log_exp1e)),
    primitives.gamma_log_odds: gamma_log_odds,
    primitives.beta_log_odds: beta_log_odds,
    primitives.log_i0: on(0, mp.inf, lambda a: mp.log(mp.besseli(0, a))),
    primitives.log_kve: lambda a, order: kv(order, a) and mp.log(kv(order, a) * exp(a)),
    primitives.log_iv_reduced: lambda a, order: mp.log(mp.hyp0f1(mp.mpf(order) + 1, a * a / 4)),
}
EXACT = FUNCTIONS | NAN_AWARE | PRIMITIVES
NEVER_ROUNDED = {
    np.negative,
    np.absolute,
    np.sign,
    np.floor,
    np.ceil,
    np.rint,
    np.trunc,
    np.maximum,
    np.minimum,
}


def exact(operation, *operands, fixed=()):
    """One operation, at mpmath's current precision."""
    operands = [a if a is UNDEFINED else mp.mpf(a) for a in operands]
    if operation not in NAN_AWARE and UNDEFINED in operands:
        return NO_CLAIM if operation in (np.power, np.float_power, np.hypot) else UNDEFINED
    used = operands[:1] if operation is np.where else operands
    if any(a is not UNDEFINED and mp.isnan(a) for a in used):
        return NO_CLAIM
    if operation in (np.floor_divide, np.remainder, np.fmod) and not all(
        a == 0 or 1 / VAST**2 < abs(a) < VAST for a in operands
    ):
        return NO_CLAIM
    try:
        result = EXACT[operation](*operands, *fixed)
    except (ZeroDivisionError, OverflowError):
        return NO_CLAIM
    if result and mp.mag(result) < -1e299:  # rejlib may take this for zero
        return NO_CLAIM
    return result if result is UNDEFINED else mp.mpf(result)


def exact_value(traced, x):
    """What the recorded calls give at x, if nothing is ever rounded.

    Even THOROUGH digits can all cancel, as in 1 - tanh(1e70). Shaking the last ones shows that.
    """
    value = run(traced, x, shake=lambda: 0)
    if mp.mp.prec == SHAKEN:
        rng = np.random.default_rng(0)
        for _ in range(8):
            other = run(traced, x, shake=lambda: rng.uniform(-1, 1) * mp.eps * 2**30)
            if other != value and (
                UNDEFINED in (value, other) or not mp.almosteq(value, other, 1e-30, 0)
            ):
                return NO_CLAIM
    return value


def run(traced, x, shake):
    def computed(step, *operands):
        value = exact(step.operation, *operands, fixed=step.fixed)
        return value and value * (1 + shake()) if is_rounded(step.operation, operands) else value

    def interpret(_index, step, rows):
        if step.operation is constant:
            return [UNDEFINED if a != a else mp.mpf(a) for a in np.ravel(step.fixed[0]).tolist()]
        if step.operation is primitives.columns:
            return list(np.array(rows[0], dtype=object)[step.fixed[0] if rows[0][1:] else [0]])
        if step.operation is primitives.reduced:
            return rows[0]
        width = max(map(len, rows))
        rows = [row * (width // len(row)) for row in rows]
        return [computed(step, *operands) for operands in zip(*rows, strict=True)]

    return traced.program.run([mp.mpf(x)], interpret)[0][0]


def is_rounded(operation, operands):
    directed = {np.add: mp.fadd, np.subtract: mp.fsub, np.multiply: mp.fmul, np.divide: mp.fdiv}
    if operation in directed and all(a and mp.isfinite(a) for a in operands):
        return len({directed[operation](*operands, rounding=way) for way in "cf"}) > 1
    return operation not in {*directed, *NAN_AWARE, *NEVER_ROUNDED}


def holds(claim, *args):
    """Whether `claim(*args)` is true. A failure is checked again with more digits."""
    return any(mp.workprec(bits)(claim)(*args) for bits in (QUICK, 1300, THOROUGH, SHAKEN))


def within(value, lo, hi):
    if value is UNDEFINED or mp.isnan(value):
        return True
    noise = mp.ldexp(abs(value), -3000) if mp.isfinite(value) else 0  # the oracle's own
    return float(lo) <= value + noise and value - noise <= float(hi)
