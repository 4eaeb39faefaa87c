"""The tape of one trace: where each element is kept, how large it may grow, and its errors.

A step's result is a table, with a row for each point and a column for each element. A *place*
is one number that names a step and one of its columns. A traced array is an ordinary array of
places, so NumPy itself can reshape, index, join and assign to it, and nothing is recorded until
the elements are `gathered` for arithmetic.
"""

from collections.abc import Callable
from contextvars import ContextVar
from traceback import walk_tb
from typing import Any

import numpy as np

from rejlib.arrays import FloatArray
from rejlib.intervals.primitives import columns, piecewise_polynomial, reduced
from rejlib.intervals.tape import Node, Operation, ancestors, constant, variable
from rejlib.intervals.tracing.inspection import COPIED
from rejlib.intervals.tracing.loops import DataTape

MAX_STEPS = 50_000
MAX_COST = 2_000_000  # operations for each point, counting each datum
MAX_REQUESTS = 6 * MAX_STEPS  # a step is asked for again on each branch, but recorded once
STRIDE = 2**32  # between the places of one step and the next: more than any number of columns

FREE = {variable, constant, columns, reduced}  # these do no arithmetic
ROUNDINGS = {np.floor, np.ceil, np.rint, np.trunc}
ALWAYS_WHOLE = {
    *(*ROUNDINGS, np.floor_divide, np.less, np.less_equal, np.greater, np.greater_equal),
    *(np.equal, np.not_equal, np.isnan, np.logical_not),
}
KEEP_WHOLE = {
    *(np.add, np.subtract, np.multiply, np.negative, np.positive, np.absolute, np.square),
    *(np.remainder, np.maximum, np.minimum, np.sign, np.where, columns, reduced),
    *(np.logical_and, np.logical_or, np.bitwise_and, np.bitwise_or, np.invert),
}
REFUSED_HABITS = [
    # NumPy can be told to raise at any rounding to zero.
    ({"trap"}, "the handler for NumPy's floating-point errors in {}", "handler"),
    ({"pattern"}, "the `match` on a class, sequence or mapping in {}", "identity"),
    # pandas reads an array's memory, which NaN can spoil only if it holds floats.
    ({"stale memory", "pandas"}, "x in an array of ints or bools, beside pandas", "writing"),
    # A class has a stand-in, which `type` gives and `__class__` cannot.
    ({"is", "__class__"}, "`is` in code that reads .__class__ (write type(a))", "identity"),
]
OTHER_POINTS = (
    "The density's value at a point depends on the other points in the array. Remove any sum, "
    "mean, max, len or index over x: a density need not be normalised. To sum over data, "
    "write (data - x[:, None]) and .sum(axis=1)."
)

RECORDING: ContextVar["Recording"] = ContextVar("recording")
current = RECORDING.get


