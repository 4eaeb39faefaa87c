"""Split boxes until the steps above the target are close to the steps below it."""

import numpy as np

from rejlib.arrays import IndexArray
from rejlib.bounds.cells import (
    HOPELESS,
    Cells,
    Encloser,
    doubtful,
    log_total,
    refine,
    refuse_undefined,
)
from rejlib.bounds.gaps import LOG_POLE_SHARE, log_unresolved

ROUGH = 0.05  # the slack that will do for a mass that is only to be located, or given in a message
VISIBLE = 0.01  # of an equal share of the mass: a box with less is not counted among `pieces`
LOOSEST = 3  # the slack that will do once there are enough of those
HASTE, HASTY_SLACK = 20, 2  # in haste a box counts for so many, until this much slack will do
CALL_WORK = 1_500  # operations that take as long as a call of NumPy
MOST_WASTED = 3e8  # operations that are spent on hopeless steps


def tightened(
    encloser: Encloser,
    start: Cells | None = None,
    *,
    hasty: bool = False,
    rough: bool = False,
    pieces: int | None = None,
) -> Cells:
    """Boxes that bound the target closely, or until about so many `pieces` hold its mass.

    `rough` only locates the mass, and lets the target be negative or NaN in places. `hasty` stops
    at what suits a few draws, if boxes are dear; those can be the `start` of another run.
    """
    space, strategy, first = encloser.space, encloser.strategy, start or encloser.first_cells()
    counted = 0 if start else first.size  # the boxes that are not held against the limit
    calls_before = encloser.calls if start else 0

    def plan(cells: Cells) -> IndexArray | int:
        if not rough:
            refuse_undefined(cells, encloser)
        log_mass, area, added = strategy.log_mass(cells), cells.log_area.hi, cells.size - counted
        free, spare = ~strategy.stuck(cells, log_mass), encloser.limit - added
        work = cells.size * encloser.cost + (encloser.calls - calls_before) * CALL_WORK
        if spare <= 0 or (work > MOST_WASTED and log_total(area[free]) > log_mass + HOPELESS):
            return 1
        doubts, wanted = doubtful(cells, log_mass), ROUGH if rough else None
        if strategy.thrifty:
            # Nothing else would close in on an edge that floats may miss.
            doubts |= log_unresolved(cells, space) > log_mass + LOG_POLE_SHARE
            wanted = wanted or (added + 1) / strategy.boxes_per_slack
            if hasty:
                wanted = max(wanted, min(HASTE * added / strategy.boxes_per_slack, HASTY_SLACK))
            if pieces and np.count_nonzero(area > log_mass + np.log(VISIBLE / pieces)) > pieces:
                wanted = LOOSEST
        slack = np.where(free, cells.log_slack, -np.inf)
        urgent = np.where(doubts & free, area, -np.inf)
        return strategy.for_mass(slack, urgent, log_mass, wanted, spare)

    return refine(encloser, first, space, plan)
