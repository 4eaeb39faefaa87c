"""Branches, exceptions, `math` and integers: code that is written for one number at a time."""

import cmath
import contextlib
import math
import operator
from statistics import NormalDist

import numpy as np
import pytest
from intervals.tracing.matching import DATA, X, alone, assert_matches, each, table
from scipy import special

from rejlib import ProofError
from rejlib.intervals import Formula, trace
from rejlib.intervals.tracing.stand_ins.python import UFUNCS
from rejlib.intervals.tracing.trace import WAYS_OUT

EXTREMES = np.array([-800, -709, -3, -1, 0, 0.5, 1, 709.5, 709.9, 800])
WEIGHTS = [0.2, 0.3, 0.5]
JOINT = np.arange(6.0).reshape(2, 3)


def broken_power_law(m):
    if m < 0.08:
        return 0
    elif m < 0.5:
        return m**-1.3
    elif m <= 2:
        return 0.5 * m**-2.3
    return 0


def raising(x):
    assert x > -1, f"x = {x:.2f} is too small"
    if x > 4:
        raise ValueError
    if x > 1:
        return None
    if x > 0:
        y = x
    return y


def over_data(x):
    total = 0
    for datum in np.linspace(-3, 5, 40):
        total += x - datum if x > datum else 2 * (datum - x)
        if datum - x > 0:
            total += 1
    return total


def by_bins(x):
    for k in range(-50, 50):
        if k / 10 <= x < (k + 1) / 10:
            return k
    return 0


def huber(r, delta=1.0):
    return r * r / 2 if abs(r) < delta else delta * (abs(r) - delta / 2)


def kernel(distance):
    return 1 - distance if distance < 1 else 0


def with_a_memory(x):
    seen = []

    def counted(r):
        seen.append(r)
        return r if r > 0 else 1.0

    return counted(x) + counted(x - 1) + len(seen)


def checked(r):
    if r < -2:
        raise ValueError
    return math.sqrt(1 - r) if r > 0 else 0


def aliased(x):
    total = first = x * 2
    total += 1
    return total * first


def by_type(x):
    kinds = isinstance(x, float), isinstance(2, int | float), type(1 / 2) is float, type([]) is list
    return x * sum(kinds) + np.ones(2, dtype=float).astype(int).sum() + (np.dtype("f8") == float)


BRANCHING = [
    *(broken_power_law, raising, over_data, by_bins, huber, aliased, by_type),
    with_a_memory,
    lambda x: 2 if math.isclose(x, 0.5, abs_tol=0.3) else math.isclose(2, x, rel_tol=0.4),
    lambda x: sum(1 - (x - d) ** 2 if abs(x - d) / 1 < 1 else 0 for d in DATA),
    lambda x: sum(kernel(abs((d - x) / 0.5)) for d in np.linspace(-3, 4.9, 20)),
    lambda x: (1 if abs(x) >= 0.8 else 0) + (2 if abs(x) > 0.8 else 0) + (4 if abs(x) < -1 else 0),
    lambda x: (math.sin(x) > 0) - (math.sin(x) < 0) + ((int(x) > 0) + (int(x) > 1)) * 5,
    lambda x: (3, 4)[float(x) > 0] + np.allclose([x, 2 * x], [0.3, 0.6]),
    lambda x: sum(huber(x - datum) for datum in np.linspace(-3, 3, 300)),
    lambda x: max(0, checked(x)) + checked(x / 2),
    lambda x: NormalDist(1, 2).pdf(x) + NormalDist(x, 2).cdf(1),
    lambda x: x if 0 < x < 1 else 2,
    lambda x: (x > 0 and x) or 3,
    lambda x: 1 if not x < 1 or x == 0.3 else x,
    lambda x: 1 if np.sqrt(x) < 1 else 2 if np.sqrt(x) >= 1 else 3,
    lambda x: max(0, min(x, 2 - x)) + max(abs(d - x) for d in DATA) + min([x, 1], default=0),
    lambda x: max(0, np.sqrt(x)),
    lambda x: max(np.sqrt(x), 0),
    lambda x: max([x, -1], key=abs) + sorted([x, 1, 0])[1],
    lambda x: max(0, math.sqrt(x)),
    lambda x: float(x) + int(x) + round(x) + round(x, 1) + abs(x) + pow(x, 2) + divmod(x, 2)[1],
    lambda x: math.log(x, 2) + math.hypot(x, 1, 2),
    lambda x: math.fsum(x * d for d in DATA) + math.prod([x, x]) + math.copysign(2, x),
    lambda x: x * math.sqrt(2 * math.pi),
]


