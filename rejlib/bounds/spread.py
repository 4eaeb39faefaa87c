"""Where a density is compared with the user's function: by mass, box by box, and all around."""

import numpy as np

from rejlib.bounds.cells import MAX_VARIABLES, Cells
from rejlib.densities.density import FAINT, Spread
from rejlib.space import Boxes, Space

POINTS = 1_024  # of each of the three kinds
_SHARES = np.arange(0.5, POINTS) / POINTS
_UNIFORMS = np.random.default_rng(0).random((3, MAX_VARIABLES, POINTS))
_ORDER = np.random.default_rng(0).permutation(4 * POINTS)  # with room for a proposal's draws
AROUND = 2  # on an endless range, even points reach this many widths of the bulk beyond it,
TRUSTED = 1e6  # and others this many. Further out a function's own floats are not to be trusted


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
