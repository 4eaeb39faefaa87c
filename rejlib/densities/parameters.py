"""A density with parameters, as one function of its variables and its parameters together.

Where the domain moves with them, a real variable is measured from the domain's end, or as a share
of the way across it. That only scales each density, and the new variable's range stands still.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import PLAIN_NUMBERS, BoolArray, FloatArray, refuse_units_and_masks
from rejlib.densities.arguments import Source, as_density, as_target, target_space
from rejlib.densities.density import Traced, as_logs, differ
from rejlib.densities.function import Function
from rejlib.errors import OTHER_WAYS, DensityError, ProofError, RejectionError, show
from rejlib.intervals import follow
from rejlib.space import Space, as_ends, as_space

MOST_AXES = 5  # variables and parameters together
CHECKED = 1_024  # values at which the ends of a moving domain are compared with their traces
ONE_AT_A_TIME = "Or leave out given=, and make a sampler for each value."


class Parameters:
    """Their `names` and `space`; the space of the `variables`; and the `target` on them both."""

    def __init__(self, ranges: Any, source: Source, domain: Any, discrete: Any) -> None:
        self.names, ends, whole = _ranges(ranges)
        self.space = as_space(ends, whole)
        moving = _by_name(domain, self.names) if callable(domain) else None
        first = moving(self.space.probes()[0].tolist()) if moving else domain
        self.variables = target_space(source, first, discrete)
        if self.variables.d + len(ends) > MOST_AXES:
            raise ProofError(f"There can be {MOST_AXES} variables and parameters in all, at most.")
        self.limits: dict[tuple[int, int], Any] = {}  # the moving ends, by axis and side
        if moving:
            self._follow(moving, as_ends(first).reshape(-1, 2))
        for name in self.names:
            if not (_takes(source.given, name) or _takes(domain, name)):
                raise TypeError(
                    f"given has {name!r}, which neither the function nor the domain names."
                )
        joint = _joint(source, self.names, self.variables, list(self.limits), moving)
        is_range = [isinstance(ranges[name], range) for name in self.names]
        self.space = as_space(ends, _needed_whole(joint, self.variables, self.space) | is_range)
        with self.in_messages():
            self.target = as_target(joint, self.variables.times(self.space), discrete, "always")

    def _follow(self, moving: Callable[[Any], Any], first: FloatArray) -> None:
        """Trace each finite end of the domain, so that it can be pickled and cannot change."""
        shape, whole = self.variables.event_shape, self.variables.discrete
        shares = np.random.default_rng(0).random((self.space.d, CHECKED))
        lower, upper = self.space.covered
        values = self.space.rounded(lower + shares * (upper - lower))
        for axis, side in np.argwhere(np.isfinite(first)).tolist():

            def end(*values: Any, axis: int = axis, side: int = side) -> Any:
                return (moving(values)[axis] if shape else moving(values))[side]

            limit = as_density(Source(end, is_log=True), self.space, "always")
            if type(limit) is not Traced or differ(limit(values.T), limit.function(values.T)).any():
                raise ProofError("The domain cannot be traced. Write its ends as plain formulas.")
            self.limits[axis, side] = limit.trace
        is_bounded = np.isfinite(first) & ~whole[:, None]
        ends = np.where(is_bounded, np.arange(2) * is_bounded[:, :1], [-np.inf, np.inf])
        self.variables = as_space(ends if shape else ends[0], whole)
        self.placed(np.zeros((len(ends), CHECKED)), values)

    @contextmanager
    def in_messages(self) -> Iterator[None]:
        """Make an error say what the numbers of a point are, and offer a way out that is open."""
        try:
            yield
        except (RejectionError, DensityError) as error:
            measured = ", with x measured within its domain" * bool(self.limits)
            legend = f"\nA point here is x and then {', '.join(self.names)}{measured}."
            message = error.args[0].replace(OTHER_WAYS, ONE_AT_A_TIME)
            error.args = (message + legend * ("x = (" in message),)
            raise

    def columns(self, given: Any, shape: tuple[int, ...]) -> tuple[list[FloatArray], Any]:
        """Each parameter's checked values, broadcast against a shape and flat; and their shape."""
        if not isinstance(given, Mapping) or given.keys() != set(self.names):
            wanted = ", ".join(f'"{name}": ...' for name in self.names)
            raise TypeError(f"This sampler needs a value for each parameter: given={{{wanted}}}.")
        arrays = [self._checked(axis, given[name]) for axis, name in enumerate(self.names)]
        if not shape and not any(array.ndim for array in arrays):  # a single draw cannot wait
            return [array[None] for array in arrays], shape
        try:
            shape = np.broadcast_shapes(shape, *[array.shape for array in arrays])
        except ValueError:
            shapes = ", ".join(f"{n} {a.shape}" for n, a in zip(self.names, arrays, strict=True))
            raise ValueError(
                f"These shapes do not broadcast together: {shape}, {shapes}."
            ) from None
        return [np.broadcast_to(array, shape).reshape(-1) for array in arrays], shape

    def _checked(self, axis: int, given: Any) -> FloatArray:
        name, (lower, upper, is_whole) = self.names[axis], [each[axis] for each in self.space.axes]
        if (
            type(given) in PLAIN_NUMBERS
            and lower <= given <= upper
            and not (is_whole and given % 1)
        ):
            return np.array(given, float)
        refuse_units_and_masks(given, name)
        raw = np.asarray(given)
        if raw.dtype.kind not in "biufO":
            raise TypeError(f"{name} must be a real number or an array of them, not {given!r:.60}.")
        values = raw.astype(float, copy=False)
        is_inside = lower <= values.min(initial=upper) and values.max(initial=lower) <= upper
        if is_inside and not is_whole:
            return values
        kind = raw.dtype.type if raw.dtype.kind == "f" else float  # float32 rounds the ends too
        is_right = (kind(lower) <= values) & (values <= kind(upper))
        for index in np.argwhere(~is_right | (is_whole & (values % 1 > 0)))[:1].tolist():
            raise ValueError(
                f"{name}{index or ''} is {values[tuple(index)]:.15g}, but must be "
                f"{'a whole number ' * is_whole}from {lower:.15g} to {upper:.15g}. Change "
                "the value, or make a sampler with another range in given=."
            )
        return values.clip(lower, upper)

    def placed(self, u: NDArray[Any], values: Any, undo: bool = False) -> NDArray[Any]:
        """The columns x that the variables u stand for, at these values; or the other way round."""
        rows, x = np.transpose(values), u.astype(float)
        for axis, is_whole in enumerate(self.variables.discrete):
            limits = [self.limits.get((axis, side)) for side in (0, 1)]
            lower, upper = (limit and limit.replay(rows) for limit in limits)
            origin, unit = _frame(lower, upper)
            for i in np.flatnonzero(~(np.isfinite(origin) & (unit > 0 - is_whole)))[:1]:
                raise ValueError(f"The domain is empty or NaN for {self.show(rows[i])}.")
            if not is_whole:
                x[axis] = (x[axis] - origin) / unit if undo else origin + unit * x[axis]
        return x

    def show(self, lower: Any, upper: Any = None) -> str:
        """Some values, or ranges of them, for a message."""
        ranges = zip(self.names, lower, lower if upper is None else upper, strict=True)
        return ", ".join(
            f"{name} = {show(a)}" if show(a) == show(b) else f"{name} from {show(a)} to {show(b)}"
            for name, a, b in ranges
        )


