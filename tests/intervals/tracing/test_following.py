"""The copy reaches `math` wherever the function keeps it, and leaves the original as it was."""

import dataclasses
import functools
import importlib
import math
import threading
import types
from math import exp
from typing import NamedTuple

import numpy as np
import pandas as pd
import pint
import pytest
from intervals.tracing.matching import DATA, assert_matches, each
from scipy import integrate

from rejlib import ProofError
from rejlib.intervals import trace
from rejlib.intervals.tracing.trace import WAYS_OUT

CALLS = 0


def helper(x, rate=1.0):
    return exp(-rate * x)


def closed_over(f):
    def power(x, n):
        return 1 if n == 0 else f(x) * power(x, n - 1)

    return lambda x: power(x, 3)


def with_defaults(x, f=math.cos, *, g=helper):
    return f(x) + g(x)


def importing(x):
    import math as m
    from math import sin

    import scipy.special

    return m.cos(x) + sin(x) + scipy.special.logsumexp([x, 1])


@functools.cache
def cached(x):
    return math.tanh(x)


@np.errstate(all="ignore")
def decorated(x):
    return math.atan(x)


class Line:
    def __init__(self, centre):
        self.centre, self.shape = centre, math.exp

    def __call__(self, x):
        return self.shape(-self.distance(x))

    def distance(self, x):
        return math.fabs(x - self.centre)

    @property
    def height(self):
        return math.cosh(self.centre)

    @height.setter
    def height(self, value):
        self.centre = math.asinh(value)

    @staticmethod
    def window(x):
        return math.cos(x)

    @classmethod
    def at(cls, centre):
        return cls(centre)


class WideLine(Line):
    def __init__(self, centre):
        Line.__init__(self, math.sin(centre))

    def distance(self, x):
        return super().distance(x) / 2 + isinstance(self, Line)


@dataclasses.dataclass(frozen=True, slots=True)
class Spectrum:
    lines: list

    def __iter__(self):
        return iter(self.lines)

    def density(self, x):
        return sum(line(x) for line in self)


class Decay(NamedTuple):
    rate: float

    def density(self, x):
        (rate,) = self
        return rate * math.exp(-self.rate * x)


@dataclasses.dataclass(frozen=True)
class Parameters:
    log_scale: float = 0.0
    shift: float = 1.0

    def __post_init__(self):
        object.__setattr__(self, "scale", np.exp(self.log_scale))

    @functools.cached_property
    def area(self):
        return math.sqrt(self.scale)


PARAMETERS = Parameters()
LINE, SPECTRUM = Line(1), Spectrum([Line(0), WideLine(2)])
PARTS = {"smooth": [helper, (math.sin, math.cos)]}
SETTINGS = types.SimpleNamespace(shape=math.erf)


def starting_again(x):
    LINE.__init__(x)
    return LINE(0.5)


def moving_the_line(x):
    LINE.centre = x
    first = LINE(0.5) * LINE.height
    LINE.height = x
    return first + LINE(0.5)


@each(
    [
        *(math.exp, helper, closed_over(math.sin), with_defaults, importing, cached, decorated),
        *(Line(1), WideLine(1), SPECTRUM.density, Decay(2).density, moving_the_line),
        *(functools.partial(helper, rate=2), starting_again),
        lambda x: Parameters(x).area + dataclasses.replace(PARAMETERS, log_scale=x).scale,
        lambda x: helper(x, vars(PARAMETERS)["shift"]) + eval("math.sin(x)"),
        lambda x: PARTS["smooth"][0](x) + sum(f(x) for f in PARTS["smooth"][1]),
        lambda x: SETTINGS.shape(x) + Line.window(x) + WideLine.at(x)(1) + Decay(x).density(1),
        lambda x: helper(x) / integrate.quad(helper, 0, 1)[0] * cached(2),
    ]
)
def test_math_is_reached(function):
    assert_matches(function, batch=False)


def test_math_is_reached_in_an_installed_package(tmp_path, monkeypatch):
    folder = tmp_path / "site-packages"
    folder.mkdir()
    (folder / "lineshapes.py").write_text("import math\ndef peak(x): return math.exp(-x * x)")
    monkeypatch.syspath_prepend(folder)
    lineshapes = importlib.import_module("lineshapes")
    assert_matches(lambda x: lineshapes.peak(x) / lineshapes.peak(1), batch=False)


