"""Each rule encloses its operation and that operation's slope, and does so tightly."""

from fractions import Fraction
from functools import reduce

import mpmath as mp
import numpy as np
import pytest
from intervals import awkward
from intervals.checking import LEAST_JUDGED
from intervals.oracle import EXACT, QUICK, THOROUGH, UNDEFINED, exact, holds, within
from scipy import special

from rejlib.intervals import Interval, primitives
from rejlib.intervals.enclosing import ranges
from rejlib.intervals.enclosing.interval import ONE, ZERO, exactly, intersection
from rejlib.intervals.enclosing.rules import MONOTONE, RULES, Rule
from rejlib.intervals.enclosing.tables import PiecewisePolynomial

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # Formula silences these

STRUCTURAL = {primitives.columns, primitives.either_way, primitives.total}  # tested by name, below
OPERATIONS = [operation for operation in RULES if operation not in STRUCTURAL]
LOGICAL = (np.logical_and, np.logical_or, np.logical_xor)
SLOW_IN_MPMATH = (primitives.log_i0, primitives.log_iv_reduced, primitives.log_kve)
LOG_ODDS = {primitives.gamma_log_odds: 2, primitives.beta_log_odds: 3}  # and their operands
DOMAINS = {  # where the log channel promises that the operand lies
    **{shape.function: shape.domain for shape in MONOTONE if shape.domain},
    np.power: (0, np.inf),
}
EDGES = np.array([-3.0, -1, 0, 0.5, 1, 2, 40])


def table(edges, controls, side="right"):
    """The fixed argument for these pieces, with level ones added at the two ends."""
    controls = np.array(controls, dtype=float)
    ends = [np.full(len(controls), end) for end in (controls[0, 0], controls[-1, -1])]
    return (PiecewisePolynomial(np.array(edges), np.c_[ends[0], controls, ends[1]], side),)


FIXED = {
    primitives.log_kve: [(0.0,), (0.01,), (1 / 3,), (1.0,), (49.5,)],
    primitives.log_iv_reduced: [(-0.5,), (0.3,), (50.0,)],
    primitives.piecewise_polynomial: [
        table(EDGES, [[1, -2, 0, 0.1, 0, 0], [-2, 0, 7, 0, 0, 1e-3]]),
        table([-1e30, 0.1, 3e30], [[1e-300, 0], [0, 7e-290]]),  # its slopes underflow
        table([0, 1e-300, 1], [[0, 1e300], [-1e300, 0], [1e300, 3]]),  # and these overflow
        table(EDGES, [[1, -2, 0, 0.1, 5, 5]], "left"),
        table(EDGES, np.random.default_rng(0).normal(size=(4, 6))),
        table(np.linspace(-4, 4, 102), np.random.default_rng(0).normal(size=(6, 101))),
    ],
}
by_name = pytest.mark.parametrize("operation", OPERATIONS, ids=lambda each: each.__name__)


def arity(operation):
    pairs = dict.fromkeys([primitives.log_sum, primitives.log_poch, primitives.line_less_exp], 2)
    return {np.where: 3, **pairs, **LOG_ODDS}.get(operation, getattr(operation, "nin", 1))


def random_operand(rng, n, operation, place):
    """Intervals, and two points of each."""
    if operation in LOGICAL or (operation is np.where and place == 0):
        p, q = rng.integers(2, size=(2, n)) * 1.0
        return Interval(np.minimum(p, q), np.maximum(p, q)), p, q
    one = awkward.floats(rng, n)
    others = [one, awkward.near(rng, one), awkward.floats(rng, n), np.sign(one - 1) * np.inf]
    other = np.choose(rng.choice(4, n, p=[0.25, 0.45, 0.22, 0.08]), others)
    domain = DOMAINS.get(operation, (-np.inf, np.inf)) if place == 0 else (-np.inf, np.inf)
    if place + 1 < LOG_ODDS.get(operation, 0):
        one, other = abs(one), abs(other)
    lo, hi = np.sort([one, np.nan_to_num(other, nan=0, posinf=np.inf, neginf=-np.inf)], axis=0)
    hi = np.clip(hi, *domain)
    lo = np.minimum(lo, hi) if domain[0] == 0 else np.clip(lo, *domain)  # may dip below 0
    points = [awkward.between(rng, np.maximum(lo, domain[0]), hi) for _ in range(2)]
    return Interval(lo, hi), *points


