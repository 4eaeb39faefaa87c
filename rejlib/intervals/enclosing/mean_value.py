"""Run a program on boxes, tightened by the mean-value form.

Plain interval arithmetic forgets that the two x's in ``x - x*x`` are the same number, and
overestimates in proportion to a box's width. Bounds on the slope repair that: f cannot get
further from its value at an anchor than slope times distance. That overestimate shrinks as the
square of the width. A cell on a line is anchored at both ends, so that it vanishes where the slope
has one sign; a box in several variables is anchored at its centre.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from rejlib.arrays import FloatArray
from rejlib.intervals.enclosing.interval import (
    EPSILON,
    ONE,
    TINY,
    ZERO,
    Interval,
    exactly,
    intersection,
    outward,
    pick,
)
from rejlib.intervals.enclosing.rules import RULES
from rejlib.intervals.primitives import HUGE, columns, either_way, total
from rejlib.intervals.tape import Program, Step, constant

Axes = list[int]
JUMPS = {operation for operation, rule in RULES.items() if not rule.slopes}


class Enclosure(NamedTuple):
    """Bounds on one quantity. In each field the last index chooses the box."""

    over: Interval  # every value that it takes on the box
    at: Interval  # its value at each anchor
    slope: Interval | None = None  # its slope along each axis, if that was asked for


@dataclass(eq=False, slots=True)
class Jet(Interval):
    """A step's value, in a row for each box and then for each anchor, with its slopes."""

    slope: Interval  # along each of the axes, on the boxes
    axes: Axes  # those that the step depends on


class IntervalProgram(Program):
    """A program that runs on boxes."""

    def at(self, points: FloatArray) -> list[Interval]:
        """Each result's enclosure at each row of `points`, as a column."""
        return self.run(exactly(points), _on_intervals, keep=True)

    def over(
        self, lower: FloatArray, upper: FloatArray, anchors: FloatArray, slopes: bool
    ) -> list[Enclosure]:
        """Each result's enclosure on boxes. All but the last may also report their `slopes`.

        The corners are (d, n), and the anchors (k, d, n).
        """
        d, n = lower.shape
        form = _MeanValueForm(lower, upper, anchors)
        with_slopes = len(self.results) - 1 if slopes else 0
        sloped = self.leading_to([*self._tightened, *self.results[:with_slopes]], stops=JUMPS)

        def interpret(i: int, step: Step, operands: list[Interval]) -> Interval:
            value = _on_intervals(i, step, operands)
            if not (i in sloped and self.varies[i]):
                return value
            slope = _slope(step, value[:n], operands, self._axes[i])
            if i in self._tightened:
                value = form.tightened(value, slope, self._axes[i])
            return Jet(value.lo, value.hi, slope, self._axes[i])

        def enclosure(result: Interval, with_slope: bool) -> Enclosure:
            value, slope = _filled(result, (len(x.lo), 1))[:, 0], None
            if with_slope:
                slope = _along(result.slope, result.axes, x.axes) if type(result) is Jet else ZERO
                slope = _filled(slope, (d, n, 1))[..., 0]
            return Enclosure(value[:n], value[form.rows], slope)

        x = Jet(
            np.minimum(np.concatenate([lower.T, form.points]), HUGE),
            np.maximum(np.concatenate([upper.T, form.points]), -HUGE),
            slope=ONE if d == 1 else exactly(np.eye(d)[:, None]),
            axes=self._axes[0],
        )
        results = self.run(x, interpret, keep=True)
        return [enclosure(result, i < with_slopes) for i, result in enumerate(results)]

    @cached_property
    def _axes(self) -> list[Axes]:
        """The variables that each step depends on."""
        axes = [list(range(self.variables))]
        for operation, operands, fixed in self.steps[1:]:
            used = [axis for operand in operands for axis in axes[operand]]
            if operation is columns and operands == (0,) and self.variables > 1:
                used = np.array(used)[fixed[0]].tolist()
            axes.append(sorted(set(used)))
        return axes

    @cached_property
    def _tightened(self) -> set[int]:
        """The steps that use a variable twice. In a run of additions, only the last is worth it."""
        tangled: set[int] = set()
        wanted = set(self.results)
        for i, (operation, operands, _) in enumerate(self.steps):
            varying = [a for a in operands if self.varies[a]]
            is_over_a_constant = operation is np.divide and operands[0] in varying
            scales = len(varying) == 1 and (operation is np.multiply or is_over_a_constant)
            linear = scales or operation in (np.add, np.subtract, np.negative, columns, total)
            if not linear:
                wanted.update(varying)
            overlap = sum(len(self._axes[a]) for a in varying) > len(self._axes[i])
            repeats = overlap and operation not in (*JUMPS, np.where, columns)
            if repeats or operation is total or (linear and tangled.intersection(varying)):
                tangled.add(i)
        return tangled & wanted


