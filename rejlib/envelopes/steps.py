"""From bounds on boxes to the steps of an envelope, or to the reason why there is none."""

from typing import NamedTuple

import numpy as np

from rejlib.arrays import BoolArray, FloatArray
from rejlib.bounds.cells import HOPELESS, Cells, Encloser, log_total, no_mass
from rejlib.bounds.gaps import Gap, checked_gaps, tails
from rejlib.errors import OTHER_WAYS, ProofError, show
from rejlib.space import Boxes, Space

MERGED = 1 / 8  # of the surplus steps in each round: few enough that the cheapest go first
RUINOUS_MERGE = 20  # in units of the target's mass


class Steps(NamedTuple):
    """A step above the target on each box, and a parallel one below it."""

    boxes: Boxes
    log_top: FloatArray  # the upper step's height at the centre of its box
    log_bottom: FloatArray
    tilt: FloatArray | None = None

    @property
    def squeezed(self) -> FloatArray:
        """The share of each upper step that is under the lower."""
        return np.fmax(np.exp(self.log_bottom - self.log_top), 0)


def build_steps(cells: Cells, encloser: Encloser, pieces: int | None) -> tuple[Steps, list[Gap]]:
    """The steps that these cells give, and the gaps. Raises if they make no envelope."""
    space, strategy, log_mass = encloser.space, encloser.strategy, cells.log_likely_mass
    if cells.log_area.hi.max() == -np.inf:
        raise no_mass(encloser)
    if log_total(cells.log_area.hi[~strategy.stuck(cells, log_mass)]) > log_mass + HOPELESS:
        tails(cells, encloser, log_mass)  # refuses an infinite one
        raise too_loose(cells, encloser)
    gaps, left_out = checked_gaps(cells, encloser)
    top = np.where(left_out, -np.inf, cells.log_height.hi + encloser.margin)
    bottom = np.where(left_out | (not encloser.proves), -np.inf, cells.log_height.lo)
    steps = Steps(cells.boxes, top, bottom, cells.tilt if np.any(cells.tilt) else None)
    if pieces and space.d == 1:  # boxes cannot be merged, so their splitting stopped early
        steps = _merged(steps, space, left_out, pieces)
    return steps, gaps


def _merged(steps: Steps, space: Space, is_gap: BoolArray, pieces: int) -> Steps:
    """Merge neighbours, cheapest first, down to `pieces` or until that is ruinous."""
    edges, lower = space.edges(steps.boxes), steps.log_bottom.copy()
    upper = np.where(is_gap, np.nan, steps.log_top)  # NaN never merges
    log_mass = log_total(steps.log_top + space.log_volume(steps.boxes))

    def slack(lo: FloatArray, hi: FloatArray, width: FloatArray) -> FloatArray:
        return np.exp(hi + np.log(width) - log_mass) - np.exp(lo + np.log(width) - log_mass)

    while len(upper) > pieces:
        lo, hi = np.minimum(lower[:-1], lower[1:]), np.maximum(upper[:-1], upper[1:])
        apart = slack(lower, upper, np.diff(edges))
        cost = slack(lo, hi, edges[2:] - edges[:-2]) - apart[:-1] - apart[1:]
        count = int((len(upper) - pieces) * MERGED) + 1
        chosen = np.sort(np.argsort(cost, kind="stable")[:count])
        chosen = chosen[cost[chosen] < RUINOUS_MERGE]
        if not len(chosen):
            break
        crowded = np.isin(chosen - 1, chosen) | np.isin(chosen + 1, chosen)
        chosen = chosen[~crowded | (chosen % 2 == 0)]  # no step may be in two merges
        lower[chosen], upper[chosen] = lo[chosen], hi[chosen]
        edges, lower, upper = (np.delete(a, chosen + 1) for a in (edges, lower, upper))
    boxes = Boxes(edges[None, :-1], edges[None, 1:] - space.discrete[0])
    return Steps(boxes, np.fmax(upper, -np.inf), lower)


def log_areas(steps: Steps, space: Space) -> FloatArray:
    """Under each step. Raises if one is not finite, or is under its own squeeze."""
    log_area = steps.log_top + space.log_volume(steps.boxes, steps.tilt)
    is_sound = (steps.log_bottom <= steps.log_top) & (log_area < np.inf)
    if not (is_sound.all() and log_area.max() > -np.inf):
        x = space.points(space.centres(steps.boxes))[is_sound.argmin()]
        raise ProofError(
            f"The bounds near x = {show(x)} make no envelope. That is a fault in rejlib, and not "
            f"in the density: leave that place out with domain=.\n{OTHER_WAYS}"
        )
    return log_area


def too_loose(cells: Cells, encloser: Encloser) -> ProofError:
    """The error for an envelope under which too few darts would be kept."""
    space, strategy = encloser.space, encloser.strategy
    area = np.where(strategy.stuck(cells, cells.log_likely_mass), -np.inf, cells.log_area.hi)
    worst = space.points(space.centres(cells.boxes))[area.argmax()]
    return ProofError(
        f"After {cells.size:,} boxes (the limit for this formula is {encloser.limit:,}) the bound "
        f"near x = {show(worst)} is still far above any value seen. "
        + strategy.why_loose(cells, area)
    )
