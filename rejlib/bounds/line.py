"""The strategies for one variable. The cells stay in order, and f is found at both ends of each."""

from typing import Any

import numpy as np

from rejlib.arrays import BoolArray, FloatArray, IndexArray
from rejlib.bounds.boxes import QUICK, InBoxes
from rejlib.bounds.cells import INFINITE, Cells
from rejlib.bounds.climbing import climbed
from rejlib.densities.density import Density
from rejlib.intervals import LOG_ZERO
from rejlib.space import FURTHEST, LADDER, Boxes, Space

EVEN_CELLS = 32  # that a finite line starts with, beside the ladder
NEAR_AN_END = LADDER[LADDER < 100]  # in units of the end; further off, the ladder from 0 serves

# A search goes by even steps if the line is finite, and also by steps in proportion to x.
EVEN_STEPS = 20_000
FINE_STEP = 1e-3  # enough for a spectral line,
FINE_SIZES = (1e-15, 1e15)  # in any usual units;
FINE_SHARE = 1e-6  # or on a finite line, down to this share of its width
COARSE_STEP = 0.25  # for all other sizes
MOST_PEAKS = 256  # the survey's sharpest peaks are climbed, and become the ends of cells
CLIMB_ROUNDS = 8  # rounds up each
PROMINENCE = 1e-6  # a peak that stands out by less, in logs, is broad or is rounding error
SURVEYED_PIECES = 16  # of each cell of the ladder; a quick look makes 2

# The slack is the area between the steps, as a share of the target's mass.
GOAL = 0.008
INTEGER_GOAL = 1e-4  # most cells then hold one integer, which is the fastest kind to draw from
AIM = 0.85  # of the goal, so that one round is usually enough
ROUND = 1_536  # new cells in a round, beside twice as many as there are
MOST_PIECES = 192  # from one cell, whose slack may be a wild overestimate
DOUBTFUL_PIECES = 32  # from one that might hide a negative patch
ENOUGH_CELLS, ENOUGH_SLACK = 16_384, 3  # past this many cells, this much slack will do
RATIO_ROUND, RATIO_PIECES = 768, 128  # for f/g: new cells in a round, at least; and from any one
EXCESSES = (1e-9, 100)  # over the best f/g: any other says nothing of how many pieces are needed

SWAMPED = 1  # a log-density with a greater rounding error than this means nothing,
NEAR_SWAMPED = 3  # and a bound within this of such a value cannot be improved


class SparinglyOnLine(InBoxes):
    """For a formula that holds much data. Its cells are dear, and are split as boxes are."""

    in_order, anchor_shares = True, (0, 1)
    boxes_per_slack, most_proved, most_searched = 1_500, 40_000, 4_096

    def anchors(self, boxes: Boxes) -> FloatArray:
        return np.array(boxes)

    def log_mass(self, cells: Cells) -> float:
        """Cells may be so wide that their lower ends say nothing. Any end has a sliver of mass."""
        at_ends = cells.log_f.at.lo[0, cells.boxes.lower[0] != 0]  # 0 may be a pole
        highest = at_ends[at_ends < INFINITE].max(initial=-np.inf)
        return max(cells.log_likely_mass, highest + np.log(self.space.nearest))

    def stuck(self, cells: Cells, log_mass: float) -> BoolArray:
        """Where both ends are swamped by rounding, no piece will get a bound under the lower."""
        at = cells.log_f.at
        is_swamped = (at.hi > LOG_ZERO) & ~(at.hi - at.lo < SWAMPED)
        floor = np.where(is_swamped, at.hi, -np.inf).min(axis=0)
        is_at_floor = (floor > -np.inf) & (cells.log_f.over.hi <= floor + NEAR_SWAMPED)
        return (cells.room[0] == 1) | is_at_floor | (floor + cells.log_volume > log_mass)

    def why_loose(self, cells: Cells, area: FloatArray) -> str:
        return (
            "Terms that cancel, or very many peaks, are the usual cause: simplify the formula, "
            "narrow the domain, or tabulate it once and use np.interp."
        )


