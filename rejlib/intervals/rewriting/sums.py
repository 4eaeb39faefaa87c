"""Take out of a sum over data whatever need not be worked out for each datum.

Σ (k log λ - λ) is (Σ k) log λ - n λ, in which no step that depends on λ touches the data. So a
likelihood that has sufficient statistics costs no more than a formula, and any other costs less.

What is left is worked through in short rows: each distinct datum once, and a few at a time.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from rejlib.intervals.primitives import columns, total
from rejlib.intervals.rewriting.terms import added, scaled, terms_of, usual, value_of
from rejlib.intervals.tape import Node, Operation, apply, constant, variable

MAX_DEPTH = 8  # of brackets to multiply out, since each can double the number of terms
MAX_PREDICTORS = 12  # in a sum of squares, whose set-up grows as the square of their number
COLLINEAR = 1e-12  # a predictor with less of its sum of squares to itself would amplify rounding
CHUNK = 4096  # data in one row, so that the working arrays stay in the processor's cache
MIN_REPEATS = 2  # of each datum, on average, to repay the multiplication by their counts


def with_factors_outside(node: Node) -> Node:
    """The node, regrouped if it is the total of one row of data."""
    if node.operation is not total or node.is_wide:
        return node
    return Sum(node.step.fixed[0]).of(node.operands[0], node.tape.node_for(1), MAX_DEPTH)


class Sum:
    """Sums over `count` data. In each, `weights` is a constant that multiplies every term."""

    def __init__(self, count: int) -> None:
        self._count = count

    def of(self, node: Node, weights: Node, depth: int) -> Node:
        if not (depth and _is_row(node)):
            return self._as_written(node, weights)
        parts = [
            scaled(self._of_term(node.tape.nodes[index], weights, depth - 1), coefficient)
            for index, coefficient in terms_of(node).items()
        ]
        return added(node.tape, parts)

    def _of_term(self, term: Node, weights: Node, depth: int) -> Node:
        if not _is_row(term):
            return self._as_written(term, weights)
        if split := _split(term):
            other, operation, factor = split
            if factor.is_wide:
                return self.of(other, operation(weights, factor), depth)
            return operation(self.of(other, weights, depth), factor)
        match usual(term):
            case Node(np.where, [condition, *branches]) if not condition.is_wide:
                return apply(np.where, condition, *[self.of(a, weights, depth) for a in branches])
            case Node(np.logical_or, parts):  # truths are added up only to see if any holds
                return added(term.tape, [self.of(part, weights, depth) for part in parts])
            case Node(np.square, [residual]) if fit := self._least_squares(residual, weights):
                return fit
        return self._as_written(term, weights)

    def _as_written(self, node: Node, weights: Node) -> Node:
        if not node.is_wide and not weights.is_wide:
            return scaled(_product(node, weights), Fraction(self._count))
        if not node.is_wide:
            return _product(node, apply(total, weights, fixed=(self._count, 1)))
        return apply(total, _product(node, weights), fixed=(self._count, 1))

    def _least_squares(self, residual: Node, weights: Node) -> Node | None:
        """Σ (y - a - b x)² as n (a + b x̄ - ȳ)² + Sxx (b - b̂)² + RSS, by Gram and Schmidt.

        The means are steps on the tape, so their rounding is enclosed like any other.
        """
        if not (model := self._linear_model(residual)) or np.ptp(np.sign(value_of(weights))) > 1:
            return None

        def dot(a: Node, b: Node) -> Node:
            return self._as_written(np.square(a) if a is b else a * b, weights)

        rows, squares = [row for row, _ in model], []
        for j, (first, parameter) in enumerate(model):
            row, norm = rows[j], dot(rows[j], rows[j])
            share = value_of(norm / dot(first, first))
            if j + 1 < len(model) and not share > COLLINEAR:
                return None
            for i in range(j + 1, len(model)):
                overlap = dot(row, rows[i]) / norm
                rows[i] = rows[i] + -_product(row, overlap)
                parameter = parameter + _product(overlap, model[i][1])
            squares.append(norm if parameter.number == 1 else norm * np.square(parameter))
        return added(residual.tape, squares)

    def _linear_model(self, node: Node) -> list[tuple[Node, Node]] | None:
        """Constant rows, and the single numbers that multiply them. The last is data times 1."""
        tape, one = node.tape, node.tape.node_for(1)
        data, intercept, predictors = [], [], []
        for index, coefficient in terms_of(node).items():
            term = tape.nodes[index]
            factors: Any = sorted(usual(term).operands, key=lambda factor: factor.varies)
            if not term.varies:
                data.append(scaled(term, coefficient))
            elif not term.is_wide:
                intercept.append(scaled(term, coefficient))
            elif usual(term).operation is np.multiply and not (
                factors[0].varies or factors[1].is_wide
            ):
                predictors.append((scaled(factors[0], coefficient), factors[1]))
            else:
                return None
        if len(predictors) > MAX_PREDICTORS:
            return None
        level = [(one, added(tape, intercept))] if intercept else []
        return [*level, *predictors, (added(tape, data), one)]


def _is_row(node: Node) -> bool:
    """Whether it must be worked out for each datum, at each x."""
    return node.is_wide and node.varies


def _split(node: Node) -> tuple[Node, Operation, Node] | None:
    """The rest of a product or quotient, which it is, and a factor that is one number or data."""
    match usual(node):
        case Node(np.multiply | np.logical_and | np.divide as operation, [a, b]) if not _is_row(b):
            return a, operation, b
        case Node(np.multiply | np.logical_and as operation, [a, b]) if not _is_row(a):
            return b, operation, a
        case Node(np.square, [a]) if split := _split(a):
            other, operation, factor = split
            return np.square(other), operation, np.square(factor)
    return None


def _product(a: Node, b: Node) -> Node:
    return b if a.number == 1 else a if b.number == 1 else a * b


def in_short_rows(node: Node) -> Node:
    """The node, rearranged if it is a total of data that repeat, or of very many."""
    if node.operation is not total or node.is_wide or not node.varies:
        return node
    steps, count = _steps_on_data(node.operands[0]), node.step.fixed[0]
    if not steps:
        return node
    data = [step.step.fixed[0] for step in steps if step.operation is constant]
    if repeats := _repeats(data, most=min(count // MIN_REPEATS, CHUNK)):
        firsts, counts = repeats
        return apply(total, _for_some(steps, firsts) * counts, fixed=(len(counts), 1))
    if count <= CHUNK:
        return node
    chunks = [slice(start, min(start + CHUNK, count)) for start in range(0, count, CHUNK)]
    parts = [apply(total, _for_some(steps, c), fixed=(c.stop - c.start, 1)) for c in chunks]
    return added(node.tape, parts)


def _steps_on_data(row: Node) -> list[Node]:
    """The wide steps that lead to a row, in order. None, unless all go datum by datum."""
    pending, found = [row], {}
    while pending:
        if (node := pending.pop()).is_wide and node.index not in found:
            if node.operation in (variable, columns, total):
                return []
            found[node.index] = node
            pending += node.operands
    return [found[index] for index in sorted(found)]


def _repeats(data: list[Any], most: int) -> tuple[Any, Any] | None:
    """Where each distinct datum first comes, and how often, if there are at `most` so many."""
    if any(len(np.unique(row[: most + 1])) > most for row in data):  # a quick way to rule it out
        return None
    _, firsts, counts = np.unique(data, axis=1, return_index=True, return_counts=True)
    return (firsts, counts.astype(float)) if len(counts) <= most else None


def _for_some(steps: list[Node], chosen: Any) -> Node:
    """The last of these steps, recorded again for only some of the data."""
    new: dict[int, Node] = {}
    for node in steps:
        is_data = node.operation is constant
        new[node.index] = apply(columns, node, fixed=(chosen,)) if is_data else node.rebuilt(new)
    return new[steps[-1].index]
