"""Floats are given up only for an underflow that could matter."""

import numpy as np
import pytest

from rejlib.intervals import Formula, trace

X = np.array([[30.0]])


@pytest.mark.parametrize(
    "function", [lambda x: (1 - 3 * np.exp(-x * x)) ** 2 / 2, lambda x: np.log(1 + np.exp(-x * x))]
)
def test_a_harmless_underflow_is_ignored(function):
    assert Formula(trace(function))._floats(X) == pytest.approx(function(X))


@pytest.mark.parametrize(
    "function",
    [lambda x: np.log((x / 1e200) ** 2 + (x / 1e201) ** 2), lambda x: 1 / np.exp(-x * x)],
)
def test_any_other_raises(function):
    with pytest.raises(FloatingPointError):
        Formula(trace(function))._floats(X)
