"""`Sampler(f, proposal=g, c=...)`: the textbook method, and the checks on the user's claim."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from cases import bell
from judge import LEVEL, counts_fit, fits
from scipy import special, stats

from rejlib import BoundError, BudgetError, ProofError, Sampler

UNIFORM, BETA = stats.uniform(), stats.beta(2, 5)


def f(x):
    return 30 * x * (1 - x) ** 4


class Laplace:
    """A proposal of the user's own, which does not say what its support is."""

    def rvs(self, size, random_state):
        return random_state.laplace(size=size)

    def logpdf(self, x):
        return -np.abs(x) - np.log(2)


class HalfDefined:
    def rvs(self, size, random_state):
        return random_state.standard_exponential(size)

    def logpdf(self, x):
        return -(np.sqrt(x) ** 2)


class CarelessDie:
    def rvs(self, size, random_state):
        return random_state.integers(1, 7, size)

    def logpmf(self, k):
        return -np.log(6)


class CarelessUniform:
    def rvs(self, size, random_state):
        return list(random_state.random(size))

    def logpdf(self, x):
        return 0


@pytest.mark.parametrize(
    "proposal", [UNIFORM, stats.norm(0.3, 0.4), stats.expon(-0.1, 0.5), stats.beta(1, 2)]
)
def test_trials_agree_with_the_method_by_hand(proposal):
    rng = np.random.default_rng(0)
    x = proposal.rvs(size=100_000, random_state=rng)
    heights = rng.random(100_000) * 3 * proposal.pdf(x)
    trials = Sampler(BETA, proposal=proposal, c=3).trials(100_000, rng=0)
    assert np.array_equal(trials.candidates, x)
    assert np.allclose(trials.heights, heights, rtol=1e-12, atol=0)
    assert np.array_equal(trials.samples, x[heights <= BETA.pdf(x)])


def test_the_books_first_run():
    trials = Sampler(f, proposal=UNIFORM, c=2.4576).trials(1_000_000, rng=0)
    assert len(trials.samples) == 406_726
    assert trials.acceptance_rate == 0.406726


@pytest.mark.parametrize(
    ("arguments", "proven"),
    [
        ({"pdf": f, "c": 2.4576}, True),
        ({"pdf": f, "c": np.float32(2.4576)}, True),
        ({"pdf": f, "c": 2.4576, "prove": False}, False),
        ({"pdf": BETA, "c": 3}, True),
        ({"pdf": BETA.pdf, "c": 3}, True),
        ({"pdf": lambda x: BETA.pdf(x), "c": 2.4576}, True),
        ({"pdf": lambda x: pd.Series(f(x)), "c": 2.4576}, False),
        ({"pdf": lambda x: 30 * x * math.pow(1 - x, 4), "c": 2.4576}, True),
        ({"logpdf": lambda x: np.log(f(x)) - 1e4, "log_c": np.log(2.4576) - 1e4}, True),
        ({"pdf": f, "c": 2.4576, "proposal": stats.Uniform(a=0, b=1)}, True),
        ({"pdf": f, "c": 2.4576, "proposal": stats.uniform}, True),
        ({"pdf": f, "c": 2.4576, "proposal": CarelessUniform()}, False),
        ({"pdf": f, "c": 7, "proposal": stats.norm(), "domain": (0, 1)}, True),
    ],
)
def test_every_way_of_saying_it(arguments, proven):
    sampler = Sampler(**{"proposal": UNIFORM, **arguments})
    assert sampler.proven is proven
    assert ("not proved" in repr(sampler)) is not proven
    assert fits(sampler.sample(20_000, rng=1), BETA.cdf)


@pytest.mark.parametrize(
    ("target", "proposal", "domain"),
    [
        (BETA, UNIFORM, None),
        (stats.norm(1e9, 1e-3), stats.cauchy(1e9, 1e-3), None),
        (stats.t(3), stats.cauchy(), (-1, None)),
        (stats.gamma(0.5), stats.gamma(0.4, scale=2), None),
    ],
)
def test_a_long_run_under_the_squeeze_has_the_same_law(target, proposal, domain):
    draws = Sampler(target, domain, proposal=proposal).sample(400_000, rng=8)
    below = target.cdf(domain[0]) if domain else 0
    assert fits(draws, lambda x: (target.cdf(x) - below) / (1 - below))


