"""Find the mass: split boxes until the steps above the target are close to those below it.

The boxes then show where a density should be compared with the user's function.
"""

import numpy as np

from rejlib.arrays import IndexArray
from rejlib.bounds.cells import (
    HOPELESS,
    MAX_VARIABLES,
    Cells,
    Encloser,
    doubtful,
    log_total,
    refine,
    refuse_undefined,
)
from rejlib.bounds.gaps import LOG_POLE_SHARE, log_unresolved
from rejlib.densities.density import FAINT, Spread
from rejlib.space import Boxes, Space

ROUGH = 0.05  # the slack that will do for a mass that is only to be located, or given in a message
VISIBLE = 0.01  # of an equal share of the mass: a box with less is not counted among `pieces`
LOOSEST = 3  # the slack that will do once there are enough of those
HASTE, HASTY_SLACK = 20, 2  # in haste a box counts for so many, until this much slack will do
CALL_WORK, PATIENCE = 1_500, 3e8  # operations: as long as a call of NumPy; spent on hopeless steps

POINTS = 1_024  # of each of the three kinds
_SHARES = np.arange(0.5, POINTS) / POINTS
_UNIFORMS = np.random.default_rng(0).random((3, MAX_VARIABLES, POINTS))
_ORDER = np.random.default_rng(0).permutation(4 * POINTS)  # with room for a proposal's draws
AROUND = 2  # on an endless range, even points reach this many widths of the bulk beyond it,
TRUSTED = 1e6  # and others this many. Further out a function's own floats are not to be trusted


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
        if spare <= 0 or (work > PATIENCE and log_total(area[free]) > log_mass + HOPELESS):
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


def spread_over(cells: Cells, space: Space) -> Spread:
    """Points by mass; in boxes whatever their mass, which crowd at every jump; and even ones."""
    uniforms = _UNIFORMS[:, : space.d]
    area = cells.log_likely_area
    mass = np.cumsum(np.exp(np.fmax(area - area.max(), -np.inf)))
    heavy = mass[:-1].searchsorted(_SHARES * mass[-1])
    by_mass = _within(cells.boxes.chosen(heavy), space, uniforms[0])

    # With no mass anywhere, as an unfaithful trace may say, the bulk is wherever is ordinary.
    bulk = space.columns(by_mass.x if mass[-1] > 0 else space.probes())
    first, last = bulk.min(axis=1, keepdims=True), bulk.max(axis=1, keepdims=True)
    is_finite = (space.upper - space.lower < np.inf)[:, None]

    def widened(times: float) -> Boxes:
        reach = np.where(is_finite, np.inf, times * (last - first + space.discrete[:, None]))
        return Boxes(*np.clip([first - reach, last + reach], *space.covered))

    lower, upper = trusted = widened(TRUSTED)
    near = np.flatnonzero(((cells.boxes.upper >= lower) & (cells.boxes.lower <= upper)).all(axis=0))
    some = near[(_SHARES * len(near)).astype(int)]
    anywhere = _within(Boxes(*np.clip(cells.boxes.chosen(some), *trusted)), space, uniforms[1])
    is_faint = ~(cells.log_area.hi[some] > cells.log_likely_mass - FAINT)
    even = _within(widened(AROUND), space, uniforms[2])
    even = even._replace(log_volume=even.log_volume - np.log(POINTS))
    return shuffled(by_mass, anywhere._replace(is_faint=is_faint), even)


def _within(boxes: Boxes, space: Space, uniforms: np.ndarray) -> Spread:
    x = boxes.lower + uniforms * space.width(boxes)
    x = np.minimum(np.where(space.discrete[:, None], np.floor(x), x), boxes.upper)
    log_volume = np.full(POINTS, space.log_volume(boxes))
    return Spread(space.points(x), log_volume, np.zeros(POINTS, bool))


def shuffled(*spreads: Spread) -> Spread:
    """All their points, mixed so that the first few are of every kind and from every part."""
    joined = Spread(*map(np.concatenate, zip(*spreads, strict=True)))
    return joined.chosen(_ORDER[len(joined.x) > _ORDER])