@each(BRANCHING)
def test_a_function_of_one_number_is_followed(function):
    assert_matches(function, batch=False)


@pytest.mark.parametrize("name", UFUNCS)
def test_each_function_of_math(name):
    function, more = getattr(math, name), [1.5] * (UFUNCS[name].nin - 1)
    assert_matches(lambda x: function(x, *more), batch=False)


@each(
    [
        np.vectorize(broken_power_law),
        np.vectorize(raising, otypes=[float]),
        np.vectorize(lambda x: 2 * x if x <= 1 else 0, otypes=[int]),
        lambda x: np.vectorize(huber)(table(x), delta=2).sum(axis=1),
        lambda x: np.vectorize(lambda t, p: p[0] * math.exp(t), excluded=[1])(x, [2, 3]),
        lambda x: np.vectorize(math.erf)(x) + np.vectorize(lambda n, t: WEIGHTS[n] * t)(1, x),
    ]
)
def test_vectorize_is_followed(function):
    assert_matches(function)


def test_only_a_test_of_all_the_points_needs_them_one_at_a_time():
    assert trace(lambda x: x if np.all(x > 0) else -x).forked
    assert not trace(lambda x: np.array([broken_power_law(each) for each in x])).forked


def overflowing(x):
    try:
        return 1 / (1 + math.exp(x)) + 1
    except OverflowError:
        return 0


def out_of_domain(x):
    try:
        return math.log(x) + math.sqrt(2 - x)
    except ValueError:
        return -5


def dividing(x):
    try:
        return 1 / math.floor(x) + float(x) ** 120 / 1e300
    except ZeroDivisionError:
        return 7
    except OverflowError:
        return 8


def in_a_caller(x):
    def log(t):
        return math.log(t)

    try:
        return 1 / log(x) + math.cosh(x)
    except:  # noqa: E722
        return 9


def suppressing(x):
    with contextlib.suppress(ValueError):
        return math.asin(x)
    return 4


def looking_up(x):
    try:
        return WEIGHTS[int(x)]
    except IndexError:
        return 6


def on_numpy_scalars(x):
    try:
        return np.arctan(1 / np.maximum(x, 0)) + np.arctan(np.exp(x))
    except Exception:
        return 3


@each(
    [overflowing, out_of_domain, dividing, in_a_caller, suppressing, looking_up, on_numpy_scalars]
)
def test_a_handler_is_reached_where_it_really_is(function):
    assert_matches(function, EXTREMES[EXTREMES != -709], batch=False)


def test_an_overflow_that_no_handler_takes_keeps_its_exact_value():
    def function(x):
        try:
            return math.log(math.cosh(x))
        except KeyError:
            return 0

    assert Formula(trace(function, batch=False))([2000.0]) == pytest.approx(2000 - math.log(2))


def trapping(x):
    try:
        with np.errstate(over="raise"):
            return np.exp(x)
    except FloatingPointError:
        return 0


def swallowing(x):
    try:
        return math.frexp(x)[0]
    except:  # noqa: E722
        return 0 * x


def halving(x):
    while x > 1:
        x = x / 2
    return x


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (trapping, "handler"),
        (swallowing, "compiled"),
        (halving, "branch"),
        (lambda x: sum(1 if abs(x - d) < 1 else 0 for d in range(20)), "branch"),
        (lambda x: sum(1 if math.sin(k * x) > 0 else 2 for k in range(1, 30)), "branch"),
        (lambda x: sum(range(int(x))), "index"),
        (lambda x: math.factorial(int(x)) // 2, "exact"),
        (lambda x: int(math.factorial(int(x)) / 2), "exact"),
    ],
)
def test_what_cannot_be_followed_is_refused(function, kind):
    with pytest.raises(ProofError) as refusal:
        trace(function, batch=False)
    assert WAYS_OUT[kind] in str(refusal.value)


def test_a_function_that_always_raises_says_why():
    with pytest.raises(ProofError, match="ZeroDivisionError"):
        trace(lambda x: 1 / 0 if x > 0 else 2 / 0)


def at_zero(k):
    try:
        return 1 / k
    except ZeroDivisionError:
        return 2


def beside_a_handler(k):
    try:
        return 1 / k if k == 0 else 5
    except KeyError:
        return 2


