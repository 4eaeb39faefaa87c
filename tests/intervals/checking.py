"""Compare everything that a `Formula` says of a function with the oracle."""

from typing import NamedTuple

import mpmath as mp
import numpy as np
from intervals import awkward
from intervals.oracle import UNDEFINED, exact_value, holds, within

from rejlib.intervals import LOG_ZERO, Formula, Interval, by_field

LEAST_JUDGED = 0.5  # the rest are poles, or too large even for mpmath


class OnCells(NamedTuple):
    over: Interval  # a row for each result
    at: Interval
    undefined: Interval


def on_cells(formula, edges, careful=False):
    """A formula's bounds on the cells between some edges, and at the edges."""
    lower, upper = np.array([edges[:-1]], float), np.array([edges[1:]], float)
    *results, undefined = formula.enclose(lower, upper, np.array([lower, upper]), careful=careful)
    over, at = (by_field(lambda *rows: np.array(rows), *[r[i] for r in results]) for i in (0, 1))
    at = by_field(lambda ends: np.append(ends[:, 0], ends[:, 1, -1:], axis=1), at)
    return OnCells(over, at, undefined.over)


class Findings(NamedTuple):
    wrong: list  # the points at which an enclosure, a float value or `undefined` is wrong
    judged: float  # the share of the points at which the oracle could decide


def faults(traced, edges, rng, positive=False):
    """The points that are wrong. A check that could judge few of them has not passed."""
    wrong, judged = findings(traced, edges, rng, positive)
    assert judged >= LEAST_JUDGED
    return wrong


def findings(traced, edges, rng, positive=False):
    formula = Formula(traced, positive=positive)
    cells = np.arange(len(edges) - 1)
    x = np.concatenate([edges[:-1], awkward.between(rng, edges[:-1], edges[1:])])
    passes = [on_cells(formula, edges), on_cells(formula, edges, careful=True)]
    for bounds in (bounds for enclosure in passes for bounds in enclosure):
        assert (bounds.lo <= bounds.hi).all()

    undecided = set(np.flatnonzero(~np.isfinite(x)))

    def claim(i, cell):
        true = exact_value(traced, x[i])
        if true is not UNDEFINED and mp.isnan(true):
            undecided.add(i)
            return True
        for over, at, undefined in passes:
            if not undefined.lo[cell] <= (true is UNDEFINED) <= undefined.hi[cell]:
                return False
            for bounds in [over[0, cell], at[0, cell]] if i == cell else [over[0, cell]]:
                if not within(true, bounds.lo, bounds.hi):
                    return False
        return i != cell or float_agrees(formula, x[i], true, passes[1][1][0, i])

    wrong = [
        x[i]
        for i, cell in enumerate([*cells, *cells])
        if i not in undecided and not holds(claim, i, cell)
    ]
    return Findings(wrong, 1 - len(undecided) / len(x))


def float_agrees(formula, x, true, bounds):
    """Wherever the enclosure shows that floats can find the value, they do."""
    with np.errstate(all="ignore"):
        *_, usual, undefined = formula._usual.at(np.array([[x]]))
        sharp = np.all(usual.hi - usual.lo < 1e-9 * (1 + abs(usual.hi)))
        lost = np.all(usual.hi - usual.lo == np.inf)  # by overflow, and so worth a second way
        sharp |= lost and bounds.hi - bounds.lo < 1e-9 * (1 + abs(bounds.hi))
    (value,) = formula(np.array([x]))
    if np.any(undefined.lo != undefined.hi):
        return True
    if true is UNDEFINED or np.isnan(value):
        return true is UNDEFINED and np.isnan(value)
    if not (sharp and LOG_ZERO < true < -LOG_ZERO):
        return True
    return abs(value - true) < 1e-8 * (1 + abs(true))