class Obstacle(BaseException):
    """An error that ends the trace, even if the function catches it and carries on."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        if tape := RECORDING.get(None):
            tape.obstacles.append(self)


class Untraceable(Obstacle):
    """The function did something that cannot be recorded. `kind` says what sort of thing."""

    def __init__(self, what: str, kind: str = "operation") -> None:
        super().__init__(what)
        self.kind = kind


class Mistake(Obstacle, ValueError):
    """The function is wrong as a whole, and not merely undefined on one branch."""


def refusing_on_error(stand_in: Callable[..., Any]) -> Callable[..., Any]:
    """A stand-in's failure is ours. It must not reach a handler, or count as the function's."""

    def guarded(*args: Any, **options: Any) -> Any:
        try:
            return stand_in(*args, **options)
        except Exception as error:
            frames = [frame for frame, _ in walk_tb(error.__traceback__)]
            is_theirs = any(COPIED in frame.f_globals for frame in frames)
            if is_theirs or isinstance(error, Obstacle) or error in current().imitated:
                raise
            raise Untraceable(f"a call with these arguments ({error!r})") from error

    return guarded


def imitating(error: Exception) -> Exception:
    """An error for a stand-in to raise where the original does."""
    current().imitated.append(error)
    return error


class Recording(DataTape):
    """The steps of one trace, and what else is learnt on the way."""

    def __init__(
        self, whole: list[bool], batch: bool, stand_ins: dict[Any, Any], call: Callable[..., Any]
    ) -> None:
        super().__init__(len(whole))
        self.batch, self.stand_ins, self.call = batch, stand_ins, call
        self.is_whole = [all(whole)]  # for each step, whether all its values are whole numbers
        self.path: Any = None  # the branch that is being run
        self.copies: dict[int, tuple[Any, Any]] = {}  # by id: an object, and its stand-in
        self.shadows: dict[int, tuple[Any, Any]] = {}  # by id: an array, and the tracer in it
        self.obstacles: list[Obstacle] = []
        self.imitated: list[Exception] = []  # errors that a stand-in raised as the original would
        self.notes: set[str] = set()
        self._whole, self._cost, self._requests = np.array(whole), 0, 0
        self._gathered: dict[bytes, Node] = {}
        self.zero = self.node_for(0.0)  # its place is 0, which is also a real place's `.imag`
        self.pooling = self.node_for(np.True_)  # marks what is made from all the points of a batch

    def record(self, operation: Operation, *operands: Any, fixed: tuple[Any, ...] = ()) -> Node:
        node = super().record(operation, *operands, fixed=fixed)
        self._requests += 1
        if node.index == len(self.is_whole):
            self.is_whole.append(self._is_whole(node))
            self._cost += 0 if operation in FREE else node.width
        if self._cost > MAX_COST or node.index > MAX_STEPS or self._requests > MAX_REQUESTS:
            raise Untraceable(
                f"more than {MAX_STEPS:,} steps, or {MAX_COST:,} operations for each point", "size"
            )
        return node

    def has(self, operation: Operation, node: Node) -> bool:
        """Whether an operation went into a step."""
        return any(self.nodes[i].step.operation is operation for i in ancestors([node]))

    def is_pooled(self, node: Node) -> bool:
        return self.batch and self.pooling.index in ancestors([node])

    def _is_whole(self, node: Node) -> bool:
        operation, operands, fixed = node.step
        if operation is constant:
            return _are_whole(*fixed)
        if operation is piecewise_polynomial:
            return not fixed[0].degree and _are_whole(fixed[0].controls)
        if operation is columns and operands == (0,):
            return self._whole[fixed[0]].all()
        is_product = operation is np.power and (node.operands[1].number or 0) > 0
        if operation in KEEP_WHOLE or is_product:
            values = operands[1:] if operation is np.where else operands
            return all(self.is_whole[i] for i in values)
        return operation in ALWAYS_WHOLE

    def note(self, *facts: str, where: str = "") -> None:
        """Remember the `habits` of code that is copied, or that a function of "counts" had x."""
        self.notes.update(facts)
        for needed, what, kind in REFUSED_HABITS:
            if needed <= self.notes:
                raise Untraceable(what.format(where), kind)

    @property
    def may_merge(self) -> bool:
        """Whether one tracer may stand for True or False, or for either of two numbers.

        `is` would tell it from them both, so then the trace forks, and has the real ones.
        """
        return "is, of a number" not in self.notes

    def places(self, node: Node, shape: tuple[int, ...]) -> FloatArray:
        """The places of a step's columns. If it has only one, that stands for every element."""
        first, width = float((node.index - self.zero.index) * STRIDE), node.width
        if width > 1:
            return np.arange(first, first + width).reshape(shape)
        places = np.empty(shape)
        places.fill(first)
        return places

    def step_at(self, place: float) -> Node:
        return self.nodes[int(place // STRIDE) + self.zero.index]

    def steps_at(self, places: FloatArray) -> list[Node]:
        if places.size == 1:
            return [self.step_at(places.item())]
        first, last = self.step_at(places.min()), self.step_at(places.max())
        if first is last:
            return [first]
        return [self.step_at(place) for place in np.unique(places // STRIDE) * STRIDE]

    def gathered(self, places: FloatArray) -> Node:
        """A step whose columns are the elements at these places."""
        if not places.size:
            hint = "Its value must not depend on the other points in the array." * self.batch
            raise Mistake(f"The function works on an empty array. {hint}")
        node = self.step_at(start := places.item(0))
        if places.size == node.width:
            in_order = np.arange(start, start + places.size) if places.size > 1 else None
            if in_order is None or (start % STRIDE == 0 and (places.ravel() == in_order).all()):
                return node
        if (key := places.tobytes()) not in self._gathered:
            self._gathered[key] = self._merged(places.ravel())
        return self._gathered[key]

    def _merged(self, places: FloatArray) -> Node:
        """Elements of many steps are merged by halves, so K of them do not cost K² operations."""
        steps = self.steps_at(places)
        if len(steps) == 1:
            return self.columns(steps[0], (places % STRIDE).astype(int))
        if self.alike(steps):
            return self.rolled([self.step_at(place) for place in places])
        early = places < (steps[len(steps) // 2].index - self.zero.index) * STRIDE
        halves = [
            self.columns(self.gathered(places[half]), np.maximum(np.cumsum(half) - 1, 0))
            for half in (early, ~early)
        ]
        return self.record(np.where, self.row(early), *halves)


def _are_whole(values: Any) -> bool:
    """NaN counts as whole: it stands for a value that does not exist."""
    return not (values % 1 > 0 if type(values) is float else np.any(values % 1.0 > 0))
