"""Call the user's function in the way that it was written to be called."""

import inspect
import re
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import PLAIN_NUMBERS, FloatArray, refuse_units_and_masks
from rejlib.errors import ProofError
from rejlib.intervals import Trace, trace
from rejlib.space import Space

SECONDS_PER_CALL = 0.01  # a slow function is one with large arrays inside, so this bounds memory
LEAST_CALLS = 14  # points at which even the slowest function is tried, when time is limited
MOST_LISTED = 100_000  # integers at which a function is simply called
ONE_BY_ONE = 30  # times dearer than a point in an array, at least
CLOCK_TICK = 1e-6  # a shorter time means nothing
TOLERANCE = 1e-4  # on the log-density: above float32's rounding, and below what draws could show
MOST_NUMBERS, SIDES = 32, (1 - 1e-7, 1 + 1e-7)  # of a trace's constants, which are looked beside
PLAIN_SECONDS = 0.005  # that are spent on trying plain numbers there
ONE_VALUE_EACH = (
    "It must give one value for each x: for one point, for an array of points, or in d variables "
    "for d arguments or for rows of shape (n, d). For a likelihood, is a .sum() missing? "
    "For a parameter that differs from draw to draw, make it an argument, and pass given=."
)


class Convention(NamedTuple):
    """How a function takes its points."""

    batch: bool  # many at once, or one at a time
    event_shape: tuple[int, ...]
    unpack: bool = False  # each variable as an argument of its own
    integers: bool = False  # whole numbers as ints, and not as floats
    plain: bool = False  # the others as Python's own floats, and not as NumPy's


