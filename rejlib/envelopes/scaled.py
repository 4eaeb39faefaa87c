"""The textbook envelope, c·g. See the chapter "Darts under a curve"."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import BoolArray, FloatArray, IndexArray
from rejlib.bounds.cells import Encloser
from rejlib.bounds.choice import can_prove, encloser_for
from rejlib.bounds.constant import checked_claim, smallest_bound
from rejlib.bounds.pairs import ROUNDING, Pair, show_constant, too_small
from rejlib.bounds.vetting import vet
from rejlib.densities.proposal import PILOT_DRAWS
from rejlib.envelopes.envelope import FLOAT_ROUNDING, Envelope
from rejlib.loop import HOPELESS_RATE, Budget, Trials, accepts, fill
from rejlib.space import Boxes

LOG_ROUNDING = 1e-14  # of a log-density, relative to its size

# For the squeeze
WORTH_A_SQUEEZE = 20_000  # draws in one call, which pay for making it
CELLS = 2_048  # leave about one dart in a thousand unsure, and stay in the fastest cache
RARE, MARGIN = 0.004, 1 / 8  # the cells span all but the rarest pilot draws, and a margin
OVERLAP = 1e-3  # of a cell, which must be more than rounding can move a point that is looked up:
LOOK_UP_ERROR = 16  # this many floats
LEVELS = 2**16  # a dart's height is first drawn only this finely, since that nearly always decides


class ScaledEnvelope(Envelope):
    """Candidates from a proposal, under a constant that is given or found."""

    remedy = "Use a smaller c, or a proposal that is closer to the target; or raise max_proposals."
    log_c: float

    def __init__(self, pair: Pair, log_c: float | None, allow_bias: bool) -> None:
        self._allow_bias, self._is_given = allow_bias, log_c is not None
        if not allow_bias:
            vet(pair, self._is_given)
        if log_c is None:
            bound, self._status = smallest_bound(pair)
            log_c, self.proven = bound.log_c, bound.proven
        elif allow_bias:
            pair.confirm()
            self.proven, self._status = False, "not checked, so perhaps biased"
        else:
            seen = checked_claim(pair, log_c)
            self.proven = seen.proven
            self._status = "proved" if seen.proven else "not proved, but checked at each candidate"
            if seen.log_c - log_c < np.log(HOPELESS_RATE):  # no need to wait and see
                self.patience = PILOT_DRAWS
                self.remedy = f"f/g was nowhere seen above {seen.c:.3g}. {self.remedy}"
        self.pair, self.target, self.dtype = pair, pair.f, pair.proposal.probes.dtype
        self.space, self.log_c, self.log_area = pair.f.space, log_c, log_c
        # A proof is about the true ratio, which the rounding of a huge log-density can exceed.
        rounding = 2 * ROUNDING + LOG_ROUNDING * abs(self.log_c)
        self._tolerance = FLOAT_ROUNDING if self.proven else rounding
        is_level = pair.proposal.family == "uniform"
        self._level = log_c + pair.g(pair.proposal.probes)[0] if is_level else None

    def __str__(self) -> str:
        return f"proposal {self.pair.proposal}, {show_constant(self.log_c)} ({self._status})"

    @property
    def acceptance_rate(self) -> float | None:
        given = self.target.distribution
        mass = given.mass(self.target.space) if given and not self._allow_bias else None
        return min(1.0, float(np.exp(np.log(mass) - self.log_c))) if mass else None

    def log_envelope(self, x: NDArray[Any]) -> FloatArray:
        return self.log_c + self.pair.g.anywhere(x)

    def trials(self, n: int, rng: np.random.Generator) -> Trials:
        """All n candidates, then all n uniforms: the order of the method written by hand."""
        x = self.pair.proposal.draw(n, rng) if n else self.pair.proposal.probes[:0]
        uniforms = rng.random(n)
        log_envelope = self._log_envelope_at_draws(x)
        accepted = accepts(uniforms, self._chance(x, log_envelope))
        return Trials(x, uniforms, np.full(n, log_envelope), accepted)

    def fill(self, out: NDArray[Any], rng: np.random.Generator, budget: Budget) -> None:
        squeeze = self._squeeze if len(out) >= WORTH_A_SQUEEZE else None

        def kept(n: int) -> NDArray[Any]:
            x = self.pair.proposal.draw(n, rng)
            if squeeze is None:
                return x.compress(self._under_target(x, rng.random(n)), axis=0)
            accepted, unsure, uniforms = squeeze(x, rng)
            accepted[unsure] = self._under_target(x.take(unsure), uniforms)
            return x.compress(accepted)

        fill(out, kept, budget)

    def recheck(self) -> None:
        self.target.recheck()
        self.pair.g.recheck()

    @cached_property
    def _squeeze(self) -> "Squeeze | None":
        return _squeeze_for(self.pair, self.log_c)

    def _log_envelope_at_draws(self, x: NDArray[Any]) -> Any:
        """One number, for a uniform proposal."""
        return self.pair.g(x) + self.log_c if self._level is None else self._level

    def _under_target(self, x: NDArray[Any], uniforms: FloatArray) -> BoolArray:
        return accepts(uniforms, self._chance(x, self._log_envelope_at_draws(x)))

    @np.errstate(all="ignore")
    def _chance(self, x: NDArray[Any], log_envelope: Any) -> FloatArray:
        """f(x) / (c·g(x)), having checked that it is a probability."""
        chance = self.target.share_of(x, log_envelope)
        if chance.max(initial=0) <= 1 + self._tolerance:
            return chance
        return np.exp(self._examined(x, np.full(len(x), log_envelope)))

    def _examined(self, x: NDArray[Any], log_envelope: FloatArray) -> FloatArray:
        """Raise the error that a bad batch deserves, or give its log-chances where none is due."""
        log_f = self.target.anywhere(x)
        for i in np.flatnonzero(np.isnan(log_f))[:1]:
            raise self.target.complaint(x[i])
        for i in np.flatnonzero(np.isnan(log_envelope))[:1]:
            raise ValueError(f"The proposal's logpdf is NaN at its own draw, x = {x[i]}.")
        log_chance = log_f - log_envelope
        on_pole = np.flatnonzero(log_envelope == np.inf)
        if len(on_pole) and self.dtype == float:  # it stands for everything that rounds to the pole
            beside = np.nextafter(x[on_pole], np.median(self.pair.proposal.pilot, axis=0))
            log_chance[on_pole] = self.pair.log_ratio(beside) - self.log_c
        worst = int(np.fmax(log_chance, -np.inf).argmax())
        if log_chance[worst] > self._tolerance and not self._allow_bias:
            log_ratio = log_chance[worst] + self.log_c
            raise too_small(self.pair, self.log_c, x[worst], log_ratio, is_given=self._is_given)
        return log_chance


class Squeeze:
    """Proved bounds on the chance f/(c·g), on even cells. They decide most darts without f.

    For each cell, it has the levels of height that are surely kept, and those that may be.
    """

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
def _squeeze_for(pair: Pair, log_c: float) -> Squeeze | None:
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
