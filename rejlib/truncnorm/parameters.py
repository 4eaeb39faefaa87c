"""The caller's parameters, checked, and one standard form for them all: x = mode + step·y.

Let the mode be d standard deviations from `loc`, and λ = (d + √(d² + 4))/2 be the rate of the
exponential that covers that tail most tightly (Robert 1995). With t = 1/λ and step = t·scale,
and since d = λ - t, the density of the offset y is

    f(y) = exp(-(1 - t²)·|y| - t²·y²/2),    -left <= y <= right.

That is a standard normal when the interval holds `loc` (t = 1), and tends to a standard
exponential far out (t = 0). Nothing in it is large, so nothing cancels. A right tail has
left = 0, a left tail has right = 0, and the |y| makes them one case.
"""

import reprlib
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from rejlib.arrays import Size, as_shape, refuse_units_and_masks

# A NumPy scalar where all the elements agree, else an array. The same formulas serve both, and
# scalar arithmetic is what makes a single draw fast.
Values: TypeAlias = Any
Record = TypeVar("Record", bound=tuple[Values, ...])
Method: TypeAlias = Literal["auto", "naive", "box", "exponential", "piecewise", "inverse"]
METHODS = get_args(Method)

HUGE = 1e290  # any smaller scale is lost in rounding at the largest float, so cannot overflow it
END = 40  # standard deviations, beyond which the normal's mass is under the smallest float
FLAT = 1e20  # with a step of this many widths, f is constant to the last bit
POINT = 1e-100  # the width given to lower == upper, which then needs no case of its own
SMALLEST = np.finfo(np.float64).smallest_subnormal
GAUSS_LEGENDRE = np.polynomial.legendre.leggauss(28)  # enough nodes for 14 digits
EXPONENTIAL_END, NORMAL_END = 45, 11.25  # f is under 1e-17 beyond these, at t = 0 and t = 1


class Standard(NamedTuple):
    """The distribution of the offset y from the mode."""

    t: Values
    left: Values
    right: Values

    @property
    def distance(self) -> Values:
        """d: how many standard deviations the mode is from `loc`."""
        return 1 / self.t - self.t

    @property
    def width(self) -> Values:
        """The length of the interval, in steps."""
        return self.left + self.right

    def log_density(self, y: Values) -> Values:
        """log f(y), which is 0 at the mode."""
        t_squared, away = self.t * self.t, abs(y)
        return away * (t_squared - 1 - t_squared / 2 * away)

    def mass(self) -> Values:
        """The integral of f, to about 14 digits.

        A difference of normal CDFs cancels on narrow intervals; Gauss-Legendre quadrature does not.
        """
        end = 1 / ((1 - self.t) / EXPONENTIAL_END + self.t / NORMAL_END)
        total = 0.0
        for side in (self.left, self.right):
            half = np.minimum(side, end) / 2
            for node, weight in zip(*GAUSS_LEGENDRE, strict=True):
                total += weight * half * np.exp(self.log_density(half * (1 + node)))
        return total


class Parameters(NamedTuple):
    """Bounds, mean and standard deviation, in the data's units and not yet broadcast."""

    lower: Values
    upper: Values
    loc: Values
    scale: Values

    @property
    def mode(self) -> Values:
        """The most likely point: `loc`, or the bound nearest to it."""
        return clip(self.loc, self.lower, self.upper)

    def bounds_from(self, origin: Values, step: Values) -> tuple[Values, Values]:
        """The bounds, in steps from `origin`. A side with none stays a scalar, which is quicker."""
        lower, upper = self.lower, self.upper
        a = (lower - origin) / step if lower.ndim or lower > -np.inf else lower
        b = (upper - origin) / step if upper.ndim or upper < np.inf else upper
        return a, b

    def in_data_units(self, y: Values, origin: Values, step: Values) -> Values:
        """origin + step·y, overwriting y. Only rounding can take it past a bound."""
        y *= step
        y += origin
        return clip(y, self.lower, self.upper, y if y.ndim else None)

    def shape(self, size: Size = None) -> tuple[int, ...]:
        """The shape of the result, by NumPy's rules for ``size``."""
        try:
            shape = np.broadcast(*self).shape
        except ValueError:
            shapes = ", ".join(f"{name} {value.shape}" for name, value in self._asdict().items())
            raise ValueError(f"The shapes do not broadcast together: {shapes}.") from None
        if size is None:
            return shape
        wanted = as_shape(size)
        pairs = zip(reversed(shape), reversed(wanted), strict=False)
        if len(shape) > len(wanted) or any(have not in (1, want) for have, want in pairs):
            raise ValueError(
                f"The parameters have shape {shape}, which does not broadcast to size {wanted}. "
                f"Leave size out for one draw each, or use size={(*wanted, *shape)}."
            )
        return wanted

    def first(self, where: Values) -> str:
        """Name the first element at which `where` is true, for an error message."""
        where, *columns = np.broadcast_arrays(where, *self)
        index = np.unravel_index(where.argmax(), where.shape)
        values = ", ".join(f"{k} = {v[index]}" for k, v in zip(self._fields, columns, strict=True))
        return f"element [{', '.join(map(str, index))}] ({values})" if index else values


