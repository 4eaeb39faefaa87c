"""The incomplete gamma and beta functions and their kin keep their allowances, against mpmath.

`test_rules` tries awkward floats. These are the points where a tail changes method or underflows.
"""

import mpmath as mp
import numpy as np
import pytest
from intervals.oracle import exact
from scipy import special

from rejlib.intervals import Interval, primitives
from rejlib.intervals.enclosing.interval import ONE, exactly
from rejlib.intervals.enclosing.ranges import BETA, GAMMA, LEAST_SHAPE
from rejlib.intervals.enclosing.rules import RULES

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # Formula silences these
both_families = pytest.mark.parametrize("family", [GAMMA, BETA], ids=["gamma", "beta"])


def points(family, rng, n):
    """Shapes of every trusted size, and places from the middle to a thousand deviations out."""
    widest = np.log([LEAST_SHAPE, family.most_shape])
    size = len(family.ways), n
    kinds = [np.exp(rng.uniform(*widest, size)), 10 ** rng.uniform(-1, 3, size)]
    shapes = np.choose(rng.integers(3, size=size), [*kinds, rng.integers(1, 60, size) / 2])
    centre = np.dot(family.ways, np.log(shapes))
    deviation = np.sqrt((1 / np.maximum(shapes, 1)).sum(axis=0))
    out = rng.choice([-1, 1], n) * np.choose(
        rng.integers(2, size=n), [rng.uniform(0, 45, n), 10 ** rng.uniform(-2, 3, n)]
    )
    return np.array([*shapes, centre + deviation * out])


@mp.workprec(160)
def shares_of_allowance(operation, at):
    """At each point that mpmath can judge, the error as a share of the enclosure's radius."""
    bounds = RULES[operation].range(*map(exactly, at))
    true = [exact(operation, *point) for point in np.transpose(at)]
    found = [
        float(abs(2 * value - mp.mpf(lo) - mp.mpf(hi)) / (mp.mpf(hi) - mp.mpf(lo)))
        for value, lo, hi in zip(true, bounds.lo, bounds.hi, strict=True)
        if abs(value) < 1e300
    ]
    assert len(found) > 0.8 * len(true)
    return np.array(found)


@both_families
def test_log_odds_use_little_of_their_allowance(family):
    at = points(family, np.random.default_rng(0), 200)
    assert shares_of_allowance(family.function, at).max() < 0.25


@pytest.mark.parametrize(
    ("operation", "x"),
    [
        (special.ndtri, [*np.geomspace(1e-320, 0.4, 60), *(1 - np.geomspace(1e-16, 0.4, 30))]),
        (special.expi, [*np.geomspace(1e-300, 1, 20), *np.linspace(0.1, 60, 200), 0.3725074, 708]),
        (primitives.log_exp1e, [*np.geomspace(1e-320, 1e308, 60), *np.geomspace(0.1, 900, 200)]),
        (primitives.lambert_w, np.geomspace(1e-300, 1e308, 200)),
        (primitives.lambert_w, [*np.geomspace(1e-13, 9, 99) - 1 / np.e, -1e-300]),
    ],
)
def test_a_function_of_one_argument_uses_little_of_its_allowance(operation, x):
    assert shares_of_allowance(operation, [np.array(x)]).max() < 0.5


@both_families
@mp.workprec(200)
def test_slopes_are_enclosed_in_both_tails(family):
    rng, rule = np.random.default_rng(1), RULES[family.function]
    at = points(family, rng, 24)
    widths = np.abs(at) * 10 ** rng.uniform(-9, -0.1, at.shape)
    boxes = [Interval(*ends) for ends in zip(at - widths, at + widths, strict=True)]
    judged = 0
    for axis, share in enumerate(rule.slopes):
        slope = share(ONE, None, *boxes)
        for i, point in enumerate((at + widths * rng.choice([-1, 1], at.shape)).T):
            moved, step = list(point), mp.mpf(point[axis]) * 1e-20
            moved[axis] += step
            true = (exact(family.function, *moved) - exact(family.function, *point)) / step
            judged += abs(true) < 1e300 and np.isfinite(slope.hi[i] - slope.lo[i])
            assert not true < slope.lo[i]
            assert not true > slope.hi[i]
    assert judged > 0.6 * at.size


def test_a_shape_that_is_not_trusted_is_bounded_on_one_side_only():
    bounds = GAMMA.range(exactly([1e7, 1e-30]), exactly([3.0, 3.0]))
    assert (bounds.lo[0], bounds.hi[1]) == (-np.inf, np.inf)
    assert bounds.hi[0] < -1e5
    assert bounds.lo[1] > 40
