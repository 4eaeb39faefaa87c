"""Bounds that cannot miss anything: by interval arithmetic, or on integers by a list."""

from functools import partial

import numpy as np

from rejlib.arrays import BoolArray, FloatArray
from rejlib.bounds.boxes import InBoxes
from rejlib.bounds.cells import INFINITE, Cells, Encloser
from rejlib.densities.density import Density, Listed, Traced
from rejlib.intervals import Enclosure, Formula, Interval, by_field
from rejlib.space import Boxes, log_mean_height

BLURRED = 1e-6  # a value with a greater relative error than this has lost its digits
FLOAT_ERROR = 5e-4  # in log f, that darts can bear: the accept test allows twice as much
NO_MASS = -1e6  # where log f is lower, a blurred ratio is not worth a second try
FAR_OUT = 1e100  # here a lone blurred value is an overflow, and not a pole
TILT_ROUNDING = 1e-12  # covers the few roundings in a tilted step, relative to its height
RATIO_ROUNDING = 1e-13  # of the proposal's log-density at a listed point, relative to its size


class Prover(Encloser):
    """Where boxes are dear it also tilts the steps, whose slack then falls as the width squared."""

    target: Traced

    def __init__(
        self, target: Traced, proposal: Traced | None, formula: Formula, strategy: InBoxes
    ) -> None:
        """The `formula` is the target's, and its difference from the proposal's."""
        super().__init__(target, proposal, strategy)
        self._formula, self.cost = formula, formula.cost
        self._tilts = strategy.thrifty and not proposal and not self.space.discrete.all()

    def first_cells(self) -> Cells:
        cuts = self.strategy.first_cuts()
        if self.strategy.thrifty:  # slivers would multiply all later work
            cells = self(self.space.grid(cuts, slivers=False))
            if ((cells.log_ratio or cells.log_f).over.hi < INFINITE).all():
                return cells
        return self(self.space.grid(cuts, self.strategy.may_have_poles))

    def __call__(self, boxes: Boxes) -> Cells:
        anchors = self.strategy.anchors(boxes)
        enclose = partial(self._formula.enclose, slopes=self.strategy.thrifty)
        bounds = enclose(*boxes, anchors)
        if (again := _overflowed(bounds, anchors)).any():
            careful = enclose(*boxes.chosen(again), anchors[..., again], careful=True)
            bounds = by_field(lambda usual, new: _patched(usual, again, new), bounds, careful)
            if not self.target.careful and self._floats_fail(careful, anchors[0][:, again]):
                self.target = self.target.changed(careful=True)
        self.calls = self._formula.calls
        *values, undefined = bounds  # log f, and then any log-ratio
        cells = self.level_cells(boxes, undefined.over, *[a._replace(slope=None) for a in values])
        return cells if values[-1].slope is None else self._with_slopes(cells, values[-1].slope)

    def _floats_fail(self, careful: list[Enclosure], x: FloatArray) -> bool:
        """Where the usual bounds lose their digits, floats may too, and darts need care."""
        near = (np.abs(x).max(axis=0) < FAR_OUT) & (careful[-1].over.hi == 0)
        at, value = careful[0].at[0, near], self.target(self.space.points(x[:, near]))
        slack = FLOAT_ERROR + BLURRED * np.abs(at.hi)
        is_right = (at.lo - slack <= value) & (value <= at.hi + slack)
        return not (is_right | (at.hi < NO_MASS) | (at.hi > INFINITE)).all()

    def _with_slopes(self, cells: Cells, slope: Interval) -> Cells:
        """Tilt each step by the middle slope, where that makes it smaller."""
        lower, upper = cells.boxes
        width = np.where(upper > lower, self.space.width(cells.boxes), 0)
        least, most = slope.lo * width, slope.hi * width
        tilt = np.clip((least + most) / 2, -self.strategy.most_tilt, self.strategy.most_tilt)
        tilt = np.where(np.isnan(tilt) | self.space.discrete[:, None] | (not self._tilts), 0, tilt)
        blame = np.fmax(np.maximum(most - tilt, tilt - least), 0)
        if not self._tilts:
            return cells._replace(blame=blame)

        # Less its tilt, f strays from the mean of its anchors by half the blame at most. The
        # centre is rounded to a float, and so is each draw.
        off_grid = np.maximum(slope.hi, -slope.lo) * 2 * np.spacing(np.maximum(upper, -lower))
        stray = (blame / 2 + np.where(self.space.discrete[:, None], 0, off_grid)).sum(axis=0)
        low, high = cells.log_f.at.lo.mean(axis=0), cells.log_f.at.hi.mean(axis=0)
        stray += TILT_ROUNDING * (1 + stray + np.abs(high))
        log_mean = log_mean_height(tilt)
        better = (high + stray + log_mean < cells.log_height.hi) & (cells.undefined.hi == 0)
        height = Interval(
            np.where(better, low - stray, cells.log_height.lo),
            np.where(better, high + stray, cells.log_height.hi),
        )
        log_size = cells.log_volume + np.where(better, log_mean, 0)
        return cells._replace(
            log_height=height,
            log_area=Interval(height.lo + log_size, height.hi + log_size),
            log_likely_area=np.where(better, low + log_size, cells.log_likely_area),
            tilt=tilt * better,
            blame=blame,
        )


