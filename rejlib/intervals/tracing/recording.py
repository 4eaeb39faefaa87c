"""The tape of one trace: where each element is kept, and how large it may grow.

A step's result is a table, with a row for each point and a column for each element. A *place*
is one number that names a step and one of its columns. A traced array is an ordinary array of
places, so NumPy itself can reshape, index, join and assign to it, and nothing is recorded until
the elements are `gathered` for arithmetic.

``sum((d - x)**2 for d in data)`` records the same steps once for each datum, with only a constant
changed. Such terms have one *pattern*, and are rolled into one term with a row of constants, so
that a Python loop costs what the same sum in NumPy would.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
from scipy import special

from rejlib.arrays import FloatArray
from rejlib.intervals.primitives import columns, piecewise_polynomial, reduced
from rejlib.intervals.tape import (
    Node,
    Operation,
    Tape,
    ancestors,
    constant,
    identity,
    rewritten,
    variable,
)

MAX_STEPS = 50_000
MAX_COST = 2_000_000  # operations for each point, counting each datum
MAX_REQUESTS = 6 * MAX_STEPS  # a step is asked for again on each branch, but recorded once
STRIDE = 2**32  # between the places of one step and the next: more than any number of columns
FEWEST_TERMS = 8  # a shorter loop is as quick as it stands
DEEPEST = 100  # steps in a term, one within another: rolling it recurses that deep

FREE = {variable, constant, columns, reduced}  # these do no arithmetic
ROUNDINGS = {np.floor, np.ceil, np.rint, np.trunc}
COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}
ALWAYS_WHOLE = ROUNDINGS | COMPARISONS | {np.floor_divide, np.isnan, np.logical_not}
KEEP_WHOLE = {
    *(np.add, np.subtract, np.multiply, np.negative, np.positive, np.absolute, np.square),
    *(np.remainder, np.maximum, np.minimum, np.sign, np.where, columns, reduced),
    *(np.logical_and, np.logical_or, np.bitwise_and, np.bitwise_or, np.invert),
}
# Elsewhere, as in a power, a constant may choose between rules, and is part of the pattern.
TAKE_DATA = {
    *(np.add, np.subtract, np.multiply, np.divide, np.maximum, np.minimum, np.where, np.hypot),
    *(*COMPARISONS, special.xlogy, special.xlog1py, special.betaln),
}
# The operation that carries a running total on, and the one that combines its terms.
RUNNING: dict[Any, Any] = {np.subtract: np.add}
RUNNING |= {ufunc: ufunc for ufunc in (np.add, np.multiply, np.logaddexp, np.logical_or)}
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


class Untraceable(BaseException):
    """The function did something that cannot be recorded. `kind` says what sort of thing.

    This ends the trace, even if the function catches it and carries on.
    """

    def __init__(self, what: str, kind: str = "operation") -> None:
        super().__init__(what)
        self.kind = kind
        if tape := RECORDING.get(None):
            tape.obstacles.append(self)


class Mistake(Untraceable):
    """The function is wrong as a whole, and not merely undefined on one branch."""


def imitating(error: Exception) -> Exception:
    """An error for a stand-in to raise where the original does. Any other is our own failure."""
    current().imitated.append(error)
    return error


class Recording(Tape):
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
        self.obstacles: list[Untraceable] = []
        self.imitated: list[Exception] = []  # errors that a stand-in raised as the original would
        self.notes: set[str] = set()
        self._whole, self._cost, self._requests = np.array(whole), 0, 0
        self._made: dict[Any, Node] = {}  # from the same data, places or terms
        self._patterns: list[tuple[int, int]] = []  # the first step to have each, and its depth
        self._first: dict[Any, tuple[int, int]] = {}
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

    def row(self, data: Any) -> Node:
        """The step that holds some data. The same data always give the same step."""
        if data.size == 1:
            return self.node_for(data.item())
        data = data.astype(float) if data.dtype.kind == "i" else data
        if (key := (data.dtype.kind, data.tobytes())) not in self._made:
            self._made[key] = self.node_for(data.ravel())
        return self._made[key]

    def columns(self, node: Node, index: Any) -> Node:
        """Some of a step's columns. A run of them is a slice, which copies nothing."""
        if not node.is_wide:
            return node
        if type(index) is not slice and (np.diff(index) == 1).all():
            index = slice(int(index[0]), int(index[-1]) + 1)
        return self.record(columns, node, fixed=(index,))

    def reduction(self, ufunc: np.ufunc, table: Node, terms: int, width: int) -> Node:
        """Combine runs of `width` columns by halves, for a short record and little rounding."""

        def by_halves(node: Node, runs: int) -> Node:
            if runs == 1:
                return node
            half = runs // 2 * width
            pair = self.columns(node, slice(0, half)), self.columns(node, slice(half, 2 * half))
            total = by_halves(ufunc(*pair), runs // 2)
            odd = slice(2 * half, runs * width)
            return ufunc(total, self.columns(node, odd)) if runs % 2 else total

        if ufunc in (np.add, np.multiply):
            return self.record(reduced, by_halves(table, terms), table, fixed=(ufunc, terms, width))
        return by_halves(table, terms)

    def places(self, node: Node, shape: tuple[int, ...]) -> FloatArray:
        """The places of a step's columns. If it has only one, that stands for every element."""
        first = float((node.index - self.zero.index) * STRIDE)
        if node.is_wide:
            return np.arange(first, first + node.width).reshape(shape)
        return np.full(shape, first)

    def step_at(self, place: float) -> Node:
        return self.nodes[int(place // STRIDE) + self.zero.index]

    def steps_at(self, places: FloatArray) -> list[Node]:
        if (first := self.step_at(places.min())) is self.step_at(places.max()):
            return [first]
        return [self.step_at(place) for place in np.unique(places // STRIDE) * STRIDE]

    def gathered(self, places: FloatArray) -> Node:
        """A step whose columns are the elements at these places."""
        if not places.size:
            hint = "Its value must not depend on the other points in the array." * self.batch
            raise Mistake(f"The function works on an empty array. {hint}")
        node = self.step_at(places.item(0))
        is_all_of_it = places.size == node.width
        if is_all_of_it and (not node.is_wide or (places == self.places(node, places.shape)).all()):
            return node
        if (key := places.tobytes()) not in self._made:
            self._made[key] = self._merged(places.ravel())
        return self._made[key]

    def _merged(self, places: FloatArray) -> Node:
        """Elements of many steps are merged by halves, so K of them do not cost K² operations."""
        steps = self.steps_at(places)
        if len(steps) == 1:
            return self.columns(steps[0], (places % STRIDE).astype(int))
        if len(set(map(self._pattern, steps))) == 1:
            return self._rolled([self.step_at(place) for place in places])
        early = places < (steps[len(steps) // 2].index - self.zero.index) * STRIDE
        halves = [
            self.columns(self.gathered(places[half]), np.maximum(np.cumsum(half) - 1, 0))
            for half in (early, ~early)
        ]
        return self.record(np.where, self.row(early), *halves)

    def _pattern(self, node: Node) -> tuple[int, int]:
        for each in self.nodes[len(self._patterns) : node.index + 1]:
            self._patterns.append(self._next_pattern(each))
        return self._patterns[node.index]

    def _next_pattern(self, node: Node) -> tuple[int, int]:
        operation, operands, fixed = node.step
        depth = 1 + max([self._patterns[i][1] for i in operands], default=0)
        if not operands or depth >= DEEPEST or any(a.is_wide for a in node.operands):
            return node.index, 0  # it is like no other
        parts = [
            None if operation in TAKE_DATA and a.number is not None else self._patterns[a.index]
            for a in node.operands
        ]
        key = operation, *parts, *map(identity, fixed)
        return self._first.setdefault(key, (node.index, depth))

    def _rolled(self, nodes: Sequence[Node]) -> Node:
        """One step with a column for each of these, which have one pattern."""
        key, (operation, _, fixed) = tuple(node.index for node in nodes), nodes[0].step
        if len(set(key)) == 1:
            return nodes[0]
        if operation is constant:
            return self.row(np.array([node.number for node in nodes]))
        if key not in self._made:
            operands = map(self._rolled, zip(*[node.operands for node in nodes], strict=True))
            self._made[key] = self.record(operation, *operands, fixed=fixed)
        return self._made[key]

    def rolled_up(self, result: Node) -> Node:
        """The same value, with its long running totals rolled."""
        nodes = [self.nodes[index] for index in ancestors([result])]
        uses = Counter(i for node in nodes for i in node.step.operands)
        totals: dict[int, list[Node]] = {}  # the steps of each so far, by the index of the last
        for node in (node for node in nodes if node.step.operation in RUNNING and not node.is_wide):
            before = node.operands[0]
            goes_on = RUNNING.get(before.step.operation) is RUNNING[node.step.operation]
            steps = totals.pop(before.index) if goes_on and uses[before.index] == 1 else []
            steps.append(node)
            totals[node.index] = steps
        rebuilt: dict[int, Node] = {}

        def rolled(index: int, node: Node) -> Node:
            rebuilt[index], steps = node, totals.get(index, [])
            is_long = len(steps) >= FEWEST_TERMS
            return self._rolled_total([rebuilt[a.index] for a in steps]) if is_long else node

        return rewritten([result], rolled)[0]

    def _rolled_total(self, steps: list[Node]) -> Node:
        """The last of these steps, each of which brings a term into the one before."""
        total, groups = steps[0].operands[0], defaultdict(list)
        for step in steps:
            term = step.operands[1]
            pattern = self._pattern(term) if term.number is None else None
            groups[step.step.operation, pattern].append(term)
        for (operation, _), terms in groups.items():
            if len(terms) >= FEWEST_TERMS:
                row: Any = self._rolled(terms)
                if RUNNING[operation] is np.add:  # on floats, True + True would be True
                    row = row * 1.0
                terms = [self.reduction(RUNNING[operation], row, len(terms), 1)]
            for term in terms:
                total = operation(total, term)
        return total


def _are_whole(values: Any) -> bool:
    """NaN counts as whole: it stands for a value that does not exist."""
    if type(values) is float:
        return not values % 1 > 0
    return not np.any(np.floor(values * 1.0) < values)  # on an array, % is slow