class Function:
    """The user's function, made safe to call on any points. Where it raises, its value is NaN.

    `probes` are a few points at which it should work. They show which `convention` it follows.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        space: Space,
        probes: NDArray[Any],
        convention: Convention | None = None,
    ) -> None:
        # np.vectorize casts a whole batch to the type of its first value.
        self._is_of_one_point = type(function) is np.vectorize
        self.source = function.pyfunc if self._is_of_one_point else function  # type: ignore[attr-defined]
        self.space, self.probes, self._batch = space, probes, len(probes)
        self._discrete = space.discrete.tolist()
        self.convention = convention or self._convention(probes)
        self.dearness = 1 if self.convention.batch else ONE_BY_ONE

    def __call__(self, x: NDArray[Any], seconds: float = np.inf, alone: bool = False) -> FloatArray:
        """The values at x, or at as many of the first points as there are `seconds` for."""
        evaluate = self.alone if alone or not self.convention.batch else self._together
        parts, start = [], 0
        while start < len(x) and (seconds > 0 or start < LEAST_CALLS):
            began = time.thread_time()
            parts.append(evaluate(x[start : start + self._batch]))
            taken = max(time.thread_time() - began, CLOCK_TICK)
            start, seconds = start + len(parts[-1]), seconds - taken
            self._batch = int(SECONDS_PER_CALL * len(parts[-1]) / taken) + 2
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0), *parts])

    def called(self, **changes: Any) -> "Function":
        """The same function, under another convention."""
        convention = self.convention._replace(**changes)
        return Function(self.source, self.space, self.probes, convention)

    @cached_property
    def on_arrays(self) -> "Function":
        """One that needs integers, as w[k] does, may take arrays of them: though they can wrap."""
        other = self.called(batch=True, plain=False)
        is_refused = self._is_of_one_point or self._attempt(self.probes, other.convention)
        return self if is_refused else other

    def traced(self, formula: Callable[..., Any] | None = None) -> Trace:
        """Its trace; or that of a `formula` for it, which is called in the same way."""
        batch, shape, unpack, _, plain = self.convention
        function, whole = formula or self.source, self._discrete
        return trace(function, shape, batch=batch, unpack=unpack, integer=whole, plain=plain)

    def trace_if_possible(self) -> Trace | None:
        try:
            return self.traced()
        except (ProofError, ValueError):
            return None

    def is_still(self, traced: Trace) -> bool:
        """Whether it has the constants that it had, as a lambda that was made in a loop may not."""
        now = self.trace_if_possible()
        return now is not None and np.array_equal(now.numbers, traced.numbers, equal_nan=True)

    def for_plain_numbers(self, traced: Trace | None) -> "Function | None":
        """The function as called on plain numbers, if it then means something else: that counts.

        After ``p = x``, ``p *= x`` changes x too only in an array; and True + True is 1 only in
        NumPy; ``3**k % 7`` is right only for an int.
        """
        if (plain := self._plain(traced)) is self:
            return None
        x = self.probes
        if traced:
            largest = MOST_LISTED if traced.can_crawl else np.inf
            x = np.concatenate([x, beside(x[0], traced.numbers, self.space, largest)])
        theirs = plain(x, PLAIN_SECONDS)
        if not np.isnan(theirs).all() and traced and traced.minds_type:
            return plain
        if np.isnan(self(x[:1])[0]) and not np.isnan(theirs[0]):
            return plain  # pandas skips a NaN, but not an array of them
        if traced and np.allclose(theirs, traced.replay(x[: len(theirs)]), TOLERANCE, 0, True):
            return None  # the usual case, found without calling it on one array after another
        ours = self.alone(x[: len(theirs)])
        return plain if (np.abs(theirs - ours) > TOLERANCE * np.abs(ours)).any() else None

    def to_last_digit(self, x: NDArray[Any], traced: Trace) -> FloatArray:
        """Its values on plain numbers, where it takes them: `sum` adds those more exactly."""
        values = self._plain(traced).alone(x)
        values[np.isnan(values)] = self.alone(x[np.isnan(values)])
        return values

    def _plain(self, traced: Trace | None) -> "Function":
        """``~(x > 1)`` is written for NumPy's truth values, so it is given NumPy's numbers."""
        if self.convention.event_shape and not self.convention.unpack:
            return self
        plain = self.called(batch=False, integers=True, plain=True)
        is_numpys = not traced or (traced.uses(np.invert) and not plain.trace_if_possible())
        return self.called(batch=False) if is_numpys else plain

    @np.errstate(all="ignore")
    def _together(self, x: NDArray[Any]) -> FloatArray:
        try:
            return _as_values(self.source(*self._arguments(x, self.convention)), len(x))
        except Exception:  # find the points that are to blame
            return self.alone(x)

    @np.errstate(all="ignore")
    def alone(self, x: NDArray[Any]) -> FloatArray:
        """The value at each point when the function is given that point and no other."""
        values = []
        for arguments in self._apart(x, self.convention):
            try:
                value = self.source(*arguments)
                is_plain = type(value) in PLAIN_NUMBERS
                values.append(float(value) if is_plain else _as_values(value, 1)[0])
            except Exception:
                values.append(np.nan)
        return np.array(values, dtype=float)

    def error_at(self, x: Any) -> Exception | None:
        """What the function raises at one point, if overflow counts as an error."""
        return self._attempt(np.asarray(x)[None], self.convention, overflow="raise")

    def _convention(self, probes: NDArray[Any]) -> Convention:
        """The first convention under which the function gives one value for each point."""
        errors, space = [], self.space
        for convention in _conventions(self.source, space):
            if convention.batch and self._is_of_one_point:
                continue
            if convention.batch:  # the first length may happen to match the data's
                error = self._attempt(probes, convention) or self._attempt(probes[:2], convention)
            else:  # a point may be outside what `math` allows, so any one will do
                error = self._attempt(probes[:1], convention)
                if error and not all(self._attempt(x, convention) for x in probes[1:, None]):
                    error = None
            if error is None:
                return convention
            errors.append(error)
        # Its complaint about one point is plainer than NumPy's about an array, unless it indexes x.
        error = next((e for e in errors[1:2] if not isinstance(e, IndexError)), errors[0])
        if isinstance(error, TypeError) and re.search(r"'bitwise_xor'|for \^", str(error)):
            raise ValueError("The function uses ^, but Python writes a power as x**2.") from error
        error.add_note(f"The density was tried at points of {space}. {ONE_VALUE_EACH}")
        raise error

    def _attempt(
        self, x: NDArray[Any], convention: Convention, overflow: Any = "ignore"
    ) -> Exception | None:
        """What goes wrong in one call, if anything does."""
        together = convention.batch
        arguments = self._arguments(x, convention) if together else next(self._apart(x, convention))
        try:
            with np.errstate(all="ignore", over=overflow):
                values = self.source(*arguments)
            _as_values(values, len(x))  # so a constant is called a point at a time
        except Exception as error:
            return error
        return None

    def _arguments(self, x: NDArray[Any], convention: Convention) -> list[NDArray[Any]]:
        """A copy of the points, which the function may change."""
        if convention.unpack:
            columns = zip(self.space.columns(x), self._discrete, strict=True)
            return [
                a.astype(int if whole and convention.integers else float) for a, whole in columns
            ]
        dtype = int if convention.integers and all(self._discrete) else float
        return [x.astype(dtype).reshape(len(x), *convention.event_shape)]

    def _apart(self, x: NDArray[Any], convention: Convention) -> Iterator[tuple[Any, ...]]:
        arguments: list[Any] = self._arguments(x, convention)
        if convention.batch:
            arguments = [a[:, None] for a in arguments]
        else:  # Python's ints never wrap round
            are_plain = [a.ndim == 1 and (a.dtype == int or convention.plain) for a in arguments]
            arguments = [a.tolist() if p else a for a, p in zip(arguments, are_plain, strict=True)]
        return zip(*arguments, strict=True)


def beside(point: Any, numbers: list[float], space: Space, largest: float) -> NDArray[Any]:
    """Copies of a point, each moved along one axis to just before or after one of the numbers."""
    places = np.multiply.outer(numbers[:MOST_NUMBERS], SIDES).ravel()
    is_whole, whole = space.discrete[:, None], places.round() + np.resize([-1, 1], len(places))
    places = np.where(is_whole, whole, places)
    is_inside = (space.covered.lower < places) & (places < space.covered.upper)
    axis, place = np.nonzero(is_inside & ~(is_whole & (np.abs(places) > largest)))
    x = np.full((len(axis), *np.shape(point)), point)
    space.columns(x)[axis, np.arange(len(axis))] = places[axis, place]
    return x


def _conventions(function: Callable[..., Any], space: Space) -> list[Convention]:
    """Those that its signature allows, best first. Floats come first, since int64 wraps round."""
    shape, whole = space.event_shape, space.has_integers
    counts = _argument_counts(function, space.d)
    if not counts:
        raise TypeError(
            f"The function takes {inspect.signature(function)}, but the domain {space} has "
            f"{space.d} variable{'s' * (space.d > 1)}. Give a range for each variable, as in "
            "domain=[(0, 1), (0, 1)] for two; and fix any other argument with a lambda."
        )
    ways = [False, True] if shape == (1,) else [count > 1 for count in counts]
    conventions = [
        Convention(batch, shape, unpack, integers)
        for unpack in ways
        for batch, integers in [(True, False), (False, whole), *[(True, True)] * whole]
    ]
    if not shape:  # emcee's users write theta[0] even for one variable
        conventions.append(Convention(False, (1,), False, whole))
    if not shape or ways[-1]:  # NumPy will not subtract one truth value from another
        conventions.append(Convention(False, shape, ways[-1], whole, plain=True))
    return conventions


def _argument_counts(function: Callable[..., Any], d: int) -> list[int]:
    """Which of 1 and d arguments it takes. An argument with a default is not a variable."""
    if isinstance(function, np.ufunc):
        return [n for n in {1, d} if n == function.nin]
    try:
        is_wrapper = inspect.isfunction(function) and function.__code__.co_argcount > 0
        parameters = inspect.signature(function, follow_wrapped=not is_wrapper).parameters.values()
    except ValueError:  # some built-in functions do not say
        return sorted({1, d})
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    required = sum(p.default is p.empty for p in positional)
    most = np.inf if any(p.kind is p.VAR_POSITIONAL for p in parameters) else len(positional)
    return [n for n in sorted({1, d}) if required <= n <= most]


def _as_values(result: Any, n: int) -> FloatArray:
    """One float for each of n points."""
    refuse_units_and_masks(result, "The density's value")
    if result is None:
        raise TypeError("The function returned None. Is a `return` missing?")
    values = np.asarray(result)
    if values.size != n or (n > 1 and len(values) != n):
        raise ValueError(
            f"For {n} point{'s' * (n > 1)} the density returned shape {values.shape}. "
            + ONE_VALUE_EACH
        )
    if values.dtype.kind not in "biufO":
        raise TypeError(f"The density must return real numbers, not {values.ravel()[:1]!r}.")
    return values.astype(float, copy=False).ravel()
