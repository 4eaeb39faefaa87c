"""Shapes, types, seeds, memory and refusals."""

import re
import tracemalloc
from fractions import Fraction

import numpy as np
import pint
import pytest
from numpy.testing import assert_array_equal

from rejlib import BudgetError, truncated_normal, truncated_normal_acceptance
from rejlib.truncnorm import methods
from rejlib.truncnorm.parameters import METHODS

inf, nan = np.inf, np.nan


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("lower", "size", "shape"),
    [
        (0, (), ()),
        (0, 1e3, (1000,)),
        (0, (2, 3), (2, 3)),
        (0, 0, (0,)),
        ([0], None, (1,)),
        ([0], 4, (4,)),
        ([], None, (0,)),
        ([0, 1], (3, 2), (3, 2)),
        ([[0], [1]], (2, 5), (2, 5)),
    ],
)
def test_shapes_follow_numpy(lower, size, shape, method):
    draws = truncated_normal(lower, 2, size=size, method=method, rng=0)
    assert type(draws) is np.ndarray
    assert (draws.shape, draws.dtype) == (shape, np.float64)
    assert np.all((lower < draws) & (draws < 2))


@pytest.mark.parametrize("method", METHODS)
def test_scalars_give_a_float_that_the_seed_fixes(method):
    draw = truncated_normal(0, 1, method=method, rng=5)
    assert type(draw) is float
    assert draw == truncated_normal(0, 1, method=method, rng=np.random.default_rng(5))
    assert draw != truncated_normal(0, 1, method=method, rng=6)


@pytest.mark.parametrize("method", [method for method in METHODS if method != "naive"])
def test_equal_bounds_give_that_point(method):
    assert truncated_normal(3, 3, method=method) == 3
    points = [-1e3, 0, 3]
    assert_array_equal(truncated_normal(points, points, method=method), points)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda values: values.astype(np.float32),
        lambda values: values.astype(np.uint8),
        lambda values: values.astype(int).astype(object) * Fraction(1),
    ],
)
def test_untidy_input_gives_the_same_draws(convert):
    tidy = [np.arange(6.0).reshape(2, 3) + shift for shift in (0, 2, 5, 1)]
    assert_array_equal(truncated_normal(*map(convert, tidy), rng=0), truncated_normal(*tidy, rng=0))


@pytest.mark.parametrize("method", METHODS)
def test_the_callers_arrays_are_not_written_to(method):
    columns = np.array([[0.0, -2], [1, 2], [0.5, 3], [1, 2]])
    columns.flags.writeable = False
    assert not np.shares_memory(truncated_normal(*columns, method=method, rng=0), columns)


@pytest.mark.parametrize("loc", [0, np.zeros(2000), np.zeros((2000, 1))], ids=np.shape)
def test_memory_is_the_output_and_a_fixed_amount(loc):
    tracemalloc.start()
    draws = truncated_normal(0, inf, loc, size=(2000, 2000), rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < draws.nbytes + 16e6


@pytest.mark.parametrize("function", [truncated_normal, truncated_normal_acceptance])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((2, 1), "lower must not be above upper: got lower = 2.0, upper = 1.0, loc = 0.0"),
        ((nan, 1), "lower must be a number"),
        ((0, nan), "upper must be a number"),
        ((inf, inf), "lower must be a number"),
        ((-inf, -inf), "upper must be a number"),
        ((0, 1, nan), "loc must be finite"),
        ((0, 1, -inf), "loc must be finite"),
        ((0, 1, 0, 0), "scale must be positive"),
        ((0, 1, 0, -1), "scale must be positive"),
        ((0, 1, 0, nan), "scale must be positive"),
        ((0, 1, 0, inf), "scale must be positive and finite"),
        ((0, inf, 0, 1e308), "could overflow"),
        (([0, 0, 2, 3], 1), "above upper: got element [2] (lower = 2.0, upper = 1.0"),
        (([0, 0, nan], 1, 0, [1, 0, 1]), "scale must be positive and finite: got element [1]"),
        (([[0], [2]], [3, 1]), "element [1, 1]"),
        (([0, 0], [1, 1, 1]), "do not broadcast together: lower (2,), upper (3,)"),
    ],
    ids=str,
)
def test_bad_parameters_name_the_first_bad_element(function, row, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        function(*row, method="auto")


@pytest.mark.parametrize("upper", [None, "1", 1j])
def test_parameters_must_be_real(upper):
    with pytest.raises(TypeError, match="upper must be real numbers"):
        truncated_normal(0, upper)


@pytest.mark.parametrize("function", [truncated_normal, truncated_normal_acceptance])
def test_units_and_masks_are_not_stripped(function):
    metre = pint.get_application_registry().metre
    with pytest.raises(TypeError, match="loc has units"):
        function(0, 2000, loc=[500 * metre], method="auto")
    with pytest.raises(ValueError, match="upper has masked entries"):
        function(0, np.ma.masked_greater([1, 9], 5), method="auto")


def test_an_old_style_generator_serves():
    first, again = (truncated_normal(0, 1, rng=np.random.RandomState(0)) for _ in range(2))
    assert first == again


@pytest.mark.parametrize("size", [5, 1, (), (2, 5)])
def test_size_must_hold_the_parameters(size):
    with pytest.raises(ValueError, match=r"shape \(2,\), which does not broadcast to size"):
        truncated_normal([0, 1], 2, size=size)


@pytest.mark.parametrize("function", [truncated_normal, truncated_normal_acceptance])
def test_an_unknown_method_lists_the_known_ones(function):
    with pytest.raises(ValueError, match="one of 'auto', .*'inverse', not 'robert'"):
        function(0, 1, method="robert")


@pytest.mark.parametrize(
    ("method", "row", "error", "cause"),
    [
        ("box", (0, inf), ValueError, "needs finite bounds"),
        ("box", ([0, -inf], 1), ValueError, "element [1]"),
        ("box", (5.5, 1e6), BudgetError, "1.8e-07"),
        ("naive", (40, inf), BudgetError, "none of its candidates"),
        ("naive", ([0, 0, 6], inf), BudgetError, "element [2]"),
        ("naive", (3, 3), BudgetError, "none of its candidates"),
        ("naive", (4.5, inf, 0, 1, 10**6), BudgetError, "too few for 1,000,000 draws"),
        ("inverse", (0, inf, -1e8), ValueError, "lose its digits"),
        ("inverse", (1, 1, 0, 1e-200), ValueError, "lose its digits"),
        ("inverse", (0, [1, 1e-12]), ValueError, "element [1]"),
        ("inverse", (0, 1, 0, 1e15), ValueError, "lose its digits"),
        ("inverse", (1, 2, 0.5, 2e-160), ValueError, "lose its digits"),
        ("piecewise", (0, inf, np.arange(1000)), ValueError, "more than 256"),
    ],
)
def test_a_method_that_cannot_do_the_job_says_so_before_drawing(method, row, error, cause):
    rng = np.random.default_rng(0)
    with pytest.raises(error, match=re.escape(cause) + '.*Use method="auto"'):
        truncated_normal(*row, method=method, rng=rng)
    assert rng.random() == np.random.default_rng(0).random()


@pytest.mark.parametrize("size", [None, 10])
def test_the_loops_end_even_if_nothing_is_accepted(size, monkeypatch):
    monkeypatch.setattr("rejlib.loop.PATIENCE", 1000)
    monkeypatch.setattr(methods, "accepts", lambda uniforms, chance: uniforms < 0)
    with pytest.raises(BudgetError, match="hopeless"):
        truncated_normal(100, inf, size=size)
