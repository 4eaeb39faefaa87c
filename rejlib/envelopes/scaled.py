"""The textbook envelope, c·g. See the chapter "Darts under a curve"."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import BoolArray, FloatArray
from rejlib.bounds.constant import checked_claim, smallest_bound
from rejlib.bounds.pairs import ROUNDING, Pair, show_constant, too_small
from rejlib.bounds.vetting import vet
from rejlib.densities.proposal import PILOT_DRAWS
from rejlib.envelopes.envelope import FLOAT_ROUNDING, Envelope
from rejlib.envelopes.squeeze import WORTH_A_SQUEEZE, Squeeze, squeeze_for
from rejlib.loop import HOPELESS_RATE, Budget, accepts, fill
from rejlib.trials import Trials

LOG_ROUNDING = 1e-14  # of a log-density, relative to its size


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
    def _squeeze(self) -> Squeeze | None:
        return squeeze_for(self.pair, self.log_c)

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
