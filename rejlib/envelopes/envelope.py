"""What `Sampler` asks of an envelope. A new kind is a subclass of this."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import FloatArray
from rejlib.bounds.gaps import Gap
from rejlib.densities.density import Density
from rejlib.loop import PATIENCE, Budget, Trials
from rejlib.space import Space

SHOWN_RANGES = 4  # in the repr
FLOAT_ROUNDING = 1e-3  # how far a float's value of f may stray from the exact one, in logs


class Envelope:
    """A curve over the target, under which darts can be thrown uniformly.

    A subclass sets the first six attributes, says in `str` what it is and how far it can be
    trusted, and can be pickled. Its target has been `confirmed`. It judges darts with
    `loop.accepts`, and raises if one shows the target to be NaN or above it.
    """

    target: Density
    space: Space  # of the draws
    proven: bool
    log_area: float
    remedy: str  # for a run that keeps too few
    dtype: np.dtype[Any]  # of a draw

    # What only some kinds know.
    suits: float = 30_000  # draws in one call: any more repay the making of its `finest`
    patience = PATIENCE  # darts to throw before calling the rate hopeless
    acceptance_rate: Any = None
    log_c: float | None = None
    log_mass: tuple[float, float] | None = None
    edges: FloatArray | None = None
    gaps: Sequence[Gap] = ()

    def __repr__(self) -> str:
        space, rate = self.space, self.acceptance_rate
        place = f"on {space}" if space.d <= SHOWN_RANGES else f"in {space.d} dimensions"
        if not rate:
            return f"{place}: {self}, acceptance rate unknown"
        share = f"1 in {1 / rate:.3g}" if rate < 0.001 else f"{100 * rate:#.3g}".rstrip(".") + "%"
        return f"{place}: {self}, accepts {share}"

    @property
    def domain(self) -> Any:
        return self.space.domain

    def trials(self, n: int, rng: np.random.Generator) -> Trials:
        """Throw n darts."""
        raise NotImplementedError

    def log_envelope(self, x: NDArray[Any]) -> FloatArray:
        """The log of its height at any points."""
        raise NotImplementedError

    @property
    def finest(self) -> "Envelope":
        """One that takes longer to make, if there is one. It answers all but calls for draws."""
        return self

    def at(self, given: Any, shape: tuple[int, ...]) -> tuple["Envelope", tuple[int, ...]]:
        """The envelope for some values of its parameters, and their shape against this one."""
        if given is not None:
            raise TypeError(
                "This sampler has no parameters. Give their ranges: Sampler(..., given=)."
            )
        return self, shape

    def log_target(self, x: NDArray[Any]) -> FloatArray:
        return self.target.anywhere(x)

    def log_squeeze(self, x: NDArray[Any]) -> FloatArray:
        return np.full(len(x), -np.inf)

    def fill(self, out: NDArray[Any], rng: np.random.Generator, budget: Budget) -> None:
        """Fill the rows of `out` with draws, within the budget."""
        raise NotImplementedError

    def one(self, rng: np.random.Generator) -> Any:
        """A single draw. An envelope may know a faster way to the same law."""
        out = np.empty((1, *self.space.event_shape), self.dtype)
        self.fill(out, rng, Budget(self.remedy, patience=self.patience))
        return out[0]

    def recheck(self) -> None:
        """Raise if a function that it calls has changed."""
        self.target.recheck()
