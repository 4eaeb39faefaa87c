"""A traced function that can be evaluated without overflow, and bounded on any box."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from rejlib.arrays import FloatArray
from rejlib.intervals.enclosing.interval import LOG_ZERO, Interval
from rejlib.intervals.enclosing.mean_value import Enclosure, IntervalProgram
from rejlib.intervals.primitives import (
    beta_log_odds,
    columns,
    either_way,
    gamma_log_odds,
    log1p_abs,
    log_sum,
    total,
)
from rejlib.intervals.rewriting import rewrite
from rejlib.intervals.rewriting.logs import plain
from rejlib.intervals.rewriting.sums import difference
from rejlib.intervals.tape import Node, Operation, Program, Step, Tape, on_floats
from rejlib.intervals.tracing.trace import Trace

BATCH = 32_768  # elements in each working array
CAREFUL_COST = 10  # times the usual, at most, unless a sum over data is cheap only the usual way
HELD = 64 * BATCH  # elements in all of them, which bounds the memory that a formula needs
# These take as long to enclose as so many common operations.
DEAR: dict[Operation, int] = {gamma_log_odds: 60, beta_log_odds: 200}
# An underflow errs by under 1e-323. These pass that on, or scale it, and never divide by it: in
# their first so many operands.
SMOOTH: dict[Operation, int] = {
    **dict.fromkeys([np.negative, np.square, np.absolute, np.divide, total, columns], 1),
    **dict.fromkeys([np.sin, np.cos, np.tanh, np.arctan, np.exp, np.expm1, log1p_abs], 1),
    **dict.fromkeys([np.add, np.subtract, np.multiply, np.maximum, log_sum], 2),
    np.where: 3,
}


class Formula:
    """The function that was traced. With `minus`, a second result is their difference.

    `positive` promises that x is never negative, which saves work.

    Examples
    --------
    >>> import numpy as np
    >>> from rejlib.intervals import Formula, trace
    >>> formula = Formula(trace(lambda x: x * (1 - x)))
    >>> lower, upper = np.array([[0, 0.25]]), np.array([[0.25, 1]])
    >>> value, undefined = formula.enclose(lower, upper, np.array([lower, upper]))
    >>> value.over.hi.round(4)  # the true maxima are 0.1875 and 0.25
    array([0.1875, 0.5625])
    """

    def __init__(self, traced: Trace, minus: Trace | None = None, positive: bool = False) -> None:
        self._traced, self._minus, self._positive = traced, minus, positive
        self.calls = 0  # the steps that `enclose` has run, on one batch each

    @cached_property
    def cost(self) -> int:
        """The operations for each point, counting each datum."""
        usual = _work(self._usual)
        if self._traced.width == self._traced.variables:
            return usual
        return max(usual, _work(self._careful) // CAREFUL_COST)

    @property
    def breadth(self) -> float:
        """The number of data that a step works on, on average."""
        return self.cost / sum(self._usual.varies)

    def __call__(self, x: FloatArray, careful: bool = False) -> FloatArray:
        """The last result at each point: NaN where the function is undefined, never by overflow.

        `careful` is much slower, and also survives some terms that cancel.
        """
        table = np.asarray(x, dtype=float)
        table = table[:, None] if table.ndim == 1 else table
        result = np.empty((len(table), 1))
        for part in _batches(self._floats, len(table)):
            if not careful:
                with suppress(FloatingPointError):
                    result[part] = self._floats(table[part])
                    continue
            for few in _batches(self._careful, len(table[part])):
                result[part][few] = self._within_bounds(table[part][few])
        return result[:, 0]

    @np.errstate(all="ignore")
    def allows(self, x: FloatArray, values: FloatArray, slack: float) -> Any:
        """Whether each value is that near to the proved bounds at its point, which span a tie."""
        *_, bounds, _ = self._careful.at(np.reshape(x, (len(x), -1)).astype(float))
        column = values[:, None]
        return ((bounds.lo - slack <= column) & (column <= bounds.hi + slack))[:, 0]

    @np.errstate(all="ignore")
    def enclose(
        self,
        lower: FloatArray,
        upper: FloatArray,
        anchors: FloatArray,
        *,
        slopes: bool = False,
        careful: bool = False,
    ) -> list[Enclosure]:
        """Bounds on each result, then on the truth of "the first is NaN", for each of n boxes.

        The corners have shape (d, n). The anchors are (k, d, n): both ends on a line, and otherwise
        one point near the centre. `careful` is slower, and survives more kinds of overflow.
        """
        program = self._careful if careful else self._usual
        parts = [
            program.over(lower[:, part], upper[:, part], anchors[..., part], slopes)
            for part in _batches(program, lower.shape[1])
        ]
        self.calls += len(parts) * sum(program.varies)
        return parts[0] if len(parts) == 1 else by_field(_joined, *parts)

    @np.errstate(all="ignore")
    def _within_bounds(self, table: FloatArray) -> Any:
        """Where floats fail: whatever they give, moved inside the careful enclosure."""
        *_, bounds, undefined = self._careful.at(table)
        value = self._floats.run(table, on_floats)[0]
        value = np.fmin(np.fmax(value, bounds.lo), bounds.hi)
        return np.select([undefined.lo > 0, value < LOG_ZERO], [np.nan, -np.inf], value)

    @cached_property
    def _results(self) -> list[Node]:
        """The values, then whether the first is undefined."""
        tape = Tape(self._traced.variables)
        x = plain(tape.nodes[0], False if self._positive else None)
        value, undefined = rewrite(self._traced.program, x)
        minus = [difference(value, rewrite(self._minus.program, x)[0])] if self._minus else []
        return [value, *minus, undefined]

    @cached_property
    def _usual(self) -> IntervalProgram:
        return IntervalProgram(self._results, bypass=either_way)

    @cached_property
    def _careful(self) -> IntervalProgram:
        return IntervalProgram(self._results)

    @cached_property
    def _floats(self) -> "FloatProgram":
        return FloatProgram(self._results[-2:], bypass=either_way)

    def __reduce__(self) -> tuple[Any, ...]:
        return Formula, (self._traced, self._minus, self._positive)


def _work(program: Program) -> int:
    return sum(
        width * DEAR.get(step.operation, 1)
        for step, width in zip(program.steps, program.widths, strict=True)
    )


def _batches(program: Program, n: int) -> list[slice]:
    size = max(1, min(BATCH, HELD // program.most_held) // max(program.widths))
    return [slice(start, start + size) for start in range(0, n, size)]


def by_field(function: Callable[..., Any], *records: Any) -> Any:
    """Apply a function to the matching arrays of records that are alike, however they nest."""
    first = records[0]
    if type(first) is np.ndarray:
        return function(*records)
    if type(first) is Interval:
        return Interval(function(*[a.lo for a in records]), function(*[a.hi for a in records]))
    if not isinstance(first, list | tuple):
        return first
    fields = [by_field(function, *alike) for alike in zip(*records, strict=True)]
    return fields if type(first) is list else type(first)(*fields)


def _joined(*arrays: FloatArray) -> FloatArray:
    return np.concatenate(arrays, axis=-1)


class FloatProgram(Program):
    """Raises `FloatingPointError` on overflow, on NaN, and on any underflow that could matter.

    The value is wanted to within an absolute error, as a logarithm is. So ``data - exp(-x*x)``
    may underflow, and ``log(x*x)`` may not.
    """

    @cached_property
    def _delicate(self) -> set[int]:
        """The steps that must keep their relative accuracy. The operand of `exp` need not."""
        magnified = [a for op, operands, _ in self.steps for a in operands[SMOOTH.get(op, 0) :]]
        return self.leading_to(magnified, stops=[np.exp])

    @np.errstate(all="ignore", over="raise")
    def __call__(self, table: FloatArray) -> Any:
        value, undefined = self.run(table, self._interpret, keep=True)
        if np.isnan(value).any():
            raise FloatingPointError
        return value if undefined is False else np.where(undefined, np.nan, value)

    def _interpret(self, index: int, step: Step, operands: list[Any]) -> Any:
        is_ours = type(step.operation) is not np.ufunc  # and then it is safe
        if not (is_ours or index in self._delicate):
            return on_floats(index, step, operands)
        with np.errstate(over="ignore") if is_ours else np.errstate(under="raise"):
            return on_floats(index, step, operands)
