"""Bounds for every value of some parameters, whose ranges are cut into slabs.

The last axes of the space are the parameters. They are looked up and not drawn, so each slab has
boxes of its own, and is split as a whole. The mass may change enormously across a slab, so one
slope in each parameter is taken out of log f there: that scales each density, and changes no draw.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from rejlib.arrays import FloatArray, IndexArray
from rejlib.bounds.boxes import MAX_TILT, InBoxes
from rejlib.bounds.cells import INFINITE, Cells, Encloser, cuts_by_blame, refine, refuse_undefined
from rejlib.bounds.prover import Prover
from rejlib.intervals import Interval
from rejlib.space import Boxes, as_space

MAX_RISE = 300  # of log f across a slab: its exponential must not overflow
PLENTY = 0.5  # of the limit on boxes. The slack that will do goes as the square, and is 1 here
LOOSE, AHEAD = 8, 4  # a slab waits if its slack is AHEAD times less than the worst, or than LOOSE
FEW_BOXES, GOOD = 15_000, 0.3  # slots make slack cheap: boxes / FEW_BOXES will do, up to GOOD
HEAVY = 1 / 8  # a box is split if it has this much of the greatest slack in its slab,
WORST = 128  # or is one of so many that are the furthest from their goal
MOST_PIECES = 4  # from one box
LEANING = 0.6  # towards halving a slab: what is split first is copied into both halves
THINNEST = 1e-10  # of a parameter's size: a thinner slab is closing in on a jump, or on no density
UNDERFLOWS = 750  # a box that is proved to hold this much less than its slab, in logs, is dropped


class SlabProver(Prover):
    """The first d axes are the variables. With one of each, steps are level, so that slots fit."""

    def __init__(self, target: Any, d: int) -> None:
        is_drawn, self.d, self.is_level = np.arange(target.space.d) < d, d, target.space.d == 2
        most_tilt = np.where(is_drawn, 0 if self.is_level else MAX_TILT, MAX_RISE)[:, None]
        strategy = InBoxes(target.space, most_tilt, may_have_poles=is_drawn)
        super().__init__(target, None, target.formula, strategy)

    def __call__(self, boxes: Boxes) -> Cells:
        """All axes seem to blame for a jump. The parameters are, if it sweeps across the box."""
        cells: Any = super().__call__(boxes)
        d, unsure = self.d, np.flatnonzero(np.isinf(cells.blame[self.d :]).any(axis=0))
        if len(unsure):
            faces = boxes.chosen(np.tile(unsure, 2))  # at the lowest values, and at the highest
            faces.lower[d:] = faces.upper[d:] = np.hstack(boxes.chosen(unsure))[d:]
            own = np.array(super().__call__(faces).blame)[:d].reshape(d, 2, -1).max(axis=1)
            is_theirs = np.isfinite(own).all(axis=0)
            cells.blame[d:, unsure[~is_theirs]] = 0
            cells.blame[:d, unsure[is_theirs]] = own[:, is_theirs]
        return cells._replace(tilt=0 * boxes.lower) if cells.tilt is None else cells


class Slabs(Encloser):
    """The slabs that some cells form, as a space of the variables and the slab's number.

    There each slab has about the same mass, and a box's bounds hold for every value in its slab.
    """

    def __init__(self, cells: Any, prover: SlabProver) -> None:
        self._prover, self.joint_cells, d, joint = prover, cells, prover.d, prover.space
        key: Any = 0
        for lower in cells.boxes.lower[d:]:
            key = key * cells.size + np.unique(lower, return_inverse=True)[1]
        _, firsts, self.of_cells = np.unique(key, return_index=True, return_inverse=True)
        self.boxes = Boxes(*[corner[d:, firsts] for corner in cells.boxes])
        self.count, self.cost, self.target = len(firsts), prover.cost, prover.target
        numbered = as_space([*joint.domain[:d], (0, self.count - 1)], [*joint.discrete[:d], True])
        self.space = replace(numbered, numbered=np.mean(self.boxes, axis=0))
        self.strategy = InBoxes(self.space)

        log_mass = self.log_total(cells.log_likely_area)
        weights = np.fmax(np.exp(cells.log_likely_area - log_mass[self.of_cells]), 0)
        self.rise = np.array([self.total(weights * each) for each in cells.tilt[d:]])
        self.log_mass = np.zeros(self.count)
        self.unscaled = self.first_cells()
        self.log_mass = np.nan_to_num(self.log_total(self.unscaled.log_likely_area), neginf=0)
        self.is_pole = self.strategy.stuck(self.unscaled, 0) & (self.unscaled.log_area.hi == np.inf)

    def total(self, values: Any) -> Any:
        return np.bincount(self.of_cells, values, self.count)

    def most(self, values: FloatArray) -> FloatArray:
        greatest = np.full(self.count, -np.inf)
        np.maximum.at(greatest, self.of_cells, values)
        return greatest

    def log_total(self, logs: FloatArray) -> FloatArray:
        top = self.most(logs)
        return top + np.log(np.fmax(self.total(np.fmax(np.exp(logs - top[self.of_cells]), 0)), 1))

    def worst_share(self, shares: FloatArray, boxes: Boxes) -> float:
        return self.count * float(np.bincount(boxes.lower[-1].astype(int), shares, 1).max())

    def first_cells(self) -> Cells:
        return self._flattened(self.joint_cells, self.of_cells)

    def __call__(self, boxes: Boxes) -> Cells:
        slab = boxes.lower[-1].astype(int)
        corners = map(np.vstack, zip(np.array(boxes)[:, :-1], self.boxes.chosen(slab), strict=True))
        return self._flattened(self._prover(Boxes(*corners)), slab)

    def _flattened(self, cells: Any, slab: IndexArray) -> Cells:
        """Cells of the variables and the parameters, less their slab's slope and mass."""
        d, log_mass = self._prover.d, self.log_mass[slab]

        def numbered(rows: Any, last: Any) -> Any:
            return np.vstack([rows[:d], np.full(len(slab), last)])

        def widened(logs: Interval, by: Any, shift: Any = 0) -> Interval:
            return Interval(logs.lo - by + shift, logs.hi + by + shift)

        boxes, tilt = Boxes(*[numbered(a, slab) for a in cells.boxes]), numbered(cells.tilt, 0)
        astray = np.abs(cells.tilt[d:] - self.rise[:, slab]).sum(axis=0) / 2
        height, at = (
            widened(cells.log_height, astray, -log_mass),
            widened(cells.log_f.at, 0, -log_mass),
        )
        log_size = self.space.log_volume(boxes, None if self._prover.is_level else tilt)
        return cells._replace(
            boxes=boxes,
            room=numbered(cells.room, 1),
            log_f=cells.log_f._replace(over=widened(height, np.abs(tilt).sum(axis=0) / 2), at=at),
            log_height=height,
            log_area=widened(height, 0, log_size),
            log_likely_area=np.where(cells.log_likely_area > -np.inf, at.lo[0] + log_size, -np.inf),
            tilt=tilt,
            blame=numbered(cells.blame, 0),
        )


