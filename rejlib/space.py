"""The space that is sampled, and the boxes that it is cut into.

Each axis is real or integer, with a range that may be infinite. A box on a line is called a cell.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rejlib.arrays import BoolArray, Domain, FloatArray, IndexArray, refuse_units_and_masks

# Boxes cover sizes from 1/FURTHEST to FURTHEST, and what lies outside them is a gap.
FURTHEST = 1e300
FURTHEST_OF_SEVERAL = 1e60  # a product of five such numbers is still a float
FURTHEST_INTEGER = 2.0**53 - 1  # floats hold every integer up to the next
LEAST_DECADES = 10  # that a domain near zero must span above the smallest size covered

# Distances from zero, and from each end of a line, at which its first cells meet. They are not
# round numbers, so that a cell is unlikely to have a pole at both ends.
_FAR = 10.0 ** np.array([20, 25, 30, 40, 55, 75, 100, 130, 170, 220, 280])
_LARGE = np.concatenate(
    [2.0 ** np.arange(1, 10), 4.0 ** np.arange(5, 10), 16.0 ** np.arange(5, 15)]
)
LADDER = 0.7390851 * np.concatenate([1 / _FAR[::-1], 1 / _LARGE[::-1], [1], _LARGE, _FAR])
_PROBES = np.array([0.53, 0.013, 0.971, 0.29, 0.79, 0.41, 0.67])  # unsorted, as real points are
PROBE_REACH = 10  # how far probes go into an infinite range


class Boxes(NamedTuple):
    """Closed boxes, by corners of shape (d, n). One that is to be split must not span 0."""

    lower: FloatArray
    upper: FloatArray

    def chosen(self, which: Any) -> "Boxes":
        return Boxes(self.lower[:, which], self.upper[:, which])


@dataclass(frozen=True, eq=False)
class Space:
    """Where the points are. Each array has an entry for each axis."""

    lower: FloatArray
    upper: FloatArray
    discrete: BoolArray
    event_shape: tuple[int, ...]  # the shape of one point: () for a single variable
    furthest: FloatArray  # the largest size that boxes cover
    numbered: FloatArray | None = None  # if the last axis numbers some points, then those

    @property
    def d(self) -> int:
        return len(self.lower)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int64 if self.discrete.all() else float)

    @cached_property
    def has_integers(self) -> bool:
        return bool(self.discrete.any())

    @property
    def count(self) -> float:
        """The number of its points, which is infinite unless all its variables are integers."""
        return float(np.prod(np.where(self.discrete, self.upper - self.lower + 1, np.inf)))

    @property
    def is_positive(self) -> bool:
        """Whether no variable can be negative."""
        return bool((self.lower >= 0).all())

    @property
    def nearest(self) -> float:
        """The width of the boxes beside zero, which are never split."""
        return 1 / (FURTHEST if self.d == 1 else FURTHEST_OF_SEVERAL)

    @property
    def domain(self) -> Domain | list[Domain]:
        """As the user would write it."""
        ranges = list(zip(self.lower.tolist(), self.upper.tolist(), strict=True))
        return ranges if self.event_shape else ranges[0]

    @cached_property
    def covered(self) -> Boxes:
        """The part that boxes cover, as one box."""
        lower, upper = np.maximum(self.lower, -self.furthest), np.minimum(self.upper, self.furthest)
        is_tiny = np.maximum(-lower, upper) < self.nearest * 10**LEAST_DECADES
        if ((lower >= upper + self.discrete) | is_tiny & ~self.discrete).any():
            raise ValueError(f"The domain {self} is too extreme for float64. Rescale x.")
        return Boxes(lower[:, None], upper[:, None])

    def __str__(self) -> str:
        def text(lower: float, upper: float, discrete: bool) -> str:
            return f"{'integers ' * discrete}({lower:.15g}, {upper:.15g})"

        return " × ".join(map(text, self.lower, self.upper, self.discrete.tolist()))

    def with_range(self, axis: int, lower: float, upper: float) -> "Space":
        """The same space with another range on one axis."""
        on_axis = np.arange(self.d) == axis
        lowers, uppers = np.where(on_axis, lower, self.lower), np.where(on_axis, upper, self.upper)
        return replace(self, lower=lowers, upper=uppers)

    def times(self, other: "Space") -> "Space":
        """The space with the axes of both."""
        ends = [np.append(self.lower, other.lower), np.append(self.upper, other.upper)]
        return as_space(np.transpose(ends), np.append(self.discrete, other.discrete))

    # Points. Users see shape (n, *event_shape); beside boxes they are columns, of shape (d, n).

    def points(self, columns: FloatArray) -> NDArray[Any]:
        if self.numbered is not None:
            return self.shown(columns).T
        return columns.T.reshape(-1, *self.event_shape).astype(self.dtype, copy=False)

    def shown(self, columns: FloatArray) -> FloatArray:
        """Columns as a message should give them."""
        if self.numbered is None:
            return columns
        return np.vstack([columns[:-1], self.numbered[:, columns[-1].astype(int)]])

    def columns(self, points: NDArray[Any]) -> NDArray[Any]:
        return points.reshape(len(points), self.d).T

    def rounded(self, columns: FloatArray) -> FloatArray:
        """The same columns, with each integer variable at its nearest whole number."""
        return np.where(self.discrete[:, None], columns.round(), columns)

    def excludes(self, points: NDArray[Any]) -> BoolArray | None:
        """Which points are outside; None, quickly, if there are none."""
        outside: Any = False
        for x, lower, upper, discrete in zip(self.columns(points), *self.axes, strict=True):
            if lower > -np.inf and len(x) and not x.min() >= lower:
                outside = outside | (x < lower)
            if upper < np.inf and len(x) and not x.max() <= upper:
                outside = outside | (x > upper)
            if discrete and x.dtype == float:
                outside = outside | (x != np.floor(x))
        return outside if outside is not False and outside.any() else None

    @cached_property
    def axes(self) -> list[list[Any]]:
        """The ends and the flags, as Python's own numbers."""
        return [self.lower.tolist(), self.upper.tolist(), self.discrete.tolist()]

    def probes(self) -> NDArray[Any]:
        """A few ordinary points, at which to try a function."""
        columns = []
        for axis, (lower, upper, discrete) in enumerate(zip(*self.axes, strict=True)):
            size = max([abs(end) for end in (lower, upper) if abs(end) < np.inf], default=0)
            reach = PROBE_REACH + (0 if discrete else size / PROBE_REACH)
            lower = lower if lower > -np.inf else min(upper, reach / 2) - reach
            upper = upper if upper < np.inf and not discrete else min(upper, lower + reach)
            share = np.roll(_PROBES, axis)
            x = lower * (1 - share) + upper * share
            columns.append(np.round(x) if discrete else x)
        return self.points(np.array(columns))

    # Boxes

    def width(self, boxes: Boxes) -> FloatArray:
        """The length along each real axis, and the count along each integer one."""
        return boxes.upper - boxes.lower + self.discrete[:, None]

    def log_volume(self, boxes: Boxes, tilt: FloatArray | None = None) -> FloatArray:
        """With a `tilt`, the area under a step that is 1 at the centre and whose log rises so."""
        logs = np.log(self.width(boxes))
        return logs.sum(axis=0) + (0 if tilt is None else log_mean_height(tilt))

    def edges(self, cells: Boxes) -> FloatArray:
        """Where the cells of a line meet, with its two ends."""
        return np.append(cells.lower, cells.upper[0, -1] + self.discrete[0])

    def room(self, boxes: Boxes) -> IndexArray:
        """The most pieces that each box can be cut into along each axis."""
        beside_zero = np.maximum(-boxes.lower, boxes.upper) <= self.nearest
        floats = np.where(beside_zero, 1, _rank(boxes.upper) - _rank(boxes.lower))
        if not self.has_integers:
            return floats
        counts = np.minimum(self.width(boxes), FURTHEST_INTEGER).astype(np.intp)
        return np.where(self.discrete[:, None], counts, floats)

    def centres(self, boxes: Boxes) -> FloatArray:
        half = (boxes.upper - boxes.lower) / 2
        return boxes.lower + np.where(self.discrete[:, None], np.floor(half), half)

    def grid(self, cuts: list[Any], slivers: Any = True) -> Boxes:
        """Cover the space with boxes, cutting each axis at zero and at its `cuts`.

        `slivers` adds the thinnest of boxes where poles are likely: beside zero, and at each end.
        It may have a flag for each axis.
        """
        lowers, uppers = [], []
        for axis, (first, last) in enumerate(np.hstack(self.covered).tolist()):
            places = np.asarray(cuts[axis], dtype=float)
            places = np.append(places[np.abs(places) > self.nearest], 0)
            if self.discrete[axis]:
                places, last = np.ceil(places), last + 1
            elif np.broadcast_to(slivers, self.d)[axis]:
                ends = [(self.lower[axis], last), (self.upper[axis], first)]
                beside = [np.nextafter(*way) for way in ends if way[0] and way[0] in (first, last)]
                places = np.concatenate([places, beside, [-self.nearest, self.nearest]])
            inside = np.unique(places[(first < places) & (places < last)])
            edges = np.concatenate([[first], inside, [last]]) + 0.0  # the sum turns -0 into 0
            lowers.append(edges[:-1])
            uppers.append(edges[1:] - self.discrete[axis])
        index = np.indices(list(map(len, lowers))).reshape(self.d, -1)
        return Boxes(*[np.array(list(map(np.take, ends, index))) for ends in (lowers, uppers)])

    def split(
        self, boxes: Boxes, pieces: IndexArray, axis: Any = 0, scale: Any = 0
    ) -> tuple[Boxes, IndexArray]:
        """Cut each box along its axis. Returns the pieces in order, and the box that each was in.

        The pieces hold equally many floats, so a narrow box is cut evenly and a wide one by powers.
        With a `scale`, that is so of |x| + scale: nothing much nearer to zero is cut off.
        """
        parent, ends = np.repeat(np.arange(len(pieces)), pieces), np.cumsum(pieces)
        place = np.arange(len(parent)) - (ends - pieces)[parent]
        each, axis = np.arange(len(pieces)), np.full(len(pieces), axis)
        discrete = self.discrete[axis]
        start, stop = boxes.lower[axis, each], boxes.upper[axis, each] + discrete
        # Most floats beside zero would round to it, so integers always have a scale.
        is_wide = np.maximum(-start, stop) > 2 * np.maximum(start, -stop)
        shift = np.copysign(np.maximum(scale, discrete / 2) * is_wide, start)
        first, last = _rank(start + shift), _rank(stop + shift)
        ranks = first[parent] + (((last - first) / pieces)[parent] * place).astype(np.int64)
        cuts = np.copysign(np.abs(ranks).view(float), ranks) - shift[parent]
        cuts = np.where(discrete[parent], cuts.round(), cuts)
        cuts = cuts.clip(start[parent], stop[parent]) + 0.0
        cuts[ends - pieces] = start
        tops = np.append(cuts[1:], 0)
        tops[ends - 1] = stop

        filled = (cuts < tops).nonzero()[0]
        parent = parent[filled]
        lower, upper = boxes.lower.take(parent, axis=1), boxes.upper.take(parent, axis=1)
        changed = axis[parent], np.arange(len(parent))
        lower[changed], upper[changed] = cuts[filled], tops[filled] - discrete[parent]
        return Boxes(lower, upper), parent