def enclosed_change(rule, value, operands, changes, fixed):
    shares = zip(rule.slopes, changes, strict=True)
    return reduce(Interval.__add__, [share(d, value, *operands, *fixed) for share, d in shares])


def faults(operation, rule, rng, n):
    """The cases in which a rule misses a value, or the change from one point to another.

    Along the straight line between two points, the change is a mean of slopes. So the chain rule
    must enclose it, whatever kinks, jumps and poles lie on the way.
    """
    found, judged = [], []
    for fixed in FIXED.get(operation, [()]):
        drawn = [random_operand(rng, n, operation, place) for place in range(arity(operation))]
        operands, starts, ends = zip(*drawn, strict=True)
        value = rule.range(*operands, *fixed)
        assert ((value.lo <= value.hi) & (value.lo < np.inf) & (value.hi > -np.inf)).all()
        changes = [exactly(q) - exactly(p) for p, q in zip(starts, ends, strict=True)]
        if operation is np.where:  # a truth value changes only by jumping
            jump = np.where(starts[0] == ends[0], 0, np.inf)
            changes[0] = Interval(-jump, jump)
        change = enclosed_change(rule, value, operands, changes, fixed) if rule.slopes else None

        def claim(i, value=value, change=change, starts=starts, ends=ends, fixed=fixed):
            p, q = (exact(operation, *[a[i] for a in at], fixed=fixed) for at in (starts, ends))
            if mp.mp.prec == QUICK:
                judged.append(all(end is not UNDEFINED and not mp.isnan(end) for end in (p, q)))
            if not (within(p, value.lo[i], value.hi[i]) and within(q, value.lo[i], value.hi[i])):
                return False
            if change is None or UNDEFINED in (p, q) or not mp.isfinite(q - p):
                return True
            noise = (abs(p) + abs(q)) * mp.eps * 64 if mp.mp.prec >= THOROUGH else 0
            return change.lo[i].item() <= q - p + noise and q - p - noise <= change.hi[i].item()

        found += [
            ([a[i] for a in operands], [a[i] for a in starts], [a[i] for a in ends], value[i])
            for i in range(n)
            if not holds(claim, i)
        ]
    assert np.mean(judged) >= LEAST_JUDGED
    return found


def test_every_rule_has_an_exact_counterpart():
    assert set(OPERATIONS) <= set(EXACT)


@by_name
def test_rule_encloses_values_and_slopes(operation):
    n = 20 if operation in SLOW_IN_MPMATH else 60 if operation in LOG_ODDS else 200
    assert faults(operation, RULES[operation], np.random.default_rng(0), n) == []


@pytest.mark.parametrize(
    ("operation", "broken"),
    [
        (np.add, Rule(lambda a, b: Interval(a.lo + b.lo, a.hi + b.hi))),
        (np.arctan, Rule(ranges.Monotone(np.arctan, 0, None))),
        (np.square, Rule(lambda a: ranges.Monotone(np.square, absolute=None)(abs(a)))),
        (np.absolute, Rule(Interval.__abs__, (lambda d, v, a: d,))),
        (np.remainder, Rule(ranges.remainder, (lambda d, v, a, b: d, lambda d, v, a, b: ZERO))),
    ],
    ids=["unrounded sum", "unrounded function", "underflow", "kink", "jump"],
)
def test_a_broken_rule_is_caught(operation, broken):
    with pytest.raises(AssertionError):
        assert faults(operation, broken, np.random.default_rng(0), 60) == []


