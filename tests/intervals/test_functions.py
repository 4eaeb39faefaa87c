"""Every function that can be traced, alone and in random compositions, against mpmath."""

import pickle

import numpy as np
import pytest
from intervals import awkward
from intervals.checking import faults, findings, on_cells
from intervals.oracle import FUNCTIONS, NAN_AWARE
from scipy import special

from rejlib.intervals import Formula, primitives, trace
from rejlib.intervals.rewriting.decompositions import DECOMPOSITIONS, FROM_ZERO
from rejlib.intervals.rewriting.logs import SIGNED_LOGS
from rejlib.intervals.tracing.tracer import NAMESAKES

XS, YS = [-3, -1, 0, 0.5, 0.5, 1, 2, 40], [1, -2, 0, 7, 0.1, 0, 0, 1e-3]
TRUTHS_ONLY = (np.bitwise_and, np.bitwise_or, np.bitwise_xor)
SLOW_IN_MPMATH = (np.i0, special.i0, special.i0e, special.i1, special.i1e)
AMONG_POLES = (special.beta, special.betaln, special.poch, special.binom)  # and so unbounded
BESSEL = (
    special.iv,
    special.ive,
    special.kv,
    special.kve,
    special.kn,
    special.k0,
    special.k1,
    special.k0e,
    special.k1e,
)
OF_THREE = [f for f in FUNCTIONS if getattr(f, "nin", 1) == 3]
CALLS = {
    np.where: lambda a, b: np.where(a > b / 2, a, b),
    np.interp: lambda a, b: np.interp(a, XS, YS),
    np.invert: lambda a, b: ~(a > b),
    special.kv: lambda a, b: special.kv(1.5, a),
    special.iv: lambda a, b: special.iv(1.5, a),
    special.ive: lambda a, b: special.ive(3, a),
    special.kn: lambda a, b: special.kn(3, a),
    special.kve: lambda a, b: special.kve(-2.5, a),
    **{f: lambda a, b, f=f: f(2.5, b + 1, a) for f in OF_THREE},
    **{f: lambda a, b, f=f: f(a > 0.5, a < b) for f in TRUTHS_ONLY},
}
CALLS = {operation.__name__: call for operation, call in CALLS.items()}  # a trace wraps the keys
OPERATIONS = [*FUNCTIONS, *NAN_AWARE, np.interp]
by_name = pytest.mark.parametrize("operation", OPERATIONS, ids=lambda each: each.__name__)


def call(operation, a, b):
    """Any operation, as a function of two numbers."""
    if operation.__name__ in CALLS:
        return CALLS[operation.__name__](a, b) * 1.0
    result = operation(a, b) if getattr(operation, "nin", 1) == 2 else operation(a)
    return result * 1.0 if result.dtype == bool else result


def uses(operation):
    """Functions of x that give an operation a plain operand, a constant, and a NaN."""
    yield lambda x: call(operation, x, 0.75)
    if getattr(operation, "nin", 1) == 2 and operation not in BESSEL:
        yield lambda x: call(operation, np.full_like(x, -2.5), x)
        yield lambda x: call(operation, 2 - x, np.sqrt(x))


def value_and_log_faults(function, rng, n, positive=False, check=faults):
    traced, edges = trace(function), awkward.edges(rng, n)
    edges = np.union1d(edges[edges >= 0], [0, 1]) if positive else edges
    return [check(each, edges, rng, positive) for each in (traced, traced.then(np.log))]


def test_nothing_that_can_be_traced_goes_untested():
    ours = primitives.__name__, primitives.__name__
    traced = {*DECOMPOSITIONS, *SIGNED_LOGS, *NAMESAKES, np.interp}
    assert {f for f in traced if getattr(f, "__module__", "") not in ours} == set(OPERATIONS)


@by_name
def test_function_is_enclosed(operation):
    rng, n = np.random.default_rng(0), 8 if operation in (*BESSEL, *SLOW_IN_MPMATH) else 30
    for function in uses(operation):
        assert value_and_log_faults(function, rng, n) == [[], []]


