"""What `Formula` adds to the rules: the log channel, the mean-value form, ratios and batches."""

import tracemalloc

import mpmath as mp
import numpy as np
import pytest
from intervals import awkward
from intervals.checking import faults, on_cells
from intervals.oracle import UNDEFINED, exact_value, holds, within
from scipy import special

from rejlib.intervals import LOG_ZERO, Formula, formula, trace

DATA = np.array([-1.5, 0.0, 0.25, 2.0, 7.0])


def log_of(function, **options):
    return Formula(trace(function).then(np.log), **options)


@pytest.mark.parametrize(
    ("function", "x", "log"),
    [
        (lambda x: x**199 * np.exp(-x), 1000, 199 * np.log(1000) - 1000),
        (lambda x: x**3 / np.expm1(x), 1000, 3 * np.log(1000) - 1000),
        (lambda x: x**3 / (np.exp(x) - 1), 1e-200, 2 * np.log(1e-200)),
        (lambda x: np.exp(-x * x / 2), 100, -5000),
        (lambda x: 1 / (1 + x * x), 1e200, -2 * np.log(1e200)),
        (lambda x: np.exp(-x) - np.exp(-2 * x), 900, -900),
        (lambda x: 1 - 1 / (1 + np.exp(-x)), 900, -900),
        (lambda x: (x / (x + 3)) ** x, 1e20, -3),
        (lambda x: 1 - np.tanh(x), 500, np.log(2) - 1000),
        (lambda x: 1 - np.cos(x), 1e-170, 2 * np.log(1e-170) - np.log(2)),
        (lambda x: 1 - np.tanh(x) ** 2, 500, np.log(4) - 1000),
        (lambda x: np.tanh(x + 3) - np.tanh(x - 3), -500, np.log(4 * np.sinh(6)) - 1000),
        (lambda x: special.erf(x + 1) - special.erf(x - 1), 51, np.log(special.erfcx(50)) - 2500),
        (
            lambda x: special.erfc(x - 1) - special.erfc(x + 1),
            -51,
            np.log(special.erfcx(50)) - 2500,
        ),
        (lambda x: special.ndtr(x + 1) - special.ndtr(x), 50, special.log_ndtr(-50)),
        (lambda x: 1 - special.ndtr(x), 50, special.log_ndtr(-50)),
        (lambda x: -np.log(1 - np.exp(-x)), 900, -900),
        (lambda x: -np.log(1 - np.exp(-x)), 1e-30, np.log(np.log(1e30))),
        (lambda x: 1 / np.cosh(x), 800, np.log(2) - 800),
        (lambda x: np.log1p(np.exp(x)), -800, -800),
        (lambda x: np.arctanh(np.exp(x)), -800, -800),
        (lambda x: special.ndtr(x), -50, special.log_ndtr(-50)),
        (lambda x: special.erfcx(x), -40, 1600 + np.log(2)),
        (lambda x: special.kv(2, x), 900, np.log(special.kve(2, 900)) - 900),
        (lambda x: x / 1e-310, 1e-300, np.log(1e10)),  # the constant's reciprocal overflows
        (lambda x: np.prod(np.exp(-((DATA - x[:, None]) ** 2)), 1), 30, -((DATA - 30) ** 2).sum()),
    ],
)
def test_logs_survive_overflow_and_underflow(function, x, log):
    formula = log_of(function)
    for _ in range(2):  # nothing that overflowed is kept for the second call
        assert formula(np.array([x])) == pytest.approx(log, rel=1e-11)
    bounds = on_cells(formula, np.sort([x, x * (1 + 1e-13)]), careful=True).over
    assert [bounds.lo.item(), bounds.hi.item()] == pytest.approx([log, log], rel=1e-9)