def _ranges(given: Any) -> tuple[list[str], FloatArray, list[bool]]:
    """The names, their ranges, and whether each was given in whole numbers."""
    typed = dict(given) if isinstance(given, Mapping) else {}
    pairs = {n: sorted([r[0], r[-1]]) if type(r) is range and r else r for n, r in typed.items()}
    for name, pair in pairs.items() or [("k", None)]:
        refuse_units_and_masks(pair, name)
        lower, upper = as_ends(pair) if np.asarray(pair, object).shape == (2,) else (0, 0)
        if not -np.inf < lower < upper < np.inf:
            raise ValueError(
                "given maps each parameter to its finite range, with the lower end below the "
                f'upper, as in {{"{name}": (0.1, 5)}}, not {typed.get(name, given)!r:.60}. '
                "The values themselves go to `sample`."
            )
    ends = np.array(list(map(as_ends, pairs.values())))
    return list(pairs), ends, [np.asarray(pair).dtype.kind == "i" for pair in pairs.values()]


def _arguments(function: Any) -> Mapping[str, inspect.Parameter]:
    is_readable = callable(function) and not isinstance(function, np.ufunc)
    return (
        inspect.signature(getattr(function, "pyfunc", function)).parameters if is_readable else {}
    )


def _takes(function: Any, name: str) -> bool:
    """Whether a function takes an argument by this keyword."""
    return any(a.name == name or a.kind is a.VAR_KEYWORD for a in _arguments(function).values())


