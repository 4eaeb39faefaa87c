"""Throw darts under steps. With parameters, each dart keeps to the steps of its own slab."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import FloatArray, IndexArray
from rejlib.bounds.cells import log_total
from rejlib.envelopes.envelope import FLOAT_ROUNDING, Envelope
from rejlib.envelopes.steps import Steps, log_areas
from rejlib.envelopes.tables import Slots, containing
from rejlib.errors import BoundError, show
from rejlib.loop import CHUNK, Budget, Trials, accepts, fill, retry
from rejlib.space import Space

BLOCK = 2**17  # draws that are finished at a time with parameters; without, eight times as many
LEVEL_TILT = 1e-100  # stands for no tilt: the inverse CDF then needs no special case


class Points:
    """Picks a point under each of some steps. It lays them out by rows, to be quick to look up."""

    def __init__(self, steps: Steps, space: Space) -> None:
        self._space, self._tilted = space, steps.tilt is not None
        fields = [steps.boxes.lower, space.width(steps.boxes)]
        if steps.tilt is not None:
            tilt = np.where(np.abs(steps.tilt) < LEVEL_TILT, LEVEL_TILT, steps.tilt)
            fields = [fields[0], fields[1], np.expm1(tilt), 1 / tilt]
        self._rows = np.ascontiguousarray(np.transpose(fields, (0, 2, 1)))

    def __call__(self, step: IndexArray, rng: np.random.Generator) -> tuple[NDArray[Any], Any]:
        """The points, and how far across its box each is, as a share."""
        lower, width = self._rows[0].take(step, axis=0), self._rows[1].take(step, axis=0)
        share = rng.random(lower.shape)
        if self._tilted:  # invert the CDF of an exponential that is cut to the box
            share *= self._rows[2].take(step, axis=0)
            np.log1p(share, out=share)
            share *= self._rows[3].take(step, axis=0)
        x = share * width
        if self._space.has_integers:
            whole = self._space.discrete
            x[:, whole] = rng.integers(width[:, whole].astype(np.int64))
        x += lower
        return self._space.points(x.T), share


class StepEnvelope(Envelope):
    """Steps above the target, a squeeze of steps below it, and slots under that."""

    remedy = "Raise max_proposals."
    values: Sequence[FloatArray] = ()  # of each parameter, for each draw

    def __init__(self, steps: Steps, space: Space, slab: IndexArray) -> None:
        self.space, self.dtype = space, space.dtype
        self._steps, self._squeezed = steps, steps.squeezed
        logs = log_areas(steps, space)
        self._log_total = log_total(logs)
        area = np.exp(logs - self._log_total)
        self._area = area / np.bincount(slab, area)[slab]  # each step's share of its slab's
        self._points, self._slots = Points(steps, space), Slots(steps, space, self._area, slab)
        self._block = int(min(BLOCK * (1 if slab[-1] else 8), 2 * CHUNK / self._slots.above))

    def _slabs(self, values: Any) -> Any:
        """The slab that holds each draw's values."""
        return None

    def _rise(self, slab: Any, values: Any) -> Any:
        """How much higher the steps are at these values."""
        return 0

    def one(self, rng: np.random.Generator) -> Any:
        """As `fill` does it, with arrays only where they are needed."""
        slab = self._slabs(self.values)
        if slab is None and not self._slots.any:  # then nothing says that this would end soon
            return super().one(rng)
        while (x := self._slots.one(0 if slab is None else slab[0], rng)) is None:
            darts, kept, *_ = self._darts(1, slab, self.values, rng, above=True)
            if kept[0]:
                return darts[0]
        return np.array([x], self.dtype) if self.space.event_shape else self.dtype.type(x)

    def fill(self, out: NDArray[Any], rng: np.random.Generator, budget: Budget) -> None:
        """Most darts land in a slot. One that is rejected starts again from the whole envelope."""
        if not (self._slots.any or self.values):
            return fill(out, partial(self._kept, rng), budget)
        for start in range(0, len(out), self._block):
            block = out[start : start + self._block]
            values = [column[start : start + len(block)] for column in self.values]
            n, slab = budget.allow(len(block), at_least=len(block)), self._slabs(values)
            rejected = self._throw(block, slab, values, rng)
            budget.record(n, n - len(rejected))
            if len(rejected):
                again = partial(self._throw_again, slab, values, rng)
                retry(block, rejected, again, budget, more_tries=1 + int(4 * self._slots.above))

    def trials(self, n: int, rng: np.random.Generator) -> Trials:
        slab = self._slabs(self.values)
        x, accepted, uniforms, *place = self._darts(n, slab, self.values, rng)
        return Trials(
            x, uniforms, self._log_height(*place) + self._rise(slab, self.values), accepted
        )

    def _kept(self, rng: np.random.Generator, n: int) -> NDArray[Any]:
        x, accepted, *_ = self._darts(n, None, (), rng)
        return x.compress(accepted, axis=0)

    def _throw(self, out: NDArray[Any], slab: Any, values: Any, rng: Any) -> IndexArray:
        """A dart for each row of `out`. Returns the rows where it was rejected."""
        if not len(owed := self._slots.fill(out, slab, rng)):
            return owed
        out[owed], kept, *_ = self._darts(len(owed), *_of_rows(slab, values, owed), rng, above=True)
        return owed.compress(~kept)

    def _throw_again(self, slab: Any, values: Any, rng: Any, rows: IndexArray) -> tuple[Any, Any]:
        x = np.empty((len(rows), *self.space.event_shape), self.dtype)
        kept = np.ones(len(rows), bool)
        kept[self._throw(x, *_of_rows(slab, values, rows), rng)] = False
        return x, kept

    def _darts(self, n: int, slab: Any, values: Any, rng: Any, above: bool = False) -> Any:
        """The accept test. The target is only evaluated for darts that are above the squeeze."""
        step, uniforms = self._slots.darts(n, slab, rng, above)
        x, share = self._points(step, rng)
        accepted = accepts(uniforms, self._squeezed.take(step))
        if len(unsure := (~accepted).nonzero()[0]):
            points, (slab, values) = x.take(unsure, axis=0), _of_rows(slab, values, unsure)
            points = np.column_stack([points, *values]) if values else points
            log_height = self._log_height(step.take(unsure), share.take(unsure, axis=0))
            log_chance = self.target(points) - (log_height + self._rise(slab, values))
            worst = log_chance.argmax()  # finds any NaN too
            if not log_chance[worst] <= (FLOAT_ROUNDING if self.proven else 0):
                raise self._refutation(points[worst], log_chance[worst])
            with np.errstate(under="ignore"):
                accepted[unsure] = accepts(uniforms.take(unsure), np.exp(log_chance))
        return x, accepted, uniforms, step, share

    def _refutation(self, x: Any, log_chance: float) -> Exception:
        if np.isnan(log_chance):
            return self.target.complaint(x)
        cause = "the search missed a peak"
        remedy = "Narrow the domain to where the mass is."
        if self.proven:
            cause = "an assumption of the proof has failed"
            remedy = "See 'Guarantees and limits' in the book."
        return BoundError(
            f"The target is above the envelope at x = {show(x, 9)}: {cause}, so the draws would "
            f"be biased. {remedy}",
            x,
        )

    def log_envelope(self, x: NDArray[Any]) -> FloatArray:
        return self._height_at(x, self._steps.log_top)

    def log_squeeze(self, x: NDArray[Any]) -> FloatArray:
        return self._height_at(x, self._steps.log_bottom)

    def _log_height(self, step: IndexArray, share: FloatArray, logs: Any = None) -> FloatArray:
        """The height of each step, at a `share` of the way across its box."""
        height = (self._steps.log_top if logs is None else logs).take(step)
        if self._steps.tilt is not None:
            for tilt, across in zip(self._steps.tilt, share.T, strict=True):
                height += tilt.take(step) * (across - 0.5)
        return height

    def _height_at(self, x: NDArray[Any], logs: FloatArray) -> FloatArray:
        return self._height_in(containing(self._steps.boxes, self.space.columns(x)), x, logs)

    @np.errstate(all="ignore")
    def _height_in(self, step: IndexArray, x: NDArray[Any], logs: FloatArray) -> FloatArray:
        columns, boxes = self.space.columns(x), self._steps.boxes.chosen(step)
        height = self._log_height(step, ((columns - boxes.lower) / self.space.width(boxes)).T, logs)
        is_whole = (columns[self.space.discrete] % 1 == 0).all(axis=0)
        return np.where((step >= 0) & is_whole, height, -np.inf)


def _of_rows(slab: Any, values: Any, rows: IndexArray) -> tuple[Any, Any]:
    return (slab, values) if slab is None else (slab[rows], [column[rows] for column in values])