@pytest.mark.parametrize(
    ("function", "edges"),
    [
        (lambda x: np.sqrt(x * np.tanh(x)), [-1, 0.5, 2]),  # a loose operand dips below zero
        (lambda x: np.sqrt(x * np.log1p(x)), [-4, -3, 0.5]),  # and an undefined one lies below it
        (lambda x: special.lambertw(x).real - 0.9 * x, [-1, 0]),  # it is level where undefined
        (lambda x: np.expm1(x * np.tanh(x)), [-1, 0.5, 2]),
        (lambda x: np.arctan(1 / -(x - 1)) + x, [0, 0.5, 1]),  # 1/0, with two ideas of its sign
        (lambda x: np.log(special.i0(x)), [1e-10, 1e-9]),
        (lambda x: np.arctan(1 / -x) + x, [-1, -0.5, 0]),
        (lambda x: np.arctan(np.maximum(-x, 0) ** -1.0) + x, [-4, -3, -2, -1, 0, 1]),
        (lambda x: np.sqrt(x) - x, [0, 0, 1, 1]),  # no width, and no finite slope
        (lambda x: x - np.floor(x), [0.5, 1, 1.5, 2.5]),
        (lambda x: x - np.abs(x), [-1, -0.5, 0.5]),
        (lambda x: x + 1 / x, [-2, -1, 0.5, 3]),
        (lambda x: np.where(x < 1, x, x - 5) + x, [0, 1, 2]),
        (lambda x: np.where(x > 0, np.sqrt(x), -x) - x, [-1, 1, 2]),
        (lambda x: np.exp(x) - x, [-np.inf, 0, np.inf]),
        (lambda x: (x[:, None] ** np.arange(5) / (1 + DATA**2)).sum(axis=1), [-3, -1, 0.5, 2]),
        (lambda x: np.log(np.abs(DATA - x[:, None]).prod(axis=1)), [-2, 0, 0.1, 1, 9]),
        (lambda x: np.stack([np.sqrt(x), 1 - x, x * x]).max(axis=0), [-1, -0.5, 0.3, 2]),
    ],
)
def test_hard_places_are_enclosed(function, edges):
    rng, traced = np.random.default_rng(0), trace(function)
    for each in [traced, traced.then(np.log)] * 4:
        assert faults(each, np.array(edges, dtype=float), rng) == []


@pytest.mark.parametrize(
    ("function", "peak"),
    [
        (lambda x: x * (1 - x), 0.5),
        (lambda x: np.log(x**2 * np.exp(-x)), 2),
        (lambda x: np.sin(x) + np.cos(x), np.pi / 4),
        (lambda x: -np.cosh(np.array([-1, 3]) - x[:, None]).sum(axis=1), 1),
    ],
)
def test_the_excess_at_a_peak_shrinks_as_the_square_of_the_width(function, peak):
    formula, widths = Formula(trace(function)), np.array([1e-2, 1e-3, 1e-4])
    tops = [on_cells(formula, peak + np.array([-0.4, 0.6]) * w).over.hi.item() for w in widths]
    excess = tops - function(np.array([peak]))
    assert excess[:-1] / excess[1:] == pytest.approx(100, rel=0.1)


def test_the_value_at_a_pole_does_not_pull_the_bound_down():
    formula = Formula(trace(lambda x: np.arctan(0.1 / -x) + 5 * x))
    with np.errstate(all="ignore"):
        hi = on_cells(formula, [-1.0, 0], careful=True).over.hi
    assert hi[0, 0] == pytest.approx(np.pi / 2)


def test_a_monotone_cell_is_bounded_by_its_ends():
    bounds = on_cells(Formula(trace(lambda x: x - x * x)), np.array([0.1, 0.4])).over
    assert [bounds.lo.item(), bounds.hi.item()] == pytest.approx([0.09, 0.24], rel=1e-14)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: (-2.0) ** np.floor(x), [-1 / 8, 4]),
        (lambda x: np.floor(x) % 2 == 1, [1, 0]),
        (lambda x: np.floor(x) * 49 // 49.5, [-3, 1]),
        (lambda x: (np.floor(x)[:, None] ** np.array([1, 2])).sum(axis=1), [6, 6]),
    ],
)
def test_parity_is_decided(function, expected):
    bounds = on_cells(Formula(trace(function)), np.array([-2.9, -2.1, 2.1, 2.9])).over[0, ::2]
    np.testing.assert_allclose([bounds.lo, bounds.hi], [expected] * 2, rtol=1e-13)


def test_ties_on_a_stretch_fall_as_they_do_in_numpy():
    def function(x):
        return (np.floor(x) / 10 <= 0.3) + np.floor(np.floor(x) / 49) + np.floor(x) % 49

    x = np.arange(0.5, 100)
    assert Formula(trace(function))(x).tolist() == function(x).tolist()