def test_the_squeeze_decides_as_the_accept_test_would():
    envelope = Sampler(f, proposal=UNIFORM, c=2.5)._envelope
    x = np.random.default_rng(0).random(1_000_000)
    accepted, unsure, uniforms = envelope._squeeze(x, np.random.default_rng(1))
    levels = np.random.default_rng(1).integers(2**64, size=250_001, dtype=np.uint64)
    levels, chance = levels.view(np.uint16)[: len(x)].astype(float), f(x) / 2.5 * 2**16
    rejected = np.delete(~accepted, unsure)
    assert (levels + 1 <= chance)[accepted].all()
    assert np.delete(levels >= chance, unsure)[rejected].all()
    assert np.array_equal(np.floor(uniforms * 2**16), levels[unsure])
    assert len(unsure) < 0.01 * len(x)


def test_a_broken_bound_is_biased_when_allowed():
    sampler = Sampler(f, proposal=UNIFORM, c=1.5, allow_bias=True)
    draws = sampler.sample(20_000, rng=1)
    grid = np.linspace(0, 1, 100_001)
    area = np.cumsum(np.minimum(f(grid), 1.5))
    assert not fits(draws, BETA.cdf)
    assert fits(draws, lambda x: np.interp(x, grid, area / area[-1]))
    assert not sampler.proven


@pytest.mark.parametrize("prove", [True, False])
@pytest.mark.parametrize("c", [1.5, 2.4, 2.45759])
def test_a_c_that_is_too_small_is_refused_at_once(c, prove):
    with pytest.raises(BoundError, match=r"(?s)too small.*Use c >= 2.4576[,.]") as caught:
        Sampler(f, proposal=UNIFORM, c=c, prove=prove)
    assert caught.value.x == pytest.approx(0.2, abs=1e-3)


@pytest.mark.parametrize("shape", [2.1, 3.7, 6, 41])
def test_the_c_that_the_error_suggests_is_enough(shape):
    with pytest.raises(BoundError) as caught:
        Sampler(stats.beta(2, shape), proposal=UNIFORM, c=1)
    suggested = float(re.search(r">= ([\d.]+)", str(caught.value))[1])
    assert Sampler(stats.beta(2, shape), proposal=UNIFORM, c=suggested).proven


def test_intervals_refute_a_c_that_no_probe_would():
    with pytest.raises(BoundError) as caught:
        Sampler(lambda x: 1 + 1e-9 * bell(x, 0.7317, 1e-9), proposal=UNIFORM, c=1.5)
    assert caught.value.x == pytest.approx(0.7317)


@pytest.mark.parametrize("run", [lambda s: s.sample(1, rng=0), lambda s: s.trials(1, rng=0)])
def test_a_candidate_refutes_what_the_probes_missed(run):
    height = [1.0]
    sampler = Sampler(lambda x: height[0], proposal=UNIFORM, c=1, prove=False)
    height[0] = 1.001
    with pytest.raises(BoundError, match="too small"):
        run(sampler)
    height[0] = -1
    with pytest.raises(ValueError, match="negative"):
        run(sampler)


@pytest.mark.parametrize(
    "arguments",
    [
        {"pdf": stats.norm(), "proposal": stats.expon()},
        {"pdf": f, "domain": (0, 1), "proposal": stats.uniform(0, 0.9)},
        {"pdf": lambda x: BETA.pdf(x), "domain": (0, 1), "proposal": stats.uniform(0, 0.9)},
        {"pdf": stats.norm(), "proposal": stats.vonmises(0.1)},
        {"pdf": stats.poisson(3), "proposal": stats.randint(0, 20)},
        {"pdf": lambda k: 1, "domain": (0, 6), "proposal": stats.randint(1, 7)},
    ],
)
def test_a_proposal_that_misses_part_of_the_target(arguments):
    with pytest.raises(BoundError, match="misses part of the target"):
        Sampler(**arguments, c=100)


def test_a_domain_may_be_wider_than_the_proposal_where_f_is_zero():
    sampler = Sampler(lambda x: (x > 0) * (x < 1) * f(x), domain=(-1, 2), proposal=UNIFORM, c=3)
    assert fits(sampler.sample(20_000, rng=2), BETA.cdf)


def test_a_c_that_only_the_mode_refutes_in_many_dimensions():
    target, wider = (stats.multivariate_normal(np.zeros(30), sd**2) for sd in (1, 1.1))
    with pytest.raises(BoundError, match="Use c >= 17.449"):
        Sampler(target, proposal=wider, c=17.4)
    assert Sampler(target, proposal=wider, c=1.1**30).acceptance_rate == pytest.approx(1.1**-30)


@pytest.mark.parametrize("c", [4, None])
def test_a_ratio_that_levels_off_is_not_taken_to_climb(c):
    def best_of_four(x):
        return 4 * stats.norm.pdf(x) * stats.norm.cdf(x) ** 3

    sampler = Sampler(best_of_four, proposal=stats.norm(), c=c, prove=c is not None)
    assert sampler.c == pytest.approx(4)
    assert fits(sampler.sample(20_000, rng=0), lambda x: stats.norm.cdf(x) ** 4)


