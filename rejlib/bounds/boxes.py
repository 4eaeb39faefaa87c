"""The strategy for any number of variables: start with few boxes, and split the worst of them."""

from typing import Any

import numpy as np

from rejlib.arrays import BoolArray, FloatArray, IndexArray
from rejlib.bounds.cells import MAX_CELLS, Cells, log_total
from rejlib.densities.density import Density
from rejlib.errors import MARKOV_CHAIN
from rejlib.space import Boxes, Space

FEW = 32  # boxes that a round may always split,
GROWTH = 0.2  # and the share of all boxes that it may split as well
PIECES = 3  # two take more rounds, and four make thin boxes
MAX_TILT = 30  # a steeper step would gain little, and its exponential could overflow
IN_A_TAIL = 1e4  # a box this many times further out than the mass is in a tail
GRID_POINTS = 300_000  # that a search starts with
QUICK = 20  # a quick survey has this many times fewer points


class InBoxes:
    """How to cover a space, and which boxes to split."""

    in_order = False  # whether each box is beside the next
    thrifty = True  # boxes are dear, so they are worth the slopes that tilt their steps
    anchor_shares: tuple[float, ...] = (0.5,)  # how far across a box f is evaluated
    # Boxes are worth adding until there are this many for each unit of slack. Their cost then
    # balances that of calling f on the darts that land in the slack.
    boxes_per_slack = 40_000
    most_proved = most_searched = MAX_CELLS  # boxes that are spent on the largest f/g
    furthest_searched = 1e9  # beyond this, a search takes an infinite range for a gap

    def __init__(self, space: Space, most_tilt: Any = MAX_TILT, may_have_poles: Any = True) -> None:
        """The last two may differ from axis to axis."""
        self.space, self.most_tilt, self.may_have_poles = space, most_tilt, may_have_poles

    def anchors(self, boxes: Boxes) -> FloatArray:
        return self.space.centres(boxes)[None]

    def first_cuts(self) -> list[Any]:
        """For each axis, where a proof cuts it to begin with."""
        return [[]] * self.space.d

    def survey(self, target: Density, landmarks: Any, quick: bool) -> tuple[list[Any], str]:
        """The same for a search; and in words its resolution, under which a peak can be lost.

        The steps are even on a finite range. On an infinite one, they grow in proportion.
        """
        space, far, cuts, steps = self.space, self.furthest_searched, [], []
        points = GRID_POINTS // (QUICK if quick else target.function.dearness)
        count = max(int(points ** (1 / space.d) / 3), 2)
        for lower, upper in zip(space.lower, space.upper, strict=True):
            if upper - lower < np.inf:
                cuts.append(np.linspace(lower, upper, count + 1))
                steps.append(f"{(upper - lower) / count / 2:.2g}")
            else:
                ends = np.arcsinh(np.clip([lower, upper], -far, far))
                cuts.append(np.sinh(np.linspace(ends[0], ends[1], count + 1)))
                steps.append(f"{np.expm1(np.ptp(ends) / count) / 2:.2g}·max(1, |x|)")
        return cuts, " × ".join(steps)

    # Which boxes to split

    def log_mass(self, cells: Cells) -> float:
        """A modest guess at the target's mass, which the slack is measured against."""
        return cells.log_likely_mass

    def for_mass(
        self, slack: FloatArray, urgent: FloatArray, log_mass: float, goal: Any, spare: int
    ) -> IndexArray:
        """How many pieces to make of each box, for slack that is a share of the mass: the `goal`.

        `slack` is in logs. `urgent` is the log-area of any box that must be split whatever its
        slack, and otherwise -inf.
        """
        log_goal = log_mass + np.log(goal)
        fair_share = log_goal - np.log(len(slack))  # if none had more, the goal would be met
        is_loose = (slack >= fair_share) & (log_total(slack) > log_goal)
        counts = _worst_few(np.where(is_loose, slack, -np.inf), spare)
        return np.maximum(counts, _worst_few(urgent, spare - int(counts.sum()) + len(counts)))

    def for_supremum(self, cells: Cells, excess: FloatArray, chosen: BoolArray, spare: int) -> Any:
        """The same for those in contention for the largest f/g: first where most mass is."""
        return _worst_few(np.where(chosen, cells.log_area.hi, -np.inf), spare)

    def stuck(self, cells: Cells, log_mass: float) -> BoolArray:
        """Boxes that splitting cannot help."""
        is_unbounded = cells.log_area.hi == np.inf
        return (cells.room == 1).all(axis=0) | cells.slivers(self.space) & is_unbounded

    def why_loose(self, cells: Cells, area: FloatArray) -> str:
        """The likely cause of steps of this `area` that are far too high, and the way out."""
        space = self.space
        worst, likeliest = (
            np.abs(cells.boxes.chosen([logs.argmax()])).max(axis=0)
            for logs in (area, cells.log_area.lo)
        )
        is_far = worst > IN_A_TAIL * np.minimum(likeliest, IN_A_TAIL)
        if is_far[space.upper - space.lower == np.inf].any():
            return (
                "Either the mass is infinite, as along a ridge, or terms cancel far out in a tail: "
                "give a finite range for each variable."
            )
        if area.max() == np.inf:
            return (
                "No box can cover a pole, a 0/0 or an inf - inf that runs along a curve: change "
                "variables so that it lies at an end of a range, or leave it out. Nor can one "
                f"always bound a long recursion, or a large matrix. {MARKOV_CHAIN}"
            )
        if cells.log_area.lo.max() == -np.inf:
            return (
                "The target was not shown to be positive on any box, so its region may have no "
                "area: for a curve or a surface, draw its parameters instead."
            )
        return (
            f"In {space.d} variables, boxes cannot follow so narrow a ridge or spike: narrow the "
            f"domain, or decorrelate the variables. {MARKOV_CHAIN}"
        )


def _worst_few(badness: FloatArray, spare: int) -> IndexArray:
    """A plan that splits the worst boxes, and never one whose badness is -inf."""
    count = min(FEW + int(GROWTH * len(badness)), spare // (PIECES - 1))
    chosen = np.flatnonzero(badness > -np.inf)
    if len(chosen) > count:
        chosen = chosen[np.argpartition(-badness[chosen], count)[:count]]
    pieces = np.ones(len(badness), int)
    pieces[chosen] = PIECES
    return pieces