@by_name
@pytest.mark.filterwarnings("ignore:the .* module is deprecated")  # pickle searches mpmath
def test_function_is_tight_and_matches_numpy(operation):
    x = np.array([0.11, 0.6, 1.3, 2.7])
    for function in uses(operation):
        with np.errstate(all="ignore"):
            expected = function(x)
        formula = pickle.loads(pickle.dumps(Formula(trace(function))))
        np.testing.assert_allclose(formula(x), expected, rtol=1e-12, atol=1e-15)
        bounds = on_cells(formula, np.sort([*x, *x + 1e-10]))
        assert (bounds.undefined.lo[::2] == np.isnan(expected)).all()
        assert (bounds.undefined.hi[::2] == np.isnan(expected)).all()
        if operation not in AMONG_POLES:
            width = (bounds.over.hi - bounds.over.lo)[0, ::2]
            assert not (width > 1e-6 * (1 + abs(expected))).any()


@pytest.mark.parametrize("operation", [*FROM_ZERO, np.exp, np.cos])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("one", [1, -1])
def test_rewritten_sums_are_enclosed(operation, sign, one):
    def function(x):
        return one + operation(x) if sign == one else one - operation(x)

    assert value_and_log_faults(function, np.random.default_rng(0), 20) == [[], []]


@pytest.mark.parametrize("operation", [*FROM_ZERO, special.erfc])
def test_rewritten_differences_are_enclosed(operation):
    for function in (
        lambda x: operation(x + 1) - operation(x / 2),
        lambda x: -operation(3 - x) + operation(x),
    ):
        assert value_and_log_faults(function, np.random.default_rng(0), 16) == [[], []]


def test_a_term_that_is_added_and_taken_away_is_still_undefined():
    def function(x):
        return (np.log(x) + x) - np.log(x)

    assert value_and_log_faults(function, np.random.default_rng(0), 30) == [[], []]


COMMON = [np.add, np.subtract, np.multiply, np.divide, np.exp, np.log, np.negative, np.power]
CONSTANTS = [0, 1, 1, -1, 2, 2, 3, -2, 0.5, -0.5, 0.1, 30, 1e-200, 1e200]


def composition(rng, depth):
    """The text of a random formula, in which x appears many times."""
    if depth == 0 or rng.random() < 0.1:
        return "x"
    pool = COMMON if rng.random() < 0.6 else [f for f in OPERATIONS if f not in BESSEL]
    operation = pool[rng.integers(len(pool))]
    operands = [composition(rng, depth - 1) for _ in range(2)]
    if rng.random() < 0.35:
        binary = getattr(operation, "nin", 1) == 2 and operation.__name__ not in CALLS
        operands[rng.integers(2) if binary else 1] = str(rng.choice(CONSTANTS))
    return f"call({NAMES[operation]}, {', '.join(operands)})"


NAMES = {
    f: ("np." if getattr(np, f.__name__, 0) is f else "special.") + f.__name__ for f in OPERATIONS
}


def composition_findings(seed):
    rng = np.random.default_rng(seed)
    text = composition(rng, rng.integers(2, 5))
    found = value_and_log_faults(eval(f"lambda x: {text}"), rng, 16, seed % 3 == 0, findings)
    return [(text, each) for each in found]


@pytest.mark.parametrize("start", range(0, 160, 40))
def test_random_compositions_are_enclosed(start):
    found = [each for seed in range(start, start + 40) for each in composition_findings(seed)]
    assert [(text, each.wrong) for text, each in found if each.wrong] == []
    assert np.mean([each.judged for _, each in found]) > 0.75


def test_the_check_fails_if_the_oracle_cannot_decide():
    with pytest.raises(AssertionError):
        value_and_log_faults(lambda x: x / (x - x), np.random.default_rng(0), 8)


def test_the_check_catches_a_wrong_decomposition(monkeypatch):
    monkeypatch.setitem(DECOMPOSITIONS, np.log2, lambda a: np.log(a) * 1.44269504088895)
    assert value_and_log_faults(np.log2, np.random.default_rng(0), 8)[0]
