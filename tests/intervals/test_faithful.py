"""What a sampler proves is about the function as it was written, however narrow the difference.

Each function here is on (0, 10), and most have a line that no comparison at points would hit.
"""

import argparse
import collections
import copy
import dataclasses
import enum
import functools
import logging
import math
import queue
import sys
import types
import typing
import warnings

import numpy as np
import pandas as pd
import pytest
from intervals.tracing.matching import each
from scipy import interpolate, stats

from rejlib import ProofError, Sampler

CENTRE, WIDTH = 6.4, 1e-7
POINTS = np.array([0.3, 1.7, 4.95, CENTRE - WIDTH, CENTRE, 7.5, 9.8, 9.95])


def line(x):
    return 2 * math.exp(-(((x - CENTRE) / WIDTH) ** 2))


def on_the_line(x):
    return abs(float(x) - CENTRE) < WIDTH / 2


def assert_faithful(function):
    """It is added to a background, and must then have its own values."""

    def density(x):
        return math.exp(-x / 5) + function(x)

    sampler = Sampler(density, (0, 10))
    assert sampler.proven
    with np.errstate(all="ignore"):
        expected = [density(x) for x in POINTS.tolist()]
    np.testing.assert_allclose(np.exp(sampler.log_target(POINTS)), expected, rtol=1e-7)


def matching(x):
    match on_the_line(x):
        case True:
            return 5
        case _:
            return 0


class Shape(enum.Enum):
    FLAT, PEAKED = range(2)


def with_options(x, shape=Shape.PEAKED, scaled=True):
    return (line(x) if shape is Shape.PEAKED else 0) * (2 if scaled is True else 1)


def missing_on_the_line(x):
    return np.nan if abs(x - CENTRE) < WIDTH / 2 else 1.0


def is_set(flag):
    return flag is True


class Pair(typing.NamedTuple):
    first: float
    second: float


FLAGS = [False, True]


@each(
    [
        *(matching, with_options),
        lambda x: 3.0 if on_the_line(x) is True else 0.0,
        lambda x: 3.0 if (abs(x - CENTRE) < WIDTH / 2) is True else 0.0,
        lambda x: 3.0 if (np.abs(x - CENTRE) < WIDTH) is True else 0.0,  # NumPy's True is another
        lambda x: 3.0 * is_set(on_the_line(x)),
        lambda x: 3.0 if missing_on_the_line(x) is np.nan else 0.0,
        lambda x: 3.0 if max(peak := line(x), 1.0) is peak else 0.0,
        lambda x: on_the_line(x) + on_the_line(x),
        lambda x: (max(line(x), 0.5) > 1) + (min(line(x), 3) > 1.5),
        lambda x: (round(line(x)) > 1) + (round(line(x), 1) > 1.5),
        lambda x: np.greater(line(x), 1) + np.greater(line(x), 1.5),
        lambda x: FLAGS[on_the_line(x)] + FLAGS[int(line(x) > 1)],
        lambda x: line(x) * isinstance(round(x), int),
        lambda x: line(x) * isinstance(Pair(x, 1), Pair),
        lambda x: with_options(x) * is_set(FLAGS[int(line(x) > 1)]),
        lambda x: 0 if isinstance(x, collections.abc.Iterable) else line(x),
    ]
)
def test_truth_values_and_numbers_have_their_own_types(function):
    assert_faithful(function)


class Line:
    def __call__(self, x):
        return line(x)

    def at(self, x):
        return line(x)


@dataclasses.dataclass(frozen=True)
class Setting:
    on: bool


@functools.wraps(line)
def wrapped(x):
    return line(x)


@functools.singledispatch
def dispatched(x):
    return 0


dispatched.register(float, line)
LINE = Line()
WEIGHTS = {line: 2, LINE: 3, LINE.at: 4, Line: 5, np.exp: 6, Setting(True): 7, (line, LINE): 8}
ENABLED, FROZEN, BY_ID = {line, LINE}, frozenset([line]), {id(LINE): 2, id(FLAGS): 3}
EVALUATED = eval("lambda x: exp(-x)", {"__builtins__": {"exp": math.exp}})
UNSEEN = types.MappingProxyType(WEIGHTS)
MODELS, WEIGHT_OF = np.array([LINE, None]), WEIGHTS.get


