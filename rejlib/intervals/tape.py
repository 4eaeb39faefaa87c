"""A tape records a calculation as a list of steps; a program is the part of it worth running."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from rejlib.intervals.primitives import columns, reduced, total

Operation = Callable[..., Any]
Operators: Any = NDArrayOperatorsMixin  # Any, because NumPy's type stubs accept only real arrays

# glibc hands memory back after every large temporary array, until it has seen a larger one freed.
# Fetching it again makes a run on wide data three times slower. These 16 MB are never touched.
np.empty(2**21)


class Step(NamedTuple):
    """One operation on the results of earlier steps, with any fixed arguments after them."""

    operation: Operation
    operands: tuple[int, ...] = ()
    fixed: tuple[Any, ...] = ()


def constant(value: Any) -> Any:
    """The operation of a step that holds a number, or a row of data."""
    return value


def variable() -> None:
    """The operation of step 0, which is x."""


class Tape:
    """The steps so far. One that is asked for twice is recorded once."""

    def __init__(self, variables: int) -> None:
        self.nodes = [Node(self, 0, Step(variable), variables, varies=True)]
        self._known: dict[Any, Node] = {}

    def record(self, operation: Operation, *operands: Any, fixed: tuple[Any, ...] = ()) -> "Node":
        """The node for `operation` on `operands`, which may be nodes or plain numbers."""
        nodes = [a if type(a) is Node else self.node_for(a) for a in operands]
        indices = tuple([node.index for node in nodes])
        key = (operation, indices, *map(identity, fixed))
        node = self._known.get(key)
        if node is None:
            step, varies = Step(operation, indices, fixed), True in [a.varies for a in nodes]
            node = self._known[key] = Node(self, len(self.nodes), step, _width(step, nodes), varies)
            self.nodes.append(node)
        return node

    def node_for(self, value: Any) -> "Node":
        """The value itself if it is a node, or else a constant that holds it."""
        if type(value) is Node:
            return value
        return self.record(constant, fixed=(float(value) if type(value) is int else value,))


def _width(step: Step, operands: list["Node"]) -> int:
    if step.operation is constant:
        return getattr(step.fixed[0], "size", 1)
    first = operands[0].width
    if step.operation is total:
        return min(step.fixed[1], first)
    if step.operation is columns and first > 1:
        (index,) = step.fixed
        return len(range(first)[index] if type(index) is slice else index)
    return first if step.operation is reduced else max([a.width for a in operands])


def identity(value: Any) -> Any:
    """What tells one fixed argument from another. `==` would confuse 0.0, -0.0 and False."""
    if type(value) is float:
        return value.hex()
    return repr(value) if type(value) in (int, slice) else id(value)


@dataclass(eq=False, repr=False, slots=True)
class Node(Operators):
    """The result of one step. Operators and NumPy's ufuncs on it record further steps."""

    tape: Tape
    index: int
    step: Step
    width: int  # its columns: one for each variable, for each datum, or for all of them
    varies: bool  # whether it depends on x

    __match_args__ = ("operation", "operands")
    operation = property(lambda self: self.step.operation)
    is_wide = property(lambda self: self.width > 1)

    def __array_ufunc__(self, ufunc: np.ufunc, _method: str, *operands: Any) -> "Node":
        return self.tape.record(ufunc, *operands)

    @property
    def operands(self) -> list["Node"]:
        return [self.tape.nodes[index] for index in self.step.operands]

    @property
    def number(self) -> float | None:
        """The node's value, if it is a single constant."""
        is_number = self.step.operation is constant and type(self.step.fixed[0]) is float
        return self.step.fixed[0] if is_number else None

    def rebuilt(self, new: dict[int, "Node"]) -> "Node":
        """The same step, on the `new` nodes that replace any of its operands."""
        if new.keys().isdisjoint(self.step.operands):
            return self
        operands = [new.get(operand.index, operand) for operand in self.operands]
        return self.tape.record(self.step.operation, *operands, fixed=self.step.fixed)