class OnLine(SparinglyOnLine):
    """Cells are cheap and rounds are not: it starts with many, and each round aims for the goal."""

    thrifty, furthest_searched = False, FURTHEST

    def first_cuts(self) -> list[Any]:
        """Cells at every scale, crowding towards zero and the two ends."""
        lower, upper = self.space.lower[0], self.space.upper[0]
        cuts = [LADDER, -LADDER]
        for end, inward in ((lower, 1), (upper, -1)):
            if 0 < abs(end) < FURTHEST:
                cuts.append(end + inward * abs(end) * NEAR_AN_END)
        if max(-lower, upper) < FURTHEST:  # not at round numbers, where poles may be
            cuts.append(lower + (upper - lower) * (np.arange(0.39, EVEN_CELLS) / EVEN_CELLS))
        return [np.concatenate(cuts)]

    def survey(self, target: Density, landmarks: Any, quick: bool) -> tuple[list[Any], str]:
        """A `quick` one tries little more than the ladder and the `landmarks`."""
        space = self.space
        ladder = space.grid(self.first_cuts())
        pieces = np.minimum(space.room(ladder)[0], 2 if quick else SURVEYED_PIECES)
        cuts = [space.split(ladder, pieces)[0].lower[0], np.ravel(landmarks)]
        if space.has_integers:  # neighbouring weights need have nothing in common
            cuts.append(_surveyed(space, quick))
        elif not quick:
            cuts.append(_peaks(target, _surveyed(space, quick)))
        step = (space.upper[0] - space.lower[0]) / EVEN_STEPS
        resolution = f"{step:.2g}" if step < np.inf else f"{FINE_STEP:g}·|x|"
        if step == np.inf and space.furthest[0] < FINE_SIZES[1]:
            resolution += f", or beyond {space.furthest[0]:g}"
        return [np.concatenate(cuts)], resolution

    def for_mass(
        self, slack: FloatArray, urgent: FloatArray, log_mass: float, goal: Any, spare: int
    ) -> IndexArray:
        """Cutting a cell in k leaves about 1/k of its slack, so k goes as the root of that."""
        shares = np.fmax(np.exp(slack - log_mass), 0)
        counts = np.where(urgent > -np.inf, DOUBTFUL_PIECES, 1)
        goal = goal or (INTEGER_GOAL if self.space.has_integers else GOAL)
        if shares.sum() <= (ENOUGH_SLACK * goal / GOAL if len(shares) > ENOUGH_CELLS else goal):
            return counts
        allowed = spare if self.space.has_integers else min(spare, ROUND + 2 * len(shares))
        need = np.sqrt(np.minimum(shares, 1))
        pieces = np.ceil(need * min(need.sum() / (AIM * goal), allowed / need.sum()))
        return np.maximum(counts, np.minimum(pieces, MOST_PIECES).astype(int))

    def for_supremum(self, cells: Cells, excess: FloatArray, chosen: BoolArray, spare: int) -> Any:
        pieces = np.ones(len(excess), int)
        if count := int(np.count_nonzero(chosen)):
            budget = max(RATIO_ROUND, 4 * count)
            need = np.sqrt(np.fmin(np.fmax(excess[chosen], EXCESSES[0]), EXCESSES[1]))
            pieces[chosen] = np.maximum(budget * need / need.sum(), budget // count // 2)
        return np.minimum(pieces, RATIO_PIECES)


def _surveyed(space: Space, quick: bool) -> FloatArray:
    """The points of the survey, in order."""
    first, last = np.ravel(space.covered)
    width = space.upper[0] - space.lower[0]
    logs = np.arange(np.log(space.nearest), np.log(space.furthest[0]), COARSE_STEP)
    if not quick:
        least, most = FINE_SIZES if width == np.inf else (width * FINE_SHARE, max(-first, last))
        logs = np.append(logs, np.arange(np.log(least), np.log(most), FINE_STEP))
    sizes = np.exp(logs)
    x = np.concatenate([sizes, -sizes])
    if width < np.inf:
        x = np.append(x, np.linspace(first, last, EVEN_STEPS // (QUICK if quick else 1) + 1))
    x = np.round(x) if space.has_integers else x
    return np.unique(x[(first <= x) & (x <= last)])


def _peaks(target: Density, x: FloatArray) -> FloatArray:
    """The top of each peak that these points show, however faintly, and the points either side."""

    def heights(columns: FloatArray) -> FloatArray:
        logs = target(target.space.points(columns.clip(x[0], x[-1])))
        return np.where(logs < np.inf, logs, -np.inf)

    logs = heights(x[None])
    left, middle, right = logs[:-2], logs[1:-1], logs[2:]
    prominence = np.where((middle >= left) & (middle >= right), middle - np.minimum(left, right), 0)
    found = np.flatnonzero(prominence > PROMINENCE)
    found = found[np.argsort(-prominence[found], kind="stable")[:MOST_PEAKS]]
    lower, top, upper = x[None, found], x[None, found + 1], x[None, found + 2]
    top, _ = climbed(heights, top, np.maximum(top - lower, upper - top) / 2, CLIMB_ROUNDS)
    return np.concatenate([lower, top, upper], axis=None)
