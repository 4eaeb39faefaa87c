"""Read a node as a sum of terms, and regroup them as algebra would, which intervals cannot do.

Terms that are shared cancel, and so does the growth of two log-gammas.

Out of a sum over data comes whatever need not be worked out for each datum. Σ (k log λ - λ) is
(Σ k) log λ - n λ, in which no step that depends on λ touches the data. So a likelihood that has
sufficient statistics costs no more than a formula, and any other costs less. What is left is worked
through in short rows: each distinct datum once, and a few at a time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from rejlib.intervals.primitives import columns, either_way, log_poch, total
from rejlib.intervals.tape import (
    Node,
    Operation,
    Program,
    Tape,
    ancestors,
    apply,
    constant,
    on_floats,
    rewritten,
    variable,
)

MODERATE = 1e100  # only factors this near 1 are multiplied out, so floats can hold the product
Terms = dict[int, Fraction]  # an exact coefficient for each node, by its index
LONG_SUM = 64  # terms; adding up a longer one a second time costs more than cancelling gains

MAX_DEPTH = 8  # of brackets to multiply out, since each can double the number of terms
MAX_PREDICTORS = 12  # in a sum of squares, whose set-up grows as the square of their number
COLLINEAR = 1e-12  # a predictor with less of its sum of squares to itself would amplify rounding
CHUNK = 4096  # data in one row, so that the working arrays stay in the processor's cache
MIN_REPEATS = 2  # of each datum, on average, to repay the multiplication by their counts


def usual(node: Node) -> Node:
    """The node without the careful way of computing it."""
    while node.operation is either_way:
        node = node.operands[0]
    return node


def rest_of_sum(part: Node, whole: Node) -> list[Node]:
    """q, if these are p and p + q."""
    terms = usual(whole).operands if usual(whole).operation is np.add else []
    return [terms[1 - i] for i, term in enumerate(terms) if term is part]


def terms_of(node: Node) -> Terms:
    """The nodes whose multiples add up to this one. Numbers are multiples of the node for 1."""
    terms: Terms = {}
    pending = defaultdict(Fraction, {node.index: Fraction(1)})
    while pending:
        index = max(pending)  # latest first, so that a node that is used twice is opened once
        coefficient, parts = pending.pop(index), _linear_parts(node.tape.nodes[index])
        if parts and 1 / MODERATE < abs(coefficient) < MODERATE:
            for part, factor in parts:
                pending[part.index] += coefficient * factor
        else:
            terms[index] = terms.get(index, 0) + coefficient
    return minus(terms, {})


def _linear_parts(node: Node) -> list[tuple[Node, Fraction]]:
    node = usual(node)
    match node:
        case Node(np.add, operands):
            return [(operand, Fraction(1)) for operand in operands]
        case Node(np.negative, [a]):
            return [(a, Fraction(-1))]
        case Node(np.multiply, [c, a]) if _is_moderate(c):
            return [(a, _fraction(c))]
        case Node(np.multiply, [a, c]) if _is_moderate(c):
            return [(a, _fraction(c))]
        case Node(np.divide, [a, c]) if _is_moderate(c) and c.number:
            return [(a, 1 / _fraction(c))]
    is_multiple = _is_moderate(node) and node.number != 1
    return [(node.tape.node_for(1), _fraction(node))] if is_multiple else []


def _is_moderate(node: Node) -> bool:
    number = node.number
    return number is not None and (number == 0 or 1 / MODERATE < abs(number) < MODERATE)


def _fraction(node: Node) -> Fraction:
    return Fraction(node.step.fixed[0])


def minus(a: Terms, b: Terms) -> Terms:
    left = {index: a.get(index, Fraction()) - b.get(index, 0) for index in a | b}
    return {index: coefficient for index, coefficient in left.items() if coefficient}


def sum_of(tape: Tape, terms: Terms) -> Node:
    return added(tape, [scaled(tape.nodes[index], factor) for index, factor in terms.items()])


def added(tape: Tape, nodes: Iterable[Node]) -> Node:
    nodes = list(nodes)
    return reduce(lambda a, b: a + b, nodes) if nodes else tape.node_for(0)


def scaled(node: Node, factor: Fraction) -> Node:
    """A multiple of a node. A factor that no float holds is a sum of two, which rounds outward."""
    if abs(factor) == 1:
        return node if factor == 1 else -node
    number: Any = node.tape.node_for(float(factor))
    if float(factor) != factor:
        number = number + float(factor - _fraction(number))
    return number if node.number == 1 else number * node


def value_of(constant: Node) -> Any:
    """What a node that does not depend on x comes to, in floats."""
    with np.errstate(all="ignore"):
        return Program([constant], bypass=either_way).run(None, on_floats)[0]


def improved(results: list[Node], improve: Callable[[Node], Node]) -> list[Node]:
    """The results, with `improve` applied to each total, and each complete sum on the usual way."""
    tape = results[0].tape
    complete = {result.index for result in results}
    for index in ancestors(results, bypass=either_way):
        node = tape.nodes[index]
        if node.operation is not either_way and not _linear_parts(node):
            complete.update(node.step.operands)
    complete.update(node.index for node in tape.nodes if node.operation is total)
    return rewritten(results, lambda index, node: improve(node) if index in complete else node)


def difference(a: Node, b: Node) -> Node:
    """a - b, cancelling the terms that they share."""
    first, second = terms_of(a), terms_of(b)
    shared = first.keys() & second.keys() - {a.tape.node_for(1).index}
    if not shared or len(left := minus(first, second)) > LONG_SUM:
        return a - b
    return apply(either_way, sum_of(a.tape, left), a - b)


@dataclass
class LogGamma:
    """A term of a sum: ``gammaln(argument)``, or its total over `count` data."""

    index: int
    argument: Node
    offset: Terms  # the part of the argument that is constant
    count: int

    def order(self) -> tuple[bool, float]:
        """The least is the best to count up from: it suits any data, and keeps digits near zero."""
        return self.argument.is_wide, np.mean(value_of(sum_of(self.argument.tape, self.offset)))


def with_gammas_paired(node: Node) -> Node:
    """A sum, with each ``gammaln(u + k) - gammaln(u)`` in it made one step.

    Each of the two grows as u log u, and their difference only as k log u.
    """
    tape, terms = node.tape, defaultdict(Fraction, terms_of(node))
    families = defaultdict(list)  # of terms that have the same u
    for index in terms:
        term, count = usual(tape.nodes[index]), 1
        if term.operation is total and not term.is_wide:
            term, count = usual(term.operands[0]), term.step.fixed[0]
        if term.operation is special.gammaln and term.varies:
            parts = terms_of(term.operands[0])
            offset = {i: c for i, c in parts.items() if not tape.nodes[i].varies}
            u = frozenset(minus(parts, offset).items())
            families[u].append(LogGamma(index, term.operands[0], offset, count))

    opposed = [f for f in families.values() if len({terms[g.index] > 0 for g in f}) == 2]
    for family in opposed:
        base, *others = sorted(family, key=LogGamma.order)
        for other in (g for g in others if g.count == base.count or not base.argument.is_wide):
            ratio = apply(log_poch, base.argument, sum_of(tape, minus(other.offset, base.offset)))
            ratio = apply(total, ratio, fixed=(other.count, 1)) if other.count > 1 else ratio
            coefficient = terms.pop(other.index)
            terms[ratio.index] += coefficient
            terms[base.index] += coefficient * other.count / base.count
    return sum_of(tape, minus(terms, {})) if opposed else node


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