@by_name
def test_rule_is_tight(operation):
    rule, fixed = RULES[operation], FIXED.get(operation, [()])[0]
    centres = np.array([[0.3, 0.9, 0.7], [0.8, 0.35, 1.7]]).T[: arity(operation)]
    if operation in LOGICAL:
        centres = np.array([[0.0, 1], [1, 1]])
    if operation is np.where:
        centres[0] = [0, 1]
    operands = [Interval(c, np.where(c % 1, c + 1e-9, c)) for c in centres]
    value = rule.range(*operands, *fixed)
    assert (value.hi - value.lo < 1e-7).all()
    assert np.allclose(value.lo, operation(*centres, *fixed), rtol=0, atol=1e-7)
    for share in rule.slopes:
        slope = share(ONE, value, *operands, *fixed)
        assert np.all(slope.hi - slope.lo < (1e-3 if operation in LOG_ODDS else 1e-6))  # by chords


def test_columns_are_chosen_from_both_ends():
    a = Interval(np.array([[1.0, 2, 3]]), np.array([[4.0, 5, 6]]))
    rule = RULES[primitives.columns]
    for chosen in (rule.range(a, [2, 0]), rule.slopes[0](a, None, None, [2, 0])):
        assert (chosen.lo.tolist(), chosen.hi.tolist()) == ([[3, 1]], [[6, 4]])
    assert rule.range(a[:, :1], [2, 0]).lo.tolist() == [[1]]  # one column stands for all


@pytest.mark.parametrize(("terms", "width"), [(2, 1), (7, 3), (3000, 1)])
def test_a_total_is_enclosed(terms, width):
    rng, shape = np.random.default_rng(0), (12, terms * width)
    for values in (awkward.floats(rng, np.prod(shape)).reshape(shape), rng.normal(size=shape)):
        bounds = RULES[primitives.total].range(exactly(values), terms, width)
        for row, column in np.ndindex(len(values), width):
            true = sum(map(Fraction, values[row, column::width]))
            assert bounds.lo[row, column].item() <= true <= bounds.hi[row, column].item()
    assert (bounds.hi - bounds.lo < 1e-12 * terms).all()


def test_a_total_keeps_the_log_of_zero_and_lets_one_column_stand_for_all():
    assert ranges.total(exactly([[-np.inf, -np.inf, 5]]), 3, 1).hi < -1e300
    assert ranges.total(exactly([[2.0]]), 3, 1).hi == pytest.approx(6)


def test_two_ways_keep_what_they_share_unless_they_disagree():
    assert RULES[primitives.either_way].range is intersection
    a = Interval(np.array([0.0, 0.0]), np.array([2.0, 0.0]))
    both = intersection(a, Interval(np.array([1.0, 1.0]), np.array([3.0, 1.0])))
    assert (both.lo.tolist(), both.hi.tolist()) == ([1, 0], [2, 1])


@pytest.mark.parametrize("operation", [np.expm1, np.arctan, np.tanh, np.arcsinh, special.erf])
def test_rounding_keeps_the_sign_of_an_odd_function(operation):
    assert RULES[operation].range(exactly([0, 5e-324])).lo.tolist() == [0, 0]


@pytest.mark.parametrize("angle", [563416747700.2246, 1.5986289000543612e74])
def test_cosine_is_enclosed_where_glibc_loses_digits(angle):
    bounds = RULES[np.cos].range(exactly(angle))
    with mp.workprec(THOROUGH):
        assert bounds.lo <= mp.cos(angle) <= bounds.hi


def test_negative_zero_is_zero():
    zero = Interval(np.array([0.0, -0.0]), np.array([-0.0, -0.0]))
    for pole in (zero.reciprocal(), ranges.power(zero, exactly(-1))):
        assert (pole.lo > 1e308).all()