@pytest.mark.parametrize(
    ("target", "proposal"),
    [
        (stats.beta(0.1, 0.1), stats.beta(0.05, 0.05)),
        (stats.gamma(0.002), stats.gamma(0.001, scale=2)),
        (stats.pareto(0.005), stats.pareto(0.004)),
        (stats.t(0.005), stats.t(0.004)),
    ],
)
def test_mass_that_rounds_onto_a_pole_or_to_infinity_is_refused(target, proposal):
    with pytest.raises(ProofError, match="float64 cannot resolve"):
        Sampler(target, proposal=proposal)


@pytest.mark.parametrize(
    "arguments",
    [
        {"pdf": stats.norm(), "proposal": CarelessUniform()},
        {"pdf": stats.expon(), "domain": (0, 1.1), "proposal": CarelessUniform(), "c": 1},
        {"pdf": stats.norm(), "proposal": HalfDefined(), "c": 100},
        {"pdf": lambda x: np.exp(-x * x), "proposal": CarelessUniform()},
        {"pdf": lambda k: k, "domain": (1, 7), "proposal": CarelessDie(), "c": 50},
    ],
)
def test_a_logpdf_that_does_not_match_the_draws_is_refused(arguments):
    with pytest.raises(ValueError, match="does not match its draws"):
        Sampler(**arguments)