COUNTING = [
    lambda k: 3**k / math.factorial(k),
    lambda k: math.comb(4, k) + math.perm(5, k) + math.comb(k, 2) + math.perm(k),
    lambda k: special.factorial(k) + special.comb(4, k) + special.perm(k, 2),
    lambda k: special.comb(k, 2, exact=True),
    lambda k: int(special.comb(k, 2)) + int(special.factorial(k)) + math.comb(7, abs(k)),
]
ON_INTEGERS = [
    *(at_zero, beside_a_handler),
    lambda k: (3 if k / 10 >= 0.1 else 2) if k == 1 else 1 if abs(k - 2) < 3 else 0,
    lambda k: WEIGHTS[k],
    lambda k: 2 if isinstance(k + 1, int) else 1,
    lambda k: DATA[k + 1] * DATA[int(abs(k) // 2)],
    lambda k: JOINT[k % 2, k],
    lambda k: 1 if k in (0, 3) else 2 if k % 2 else 3,
]


@each(COUNTING + ON_INTEGERS)
def test_a_function_of_an_integer_is_followed(function):
    assert assert_matches(function, np.arange(-7, 8), batch=False).counts == (function in COUNTING)


def test_integers_never_wrap():
    traced = trace(lambda k: 16**k, integer=True)
    assert traced.replay([30.0]) == 2.0**120


def test_one_variable_can_be_an_integer_and_another_not():
    traced = trace(lambda k, p: DATA[k] * p, (2,), unpack=True, integer=[True, False])
    assert traced.replay([[3, 0.25]]) == 0.5
    with pytest.raises(ProofError, match="whole number"):
        trace(lambda k, p: DATA[p], (2,), unpack=True, integer=[True, False])


POLES = np.array([1 + 0.2j, -2 + 1j, 0.5j])


def interfering(x):
    total = np.zeros(len(x), dtype=complex)
    for pole in POLES:
        total += 1 / (x - pole)
    total[x > 1] *= 2j
    return (total * total.conj()).real + total.imag


@each(
    [
        interfering,
        lambda x: abs(1 / (x * x - 1 + 0.3j) + 0.5 * np.exp(0.7j)) ** 2,
        lambda x: np.abs((1 / (x[:, None] - POLES)).sum(axis=1)) + np.angle(x + 1j),
        lambda x: np.real(np.exp(1j * x[:, None] * DATA) @ DATA) + np.imag(np.conj(x * 2j)),
        lambda x: np.real((x + 1j) ** 3 + (x + 1j) ** -2 + (x - 2j) ** 1.3 + 2 ** (1j * x)),
        lambda x: np.imag(np.sqrt(x + 0j) + np.sqrt(x - 1j) + np.log(x + 1j) + np.square(x + 1j)),
        lambda x: abs(np.sin(x + 1j) + np.cos(1j * x) - np.tan(x + 1j) + np.reciprocal(x + 1j)),
        lambda x: abs(np.sinh(x + 1j) + 2 * np.cosh(x - 2j) + np.where(x > 0, 1j, x)),
        lambda x: abs(np.polyval(POLES, x.astype(complex)) + POLES[np.digitize(x, [0, 1])]),
        lambda x: (x + 1j == 0.3 + 1j) + 2 * (x * 1j != 0.8j) + np.isnan(np.sqrt(x) + 1j),
    ]
)
def test_complex_arithmetic_is_followed(function):
    assert_matches(function)


def test_cmath_is_followed():
    def function(x):
        z = cmath.exp(complex(0, x)) + cmath.sqrt(x) + cmath.log(x + 1j)
        return abs(z) + cmath.phase(z.conjugate())

    assert_matches(function, X, batch=False)


@pytest.mark.parametrize("seed", range(20))
def test_tests_that_settle_each_other_are_answered_rightly(seed):
    """Random comparisons with few limits, tried on and between those limits."""
    rng = np.random.default_rng(seed)
    compare = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
    shapes = [lambda t: t, abs, lambda t: 1 - 2 * t, lambda t: abs((t + 1) / 2), np.sqrt]
    tests = [(rng.choice(compare), rng.choice(shapes), int(rng.integers(-1, 3))) for _ in range(7)]

    def function(x):
        answers = [op(f(x), c) if i % 2 else op(c, f(x)) for i, (op, f, c) in enumerate(tests)]
        return sum(2**i for i, answer in enumerate(answers) if answer)

    points = np.arange(-6, 6, 0.25)
    assert trace(function, batch=False).replay(points).tolist() == [
        alone(function, point, batch=False, unpack=False) for point in points
    ]
