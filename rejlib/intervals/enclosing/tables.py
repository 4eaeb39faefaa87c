"""Piecewise polynomials: one primitive for look-ups, histograms, `np.interp` and every spline.

Each piece is held in Bernstein form. It starts at its first control point, ends at its last, and
stays between the least and the greatest, which bounds it with no search for turning points.
"""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from rejlib.arrays import FloatArray
from rejlib.intervals.enclosing.interval import (
    EMPTY,
    WHOLE_LINE,
    ZERO,
    Interval,
    exactly,
    hull,
    outward,
    pick,
)
from rejlib.intervals.enclosing.ranges import UNDERFLOW

ULPS_PER_DEGREE = 4  # a round of de Casteljau's algorithm rounds five times, by half an ulp each
Side = Literal["left", "right"]


class PiecewisePolynomial:
    """Piece ``np.searchsorted(edges, x, side)`` applies at x. Its `controls` are one column.

    There is one more piece than there are edges. The first and the last must be level.
    """

    def __init__(self, edges: FloatArray, controls: FloatArray, side: Side = "right") -> None:
        self.edges, self.controls, self.side = edges, controls, side
        self.degree = len(controls) - 1

    def __call__(self, x: Any) -> Any:
        piece = self.piece(x)
        controls = self.controls[:, piece]
        if not self.degree:
            return controls[0]
        value, weights = controls, self._weights(x, piece)
        for _ in range(self.degree):
            value = _blend(value, weights)
        return np.clip(value[0], controls.min(axis=0), controls.max(axis=0))

    def range(self, a: Interval) -> Interval:
        """Every value that it takes on each interval."""
        return self._enclose(self._values, a)

    def slope(self, a: Interval) -> Interval:
        """Every slope that it has on each interval. A jump has any slope."""
        jumps = self._jumps_so_far[self.piece(a.lo)] < self._jumps_so_far[self.piece(a.hi)]
        return pick(jumps, WHOLE_LINE, self._enclose(self._slopes, a) if self.degree else ZERO)

    def piece(self, x: Any) -> Any:
        """The number of the piece that applies at x."""
        return np.searchsorted(self.edges, x, self.side)

    def _weights(self, x: Any, piece: Any) -> tuple[Any, Any]:
        """The shares of the piece that lie to the right of x, and to its left."""
        start, end = self._starts[piece], self._ends[piece]
        x = np.clip(x, start, end)
        return (end - x) / (end - start), (x - start) / (end - start)

    def _enclose(self, pieces: "Pieces", a: Interval) -> Interval:
        """The pieces at the interval's two ends may be cut short. Those between are whole."""
        first, last = self.piece(a.lo), self.piece(a.hi)
        if len(pieces.controls.lo) == 1:
            return pieces.whole(first, last + 1)
        head, tail = (
            pieces.part(piece, self._weights(a.lo, piece), self._weights(a.hi, piece))
            for piece in (first, last)
        )
        return hull(hull(head, tail), pieces.whole(first + 1, last))

    @cached_property
    def _starts(self) -> FloatArray:
        return np.concatenate([[0], self.edges[:-1], [0]])  # any span will do for a level piece

    @cached_property
    def _ends(self) -> FloatArray:
        return np.concatenate([[1], self.edges[1:], [1]])

    @cached_property
    def _jumps_so_far(self) -> Any:
        return np.append(0, np.cumsum(self.controls[-1, :-1] != self.controls[0, 1:]))

    @cached_property
    def _values(self) -> "Pieces":
        return Pieces(exactly(self.controls))

    @cached_property
    def _slopes(self) -> "Pieces":
        rise = exactly(self.controls[1:]) - exactly(self.controls[:-1])
        return Pieces(exactly(self.degree) * rise / (exactly(self._ends) - exactly(self._starts)))


class Pieces:
    """Bounds on polynomials whose control points lie in these intervals, a column for each."""

    def __init__(self, controls: Interval) -> None:
        self.controls = controls
        level = Interval(controls.lo.min(axis=0), controls.hi.max(axis=0))
        self._tree = [level]  # a segment tree: each level joins the pairs of the one before
        while len(level.lo) > 1:
            level = hull(level[:-1:2], level[1::2])
            self._tree.append(level)

    def whole(self, start: Any, stop: Any) -> Interval:
        """Bounds on the pieces from `start` up to `stop`, which may be none."""
        found = EMPTY
        for level in self._tree:
            if not (remain := start < stop).any():
                break
            ends = hull(level[start * remain], level[(stop - 1) * remain])
            found = hull(found, pick(remain, ends, EMPTY))
            start, stop = (start + 1) // 2, stop // 2
        return found

    def part(self, piece: Any, start: tuple[Any, Any], end: tuple[Any, Any]) -> Interval:
        """Bounds on a piece between two places, from the control points of that part alone."""
        controls, bounds = self.controls[:, piece], self._tree[0][piece]
        degree = len(controls.lo) - 1
        controls = outward(controls.lo, controls.hi, ULPS_PER_DEGREE * degree)
        lo = _cut(controls.lo, start, end).min(axis=0)
        hi = _cut(controls.hi, start, end).max(axis=0)
        underflow = degree * UNDERFLOW * (1 + abs(bounds).hi)
        return Interval(np.fmax(lo - underflow, bounds.lo), np.fmin(hi + underflow, bounds.hi))


def _blend(controls: Any, weights: tuple[Any, Any]) -> Any:
    """One round of de Casteljau's algorithm."""
    return weights[0] * controls[:-1] + weights[1] * controls[1:]


def _cut(controls: Any, start: tuple[Any, Any], end: tuple[Any, Any]) -> Any:
    """The control points of a part: for each, some rounds at its start and the rest at its end."""
    controls = controls[:, None]
    while len(controls) > 1:
        controls = np.concatenate([_blend(controls[:, :1], start), _blend(controls, end)], axis=1)
    return controls[0]