@each(
    [
        dispatched,
        lambda x: line(x) * math.prod(WEIGHTS.get(k, 0) for k in (line, LINE, LINE.at, Line)),
        lambda x: line(x) * math.prod(WEIGHT_OF(k, 0) for k in (np.exp, (line, LINE))),
        lambda x: line(x) * WEIGHTS.get(Setting(True), 0) * UNSEEN.get(line, 0),
        lambda x: line(x) * (line in ENABLED) * (LINE in ENABLED) * (line in FROZEN),
        lambda x: sum(
            f(x) for f in [*ENABLED, *FROZEN, *WEIGHTS, *MODELS] if f is line or f is LINE
        ),
        lambda x: line(x) * BY_ID.get(id(LINE), 0) * BY_ID.get(id(FLAGS), 0),
        lambda x: line(x) * (wrapped.__name__ == "line") * (type(LINE).__name__ == "Line"),
        lambda x: line(x) * (type(LINE) is Line),
        lambda x: line(x) * (LINE.__class__ == Line),
        lambda x: line(x) * (Setting(on_the_line(x)) == Setting(True)),
        lambda x: EVALUATED(x),
    ]
)
def test_an_object_is_the_same_by_every_route(function):
    assert_faithful(function)


HEIGHT, THIS_MODULE = 0.0, types.ModuleType("settings")
exec("height = 0.0\ndef read(): return height", vars(THIS_MODULE))
REGISTRY = []


def through_a_module(x):
    THIS_MODULE.height = line(x)
    return THIS_MODULE.read()


class Registered:
    def __init__(self):
        REGISTRY.append(self)


def through_a_constructor(x):
    REGISTRY.clear()
    Registered()
    return line(x) * len(REGISTRY)


def with_a_callback_in_a_loop(x):
    total = 0
    for height in (0, 1):
        total += np.piecewise(np.array([x]), [np.array([x]) > 0], [lambda _: height])[0]  # noqa: B023
    return total * line(x)


def into_whole_numbers(x):
    y = np.where(np.array([x, -x]) > 0, 1, 0)
    y[0] = 0.75 * line(x)
    return y.sum()


def into_a_copy(x):
    first = np.zeros(2)
    second = copy.copy(first)
    second[0] = line(x)
    return first.sum() + 2 * second.sum()


def through_any_view(x):
    a = np.array(np.arange(12.0).reshape(3, 4), order="F")
    views = a.T, a[::-1, 1:], np.asarray(a)[1], np.reshape(a.T, -1), np.diagonal(a)
    a[1, 1] = line(x)
    views[0][2, 1] *= 3
    return sum(view @ np.arange(view.shape[-1]) for view in views[2:]) + views[1].dot([1, 2, 3])[1]


def through_a_flat_view(x):
    a = np.zeros((2, 2))
    b = a.ravel()
    a[0, 1] = line(x)
    return b.sum()


def through_an_argument(x):
    def add_to(total):
        total += line(x)

    total = COUNTS * 0.0
    add_to(total)
    return total.sum()


WORK = np.zeros(4)
HALF_OF_IT = WORK[1::2]


def through_a_shared_work_area(x):
    WORK[3] = line(x)
    return HALF_OF_IT.sum()


class Options(dict):
    def __init__(self):
        self.__dict__ = self


OPTIONS = Options()


def through_an_attribute(x):
    OPTIONS.height = line(x)
    return OPTIONS["height"]


def through_an_array_of_no_axes(x):
    first = second = np.asarray(x)
    first += line(x)
    return second - x


COUNTS = np.array([1, 5, 9])


@each(
    [
        *(through_a_module, through_a_constructor, with_a_callback_in_a_loop),
        *(into_whole_numbers, into_a_copy, through_a_flat_view, through_an_argument),
        through_any_view,
        *(through_a_shared_work_area, through_an_attribute, through_an_array_of_no_axes),
        lambda x: np.piecewise(COUNTS * 1.0, [x < COUNTS], [lambda t: t / t.sum(), 0]).max(),
        lambda x: (np.vectorize(lambda t: t > 0)(COUNTS - x) + (x < COUNTS)).sum(),
        lambda x: line(x) * (getattr(float(x), "shape", None) is None),
        lambda x: np.piecewise(COUNTS, [COUNTS > x], [0.5, 1.5]).sum(),  # noqa: SIM300
        lambda x: np.isfinite(np.exp(71.5 * x)) + 2.0 * np.isinf(np.exp(71.5 * x)),
        lambda x: 1 + np.sqrt(4 * (1 - x + 0j)).imag + np.sqrt(1 - (x + 0j) ** 2 + 0j).imag,
    ]
)
def test_state_and_dtypes_are_as_they_would_be(function):
    assert_faithful(function)