def apply(operation: Operation, *operands: Any, fixed: tuple[Any, ...] = ()) -> Node:
    """Record any operation, on the tape of whichever operand is a node."""
    tape = next(operand.tape for operand in operands if type(operand) is Node)
    return tape.record(operation, *operands, fixed=fixed)


Interpreter = Callable[[int, Step, list[Any]], Any]


def on_floats(_index: int, step: Step, operands: list[Any]) -> Any:
    """The plainest interpreter: do what the step says."""
    return step.operation(*operands, *step.fixed)


def ancestors(results: Sequence[Node], bypass: Operation | None = None) -> list[int]:
    """The steps that `results` depend on, in order. A `bypass` needs only its first operand."""
    nodes, needed = results[0].tape.nodes, {0}
    pending = [result.index for result in results]
    while pending:
        if (index := pending.pop()) not in needed:
            needed.add(index)
            operation, operands, _ = nodes[index].step
            pending += operands[:1] if operation is bypass else operands
    return sorted(needed)


def rewritten(results: Sequence[Node], change: Callable[[int, Node], Node]) -> list[Node]:
    """The results, after `change` has had each step: its old index, and it on its new operands."""
    new: dict[int, Node] = {}
    for index in ancestors(results):
        node = change(index, results[0].tape.nodes[index].rebuilt(new))
        if node.index != index:
            new[index] = node
    return [new.get(result.index, result) for result in results]


class Program:
    """The steps that `results` depend on, renumbered. It can be run on any kind of number.

    Steps of the operation `bypass` are replaced by their first operand.
    """

    def __init__(self, results: Sequence[Node], bypass: Operation | None = None) -> None:
        nodes = results[0].tape.nodes
        self.steps: list[Step] = []
        self.varies: list[bool] = []  # whether each step depends on x
        self.widths: list[int] = []  # of those that do, and otherwise 0
        place: dict[int, int] = {}
        for index in ancestors(results, bypass):
            operation, operands, fixed = nodes[index].step
            if operation is bypass:
                place[index] = place[operands[0]]
                continue
            operands = tuple([place[operand] for operand in operands])
            place[index] = len(self.steps)
            self.steps.append(Step(operation, operands, fixed))
            self.varies.append(index == 0 or any(self.varies[operand] for operand in operands))
            self.widths.append(nodes[index].width * self.varies[-1])
        self.results = [place[result.index] for result in results]
        self._last_use = {a: i for i, step in enumerate(self.steps) for a in step.operands}
        self._last_use.update(dict.fromkeys(self.results, -1))
        self._constants: dict[int, Any] = {}

    variables = property(lambda self: self.widths[0])

    @cached_property
    def most_held(self) -> int:
        """The most values that a run holds at one time."""
        finished = Counter(i for a, i in self._last_use.items() if self.varies[a])
        return max(accumulate(varies - finished[i] for i, varies in enumerate(self.varies)))

    def onto(self, kind: type[Tape] = Tape) -> list[Node]:
        """The results, recorded afresh on a new tape."""
        tape = kind(self.variables)
        return self.run(
            tape.nodes[0], lambda _, step, a: tape.record(step.operation, *a, fixed=step.fixed)
        )

    def leading_to(self, ends: Iterable[int], stops: Container[Operation] = ()) -> set[int]:
        """These steps, and all that they depend on by way of any operation but the `stops`."""
        found = set(ends)
        for i, step in reversed(list(enumerate(self.steps))):
            if i in found and step.operation not in stops:
                found.update(step.operands)
        return found

    def run(self, x: Any, interpreter: Interpreter, keep: bool = False) -> list[Any]:
        """The results for this x. Each value is let go after its last use, to save memory.

        Runs that `keep` share the values that do not depend on x, and so must interpret alike.
        """
        values = {0: x} | (self._constants if keep else {})
        for i, step in enumerate(self.steps):
            if i not in values:
                values[i] = interpreter(i, step, [values[a] for a in step.operands])
                if keep and not self.varies[i]:
                    self._constants[i] = values[i]
                for operand in step.operands:
                    if self._last_use[operand] == i:
                        values[operand] = None
        return [values[result] for result in self.results]