class Lister(Encloser):
    """Each listed point is a box with exact bounds. A prover sees to any `rest`."""

    target: Listed

    def __init__(
        self, target: Listed, proposal: Density | None, rest: Prover | None, strategy: InBoxes
    ) -> None:
        super().__init__(target.changed(rest=rest and rest.target), proposal, strategy)
        self._rest, self.cost = rest, rest.cost if rest else 1

    def __call__(self, boxes: Boxes) -> Cells:
        assert self._rest, "a point is never split"
        cells = self._rest(boxes)
        self.target = self.target.changed(rest=self._rest.target)
        return cells

    def first_cells(self) -> Cells:
        points, (lower, upper) = self._points(), self.target.box
        if not self._rest:
            return points
        faces = np.hstack([lower, upper + 1])
        grid = self.space.grid(list(map(np.append, faces, self.strategy.first_cuts())))
        rest = self(grid.chosen(((grid.lower < lower) | (grid.upper > upper)).any(axis=0)))
        place = rest.boxes.lower[0].searchsorted(lower[0, 0])  # so that a line stays in order
        return by_field(
            lambda a, b: np.concatenate([a[..., :place], b, a[..., place:]], axis=-1), rest, points
        )

    def _points(self) -> Cells:
        x, logs, log_ratio = self.target.columns, self.target.logs, None

        def between(*ends: FloatArray) -> Enclosure:
            shape = len(self.strategy.anchor_shares), len(logs)
            return Enclosure(Interval(*ends), Interval(*[np.broadcast_to(a, shape) for a in ends]))

        if self.proposal:
            log_g = self.proposal.anywhere(self.space.points(x))
            ratio = np.where(logs > -np.inf, logs - log_g, -np.inf)
            error = RATIO_ROUNDING * np.nan_to_num(np.abs(log_g), posinf=0)
            log_ratio = between(np.minimum(ratio - error, 2 * INFINITE), ratio + error)
        never = Interval(*np.zeros((2, len(logs))))
        cells = self.level_cells(Boxes(x, x), never, between(logs, logs), log_ratio)
        return cells._replace(blame=np.zeros(x.shape) if self.strategy.thrifty else None)


def _overflowed(bounds: list[Enclosure], anchors: FloatArray) -> BoolArray:
    """The boxes to enclose again with care: any with a blurred anchor, unless all are at poles."""

    def blurred(at: Interval) -> BoolArray:
        return ~(at.hi - at.lo < BLURRED * (1 + np.abs(at.hi)))

    log_f, *log_ratios, _ = (each.at for each in bounds)
    lost = blurred(log_f) & (log_f.hi > -INFINITE)
    for log_ratio in log_ratios:
        lost |= blurred(log_ratio) & (log_f.hi > NO_MASS)
    touched = lost.any(axis=0)
    is_far = np.abs(anchors[..., touched]).max(initial=0) > FAR_OUT
    return touched & (is_far or lost.all(axis=0).any())


def _patched(array: FloatArray, places: BoolArray, values: FloatArray) -> FloatArray:
    array = array.astype(float)
    array[..., places] = values
    return array