class Tally(dict):
    pass


def test_the_originals_are_left_as_they_were():
    history, scratch, tally, line, last = [], np.zeros(2), Tally(calls=0), Line(0), None

    def function(x):
        global CALLS
        nonlocal last
        CALLS, last = CALLS + 1, x
        history.append(x)
        scratch[0] += 1
        tally["calls"] += 1
        line.centre = x
        return math.exp(x) * len(history) if x > 0 else CALLS * scratch[0]

    assert trace(function, batch=False).replay([-1, 1]) == pytest.approx([1, math.e])
    assert (CALLS, last, history, scratch.any(), tally, line.centre) == (
        0,
        None,
        [],
        0,
        {"calls": 0},
        0,
    )


def test_another_thread_sees_the_real_math_during_a_trace():
    paused, resumed, real = threading.Event(), threading.Event(), math.exp

    def function(x):
        paused.set()
        resumed.wait(10)
        return math.exp(x)

    thread = threading.Thread(target=trace, args=[function])
    thread.start()
    assert paused.wait(10)
    seen = math.exp, function.__globals__["math"], trace(helper).replay([0.0])
    resumed.set()
    thread.join()
    assert seen == (real, math, 1)


SERIES = pd.Series([1.0, np.nan, 2.5, 4.0], index=[7, 5, 6, 9])
FRAME = pd.DataFrame({"a": [1.0, 2, 4], "b": [0.5, np.nan, 3]})


def in_place(x):
    residuals = SERIES - x
    residuals /= 2
    return residuals.sum() / residuals.size


@each(
    [
        in_place,
        lambda x: ((SERIES - x) ** 2).sum() + np.sum(np.log(SERIES - x)) + (SERIES * x).mean(),
        lambda x: (x - SERIES).abs().max() + np.min(SERIES / x) + (SERIES + x).pow(2).prod(),
        lambda x: np.sqrt(SERIES - x).min(),
        lambda x: np.mean(np.clip(SERIES - x, 0, 1)) + len(SERIES - x) + (x < SERIES).sum(),
        lambda x: np.sum((FRAME.a - x) * FRAME["b"]) + sum(FRAME.a * x),
        lambda x: np.isnan(np.where(x < SERIES, 0, SERIES - x).sum()) + x,
        lambda x: np.isnan((SERIES - x).to_numpy().sum()) + np.isnan((SERIES - x).values).sum(),
    ]
)
def test_pandas_is_honoured(function):
    assert_matches(function, batch=False)


def test_a_column_is_not_added_to_the_original():
    def function(x):
        FRAME["c"] = FRAME.a * 2
        return (FRAME.c * x).sum()

    assert trace(function, batch=False).replay([1.0]) == 14
    assert list(FRAME) == ["a", "b"]


UNITS = pint.UnitRegistry()
LENGTH = 2 * UNITS.km


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda x: ((SERIES - x) * SERIES[::-1]).sum(), "data"),
        (lambda x: (SERIES - x)[5], "data"),
        (lambda x: np.std(SERIES * x), "data"),
        (lambda x: np.sum(FRAME - x), "data"),
        (lambda x: (x * FRAME).sum(axis=1).prod(), "data"),
        (lambda x: (SERIES - x).sum(skipna=False), "data"),
        (lambda x: x / LENGTH, "units"),
        (lambda x: LENGTH * x, "units"),
        (lambda x: np.sum(x * np.array([1, 2]) * UNITS.m), "data"),
        (lambda x: np.sum(x * np.ma.masked_less(DATA, 0)), "masks"),
        (lambda x: np.sum(np.log(x * np.ma.array(DATA))), "masks"),
        (lambda x: np.ma.masked_where(x < 0, x), "masks"),
    ],
)
def test_labels_units_and_masks_are_never_stripped(function, kind):
    with pytest.raises(ProofError) as refusal:
        trace(function, batch=False)
    assert WAYS_OUT[kind] in str(refusal.value)
