"""A complete list of weights is its own envelope: no dart is rejected, and none needs a height."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.bounds.choice import encloser_for
from rejlib.densities.density import Listed
from rejlib.envelopes.automatic import AutomaticEnvelope
from rejlib.envelopes.envelope import Envelope
from rejlib.envelopes.tables import chooser
from rejlib.loop import Budget, fill


class ListEnvelope(Envelope):
    """It only draws. Its `finest` has the same heights as steps, for everything else."""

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
