"""Boxes with bounds on them, and the one loop that splits those whose bounds are too loose.

This is branch and bound. The mass of the target and the supremum of f/g are both found by it, and
differ only in their plan of which boxes to split.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rejlib.arrays import BoolArray, FloatArray, IndexArray, Report
from rejlib.densities.density import Density
from rejlib.intervals import LOG_ZERO, Enclosure, Interval, by_field
from rejlib.space import Boxes, Space

if TYPE_CHECKING:
    from rejlib.bounds.boxes import InBoxes

INFINITE = 1e250  # a logarithm above this is that of a division by zero, or of an overflow
MAX_VARIABLES = 6  # with more, no number of boxes that fits in memory keeps a useful share
MAX_CELLS = 131_072
MAX_WORK = 4e7  # cells times the formula's operations for each point,
COSTLY_CELLS = 2_048  # but even the costliest formula is allowed this many
HOPELESS = np.log(1e3)  # steps with this much more area than seems to be under the target
MAX_ROUNDS = 100  # for each variable
POINT_LIKE = 16  # floats across, or fewer: NaN on such a box is 0/0 at a point, and no fault
EVEN_CUT = 3  # a box is cut evenly if its bound is within this of its centre, in logs
OUTLIERS = 1 / 8  # of the boxes at each end of an axis, which do not count towards its spread
VAST, FAR_TOO_HIGH = 2, 300  # e-folds across a box, and of its step's area over the mass
NO_JUMP = 30  # a bound this far above the centre, in logs, is loose and not at a jump
LOG_DOUBTFUL = np.log(1e-12)  # of the mass: a box with less is not searched for a negative patch,
MOST_DOUBTFUL = 64  # and nor are more than this many, which are a loose bound and not a patch

REPORT: ContextVar[Report] = ContextVar("report", default=None)  # is told of each batch of boxes


class Cells(NamedTuple):
    """Boxes, and what is known on each. In every array the last index chooses the box."""

    boxes: Boxes
    room: IndexArray  # the most pieces that it can be cut into, along each axis
    log_volume: FloatArray
    log_f: Enclosure
    undefined: Interval  # whether f is NaN or negative: `lo` throughout, `hi` perhaps
    log_height: Interval  # of a step under f, and of one over it, at the box's centre
    log_area: Interval  # under those steps, so bounds on the mass
    log_likely_area: FloatArray  # not a bound: the mass if f is as low as its lowest anchor
    log_ratio: Enclosure | None = None  # of f to the proposal, if there is one
    tilt: FloatArray | None = None  # how far both steps rise across the box, in logs, on each axis
    blame: FloatArray | None = None  # how much each axis adds to the looseness of the bounds

    @property
    def size(self) -> int:
        return len(self.log_volume)

    @property
    def log_likely_mass(self) -> float:
        return log_total(self.log_likely_area)

    @property
    def log_slack(self) -> FloatArray:
        """The area between the two steps on each box."""
        least, most = self.log_area.lo, self.log_area.hi
        return np.fmax(most + np.log1p(-np.exp(least - most)), -np.inf)

    def slivers(self, space: Space) -> BoolArray:
        """The boxes that are as thin as floats allow, on some real axis."""
        return ((self.room == 1) & ~space.discrete[:, None]).any(axis=0)

    def chosen(self, which: Any) -> "Cells":
        return by_field(lambda field: field[..., which], self)


class Encloser(ABC):
    """Bounds the target on boxes, and its ratio to the proposal if there is one.

    Its `target` is as darts should be judged by it, given what the bounds have shown so far.
    """

    proves = True  # whether the bounds are certain
    status = "proved"  # that, in words
    margin = 0.0  # how far an envelope should be raised over the bounds, in logs
    cost = 1  # the operations that one point takes
    calls = 0  # of NumPy, so far

    def __init__(self, target: Density, proposal: Density | None, strategy: "InBoxes") -> None:
        self.target, self.proposal, self.strategy = target, proposal, strategy
        self.space = target.space

    @abstractmethod
    def __call__(self, boxes: Boxes) -> Cells:
        """The boxes with their bounds."""

    @abstractmethod
    def first_cells(self) -> Cells:
        """Boxes that cover the space, to start from."""

    @property
    def limit(self) -> int:
        """The most boxes that may be spent on a formula of this cost."""
        return int(min(max(MAX_WORK / max(self.cost, 1), COSTLY_CELLS), MAX_CELLS))

    def worst_share(self, shares: FloatArray, boxes: Boxes) -> float:
        """The most that any one density loses, if the boxes lose these shares of the mass."""
        return float(shares.sum())

    def level_cells(
        self, boxes: Boxes, undefined: Interval, log_f: Enclosure, log_ratio: Any = None
    ) -> Cells:
        """The record of these bounds, with level steps."""
        log_volume = self.space.log_volume(boxes)
        is_empty = (log_f.over.hi <= LOG_ZERO) | (undefined.lo > 0)
        height = Interval(
            np.where(is_empty | (undefined.hi > 0), -np.inf, log_f.over.lo),
            np.where(is_empty, -np.inf, log_f.over.hi),
        )
        area = Interval(height.lo + log_volume, height.hi + log_volume)
        lowest = log_f.at.lo.min(axis=0)
        likely = np.where(is_empty | (lowest > INFINITE), -np.inf, lowest) + log_volume
        if report := REPORT.get():
            report(len(log_volume))
        room = self.space.room(boxes)
        return Cells(boxes, room, log_volume, log_f, undefined, height, area, likely, log_ratio)


Plan = Callable[[Cells], Any]


def refine(
    enclose: Callable[[Boxes], Cells], cells: Cells, space: Space, plan: Plan, cuts: Any = None
) -> Cells:
    """Split boxes until `plan`, which says how many pieces to make of each, says just one.

    A box of no pieces is dropped. They are cut by blame, unless another function gives the `cuts`.
    """
    for _ in range(MAX_ROUNDS * space.d):
        pieces = plan(cells)
        chosen = ((pieces > 1) & (cells.room.max(axis=0) > 1)).nonzero()[0]
        if not len(chosen):
            break
        axis, scale = (cuts or cuts_by_blame)(cells, chosen, space)
        counts = np.minimum(pieces[chosen], cells.room[axis, chosen])
        boxes, parent = space.split(cells.boxes.chosen(chosen), counts, axis, scale)
        cells = _replaced(cells, chosen[parent], enclose(boxes), pieces > 0)
    return cells


def cuts_by_blame(cells: Cells, chosen: IndexArray, space: Space) -> tuple[Any, Any]:
    """For each chosen box, the axis that is most to blame, and the scale on which f changes."""
    if cells.blame is None:
        return 0, 0
    lower, upper = cells.boxes.chosen(chosen)
    blame = np.where(cells.room[:, chosen] > 1, cells.blame[:, chosen], -1)
    # At a jump several axes are infinitely to blame. Then keep the boxes from growing thin.
    outliers = int(OUTLIERS * len(chosen))
    spread = np.sort(upper)[:, -1 - outliers] - np.sort(lower)[:, outliers]
    relative_width = (upper - lower) / np.maximum(spread, space.nearest)[:, None]
    # Over decades of an endless range, slopes overstate. Any blame that could be the cause ties.
    size, each = np.maximum(-lower, upper), np.arange(len(chosen))
    folds = np.log(size / np.maximum(np.maximum(lower, -upper), space.nearest))
    folds *= (space.upper - space.lower == np.inf)[:, None]
    excess = cells.log_area.hi[chosen] - cells.log_likely_mass
    is_vast = (folds > VAST).any(axis=0) & (excess > FAR_TOO_HIGH)
    centre = cells.log_f.at.lo[:, chosen].min(axis=0)
    rise = cells.log_f.over.hi[chosen] - centre
    is_vast |= (np.isinf(blame) & (folds > 0)).all(axis=0) & (centre > LOG_ZERO) & (rise > NO_JUMP)
    tied = np.minimum(blame, np.where(is_vast, excess, np.inf))
    axis = np.where(
        tied == tied.max(axis=0), np.where(is_vast, folds, relative_width), -np.inf
    ).argmax(axis=0)
    # About a peak, the blame grows as the square of the width.
    scale = size[axis, each] / np.sqrt(
        np.where(rise < EVEN_CUT, 0, np.maximum(blame[axis, each], 0)) + 1 / EVEN_CUT
    )
    return axis, np.maximum(scale, space.nearest)


def _replaced(cells: Cells, parent: IndexArray, children: Cells, kept: BoolArray) -> Cells:
    """Put the children in their parents' places, so that the cells of a line stay in order."""
    counts = np.bincount(parent, minlength=cells.size)
    order = np.repeat(np.arange(cells.size), np.maximum(counts, kept))
    order[(counts > 0)[order]] = cells.size + np.arange(len(parent))
    return by_field(lambda *both: np.concatenate(both, -1).take(order, -1), cells, children)