GAPPED = pd.Series([CENTRE, np.nan, 20])
FRAME = pd.DataFrame({"centre": GAPPED, "name": list("abc")})
TABLE = interpolate.interp1d([1, 5, 8], [1, 3, 2])


def off_the_table(x):
    try:
        return TABLE(x)
    except ValueError:
        return 0.5


def of_no_number(x):
    try:
        return int(np.sqrt(x - 3))
    except ValueError:
        return 7


def of_no_items(x):
    try:
        return max(d for d in (1, 5) if d > x)
    except ValueError:
        return 7


def with_a_bad_covariance(x):
    try:
        return stats.multivariate_normal.pdf([0, 1], [0, 0], [[1, x / 5], [x / 5, 1]])
    except ValueError:
        return 0.5


@each(
    [
        *(off_the_table, of_no_number, of_no_items),
        lambda x: line(x) * isinstance(GAPPED * x, pd.Series),
        lambda x: 0.5 if 4.96 < x < 5.04 else with_a_bad_covariance(x),
        lambda x: GAPPED.apply(lambda d: np.exp(-(((x - d) / WIDTH) ** 2))).max(),
        lambda x: np.exp(GAPPED.apply(lambda d: -((d - x) ** 2) / 200).sum()),
        lambda x: GAPPED.map(lambda d: np.sqrt(d - x)).mean(),
        lambda x: FRAME.loc[:1, "centre"].apply(lambda d: abs(d - x)).sum(),
        lambda x: FRAME.apply(lambda row: abs(row.centre - x), axis=1).sum(),
        lambda x: pd.Series([abs(d - x) for d in GAPPED]).sum(),
        lambda x: 1.0 * pd.isna(np.sqrt(x - 5)),
    ]
)
def test_missing_values_and_errors_are_where_they_would_be(function):
    assert_faithful(function)


def reporting(x):
    print("x =", x)
    logging.getLogger(__name__).debug("at %s", x)
    assert x >= 0, f"{x} is negative"
    if x > 10:
        message = f"{x!r} is too large"
        warnings.warn("%g" % x, stacklevel=1)  # noqa: UP031
        raise ValueError(message)
    return line(x)


def test_x_may_be_shown_in_a_message():
    assert_faithful(reporting)


def into_a_column(x):
    residuals = GAPPED.dropna().to_numpy(copy=True)
    residuals -= x
    return abs(residuals).sum()


def by_a_mask_of_ones_own(x):
    keep = np.ones(3, bool)
    keep[0] = on_the_line(x)
    return GAPPED[keep].sum()


def into_a_frame(x):
    heights = np.zeros(3)
    heights[0] = line(x)
    return pd.DataFrame({"height": heights}).height.sum()


def by_pattern(x):
    match float(x), line(x) > 1:
        case _, True:
            return 1
    return 0


def through_a_class(x):
    Line.height = line(x)
    return LINE.height


def printed_and_used(x):
    key = f"{x:.1f}"
    print(key)
    return {"6.4": 2}.get(key, 0)


def falling_back(x):
    try:
        return int(x) & 1
    except TypeError:
        return 0


NULLABLE, SOME = pd.Series([1, None, 8], dtype="Float64"), [1.0, None]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: {"6.4": 2}.get(f"{float(x):.1f}", 0), "a string made from x.*number itself"),
        (lambda x: 2 * str(int(x)).endswith("6"), "a string made from x"),
        (printed_and_used, r"a string made from x.*print\('x', x\)"),
        (lambda x: line(x) * (LINE.__class__ is Line), r"__class__ \(write type"),
        (lambda x: 1.0 * (SOME[on_the_line(x)] is None), "where a number is needed"),
        (into_a_frame, "inside pandas.*in NumPy"),
        (by_pattern, "`match`.*in by_pattern"),
        (into_a_column, r"in place.*a = a \+ x"),
        (through_a_class, "of the class Line.*as an argument"),
        (by_a_mask_of_ones_own, "bools, beside pandas.*array of floats"),
        (lambda x: np.vectorize(lambda t: t if t > 0 else 0)(COUNTS - x).sum(), "otypes"),
        (falling_back, "&"),
        (lambda x: (x < NULLABLE).mean(), "NA.*dropna"),
        (lambda x: 9 + np.sqrt((1 + 0j) / (11 - 2 * x)).imag, "side of its cut.*Add 0j"),
        (lambda x: 9 + np.sqrt(np.sin(x + 0j)).imag, "side of its cut"),
        (lambda x: 9 + np.sqrt(np.cosh(x / 5 - 1 + 0j) - 9).imag, "side of its cut"),
        (lambda x: (max(x, 3) > 1) + (max(x, 3) > 2), r"truth values.*int\(a\)"),
        (lambda x: len([1] * int(x)), "repeated x times"),
        (lambda x: 1.0 * isinstance(max(x, 3), int), "type of a value that changes"),
    ],
)
def test_what_is_not_imitated_is_refused_by_name(function, cause):
    with pytest.raises(ProofError, match=f"(?s){cause}"):
        Sampler(lambda x: math.exp(-x / 5) + function(x), (0, 10))