class _MeanValueForm:
    """Some boxes and their anchors. An anchor that two neighbours share is computed once."""

    def __init__(self, lower: FloatArray, upper: FloatArray, anchors: FloatArray) -> None:
        k, d, n = anchors.shape
        in_turn = np.stack(list(anchors), axis=-1).reshape(d, n * k)
        is_new = np.append(True, (in_turn[:, 1:] != in_turn[:, :-1]).any(axis=0))
        self.points = in_turn.compress(is_new, axis=1).T
        # Of a value, for each box's anchors. In any other layout, all later work is slower.
        self.rows = np.ascontiguousarray(n - 1 + is_new.cumsum().reshape(n, k).T)
        furthest = np.maximum(upper - anchors[0], anchors[-1] - lower)[..., None]
        # With enough to cover that subtraction, the products with slopes, and their sum.
        self._reach = np.where(furthest > 0, furthest * (1 + (d + 3) * EPSILON) + TINY, 0.0)

    def tightened(self, value: Interval, slope: Interval, axes: Axes) -> Interval:
        """The value, kept to what it can reach up from the first anchor and down from the last."""
        k, n = self.rows.shape
        first, last = value[self.rows[0]], value[self.rows[-1]]
        if k == 1:  # from the centre, it may go either way
            rise = fall = self._travel(np.maximum(slope.hi, -slope.lo), axes)
        else:
            rise, fall = self._travel(slope.hi, axes), self._travel(-slope.lo, axes)
        least = np.maximum(first.lo - fall, last.lo - rise)
        most = np.minimum(first.hi + rise, last.hi + fall)
        tight = intersection(value[:n], outward(least, most))
        return Interval(
            np.concatenate([tight.lo, value.lo[n:]]), np.concatenate([tight.hi, value.hi[n:]])
        )

    def _travel(self, slope: FloatArray, axes: Axes) -> FloatArray:
        travel = np.fmax(slope * self._reach[axes], 0)  # no distance at any slope is 0
        return np.where(slope > 0, travel + TINY, 0.0).sum(axis=0)


def _along(slope: Interval, known: Axes, wanted: Axes) -> Interval:
    """Slopes along the `wanted` axes, from those along the `known`. Any other is zero."""
    if known == wanted:
        return slope
    slope = _filled(slope, np.broadcast_shapes(np.shape(slope.lo), (len(known), 1, 1)))
    is_known = np.reshape([axis in known for axis in wanted], (-1, 1, 1))
    return pick(is_known, slope[[known.index(a) if a in known else 0 for a in wanted]], ZERO)


def _filled(a: Interval, shape: tuple[int, ...]) -> Interval:
    """The same bounds with none left to broadcasting."""
    if np.shape(a.lo) == np.shape(a.hi) == shape:
        return a
    return Interval(np.full(shape, a.lo, float), np.full(shape, a.hi, float))


def _on_intervals(_index: int, step: Step, operands: list[Interval]) -> Interval:
    if step.operation is constant:
        return exactly(*step.fixed)
    return RULES[step.operation].range(*operands, *step.fixed)


def _slope(step: Step, value: Interval, operands: list[Interval], axes: Axes) -> Interval:
    """The chain rule, for a step that has this value on the boxes."""
    if step.operation in JUMPS:  # level where the value is settled, and vertical where it may jump
        steepest = np.where(value.lo == value.hi, 0.0, np.inf)
        return Interval(-steepest, steepest)
    on_boxes = [a[: len(value.lo)] if type(a) is Jet else a for a in operands]
    shares = [
        _along(share(a.slope, value, *on_boxes, *step.fixed), a.axes, axes)
        for share, a in zip(RULES[step.operation].slopes, operands, strict=True)
        if type(a) is Jet
    ]
    if step.operation is either_way:
        return reduce(intersection, shares) if len(shares) == 2 else ZERO
    return reduce(Interval.__add__, shares)