def test_undefined_tells_surely_from_perhaps():
    undefined = on_cells(log_of(lambda x: 1 - x), np.array([0, 1, 1.5, 2])).undefined
    assert (undefined.lo.tolist(), undefined.hi.tolist()) == ([0, 0, 1], [0, 1, 1])


def test_a_zero_stays_a_zero():
    formula = log_of(lambda x: np.where(x > 0, np.sqrt(x), 0) * np.exp(x))
    assert on_cells(formula, np.array([-5.0, -1])).over.hi < LOG_ZERO
    assert formula(np.array([-1.0, -1e300])).tolist() == [-np.inf, -np.inf]


def test_a_false_test_over_zero_is_zero():
    formula = log_of(lambda x: (x > 1) / np.maximum(x, 0))
    assert on_cells(formula, np.array([-5.0, -1])).over.hi < LOG_ZERO


PAIRS = [
    (lambda x: np.log(x) - x * x + 3, lambda x: -x * x - 1),
    (lambda x: np.sin(x) + np.sin(x) - x, lambda x: np.sin(x) - x),
    (lambda x: np.log(x**2 * np.exp(-x)), lambda x: -x / 3),
    (lambda x: np.log(np.exp(x) * (1 + x * x)), lambda x: np.log(np.exp(x) * 2)),
]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_a_difference_is_enclosed(first, second):
    rng, traces = np.random.default_rng(0), (trace(first), trace(second))
    edges = awkward.edges(rng, 30)
    x, over = awkward.between(rng, edges[:-1], edges[1:]), on_cells(Formula(*traces), edges).over

    def claim(i):
        a, b = (exact_value(each, x[i]) for each in traces)
        return a is UNDEFINED or within(mp.fsub(a, b), over.lo[1, i], over.hi[1, i])

    assert all(holds(claim, i) for i in range(len(x)))


def test_shared_terms_cancel_exactly():
    ratio = Formula(trace(lambda x: 2 - x * x), trace(lambda x: -x * x * 1), positive=True)
    same = Formula(trace(lambda x: 2 + np.sin(x) - x**2), trace(lambda x: np.sin(x) - x**2))
    edges = np.array([0, 1, 1e100])
    assert on_cells(same, edges).over.hi[1] == pytest.approx(2)
    assert on_cells(ratio, edges).over.hi[1, 1] > 1e100  # only terms that are written alike


def test_batches_change_nothing(monkeypatch):
    traced = trace(lambda x: np.log(1 / (1 + (DATA - x[:, None]) ** 2)).sum(axis=1))
    edges = np.concatenate([-np.geomspace(1e200, 1, 20), np.geomspace(0.1, 1e250, 23)])
    whole = Formula(traced)
    monkeypatch.setattr(formula, "BATCH", 3 * len(DATA))
    for a, b in zip(on_cells(whole, edges), on_cells(Formula(traced), edges), strict=True):
        np.testing.assert_allclose([a.lo, a.hi], [b.lo, b.hi], rtol=1e-14)
    np.testing.assert_allclose(whole(edges), Formula(traced)(edges), rtol=1e-12)


def test_memory_is_bounded_when_every_term_is_kept():
    formula = Formula(trace(lambda x: sum([np.abs(x - k) for k in range(500)])))
    x = np.linspace(0, 1, 32_768)  # 500 arrays of this size would take 130 MB
    tracemalloc.start()
    formula(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30e6


@pytest.mark.parametrize("x", [[1, 2, 4], np.array([1, 2, 4]), np.float32([1, 2, 4])])
def test_points_of_any_type_are_floats(x):
    traced = trace(lambda x: np.reciprocal(x) / 3)
    for values in (Formula(traced)(x), traced.replay(x)):
        assert values.tolist() == [1 / 3, 1 / 6, 1 / 12]


@pytest.mark.parametrize("function", [lambda x: x, lambda x: 2, lambda x: np.sqrt(-x)])
@pytest.mark.parametrize("size", [0, 1, 3])
def test_the_result_is_a_new_array_of_the_same_length(function, size):
    x = np.ones(size)
    result = Formula(trace(function))(x)
    assert result.shape == x.shape
    assert not np.shares_memory(result, x)
