"""Steps for every value of some parameters: each slab of their ranges has steps of its own.

See "A parameter for each draw" in the chapter "Two and three variables".
"""

from dataclasses import replace
from itertools import product
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import FloatArray, IndexArray
from rejlib.bounds.gaps import checked_gaps
from rejlib.bounds.slabs import SlabProver, Slabs, sliced
from rejlib.bounds.spread import spread_over
from rejlib.densities.density import FAINT, Traced, as_logs, differ
from rejlib.densities.parameters import Parameters
from rejlib.envelopes.automatic import WORST_RATE
from rejlib.envelopes.steps import Steps
from rejlib.envelopes.tables import BoxFinder, containing
from rejlib.envelopes.throwing import StepEnvelope
from rejlib.errors import ProofError
from rejlib.loop import CHUNK, Budget, Trials
from rejlib.space import Boxes

LOOKOUTS = 256  # points at which a call's values are tried, if the sign of a zero could matter
TRIES = 16  # points at which each slab's corner is tried, since the sign may hang on x


class ConditionalEnvelope(StepEnvelope):
    """It is used through `at`, which gives a copy that has the `values` for each draw."""

    proven = True

    def __init__(self, parameters: Parameters) -> None:
        self.parameters, space, d = parameters, parameters.variables, parameters.variables.d
        prover = SlabProver(parameters.target, d)
        with parameters.in_messages():
            slabs = sliced(prover)
            cells = slabs.first_cells()
            areas = {"log_area": cells.log_area, "log_likely_area": cells.log_likely_area}
            spread = spread_over(slabs.joint_cells._replace(**areas), prover.space)
            self.target = prover.target.changed(has_parameters=True).confirmed(spread)
            self.acceptance_rate = self._least_rate(slabs)
            left_out = checked_gaps(cells, slabs)[1] | (cells.log_area.hi == -np.inf)
        order = np.argsort(np.where(left_out, -1, slabs.of_cells), kind="stable")[left_out.sum() :]
        cells, slab = cells.chosen(order), slabs.of_cells[order]
        tilt = None if prover.is_level or cells.tilt is None else cells.tilt[:d]
        boxes = Boxes(cells.boxes.lower[:d], cells.boxes.upper[:d])
        super().__init__(Steps(boxes, cells.log_height.hi, cells.log_height.lo, tilt), space, slab)
        self._numbered, self._finder = cells.boxes, BoxFinder(slabs.boxes, parameters.space)
        self._middles, self._log_masses = np.mean(slabs.boxes, axis=0), slabs.log_mass
        self._slopes = np.nan_to_num(slabs.rise / np.ptp(slabs.boxes, axis=0))
        self._lookouts, traced = spread.x[:LOOKOUTS, :d], prover.target.trace
        self._may_divide = traced.divides_by_minus_zero(self._at_lookouts(_corners(slabs))).any()
        self._minds_zeros = self._may_divide or traced.takes_signs

    def _least_rate(self, slabs: Slabs) -> float:
        """The share of darts that is sure to be kept at every value. Raises if it is small."""
        area, size = slabs.unscaled.log_area, slabs.unscaled.size
        most = slabs.log_total(np.where(slabs.is_pole, -np.inf, area.hi))
        rates, is_empty = np.fmax(np.exp(slabs.log_total(area.lo) - most), 0), most == -np.inf
        if rates.min() >= WORST_RATE:
            return float(rates.min())
        lower, upper = slabs.boxes.chosen(is_empty if is_empty.any() else rates < WORST_RATE)
        values = self.parameters.show(lower.min(axis=1), upper.max(axis=1))
        if is_empty.any():
            raise ValueError(
                f"The density is zero everywhere for {values}. Leave that out of given=."
            )
        raise ProofError(
            f"No envelope of {size:,} boxes keeps {WORST_RATE:.0%} of darts for {values}. "
            "Either a value there gives no density, or a pole moves with it, or the density "
            "jumps or changes too much across the ranges, or terms cancel. Narrow them in given=; "
            "give a parameter that is rounded as a range of integers; and where one shifts or "
            "scales x, draw the shifted or scaled variable instead. Write a difference of "
            "exponentials with np.expm1, and any test a == b as abs(a - b) < 1e-6."
        )

    def __str__(self) -> str:
        ranges = self.parameters.show(self.parameters.space.lower, self.parameters.space.upper)
        return f"automatic envelope (proved for {ranges})"

    def __repr__(self) -> str:
        place = "on a domain that moves" if self.parameters.limits else f"on {self.space}"
        return f"{place}: {self}, accepts at least {int(100 * self.acceptance_rate)}%"

    @property
    def _needs_a_value(self) -> Any:
        raise ValueError("That depends on the parameters. Make a sampler for one value of them.")

    log_area = log_mass = edges = gaps = _needs_a_value

    @property
    def domain(self) -> Any:
        return self._needs_a_value if self.parameters.limits else self.space.domain

    def at(self, given: Any, shape: tuple[int, ...]) -> tuple["ConditionalEnvelope", Any]:
        fixed = object.__new__(ConditionalEnvelope)  # a copy, quickly enough for a single draw
        vars(fixed).update(vars(self))
        fixed.values, shape = self.parameters.columns(given, shape)
        for start in range(0, len(fixed.values[0]) if self._minds_zeros else 0, CHUNK):
            self._refuse_signed_zeros(np.transpose([a[start:][:CHUNK] for a in fixed.values]))
        return fixed, shape

    def _at_lookouts(self, values: FloatArray) -> FloatArray:
        """Points in which each row of values, and each lookout, comes at least once."""
        x = self._lookouts
        rows = np.arange(max(len(x), len(values)))
        return np.hstack([x[rows % len(x)], values[rows * len(values) // len(rows)]])

    @np.errstate(all="ignore")
    def _refuse_signed_zeros(self, values: FloatArray) -> None:
        """Ask the function itself about values that meet a zero, as 0 does in arctan2(-k, x)."""
        target, d = cast(Traced, self.target), self.space.d
        if self._may_divide:
            points = self._at_lookouts(values)
            for point in points[target.trace.divides_by_minus_zero(points)][:1]:
                raise ProofError(
                    f"At {self.parameters.show(point[d:])} the function divides by -0, which a "
                    "proof takes for +0. Give a value just beside it; or add 0 to the divisor, or "
                    "take its sign out, as in -x / k for x / -k."
                )

        def meeting_zero(values: FloatArray) -> FloatArray:
            points = self._at_lookouts(values)
            return points[target.trace.meets_zero(points)]

        if len(points := meeting_zero(values)):  # then try those few at every lookout
            points = meeting_zero(points[:: len(points) // LOOKOUTS + 1, d:])
        if len(points) and target.function:
            own = as_logs(target.function.to_last_digit(points, target.trace), target.is_log)
            ours, at = target(points), points.T[d:]
            height = np.maximum(own, ours) - self._rise(self._slabs(at), at)
            top = height[height < np.inf].max(initial=-np.inf)
            points = points[differ(own, ours) & (height > top - FAINT)]
        for point in points[:1]:
            raise ProofError(
                f"At {self.parameters.show(point[d:])} an angle or a copysign meets a zero, whose "
                "sign a proof does not know. Give a value just beside it. Or add 0 or 0j to make "
                "the zero positive, as in np.arctan2(0 - k, x), and do not use a pickled copy."
            )

    def one(self, rng: np.random.Generator) -> Any:
        x = super().one(rng)
        return self._placed(np.array([x]))[0] if self.parameters.limits else x

    def fill(self, out: NDArray[Any], rng: np.random.Generator, budget: Budget) -> None:
        super().fill(out, rng, budget)
        for start in range(0, len(out) if self.parameters.limits else 0, CHUNK):
            rows = slice(start, start + CHUNK)
            out[rows] = self._placed(out[rows], rows)

    def trials(self, n: int, rng: np.random.Generator) -> Trials:
        darts = super().trials(n, rng)
        return replace(darts, candidates=self._placed(darts.candidates))

    def log_target(self, x: NDArray[Any]) -> FloatArray:
        u = self._placed(x, undo=True)
        return self.target.anywhere(np.column_stack([u, *self.values]))

    def _slabs(self, values: Any) -> IndexArray:
        return self._finder(values)

    def _rise(self, slab: IndexArray, values: Any) -> Any:
        """What was taken out of log f."""
        parts = zip(self._slopes, self._middles, values, strict=True)
        rises = (slope[slab] * (column - middle[slab]) for slope, middle, column in parts)
        return sum(rises, self._log_masses[slab])

    def _placed(
        self, u: NDArray[Any], rows: slice = slice(None), undo: bool = False
    ) -> NDArray[Any]:
        if not self.parameters.limits:
            return u
        values = [column[rows] for column in self.values]
        x = self.parameters.placed(self.space.columns(u), values, undo).T.reshape(u.shape)
        return x.astype(u.dtype, copy=False)

    def _height_at(self, x: NDArray[Any], logs: FloatArray) -> FloatArray:
        slab, u = self._slabs(self.values), self._placed(x, undo=True)
        step = containing(self._numbered, np.vstack([self.space.columns(u), slab]))
        return self._height_in(step, u, logs) + self._rise(slab, self.values)


def _corners(slabs: Slabs) -> FloatArray:
    """Where a divisor's -0 could be missed: a zero inside a slab is bounded on both sides."""
    lower, upper = slabs.boxes
    sides = product([False, True], repeat=len(lower))
    corners = np.unique(np.vstack([np.where(side, upper.T, lower.T) for side in sides]), axis=0)
    zeros = corners[(corners == 0).any(axis=1)]
    return np.vstack([corners + 0, -(0 - zeros)]).repeat(TRIES, axis=0)  # +0, and then -0
