"""The largest value of f/g, by branch and bound on its logarithm.

Any point gives a lower bound on the supremum. A box whose upper bound is below the best point
cannot hold it, so only the other boxes are split.
"""

import numpy as np

from rejlib.arrays import IndexArray
from rejlib.bounds.cells import (
    INFINITE,
    Cells,
    Encloser,
    doubtful,
    log_total,
    refine,
    refuse_undefined,
)
from rejlib.bounds.ends.of_ratio import SHARP, Profile, Unbounded, endless_climb, pole_of_ratio
from rejlib.intervals import LOG_ZERO

TOLERANCE = 1e-9  # on log c
TIE = 1e-13  # rounding makes a flat top this rough
PROOF_MARGIN, SEARCH_MARGIN = 1e-11, 1e-7  # for the rounding of g's constant; for luck
FLAT_CELLS, FLAT_TOLERANCE = 4_096, 1e-3  # with more boxes in contention, the ratio is flat
LOG_SLIGHT = np.log(1e-30)  # a box with less of the target's mass than this need not be bounded,
LOG_NOTHING = np.log(1e-300)  # and one with less than this is not even looked into
FEW_SLIGHT = 64  # so few slight boxes may be a far spike. More are a flat tail,
TALL, FEW_TALL = 0.05, 1_024  # on which only a spike this tall, in so few, can be told apart
LOG_WEIGHTY = -28  # a box between adjacent floats counts only if it holds this much of the mass
CLAIM_SHARE = 0.25  # of the limit on boxes, for checking a c that was given


def supremum(encloser: Encloser, claim: float | None = None) -> "Standing":
    """Bound log(f/g). With a `claim`, only try to prove or refute that, within a small budget."""
    strategy, first = encloser.strategy, encloser.first_cells()
    budget = min(
        encloser.limit, strategy.most_proved if encloser.proves else strategy.most_searched
    )
    limit = first.size + int(budget * (1 if claim is None else CLAIM_SHARE))

    def plan(cells: Cells) -> IndexArray | int:
        refuse_undefined(cells, encloser)
        if cells.size >= limit:
            return 1
        standing = Standing(cells, encloser)
        # An endless climb shows at once, or else goes on asking for more cells.
        may_climb = cells is first or cells.size > FLAT_CELLS
        if may_climb and standing.climb():
            return 1
        return standing.pieces(-np.inf if claim is None else claim, limit - cells.size)

    return Standing(refine(encloser, first, encloser.space, plan), encloser)


class Standing:
    """How the boxes compare with the best point so far. The log-ratio is `seen` there, `at`."""

    def __init__(self, cells: Cells, encloser: Encloser) -> None:
        assert cells.log_ratio is not None
        self.cells, self.encloser, space = cells, encloser, encloser.space
        self._profile = profile = Profile.of(cells, encloser)
        self.log_mass = cells.log_likely_mass
        lo, hi = profile.log_ratio.lo, profile.log_ratio.hi
        tied = np.flatnonzero(lo >= lo.max() - TIE)  # of these, the likeliest is the best
        order = np.lexsort((np.abs(profile.x[0, tied]), -profile.log_f.lo[tied].round(9)))
        best = profile.x[:, tied[order[:1]]]
        self.seen, self.at = float(lo[tied[order[0]]]), space.points(best)[0]
        # No amount of splitting can bring a bound below the points' own rounding error.
        self._ceiling = float(np.where(hi - lo < SHARP, hi, lo).max())

        upper, area = cells.log_ratio.over.hi, cells.log_area.hi
        holds_mass = (area > self.log_mass + LOG_WEIGHTY) & (area < np.inf) & (upper < INFINITE)
        self._upper = np.where(
            cells.slivers(space) & ~holds_mass | (area == -np.inf), -np.inf, upper
        )
        is_beside_best = ((cells.boxes.lower <= best) & (best <= cells.boxes.upper)).all(axis=0)
        self._log_share = np.where(is_beside_best, 0, area - log_total(cells.log_area.lo))

    @property
    def bound(self) -> float:
        """The log-ratio is nowhere above this, but on boxes of slight mass."""
        margin = PROOF_MARGIN if self.encloser.proves else SEARCH_MARGIN
        return (
            float(self._upper[~(self._log_share < LOG_SLIGHT)].max(initial=self._ceiling)) + margin
        )

    def climb(self) -> Unbounded | None:
        return endless_climb(self._profile, self.encloser, self.log_mass)

    def unbounded(self) -> Unbounded | None:
        """Why no bound exists, if none does."""
        return self.climb() or pole_of_ratio(
            self.cells, self._profile, self.encloser, self.log_mass
        )

    def pieces(self, claim: float, spare: int) -> IndexArray:
        """How many pieces to make of each box."""
        excess = self._upper - max(self._ceiling + TOLERANCE, claim, LOG_ZERO)
        can_split = self.cells.room.max(axis=0) > 1
        in_contention = (excess > 0) & can_split & ~(self._log_share < LOG_NOTHING)
        slight = in_contention & (self._log_share < LOG_SLIGHT)
        if np.count_nonzero(slight) > FEW_SLIGHT:
            tall = slight & (excess > TALL)
            in_contention &= ~slight | tall & (np.count_nonzero(tall) <= FEW_TALL)
        if np.count_nonzero(in_contention) > FLAT_CELLS:
            in_contention &= excess > FLAT_TOLERANCE
        in_contention |= doubtful(self.cells, self.log_mass) & can_split
        return self.encloser.strategy.for_supremum(self.cells, excess, in_contention, spare)