def standardise(given: Parameters) -> tuple[Values, Values, Standard]:
    """The mode, the step, and the distribution of (x - mode) / step."""
    lower, upper, loc, scale = given
    mode = given.mode
    half = abs(0.5 * mode - 0.5 * loc) / scale  # d/2, halved first so that it cannot overflow
    t = 1 / (half + np.minimum(np.sqrt(half * half + 1), half + 1))  # hypot, at a tenth of the cost
    step = clip(t * scale, SMALLEST, FLAT * (upper - lower) + SMALLEST)
    a, b = given.bounds_from(mode, step)
    return mode, step, Standard(t, -a, b + POINT)


def checked(
    values: Sequence[ArrayLike], method: Method, size: Size = None
) -> tuple[Parameters, tuple[int, ...]]:
    """The parameters as floats and the result's shape, or an error naming the first bad element."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(map(repr, METHODS))}, not {method!r}.")
    lower, upper, loc, scale = given = Parameters(*map(as_floats, values, Parameters._fields))
    shape = given.shape(size)
    rules = {  # and where each holds: NaN passes none of them
        "lower must be a number or -np.inf": lower < np.inf,
        "upper must be a number or np.inf": upper > -np.inf,
        "lower must not be above upper": lower <= upper,
        "loc must be finite": np.isfinite(loc),
        "scale must be positive and finite": (scale > 0) & (scale < np.inf),
    }
    if not everywhere(scale < HUGE):
        fits = np.isfinite(upper - lower) | np.isfinite(abs(given.mode) + END * scale)
        rules["The draws could overflow float64, so use larger units"] = fits
    if not all(map(everywhere, rules.values())):
        holds = np.stack(np.broadcast_arrays(*rules.values()))
        bad = ~holds.all(axis=0)
        broken = holds.reshape(len(rules), -1)[:, bad.argmax()].argmin()
        raise ValueError(f"{list(rules)[broken]}: got {given.first(bad)}.")
    return given, shape


def as_floats(value: ArrayLike, name: str) -> Values:
    """A float64 scalar, or a C-ordered array so that layout cannot change the draws."""
    if type(value) is float or type(value) is int:  # small calls cannot wait for the rest
        return np.float64(value)
    refuse_units_and_masks(value, name)
    array = np.asarray(value)
    if array.dtype.kind not in "biufO" or value is None:
        raise TypeError(
            f"{name} must be real numbers (np.inf for no bound), not {reprlib.repr(value)}."
        )
    return array.astype(np.float64, order="C", copy=False)[()]


def at(record: Record, places: Values) -> Record:
    """The same record, for some of its elements."""
    return type(record)(*[field[places] if field.ndim else field for field in record])


def clip(x: Values, low: Values, high: Values, out: Values = None) -> Values:
    """Like ``np.clip``, in the form that is several times faster for each kind of argument."""
    if low.ndim or high.ndim:
        return np.minimum(np.maximum(x, low), high, out=out)
    return x.clip(low, high, out) if x.ndim else min(max(x, low), high)


def everywhere(holds: Values) -> bool:
    """Like ``holds.all()``, which is slow on scalars and short arrays."""
    return bool(np.count_nonzero(holds) == holds.size if holds.ndim else holds)