def sliced(prover: SlabProver) -> Slabs:
    """Split boxes and slabs until each slab's steps are close, whatever the value in it."""
    space, d = prover.space, prover.d
    # A range that holds zero is cut evenly near it, and any other in proportion.
    scale = np.where(space.lower * space.upper > 0, 0, space.upper - space.lower)[d:]
    axes = np.zeros(0, int)  # for each cell, the parameter to cut; or -1 for a variable

    def plan(cells: Cells) -> IndexArray | int:
        nonlocal axes
        refuse_undefined(cells, prover)
        goal = max((cells.size / (PLENTY * prover.limit)) ** 2, min(cells.size / FEW_BOXES, GOOD))
        pieces, axes = _next_cuts(Slabs(cells, prover), goal, scale)
        return pieces if pieces.sum() < prover.limit else 1

    def cuts(cells: Cells, chosen: IndexArray, _: Any) -> tuple[IndexArray, FloatArray]:
        own = cells._replace(room=np.where(np.arange(space.d)[:, None] < d, cells.room, 1))
        (axis, sizes), given = cuts_by_blame(own, chosen, space), axes[chosen]
        return np.where(given < 0, axis, d + given), np.where(given < 0, sizes, scale[given])

    return Slabs(refine(prover, prover.first_cells(), space, plan, cuts), prover)


def _next_cuts(slabs: Slabs, goal: float, scale: FloatArray) -> tuple[IndexArray, IndexArray]:
    """The pieces to make of each box, and the parameter along which, or -1.

    Each box shares its slack among the axes by their blame. If the parameters get most of a slab's,
    it is halved; and otherwise its worst boxes are split.
    """
    cells, slab, area = slabs.joint_cells, slabs.of_cells, slabs.unscaled.log_area
    is_pole = slabs.is_pole & (not slabs.space.discrete.all())  # for integers the slab is too thick
    slack = np.where(is_pole, -np.inf, slabs.unscaled.log_slack)
    top, log_mass = slabs.most(slack), slabs.log_total(slabs.unscaled.log_likely_area)
    shares = np.fmax(np.exp(slabs.log_total(slack) - log_mass), 0)
    goal = max(goal, min(shares.max(), LOOSE) / AHEAD)
    log_goal = log_mass + np.log(goal)
    weights = np.where(slack == top[slab], 1, np.fmax(np.exp(slack - top[slab]), 0))

    width = np.ptp(slabs.boxes, axis=0) / (np.abs(slabs.boxes.lower) + scale[:, None])
    d, blame = -len(scale), cells.blame.copy()
    blame[d:] += np.abs(cells.tilt[d:] - slabs.rise[:, slab])
    blame[d:][(width <= THINNEST)[:, slab]] = 0  # it sits on a jump, so only x can help
    blame = np.where(cells.room > 1, blame.clip(1 / INFINITE, INFINITE), 0)
    own, theirs = blame[:d].sum(axis=0), blame[d:].sum(axis=0)
    votes = np.array([slabs.total(each) for each in np.fmax(weights * blame / (own + theirs), 0)])

    excess = np.fmax(slack - log_goal[slab], -np.inf)
    is_split = ((weights > HEAVY) | (excess >= np.sort(excess)[-WORST:][0])) & (own > theirs)
    need = np.fmin(np.sqrt(2 * slabs.total(weights > HEAVY)[slab] * np.exp(excess)), own / theirs)
    pieces = np.where(is_split, np.ceil(need.clip(1 + (weights == 1), MOST_PIECES)), 1)

    is_halved = (votes[d:].sum(axis=0) > LEANING * votes[:d].sum(axis=0)) | (slabs.most(pieces) < 2)
    axis = (votes[d:] * (1 + width)).argmax(axis=0)  # at a jump the votes are tied
    halves = 1 + (width[axis, np.arange(slabs.count)] > THINNEST)
    pieces = np.where(is_halved[slab], halves[slab], pieces).astype(int)
    pieces[shares[slab] <= goal] = 1
    pieces[area.hi < slabs.log_total(area.lo)[slab] - UNDERFLOWS] = 0
    return pieces, np.where(is_halved, axis, -1)[slab]
