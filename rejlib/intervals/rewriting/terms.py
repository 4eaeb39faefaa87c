"""Read a node as a sum of terms, and cancel them as algebra would, which intervals cannot do."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from rejlib.intervals.primitives import either_way, log_poch, total
from rejlib.intervals.tape import Node, Program, Tape, ancestors, apply, on_floats

MODERATE = 1e100  # only factors this near 1 are multiplied out, so floats can hold the product
Terms = dict[int, Fraction]  # an exact coefficient for each node, by its index
LONG_SUM = 64  # terms; adding up a longer one a second time costs more than cancelling gains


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
    new: dict[int, Node] = {}
    for index in ancestors(results):
        node = tape.nodes[index].rebuilt(new)
        if index in complete or node.operation is total:
            node = improve(node)
        if node.index != index:
            new[index] = node
    return [new.get(result.index, result) for result in results]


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
