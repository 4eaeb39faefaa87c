"""A run: the accept test, the retry loops, the budget that makes them end, and its record."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import BoolArray, FloatArray, IndexArray, Report
from rejlib.errors import BudgetError

CHUNK = 16_384  # candidates per batch: a few arrays of this length stay in the processor's cache
HOPELESS_RATE = 1e-6
PATIENCE = 10_000_000  # candidates to try before calling a rate hopeless
SMALL_BATCH = 1300  # candidates that take about as long as the fixed cost of one round
MORE_TRIES = 8  # for each element in each round: enough that one round usually ends the loop
SPARE_SHARE, SPARE = 1.1, 16  # a batch a little over the expected need usually ends the loop


def accepts(uniforms: FloatArray, chance: FloatArray) -> BoolArray:
    """Von Neumann's test: keep a candidate when its uniform is under f(x) / envelope(x).

    The comparison is strict, so that a chance of zero or NaN never passes.
    """
    return uniforms < chance


@dataclass
class Budget:
    """The running count of one call's candidates. `remedy` ends the error message."""

    remedy: str
    max_proposals: int | None = None
    report: Report = None  # told how many each batch kept
    patience: int = PATIENCE
    tried: int = 0
    kept: int = 0

    def allow(self, wanted: int, at_least: int = 1) -> int:
        """How many of `wanted` further candidates may be drawn. Raises if that is too few."""
        if self.max_proposals is None:
            if self.tried < self.patience or self.kept >= HOPELESS_RATE * self.tried:
                return wanted
            verdict = "The acceptance rate is hopeless"
        elif self.tried + at_least <= self.max_proposals:
            return min(wanted, self.max_proposals - self.tried)
        else:
            verdict = f"max_proposals = {self.max_proposals:,} is too few"
        if self.tried:
            rate = f"{'' if self.kept else 'under '}{max(self.kept, 1) / self.tried:.3g}"
            verdict += f": {self.kept:,} of {self.tried:,} candidates were kept, a rate of {rate}"
        raise BudgetError(f"{verdict}. {self.remedy}")

    def record(self, tried: int, kept: int) -> None:
        """Count a finished batch."""
        self.tried += tried
        self.kept += kept
        if self.report:
            self.report(kept)


def fill(out: NDArray[Any], batch: Callable[[int], NDArray[Any]], budget: Budget) -> None:
    """Fill the rows of `out` with draws. `batch(n)` throws n candidates, and gives those kept."""
    largest = max(2 * CHUNK // max(out[:1].size, 1), 1)
    while len(out):
        expected = len(out) * (budget.tried + 2) / (budget.kept + 1)
        n = budget.allow(min(int(SPARE_SHARE * expected) + SPARE, largest))
        kept = batch(n)[: len(out)]
        out[: len(kept)] = kept
        out = out[len(kept) :]
        budget.record(n, len(kept))


def retry(
    out: NDArray[Any], waiting: IndexArray, throw: Any, budget: Budget, more_tries: int = MORE_TRIES
) -> None:
    """The same where each row has a law of its own, for the rows that are still `waiting`.

    `throw(rows)` gives a candidate for each, and says which are kept.
    """
    done, most_tries = np.zeros(len(out), bool), 0
    while waiting.size:
        # The last few elements get several tries at once. Which kept try wins does not depend on
        # its value, so the draw is still exact.
        most_tries += more_tries
        tries = min(SMALL_BATCH // waiting.size, most_tries)
        owners = waiting.repeat(tries) if tries > 1 else waiting
        owners = owners[: budget.allow(owners.size)]
        candidates, kept = throw(owners)
        hits = kept.nonzero()[0]
        winners = owners[hits]
        out[winners], done[winners] = candidates[hits], True
        left = waiting.compress(~done[waiting])
        budget.record(owners.size, waiting.size - left.size)
        waiting = left


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """Every dart of a run, in the order thrown.

    Attributes
    ----------
    candidates
        Where each dart landed: shape ``(n,)``, or ``(n, d)`` in d dimensions.
    uniforms
        How high each landed, as a fraction of the envelope there.
    log_envelope
        The log of the envelope's height at each candidate.
    accepted
        True for the darts that landed under the target.
    """

    candidates: NDArray[Any]
    uniforms: FloatArray
    log_envelope: FloatArray
    accepted: BoolArray

    @property
    def heights(self) -> FloatArray:
        """How high each dart landed, on the target's scale, which is u·c·g(x)."""
        with np.errstate(over="ignore", under="ignore"):
            return self.uniforms * np.exp(self.log_envelope)

    @property
    def samples(self) -> NDArray[Any]:
        """The accepted candidates."""
        return self.candidates.compress(self.accepted, axis=0)

    @property
    def acceptance_rate(self) -> float:
        """The fraction of candidates that were accepted (NaN if there were none)."""
        return float(self.accepted.mean()) if len(self) else np.nan

    def __len__(self) -> int:
        return len(self.accepted)

    def __repr__(self) -> str:
        kept = np.count_nonzero(self.accepted)
        return f"<Trials: {kept:,} of {len(self):,} candidates kept ({self.acceptance_rate:.2%})>"
