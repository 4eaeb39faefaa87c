"""The density is what the user's function gives for one point alone. Check that it is what we use.

There are four ways to end up sampling something else. The function may treat a point differently
in a batch, or as one of NumPy's numbers; a trace of it may be unfaithful; or it may change after
the sampler is made.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import BoolArray, FloatArray
from rejlib.densities.function import MOST_LISTED, Function
from rejlib.errors import OTHER_WAYS, DensityError, ProofError, Unfaithful, show
from rejlib.intervals import Trace
from rejlib.space import Space

TOLERANCE = 1e-4  # on the log-density: above float32's rounding, and below what draws could show
RELATIVE_TOLERANCE = 1e-6  # of the log-density itself, which may have been summed in float32
FAINT = 25  # a value this far under the peak, in logs, may be nothing but rounding error
NUDGES = np.array([[-1e-14], [1e-14]])  # of x: more than a function's first steps would round it
LOG_SLIGHT = np.log(1e-7)  # of the heaviest point's mass: a smaller difference is not minded

MOST_NUMBERS, SIDES = 32, (1 - 1e-7, 1 + 1e-7)  # of a trace's constants, which are looked beside,
PLAIN_SECONDS = 0.005  # that are spent on trying plain numbers there
EARLY = 32  # after this many other points


class Spread(NamedTuple):
    """Points at which to compare, in such an order that the first few stand for them all."""

    x: NDArray[Any]
    log_volume: FloatArray  # that each stands for
    is_faint: BoolArray  # whether it is in a box to which the trace gives no mass to speak of

    def chosen(self, which: Any) -> "Spread":
        return Spread(*[field[which] for field in self])

    def beside(self, numbers: list[float], space: Space) -> "Spread":
        """The same, and early on some points that are beside these numbers."""
        if not (len(self.x) and len(x := beside(self.x[self.is_faint.argmin()], numbers, space))):
            return self
        _, log_volume, is_faint = self.chosen(np.full(len(x), self.is_faint.argmin()))
        fields: Any = zip(self, (x, log_volume + LOG_SLIGHT / 2, is_faint), strict=True)
        return Spread(*[np.concatenate([a[:EARLY], b, a[EARLY:]]) for a, b in fields])


def beside(
    point: Any, numbers: list[float], space: Space, largest: float = MOST_LISTED
) -> NDArray[Any]:
    """Copies of a point, each moved along one axis to just before or after one of the numbers."""
    places = np.multiply.outer(numbers[:MOST_NUMBERS], SIDES).ravel()
    is_whole, whole = space.discrete[:, None], places.round() + np.resize([-1, 1], len(places))
    places = np.where(is_whole, whole, places)
    is_inside = (space.lower[:, None] < places) & (places < space.upper[:, None])
    axis, place = np.nonzero(is_inside & ~(is_whole & (np.abs(places) > largest)))
    x = np.full((len(axis), *np.shape(point)), point)
    space.columns(x)[axis, np.arange(len(axis))] = places[axis, place]
    return x


def for_plain_numbers(function: Function, traced: Trace | None) -> Function | None:
    """The function as called on plain numbers, if it then means something else: that counts.

    After ``p = x``, ``p *= x`` changes x too only in an array; and only in NumPy is True + True 1.
    But ``~(x > 1)`` is written for NumPy's truth values, so such code is given NumPy's numbers.
    """
    if function.convention.event_shape and not function.convention.unpack:
        return None
    space, plain = function.space, function.called(batch=False, integers=True, plain=True)
    if not traced or (traced.uses(np.invert) and _is_refused(plain)):
        plain = function.called(batch=False)
    x = function.probes
    if traced:
        can_crawl = traced.counts or traced.uses(np.power)  # on Python's ints, if they are large
        largest = MOST_LISTED if can_crawl else space.furthest.max()
        x = np.concatenate([x, beside(x[0], traced.numbers, space, largest)])
    theirs = plain(x, PLAIN_SECONDS)
    if not np.isnan(theirs).all() and traced and traced.minds_type:
        return plain
    if np.isnan(function(x[:1])[0]) and not np.isnan(theirs[0]):
        return plain  # pandas skips a NaN, but not an array of them
    if traced and np.allclose(theirs, traced.replay(x[: len(theirs)]), TOLERANCE, 0, True):
        return None  # the usual case, found without calling it on one array after another
    ours = function.alone(x[: len(theirs)])
    return plain if (np.abs(theirs - ours) > TOLERANCE * np.abs(ours)).any() else None


def _is_refused(function: Function) -> bool:
    """Whether its trace is, as when it inverts one of Python's truth values."""
    try:
        function.traced()
    except (ProofError, ValueError):
        return True
    return False