def log_mean_height(tilt: FloatArray) -> FloatArray:
    """The log of the mean of exp(tilt·(u - 1/2)), for u from 0 to 1 on each axis."""
    return (np.log(special.exprel(tilt)) - tilt / 2).sum(axis=0)


def _rank(x: FloatArray) -> IndexArray:
    """The position of each float among all floats, counting from zero."""
    rank = np.abs(x).view(np.int64)
    return np.where(x < 0, -rank, rank)


def as_space(domain: Any, discrete: Any = False, event_shape: Any = None) -> Space:
    """The space that a `domain` and `discrete` describe. With no domain, it has no ends."""
    refuse_units_and_masks(domain, "domain")
    if domain is None:
        shape = np.shape(discrete) if event_shape is None else tuple(event_shape)
        ends = np.full((int(np.prod(shape)), 2), [-np.inf, np.inf])
    else:
        ends = as_ends(domain)
        shape, ends = ends.shape[:-1], ends.reshape(-1, 2)
    flags = np.asarray(False if discrete is None else discrete)
    if flags.dtype.kind not in "bi" or flags.shape not in ((), (len(ends),)) or (flags >> 1).any():
        raise ValueError(
            f"discrete must be True, False, or one of those for each of the {len(ends)} "
            f"variables of the domain, not {discrete!r}."
        )
    flags = np.full(len(ends), flags, dtype=bool)
    for (lower, upper), is_integer in zip(ends.tolist(), flags, strict=True):
        if not (np.ceil(lower) <= np.floor(upper) if is_integer else lower < upper):
            if lower < upper:
                raise ValueError(f"domain = ({lower}, {upper}) is empty: it holds no integer.")
            fault = "reversed" if lower > upper else "empty" if lower == upper else "NaN"
            raise ValueError(
                f"domain = ({lower}, {upper}) is {fault}. Give (lower, upper), in order, for "
                "each variable."
            )
    lower, upper = np.where(flags, [np.ceil(ends[:, 0]), np.floor(ends[:, 1])], ends.T) + 0.0
    furthest = FURTHEST if len(ends) == 1 else FURTHEST_OF_SEVERAL
    return Space(lower, upper, flags, shape, np.where(flags, FURTHEST_INTEGER, furthest))


def as_ends(domain: Any) -> FloatArray:
    """Shape (2,) for one range, or (d, 2). None stands for an open end."""
    try:
        ends = np.array(domain, dtype=object)
        if ends.ndim in (1, 2) and ends.shape[-1] == 2 and ends.size:
            return np.where(np.equal(ends, np.array(None)), [-np.inf, np.inf], ends).astype(float)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(
        "domain must be two numbers, such as (0, 1) or (0, np.inf), or a list of such pairs with "
        f"one for each variable; not {domain!r:.80}. For ends that differ from draw to draw, make "
        "domain a function of a parameter, and pass given=."
    )
