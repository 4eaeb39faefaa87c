"""Roll up a Python loop over data, so that it costs what the same sum in NumPy would.

``sum((d - x)**2 for d in data)`` records the same steps once for each datum, with only a constant
changed. Such terms have one *pattern*, and are recorded again as one term with a row of constants.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from rejlib.intervals.primitives import columns, reduced
from rejlib.intervals.tape import Node, Tape, ancestors, constant, identity

FEWEST_TERMS = 8  # a shorter loop is as quick as it stands
DEEPEST = 100  # steps in a term, one within another: rolling it recurses that deep
# Elsewhere, as in a power, a constant may choose between rules, and is part of the pattern.
TAKE_DATA = {
    *(np.add, np.subtract, np.multiply, np.divide, np.maximum, np.minimum, np.where, np.hypot),
    *(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal),
    *(special.xlogy, special.xlog1py, special.betaln),
}
# The operation that carries a running total on, and the one that combines its terms.
RUNNING: dict[Any, Any] = {
    np.add: np.add,
    np.subtract: np.add,
    np.multiply: np.multiply,
    np.logaddexp: np.logaddexp,
    np.logical_or: np.logical_or,
}


class DataTape(Tape):
    """A tape whose steps may work on rows of data, and which knows the pattern of each."""

    def __init__(self, variables: int) -> None:
        super().__init__(variables)
        self._rows: dict[tuple[str, bytes], Any] = {}
        self._patterns: list[int] = []  # each is named by the first step to have it
        self._depths: list[int] = []
        self._first: dict[Any, int] = {}
        self._rolled: dict[tuple[int, ...], Node] = {}

    def row(self, data: Any) -> Node:
        """The step that holds some data. The same data always give the same step."""
        if data.size == 1:
            return self.node_for(data.item())
        data = data.astype(float) if data.dtype.kind == "i" else data
        return self.node_for(self._rows.setdefault((data.dtype.kind, data.tobytes()), data.ravel()))

    def columns(self, node: Node, index: Any) -> Node:
        """Some of a step's columns. A run of them is a slice, which copies nothing."""
        if not node.is_wide:
            return node
        if type(index) is not slice and (np.diff(index) == 1).all():
            index = slice(int(index[0]), int(index[-1]) + 1)
        return self.record(columns, node, fixed=(index,))

    def reduction(self, ufunc: np.ufunc, table: Node, terms: int, width: int) -> Node:
        """Combine runs of `width` columns by halves, for a short record and little rounding."""
        node, left, odd_ones = table, terms, []
        while (half := left // 2) > 0:
            first, second, odd = (
                slice(i * half * width, min(i * half + half, left) * width) for i in range(3)
            )
            if left % 2:
                odd_ones.append(self.columns(node, odd))
            node, left = (
                self.record(ufunc, self.columns(node, first), self.columns(node, second)),
                half,
            )
        for odd_one in reversed(odd_ones):
            node = self.record(ufunc, node, odd_one)
        if ufunc in (np.add, np.multiply):
            return self.record(reduced, node, table, fixed=(ufunc, terms, width))
        return node

    def pattern(self, node: Node) -> int:
        for each in self.nodes[len(self._patterns) : node.index + 1]:
            depth = 1 + max([self._depths[i] for i in each.step.operands], default=0)
            key = self._key(each) if depth < DEEPEST else None
            self._depths.append(depth if key else 0)
            self._patterns.append(self._first.setdefault(key, each.index) if key else each.index)
        return self._patterns[node.index]

    def _key(self, node: Node) -> Any:
        """What steps of one pattern share, or None for a step that is like no other."""
        operation, operands, fixed = node.step
        if not operands or any(self.nodes[i].is_wide for i in operands):
            return None
        data = operation in TAKE_DATA
        parts = [
            None if data and a.number is not None else self._patterns[a.index]
            for a in node.operands
        ]
        return operation, *parts, *map(identity, fixed)

    def alike(self, nodes: Sequence[Node]) -> bool:
        return len({self.pattern(node) for node in nodes}) == 1

    def rolled(self, nodes: Sequence[Node]) -> Node:
        """One step with a column for each of these, which are alike."""
        key, (operation, _, fixed) = tuple(node.index for node in nodes), nodes[0].step
        if len(set(key)) == 1:
            return nodes[0]
        if operation is constant:
            return self.row(np.array([node.number for node in nodes]))
        if key not in self._rolled:
            operands = map(self.rolled, zip(*[node.operands for node in nodes], strict=True))
            self._rolled[key] = self.record(operation, *operands, fixed=fixed)
        return self._rolled[key]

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
        new: dict[int, Node] = {}
        for node in nodes:
            if len(steps := totals.get(node.index, [])) >= FEWEST_TERMS:
                new[node.index] = self._rolled_total([step.rebuilt(new) for step in steps])
            elif (changed := node.rebuilt(new)) is not node:
                new[node.index] = changed
        return new.get(result.index, result)

    def _rolled_total(self, steps: list[Node]) -> Node:
        """The last of these steps, each of which brings a term into the one before."""
        total, groups = steps[0].operands[0], defaultdict(list)
        for step in steps:
            term = step.operands[1]
            pattern = self.pattern(term) if term.number is None else None
            groups[step.step.operation, pattern].append(term)
        for (operation, _), terms in groups.items():
            if len(terms) >= FEWEST_TERMS:
                row: Any = self.rolled(terms)
                if RUNNING[operation] is np.add:  # on floats, True + True would be True
                    row = row * 1.0
                terms = [self.reduction(RUNNING[operation], row, len(terms), 1)]
            for term in terms:
                total = operation(total, term)
        return total