def as_logs(values: FloatArray, is_log: bool) -> FloatArray:
    with np.errstate(all="ignore"):
        return values if is_log else np.log(values)


@np.errstate(all="ignore")
def differ(a: FloatArray, b: FloatArray) -> BoolArray:
    """Where two log-densities disagree. NaN agrees only with NaN."""
    close = np.abs(a - b) <= TOLERANCE + RELATIVE_TOLERANCE * np.minimum(np.abs(a), np.abs(b))
    return ~(close | (a == b) | np.isnan(a) & np.isnan(b))


def check_alone(function: Function, x: NDArray[Any], values: FloatArray, is_log: bool) -> None:
    """Check some of a batch's `values`: its highest, which is where the mass is, and its last."""
    if not function.convention.batch or len(x) < 2:
        return
    highest = values.argmax()  # or its first NaN
    places = np.array([highest, len(x) - 1])
    alone = function.alone(x[places])
    if (alone == values[places]).all():
        return
    logs = as_logs(np.array([values[places], alone]), is_log)
    matters = ~(logs.max(axis=0) < logs[0, 0] - FAINT)
    for i in np.flatnonzero(differ(*logs) & matters)[:1]:
        raise DensityError(
            f"At x = {show(x[places[i]])} the density is {values[places[i]]:.9g} within an array "
            f"but {alone[i]:.9g} alone: its value depends on the other points, or on chance. "
            "Remove any sum, mean or max over x, as a density need not be normalised; keep the "
            "points in order; and give np.vectorize otypes=[float]."
        )


def check_unchanged(function: Function, x: NDArray[Any], values: FloatArray, is_log: bool) -> None:
    """Check that a function still has the `values` that it had when the envelope was made."""
    now = function(x)
    if (now == values).all():
        return
    for i in np.flatnonzero(differ(*as_logs(np.array([now, values]), is_log)))[:1]:
        raise ValueError(
            f"The density has changed since the sampler was made: at x = {show(x[i])} it was "
            f"{values[i]:.9g} and is now {now[i]:.9g}. Make a new sampler. A lambda made in a loop "
            "sees the loop's last value, unless it keeps its own, as in `lambda x, kT=kT: ...`."
        )


@np.errstate(all="ignore")
def check_trace(
    ours: Callable[[Any], FloatArray],
    traced: Trace,
    space: Space,
    spread: Spread,
    values: FloatArray,
    is_log: bool,
) -> None:
    """Check that the log-density that sampling uses is that of the function's own `values`."""
    actual = as_logs(values, is_log)
    seen = np.where(actual < np.inf, actual, -np.inf) + spread.log_volume
    matters = ~spread.is_faint | (seen > seen[~spread.is_faint].max(initial=-np.inf) + LOG_SLIGHT)
    (x, log_volume, _), values, actual = spread.chosen(matters), values[matters], actual[matters]
    used = ours(x)
    if not len(odd := np.flatnonzero(differ(actual, used))):
        return
    top = (used + log_volume)[used < np.inf].max(initial=-np.inf)
    larger, smaller = np.fmax(actual, used)[odd], np.fmax(np.minimum(actual, used), -np.inf)[odd]
    log_difference = larger + np.log(np.fmin(-np.expm1(smaller - larger), 1)) + log_volume[odd]
    odd = odd[np.argsort(-log_difference)[: np.count_nonzero(log_difference > top + LOG_SLIGHT)]]
    odd = odd[~beyond_floats(traced, x[odd], values[odd], used[odd], is_log)]
    for nudge in NUDGES * ~space.discrete:  # at a pole or a jump, f hangs on the last digits of x
        beside = space.points((space.columns(x[odd]).T * (1 + nudge)).T)
        odd = odd[~differ(ours(beside), used[odd])]
    for i in odd[:1]:
        raise unfaithful(x[i], values[i], used[i] if is_log else np.exp(used[i]))


def beyond_floats(
    traced: Trace, x: NDArray[Any], values: FloatArray, used: FloatArray, is_log: bool
) -> BoolArray:
    """Where the trace knows better than the function, as where ``x**199 * exp(-x)`` overflows.

    That is only believed if the trace too goes wrong when it is replayed in floats.
    """
    if not len(x):
        return np.zeros(0, bool)
    goes_wrong = differ(as_logs(traced.replay(x), is_log), used) | np.isnan(values)  # `math` raises
    return traced.strained(x) & goes_wrong


def unfaithful(x: Any, value: float, traced_value: float) -> Unfaithful:
    return Unfaithful(
        f"The function gives {value:.9g} at x = {show(x, 9)}, but {traced_value:.9g} when it is "
        "traced. Its value must depend only on x: not on the other points, on the type of x, or "
        f"on chance.\n{OTHER_WAYS}",
        x,
    )
