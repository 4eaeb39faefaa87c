"""Proved bounds on the chance f/(c·g), on even cells, which decide most darts with no call of f."""

import numpy as np

from rejlib.arrays import BoolArray, FloatArray, IndexArray
from rejlib.bounds.cells import Encloser
from rejlib.bounds.choice import can_prove, encloser_for
from rejlib.bounds.pairs import ROUNDING, Pair
from rejlib.space import Boxes

WORTH_A_SQUEEZE = 20_000  # draws in one call, which pay for making it
CELLS = 2_048  # leave about one dart in a thousand unsure, and stay in the fastest cache
RARE, MARGIN = 0.004, 1 / 8  # the cells span all but the rarest pilot draws, and a margin
OVERLAP = 1e-3  # of a cell, which must be more than rounding can move a point that is looked up:
LOOK_UP_ERROR = 16  # this many floats
LEVELS = 2**16  # a dart's height is first drawn only this finely, since that nearly always decides


class Squeeze:
    """For each cell, the levels of height that are surely kept, and those that may be."""

    def __init__(self, prover: Encloser, log_c: float, lower: float, upper: float) -> None:
        width = (upper - lower) / CELLS
        starts = lower + width * np.arange(CELLS)[None]
        cells = prover(Boxes(starts - OVERLAP * width, starts + (1 + OVERLAP) * width))
        assert cells.log_ratio is not None
        ratio = cells.log_ratio.over
        least, most = (LEVELS * np.exp(end - log_c) for end in (ratio.lo, ratio.hi))
        # Where c might be too small, or f be NaN, every dart is left to the full check.
        is_sound = (most <= LEVELS * (1 + ROUNDING)) & (cells.undefined.hi == 0)
        is_sound[[0, -1]] = False  # they also take every point outside
        self._first_unsure = np.where(is_sound, np.minimum(least, LEVELS - 1), 0).astype(np.uint16)
        self._last_unsure = np.where(is_sound, most, LEVELS).clip(max=LEVELS - 1).astype(np.uint16)
        self._lower, self._per_unit = lower, 1 / width

    def __call__(
        self, x: FloatArray, rng: np.random.Generator
    ) -> tuple[BoolArray, IndexArray, FloatArray]:
        """Which darts are surely kept; and those that are unsure, with their full uniforms."""
        position = x - self._lower
        position *= self._per_unit
        with np.errstate(invalid="ignore"):  # a huge position becomes a huge integer of either sign
            cell = position.astype(np.intp)
        level = rng.integers(2**64, size=len(x) // 4 + 1, dtype=np.uint64).view(np.uint16)[: len(x)]
        accepted = level < self._first_unsure.take(cell, mode="clip")
        unsure = ((level <= self._last_unsure.take(cell, mode="clip")) ^ accepted).nonzero()[0]
        return accepted, unsure, (level.take(unsure) + rng.random(len(unsure))) / LEVELS


@np.errstate(all="ignore")
def squeeze_for(pair: Pair, log_c: float) -> Squeeze | None:
    """One that spans the proposal's usual draws, if both densities of a real x were traced."""
    space = pair.f.space
    if not can_prove(pair.prove, pair.f, pair.g) or space.event_shape or space.has_integers:
        return None
    lower, upper = np.quantile(pair.proposal.pilot, [RARE, 1 - RARE])
    margin = MARGIN * (upper - lower)
    lower, upper = np.clip([lower - margin, upper + margin], space.lower, space.upper)
    if not OVERLAP * (upper - lower) / CELLS > LOOK_UP_ERROR * np.spacing(max(-lower, upper)):
        return None
    return Squeeze(encloser_for(pair.f, pair.g), log_c, lower, upper)