def log_total(logs: FloatArray) -> float:
    """The log of a sum, from the logs of its terms."""
    top = float(logs.max(initial=-np.inf))
    return top + float(np.log(np.exp(logs - top).sum())) if np.isfinite(top) else top


def refuse_undefined(cells: Cells, encloser: Encloser) -> None:
    """Raise if the target is negative or NaN on a whole box, and name the plainest such place."""
    if not cells.undefined.lo.any():
        return
    space = encloser.space
    has_extent = ((cells.room > POINT_LIKE) | space.discrete[:, None]).all(axis=0)
    if len(faulty := ((cells.undefined.lo > 0) & has_extent).nonzero()[0]):
        centres = space.centres(cells.boxes.chosen(faulty))
        oddness = np.abs(np.log(np.abs(centres) + space.discrete[:, None])).sum(axis=0)
        plainest = (cells.log_volume[faulty] - 2 * oddness).argmax()  # wide, and of a size near 1
        raise encloser.target.complaint(space.points(centres)[plainest])


def no_mass(encloser: Encloser) -> ValueError:
    """The error for a target that is zero wherever it was bounded."""
    hint = (
        " A search can miss a narrow peak: give a domain around it. If the density underflows, "
        "pass its log as logpdf=; if it is of integers, pass discrete=True."
    )
    return ValueError(
        f"The density is zero everywhere on {encloser.space}, so there is nothing to draw."
        + hint * (not encloser.proves)
    )


def doubtful(cells: Cells, log_mass: float) -> BoolArray:
    """The boxes that might hide a negative or NaN patch, if they are few enough to chase."""
    found: BoolArray = (cells.undefined.hi > 0) & (cells.log_area.hi > log_mass + LOG_DOUBTFUL)
    return found & (np.count_nonzero(found) <= MOST_DOUBTFUL)