@each(
    [
        lambda x: 2 * (6.35 <= x < 6.45),
        lambda x: 9 + np.sqrt((1 + 0j) / (x - 11) + 0j).imag,
        lambda x: 9 + np.sqrt(np.sin(x + 0j) + 0j).imag,
        lambda x: int(max(x, 3) > 1) + int(max(x, 3) > 2),
        lambda x: (x < NULLABLE.dropna().to_numpy()).mean(),
    ]
)
def test_the_ways_out_work(function):
    assert_faithful(function)


def test_no_tracer_is_left_in_the_users_objects():
    seen, tally, waiting = [], collections.UserDict(), queue.Queue()
    options, models = argparse.Namespace(), np.array([Line()])
    record, note = seen.append, tally.update

    def density(x):
        record(x)
        note(last=x)
        waiting.put(x)
        options.last = models[0].last = x
        return math.exp(-x)

    Sampler(density, (0, 10))
    left = [*seen, *tally.values(), *waiting.queue, options.last, models[0].last]
    assert {type(item) for item in left} <= {float, np.float64, np.ndarray}


def library(monkeypatch, name, source):
    """A stand-in for an installed package."""
    modules = [name.partition(".")[0], name]
    for module in modules:
        monkeypatch.setitem(sys.modules, module, types.ModuleType(module))
        sys.modules[module].__file__ = f"/site-packages/{module}.py"
    exec(f"import numpy as np\n{source}", vars(sys.modules[name]))
    return sys.modules[name]


COMPILED = """
class Model:
    def __call__(self, x):
        return np.exp(-np.asarray(x))
"""


def refusal(*arguments, **options):
    with pytest.raises(ProofError) as caught:
        Sampler(*arguments, **options)
    return str(caught.value)


def test_a_model_with_no_units_is_not_told_to_convert_them(monkeypatch):
    model = library(monkeypatch, "astropy.modeling", COMPILED).Model()
    assert "tabulate it once and use np.interp" in refusal(lambda x: model(x), (0, 1))


def test_a_jitted_function_is_told_of_its_python_twin(monkeypatch):
    jitted = library(monkeypatch, "numba.core", COMPILED).Model()
    jitted.py_func = line
    assert ".py_func" in refusal(lambda x: jitted(x), (0, 1))
    assert_faithful(lambda x: jitted.py_func(x))


def test_a_compiled_function_of_one_number_is_not_taken_for_an_assignment():
    message = refusal(lambda x: math.ldexp(x, 2), (0, 1))
    assert "math.ldexp" in message
    assert "np.zeros" not in message


def test_endless_integers_are_told_to_end():
    def weight(n):
        return sum(range(n)) * 0.5**n

    message = refusal(weight, (0, None), discrete=True)
    assert "finite range" in message
    assert "discrete=True" not in message
    assert Sampler(weight, (0, 200), discrete=True).proven


def test_a_surface_is_told_of_a_grid():
    xs = np.linspace(0, 1, 5)
    heights = np.add.outer(xs, xs) + 1
    surface = interpolate.RectBivariateSpline(xs, xs, heights)
    message = refusal(lambda x, y: surface.ev(x, y), [(0, 1), (0, 1)])
    assert "RegularGridInterpolator" in message
    assert "np.interp" not in message
    grid = interpolate.RegularGridInterpolator((xs, xs), heights)
    assert Sampler(lambda x, y: grid((x, y)), [(0, 1)] * 2).proven


def test_our_own_failure_is_not_blamed_on_the_function(monkeypatch):
    def broken(*_):
        raise IndexError("a bug")

    monkeypatch.setattr(np, "moveaxis", broken)
    message = refusal(lambda x: 1.0 if x < 1 else (COUNTS * x).sum(), (0, 2))
    assert "cannot follow" in message
    assert "a bug" in message