def _by_name(function: Any, names: list[str]) -> Callable[..., Any]:
    """The function, made to take the values of all the parameters, and then its variables."""
    taken = {name: i for i, name in enumerate(names) if _takes(function, name)}
    in_order = [a.name for a in _arguments(function).values() if a.kind < a.VAR_POSITIONAL]
    # Any variable that comes after a parameter has to be named too.
    first = min((i for i, name in enumerate(in_order) if name in taken), default=MOST_AXES)
    later = [name for name in in_order[first:] if name not in taken]

    def call(values: Any, *x: Any) -> Any:
        options = {name: values[i] for name, i in taken.items()}
        return follow(function)(*x[:first], **options, **dict(zip(later, x[first:], strict=False)))

    return call


def _frame(lower: Any, upper: Any) -> tuple[Any, Any]:
    """The origin and the unit of a variable between two ends, either of which may be None."""
    if lower is None:
        return 0.0 if upper is None else upper, 1.0
    return lower, 1.0 if upper is None else upper - lower


def _joint(source: Source, names: list[str], variables: Space, limits: Any, moving: Any) -> Source:
    given, d, whole = source.distribution, variables.d, variables.discrete.tolist()
    function = (
        getattr(given.source, "logpmf" if given.discrete else "logpdf") if given else source.given
    )
    call, has_axes = _by_name(function, [] if given else names), bool(variables.event_shape)
    takes_a_point = d > 1 and (bool(given) or len(_arguments(function).keys() - names) < d)

    def joint(*point: Any) -> Any:
        x, values = list(point[:d]), point[d:]
        for axis in range(d if moving else 0):
            ends = moving(values)[axis] if has_axes else moving(values)
            lower, upper = (ends[side] if (axis, side) in limits else None for side in (0, 1))
            if not whole[axis]:
                origin, unit = _frame(lower, upper)
                x[axis] = origin + unit * x[axis]
            elif (lower is not None and x[axis] < lower) or (upper is not None and x[axis] > upper):
                return -np.inf if source.is_log else 0.0
        return call(values, *([np.stack(x, axis=-1)] if takes_a_point else x))

    return Source(joint, source.is_log)


def _needed_whole(joint: Source, variables: Space, space: Space) -> BoolArray:
    """A range in whole numbers is of integers only if there is no density between them."""

    def has_density(is_moved: Any) -> bool:
        probes = variables.times(space).probes().astype(float)
        values = probes[:, variables.d :]
        values -= np.where(values > space.lower, 0.5, -0.5) * is_moved
        both = variables.times(as_space(space.domain, space.discrete & ~is_moved))
        try:
            values = Function(joint.given, both, probes)(probes)  # type: ignore[arg-type]
        except (TypeError, ValueError, LookupError):  # as math.comb and w[n] raise, on fractions
            return False
        return bool((as_logs(values, joint.is_log) > -np.inf).any())

    if not (space.has_integers and has_density(np.False_)):
        return np.zeros(space.d, bool)
    return space.discrete & [not has_density(axis) for axis in np.eye(space.d, dtype=bool)]
