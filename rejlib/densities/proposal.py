"""A distribution that candidates are drawn from, and where its draws can fall."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.densities.density import Density
from rejlib.densities.distributions import Distribution
from rejlib.space import Space, as_space

PILOT_DRAWS, PROBES = 1024, 7
LOOKS = 1000  # at a proposal's logpdf beyond its pilot draws, to see where it ends
UNSEEN = 0.02  # of their range: the pilot draws leave less than this of a level proposal unseen
CORNERS = 0.25  # but a region of several variables may have corners that reach this much further


class Proposal(Distribution):
    """`discrete` says which of its variables are integers. If it is None, its draws say.

    Attributes
    ----------
    probes
        A few draws, at which to try a function.
    space
        The space that they are in, with no ends.
    box
        Its support as a space, or None if it does not say.
    fills_boxes
        False if its draws lie on a surface, or on values that are not whole.
    """

    def __init__(self, source: Any, discrete: Any) -> None:
        super().__init__(source, "proposal")
        if not self.can_draw:
            raise TypeError("The proposal needs a method rvs(size, random_state) to draw with.")
        self.probes = self.draw(PROBES, np.random.default_rng(0))
        are_whole = (self.probes.reshape(PROBES, -1) % 1 == 0).all(axis=0)
        is_whole = self.probes.dtype != float or (self.discrete and not self.off_integers)
        if self.discrete and not are_whole.all():
            self.off_integers, is_whole = True, False
        self.space = as_space(
            None, is_whole if discrete is None else discrete, self.probes.shape[1:]
        )
        if np.where(self.space.discrete, ~are_whole, is_whole).any():
            raise ValueError(
                f"discrete={discrete} does not match the draws of the proposal {self}. Choose a "
                "proposal of the target's kind."
            )
        self.fills_boxes = not (self.off_integers or (self.from_scipy and self.support is None))
        self.box = self._stated_box()

    def _stated_box(self) -> Space | None:
        is_moved = self.scale != 1 or (self.loc != 0 and not self.period)
        if is_moved and (self.period or self.family == "wrapcauchy"):
            raise ValueError(
                f"SciPy wraps the draws of {self} round a fixed circle, so they do not match its "
                "logpdf. Choose another proposal, or leave it out."
            )
        support = (-np.pi, np.pi) if self.period else self.support  # whatever its centre
        if support is None:
            return None
        lower, upper = (np.full(self.space.d, end, float) for end in support)
        return replace(self.space, lower=lower, upper=upper)

    @cached_property
    def pilot(self) -> NDArray[Any]:
        """Some draws, the same each time."""
        return self.draw(PILOT_DRAWS, np.random.default_rng(0))

    def outline(self, density: Density) -> Space:
        """A box that holds its support and is little larger, for one that does not say."""
        space, faintest = self.space, density(self.pilot).min()
        for axis in range(space.d):
            lower, upper = (self._end(density, axis, way, faintest) for way in (-1, 1))
            space = space.with_range(axis, lower, upper)
        return space

    def _end(self, density: Density, axis: int, way: int, faintest: float) -> float:
        """Walk on from the outermost draw. It ends where its logpdf does; or at once, if that
        does not fall although no draw came so far."""
        drawn, is_whole = self.space.columns(self.pilot), self.space.discrete[axis]
        spread = np.ptp(drawn[axis]) + is_whole
        x = np.repeat(drawn[:, [(way * drawn[axis]).argmax()]], LOOKS, axis=1).astype(float)
        x[axis] += way * spread * np.arange(LOOKS) / LOOKS
        x = self.space.rounded(x)
        logs = density(self.space.points(x))
        if not np.isfinite(logs).all():
            end = x[axis, max(np.isfinite(logs).argmin() - is_whole, 0)]
        elif logs[-1] >= faintest:
            end = x[axis, int(UNSEEN * LOOKS)]
        else:
            return way * np.inf
        margin = way * spread * CORNERS * (self.space.d > 1)
        return float(np.round(end + margin) if is_whole else end + margin)