@pytest.mark.parametrize(
    "weight", [lambda k: 16**k / special.factorial(k), lambda k: 16**k / math.factorial(k)]
)
def test_integer_candidates_do_not_overflow(weight):
    draws = Sampler(weight, proposal=stats.randint(0, 60), c=6e7).sample(5000, rng=0)
    assert counts_fit(draws // 16 > 0, [stats.poisson.cdf(15, 16), stats.poisson.sf(15, 16)])


@pytest.mark.parametrize("options", [{"c": 36}, {"domain": (1, 6)}])
def test_a_die_of_ones_own(options):
    draws = Sampler(lambda k: k, proposal=CarelessDie(), **options).sample(20_000, rng=3)
    assert counts_fit(draws - 1, np.arange(1, 7) / 21)


def test_a_discrete_proposal_may_draw_its_integers_as_floats():
    class Geometric:
        def rvs(self, size, random_state):
            return random_state.geometric(0.2, size) - 1.0

        def logpmf(self, k):
            return stats.geom.logpmf(k + 1, 0.2)

    draws = Sampler(lambda k: 0.5**k, proposal=Geometric(), c=5).sample(20_000, rng=3)
    assert counts_fit(np.minimum(draws, 3).astype(int), [0.5, 0.25, 0.125, 0.125])


def test_a_proposal_with_a_list_for_a_parameter_is_named():
    sampler = Sampler(stats.binom(3, 0.5), proposal=stats.poisson_binom([0.4, 0.5, 0.6]))
    assert "poisson_binom((0.4, 0.5, 0.6))" in repr(sampler)


def test_a_proposal_of_matrices():
    target, wider = stats.wishart(5, np.eye(2)), stats.wishart(5, 1.2 * np.eye(2))
    draws = Sampler(target, proposal=wider, c=1.2**5).sample(1000, rng=3)
    assert fits(np.trace(draws, axis1=1, axis2=2), stats.chi2(10).cdf)


def test_a_proposal_of_values_that_are_not_whole():
    halves = stats.rv_discrete(values=([0.5, 1.5], [0.5, 0.5]))
    draws = Sampler(lambda x: x, proposal=halves, c=3).sample(20_000, rng=3)
    assert counts_fit(draws.astype(int), [0.25, 0.75])


def test_a_proposal_of_ones_own():
    assert fits(Sampler(stats.norm(), proposal=Laplace()).sample(20_000, rng=3), stats.norm.cdf)
    with pytest.raises(BoundError, match="1.31549"):
        Sampler(stats.norm(), proposal=Laplace(), c=1.3)


def test_candidates_that_round_onto_a_shared_pole_are_not_lost():
    target = stats.gamma(0.003)
    draws = Sampler(target, proposal=stats.gamma(0.003, scale=2), c=1.1).sample(20_000, rng=4)
    assert stats.binomtest(int((draws < 1e-300).sum()), 20_000, target.cdf(1e-300)).pvalue > LEVEL


@pytest.mark.parametrize(
    "target",
    [
        stats.binom(5, 0.4),
        *([stats.Binomial(n=5, p=0.4)] if hasattr(stats, "Binomial") else []),
        lambda k: stats.binom.pmf(range(6), 5, 0.4)[k],
    ],
)
def test_discrete(target):
    draws = Sampler(target, proposal=stats.randint(0, 6), c=2.1).sample(50_000, rng=5)
    assert counts_fit(draws, stats.binom.pmf(range(6), 5, 0.4))
    with pytest.raises(BoundError, match="at x = 2,"):
        Sampler(target, proposal=stats.randint(0, 6), c=2)
    biased = Sampler(target, proposal=stats.randint(0, 6), c=1.8, allow_bias=True)
    assert not counts_fit(biased.sample(50_000, rng=5), stats.binom.pmf(range(6), 5, 0.4))


@pytest.mark.parametrize(
    "target",
    [
        stats.multivariate_normal(np.zeros(3)),
        lambda x: np.exp(-(x**2).sum(axis=1) / 2) / (2 * np.pi) ** 1.5,
    ],
)
def test_multivariate(target):
    wider = stats.multivariate_normal(np.zeros(3), 1.5**2)
    sampler = Sampler(target, proposal=wider, c=1.5**3)
    assert fits((sampler.sample(20_000, rng=6) ** 2).sum(axis=1), stats.chi2(3).cdf)
    shapes = [sampler.sample(size, rng=0).shape for size in (None, 0, 1, 3, (2, 4))]
    assert shapes == [(3,), (0, 3), (1, 3), (3, 3), (2, 4, 3)]
    assert sampler.trials(1, rng=0).candidates.shape == (1, 3)
    with pytest.raises(BoundError, match="too small"):
        Sampler(target, proposal=wider, c=3)


@pytest.mark.parametrize(
    ("target", "proposal", "domain", "c", "rate"),
    [
        (BETA, UNIFORM, None, 5, 0.2),
        (stats.norm(), stats.norm(), (2.5, np.inf), 1, stats.norm.sf(2.5)),
        (stats.poisson(3), stats.randint(0, 9), (2, 3), 3, 2 * stats.poisson.pmf(3, 3) / 3),
        (f, UNIFORM, None, 5, None),
    ],
)
def test_the_predicted_rate(target, proposal, domain, c, rate):
    sampler = Sampler(target, proposal=proposal, domain=domain, c=c)
    assert sampler.acceptance_rate == pytest.approx(rate)
    assert sampler.c == c


def test_a_hopeless_c_ends():
    with pytest.raises(BudgetError, match="hopeless.*smaller c"):
        Sampler(f, proposal=UNIFORM, c=1e12).sample(rng=0)


def test_the_budget_is_never_exceeded():
    with pytest.raises(BudgetError, match=r"of 1,000 candidates were kept, a rate of 0\.[34]"):
        Sampler(f, proposal=UNIFORM, c=2.4576).sample(1000, rng=0, max_proposals=1000)


def test_a_function_may_change_its_argument():
    def in_place(x):
        x -= 1
        return 30 * (x + 1) * x**4

    for prove in (True, False):
        sampler = Sampler(in_place, proposal=UNIFORM, c=2.4576, prove=prove)
        assert fits(sampler.sample(20_000, rng=7), BETA.cdf)


@pytest.mark.parametrize("prove", [True, False])
@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"pdf": lambda x: np.ones(3)}, ValueError, "one value for each x"),
        ({"pdf": lambda x: np.outer(x, [1, 2])}, ValueError, "one value for each x"),
        ({"discrete": True}, ValueError, "does not match the draws"),
        ({"pdf": lambda x: x * np.nan}, ValueError, "NaN"),
        ({"pdf": lambda x: x - 0.01}, ValueError, "negative"),
        ({"pdf": lambda x: None}, TypeError, "None"),
        ({"pdf": None}, TypeError, "Give the target once"),
        ({"logpdf": f}, TypeError, "Give the target once"),
        ({"c": 0}, ValueError, "positive"),
        ({"c": np.nan}, ValueError, "positive"),
        ({"c": None, "log_c": np.inf}, ValueError, "finite"),
        ({"log_c": 1}, TypeError, "not both"),
        ({"proposal": None}, TypeError, "give proposal="),
        ({"proposal": np.random.random}, TypeError, "rvs and logpdf"),
        ({"c": None, "allow_bias": True}, TypeError, "give c="),
        ({"pieces": 3}, TypeError, "automatic envelope"),
        ({"pdf": stats.poisson(1)}, ValueError, "discrete"),
        ({"pdf": np.hypot, "domain": [(0, 1), (0, 1)]}, ValueError, "different numbers of var"),
        ({"pdf": BETA, "proposal": stats.randint(0, 2)}, ValueError, "discrete"),
    ],
)
def test_bad_arguments_name_the_cause(arguments, error, cause, prove):
    with pytest.raises(error, match=cause):
        Sampler(**{"pdf": f, "proposal": UNIFORM, "c": 3, "prove": prove, **arguments})
