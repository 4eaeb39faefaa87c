"""Estimates on boxes from a few values in each. A peak between those values can escape.

This is what ``prove=False`` uses in place of interval arithmetic, and what checks the c that is
given for a function that cannot be traced.
"""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rejlib.arrays import BoolArray, FloatArray
from rejlib.bounds.boxes import InBoxes
from rejlib.bounds.cells import INFINITE, Cells, Encloser, log_total
from rejlib.bounds.climbing import towards_peak
from rejlib.densities.density import FAINT, Density, Opaque
from rejlib.errors import DensityError
from rejlib.intervals import Enclosure, Interval
from rejlib.space import Boxes

CALL_COST = 10  # operations, as a guess at a function that cannot be seen into
DENORMAL = (-750, -700)  # the logs of floats that have lost digits to underflow
BULK = 30  # the bulk is where the mass is within this of its greatest, in logs
UNDERFLOW_DEPTH = 100  # this far under the peak, in logs, a zero may be an underflow
TOO_FINE = 1e-7  # NaN on a box narrower than this share of the bulk is 0/0 at a point
RATIO_ROUNDING = 2e-15  # of a difference of log-densities, relative to their size


class Searcher(Encloser):
    """It tries each box at its corners, at its centre, and at the points half way between."""

    proves, margin = False, 0.02  # for a smooth top that falls between the points

    def __init__(
        self,
        target: Density,
        proposal: Density | None,
        strategy: InBoxes,
        landmarks: Any,
        quick: bool,
    ) -> None:
        """The `landmarks` are points that its survey should not miss, even if it is `quick`."""
        super().__init__(target, proposal, strategy)
        space, d = self.space, self.space.d
        cuts, resolution = strategy.survey(target, landmarks, quick)
        self.status = (
            f"estimated by search, not proved: it can miss a peak narrower than {resolution}"
        )
        far = np.where(space.upper - space.lower == np.inf, strategy.furthest_searched, np.inf)
        self.space = replace(space, furthest=np.minimum(space.furthest, far))
        self.cost = CALL_COST * 3**d * target.function.dearness
        self._grid = np.array(list(itertools.product(range(3), repeat=d))).T
        self._first = self.space.grid(cuts)
        self._peak, self._too_fine = -np.inf, np.zeros((d, 1))
        self._find_bulk()

    def first_cells(self) -> Cells:
        return self(self._first)

    def __call__(self, boxes: Boxes) -> Cells:
        d, n = boxes.lower.shape
        stops = np.array([boxes.lower, self.space.centres(boxes), boxes.upper])
        x = stops[self._grid, np.arange(d)[:, None]]  # by axis, point of the grid, and box
        points = self.space.points(x.reshape(d, -1))
        logs = self.target(points)
        broken = ~(logs < np.inf)
        logs = np.where(broken, -np.inf, logs)
        log_f, blame = self._estimate(x, Interval(logs, logs), broken, self.target)
        has_extent = (self.space.width(boxes) > self._too_fine).all(axis=0)
        undefined = 1.0 * (broken.reshape(-1, n).all(axis=0) & has_extent)
        log_ratio = None
        if self.proposal:
            ratio = self._log_ratio(points, logs)
            singular = broken | (ratio.hi == np.inf)
            log_ratio, blame = self._estimate(
                x, ratio, singular, lambda x: self._log_ratio(x, self.target(x)).lo
            )
        cells = self.level_cells(boxes, Interval(undefined, undefined), log_f, log_ratio)
        return cells._replace(blame=blame if self.strategy.thrifty else None)

    def _estimate(
        self, x: FloatArray, values: Interval, singular: BoolArray, function: Callable[[Any], Any]
    ) -> tuple[Enclosure, FloatArray]:
        """From a function's values on each box's grid: likely bounds, and each axis's blame."""
        d, count = self._grid.shape
        seen, singular = values.lo.reshape(count, -1), singular.reshape(count, -1)
        best, each = seen.argmax(axis=0), np.arange(seen.shape[1])
        least, most = seen.min(axis=0), seen[best, each]
        # Between the points, let it climb as far again as it was seen to vary.
        top = most + np.log1p(-np.expm1(np.fmin(least - most, 0)))
        # The three points through the best one, by place, axis and box.
        strides = 3 ** np.arange(d)[::-1, None]
        rows = best + (np.arange(3)[:, None, None] - self._grid[:, best]) * strides
        blame = np.fmax(most - seen[rows, each].min(axis=0), 0)
        # A ridge can pass between the points. Look where a parabola through them peaks.
        place = (1 + towards_peak(*seen[rows, each])) / 2
        axis, box = np.nonzero((place > 0) & (place < 1))
        if len(box):
            first, last = x[:, rows[0, axis, box], box], x[:, rows[2, axis, box], box]
            peaks = np.minimum(first + (last - first) * place[axis, box], last)
            found = function(self.space.points(self.space.rounded(peaks)))
            np.add.at(top, box, np.fmax(found - most[box], 0))
        top[singular.any(axis=0) & ~singular.all(axis=0)] = np.inf  # a pole, or 0/0: close in on it
        anchors = [int(share * (count - 1)) for share in self.strategy.anchor_shares]
        at = Interval(seen[anchors], values.hi.reshape(count, -1)[anchors])
        return Enclosure(Interval(least, top), at), blame

    def _log_ratio(self, x: Any, log_f: FloatArray) -> Interval:
        """log f - log g, give or take its rounding; unknown where either has underflowed."""
        proposal: Any = self.proposal
        log_g = proposal.anywhere(x)
        lower, upper = proposal.distribution.support or (-np.inf, np.inf)
        columns = self.space.columns(x)
        is_supported = ((lower <= columns) & (columns <= upper)).all(axis=0)
        underflowed = (log_f == -np.inf) | (log_g == -np.inf) & is_supported
        for logs in (log_f, log_g):
            underflowed |= (DENORMAL[0] < logs) & (logs < DENORMAL[1])
        ratio = np.minimum(log_f - log_g, 2 * INFINITE)
        error = RATIO_ROUNDING * np.nan_to_num(np.abs(log_f) + np.abs(log_g), posinf=0)
        unknown = np.isnan(ratio) | (underflowed & (log_f < self._peak - UNDERFLOW_DEPTH))
        return Interval(
            np.where(unknown, -np.inf, ratio - error),
            np.where(unknown | (ratio > INFINITE), np.inf, ratio + error),
        )

    def _find_bulk(self) -> None:
        """Learn where the mass is, so as to tell a harmless overflow from a fault."""
        x = self.space.points(self.space.centres(self._first))
        log_f = self.target(x)
        known = np.isfinite(log_f)
        if not known.any():
            return
        self._peak = log_f[known].max()
        if DENORMAL[0] < self._peak < DENORMAL[1] + BULK and not self.target.is_log:
            raise DensityError("The density underflows everywhere. Pass its log as logpdf=.")
        log_mass = np.where(known, log_f, -np.inf) + self.space.log_volume(self._first)
        lower, upper = self._first.chosen(log_mass > log_mass.max() - BULK)
        lower, upper = lower.min(axis=1, keepdims=True), upper.max(axis=1, keepdims=True)
        self._too_fine = TOO_FINE * self.space.width(self._first.chosen([log_mass.argmax()]))
        if isinstance(self.target, Opaque):
            if self.space.d == 1:
                _refuse_overflow(self.target, x, log_mass)
            bulk = Boxes(lower - (upper - lower), upper + (upper - lower))
            self.target = self.target.changed(bulk=bulk)


def _refuse_overflow(target: Opaque, x: Any, log_mass: FloatArray) -> None:
    """Raise if the points of a line would take an overflow for the end of the target."""
    known = np.flatnonzero(log_mass > -np.inf)
    for last, beyond in ((known[0], known[0] - 1), (known[-1], known[-1] + 1)):
        has_mass = log_mass[last] > log_total(log_mass) - FAINT and 0 <= beyond < len(x)
        if has_mass and target.overflows_at(x[beyond]):
            raise DensityError(
                f"The density overflows at x = {x[beyond]:.3g}, where it still has mass. Check "
                "that its mass is finite; then pass its log as logpdf=, or a finite domain."
            )
