"""The automatic envelope: steps above the target, and a squeeze of steps below it.

See the chapters "Staircases and squeezes" and "Two and three variables".
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import FloatArray
from rejlib.bounds.cells import Cells, Encloser
from rejlib.bounds.choice import encloser_for
from rejlib.bounds.mass import tightened
from rejlib.bounds.spread import spread_over
from rejlib.densities.density import Listed
from rejlib.envelopes.envelope import Envelope
from rejlib.envelopes.steps import build_steps, too_loose
from rejlib.envelopes.tables import chooser
from rejlib.envelopes.throwing import StepEnvelope
from rejlib.loop import Budget, fill

SUM_ROUNDING = 1e-9  # covers the rounding of a sum of areas, in logs
WORST_RATE = 0.01  # an envelope that keeps less is refused, since it would crawl
LOOKOUTS, STRIDES = 4_000, (0.2, 0.6, 2)  # darts from which a search looks around, and how far
FLANK = 5  # it minds a place that is within this of the draw that it came from, in logs
RATE_WORK, RATE_DARTS = 2e7, (256, 65_536)  # operations for measuring the rate, and darts


class AutomaticEnvelope(StepEnvelope):
    """Steps on boxes, proved or estimated. `pieces` asks for only about that many."""

    def __init__(
        self, encloser: Encloser, pieces: int | None = None, start: Cells | None = None
    ) -> None:
        self.proven, self._cost, self._status = encloser.proves, encloser.cost, encloser.status
        is_hasty = self.proven and encloser.strategy.thrifty and not (pieces or start)
        cells, space = tightened(encloser, start, pieces=pieces, hasty=is_hasty), encloser.space
        self.target, self._start = encloser.target, cells if is_hasty else None
        if not start:
            self.target = self.target.confirmed(spread_over(cells, space))
        steps, self.gaps = build_steps(cells, encloser, pieces)
        super().__init__(steps, space, np.zeros(len(steps.log_top), int))
        self.log_area, squeezed = self._log_total, self._area @ self._squeezed
        if self.proven:
            least = self.log_area + float(np.log(squeezed))
            self.log_mass = least - SUM_ROUNDING, self.log_area + SUM_ROUNDING

        if pieces:
            self.remedy = "Raise pieces or max_proposals, or leave them out."
        elif squeezed < WORST_RATE and self.acceptance_rate < WORST_RATE:
            raise too_loose(cells, encloser)
        if not self.proven and space.d > 1:
            self._look_around(np.random.default_rng(0))

    @cached_property
    def finest(self) -> "AutomaticEnvelope":
        if not self._start:
            return self
        with np.errstate(all="ignore"):
            return AutomaticEnvelope(encloser_for(self.target), start=self._start)

    def _look_around(self, rng: np.random.Generator) -> None:
        """A search can find a peak and yet cut off its flanks, where no dart then lands.

        So step out from some draws, by multiples of the differences between others.
        """
        x = self.space.columns(self.trials(LOOKOUTS, rng).samples)
        one, other = (rng.permutation(x, axis=1) for _ in range(2))
        beside = np.hstack([x + stride * (one - other) for stride in STRIDES])
        beside = self.space.points(self.space.rounded(beside))
        log_f = self.target.anywhere(beside)
        matters = log_f > np.tile(self.target(self.space.points(x)), len(STRIDES)) - FLANK
        log_chance = np.where(matters, log_f - self.log_envelope(beside), -np.inf)
        for i in np.flatnonzero(log_chance > 0)[:1]:
            raise self._refutation(beside[i], log_chance[i])

    def __str__(self) -> str:
        return f"automatic envelope ({self._status})"

    @cached_property
    @np.errstate(all="ignore")
    def acceptance_rate(self) -> float:
        """The mean chance of a dart, on darts from a fixed seed."""
        n, rng = int(np.clip(RATE_WORK / max(self._cost, 1), *RATE_DARTS)), np.random.default_rng(0)
        step, _ = self._slots.darts(n, None, rng, above=False)
        x, share = self._points(step, rng)
        chance = np.exp(self.target(x) - self._log_height(step, share))
        return float(np.clip(np.fmax(chance, 0), 0, 1).mean())

    @property
    def edges(self) -> FloatArray:  # type: ignore[override]
        lower, upper = self._steps.boxes
        if self.space.event_shape:
            return np.stack([lower.T, upper.T], axis=-1)
        return self.space.edges(self._steps.boxes)


class ListEnvelope(Envelope):
    """A complete list of weights is its own envelope: no dart is rejected, or needs a height.

    It only draws. Its `finest` has the same heights as steps, for everything else.
    """

    proven, remedy, suits = True, "Raise max_proposals.", np.inf

    def __init__(self, target: Listed) -> None:
        self.target = target.changed(rest=None)
        self.space, self.dtype = target.space, target.space.dtype
        self._points = self.space.points(target.columns)
        self._choose = chooser(np.exp(target.logs - target.logs.max()))

    def one(self, rng: np.random.Generator) -> Any:
        return self._points[self._choose.edges.searchsorted(rng.random(), "right")].copy()

    def fill(self, out: NDArray[Any], rng: np.random.Generator, budget: Budget) -> None:
        fill(out, lambda n: self._points.take(self._choose(rng.random(n)), axis=0), budget)

    @cached_property
    @np.errstate(all="ignore")
    def finest(self) -> Envelope:
        return AutomaticEnvelope(encloser_for(self.target))
