"""The density is what the function gives for one point alone: it is sampled, or it is refused."""

import math

import numpy as np
import pandas as pd
import pint
import pytest
from judge import LEVEL, counts_fit, fits
from scipy import interpolate, special, stats

from rejlib import BoundError, BudgetError, ProofError, Sampler, find_bound, traceable
from rejlib.intervals import trace

both_ways = pytest.mark.parametrize("prove", [True, False])
PAIR = stats.multivariate_normal([0, 0])


def has_mean(draws, mean):
    return 2 * stats.norm.sf(abs(draws.mean() - mean) / stats.sem(draws)) > LEVEL


def normalised(f, reduce=np.sum):
    return lambda x: f(x) / reduce(f(x))


@both_ways
@pytest.mark.parametrize("reduce", [np.sum, np.max, np.mean])
@pytest.mark.parametrize(
    ("f", "options"),
    [
        (lambda p: p**60 * (1 - p) ** 140, {"proposal": stats.uniform()}),
        (lambda p: p**60 * (1 - p) ** 140, {"proposal": stats.uniform(), "c": 1}),
        (lambda x: np.exp(-((x - 500) ** 2) / 2), {"domain": (0, 10_000)}),
        (lambda x: np.exp(-x * x), {}),
    ],
)
def test_a_function_that_normalises_itself_is_refused(f, options, reduce, prove):
    with pytest.raises(ValueError, match="depends on the other points"):
        Sampler(normalised(f, reduce), **options, prove=prove)


@both_ways
def test_so_is_one_that_underflows_wherever_it_is_tried(prove):
    f = normalised(lambda p: p**600 * (1 - p) ** 1400)
    with pytest.raises(ValueError, match="depends on the other points|NaN"):
        Sampler(f, proposal=stats.uniform(), prove=prove)


@pytest.mark.parametrize(
    ("f", "domain", "reference"),
    [
        (lambda p: p**600 * (1 - p) ** 1400, (0, 1), stats.beta(601, 1401)),
        (lambda x: math.pow(x, 199) * math.exp(-x), (0, None), stats.gamma(200)),
        (lambda x: 1 - special.ndtr(x), (30, 30.001), stats.truncexpon(0.03003, 30, 1 / 30.03)),
    ],
)
def test_a_formula_that_floats_cannot_compute_still_works(f, domain, reference):
    assert fits(Sampler(f, domain).sample(20_000, rng=0), reference.cdf)


def test_a_data_frame_is_not_taken_for_an_array():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)))
    with pytest.raises(ProofError, match=r"(?s)whole DataFrame.*to_numpy"):
        Sampler(logpdf=lambda m: -0.5 * ((m - frame) ** 2).mean().sum())
    sampler = Sampler(logpdf=lambda m: -0.5 * ((m - frame.to_numpy()) ** 2).mean(axis=0).sum())
    assert fits(sampler.sample(1000, rng=0), stats.norm(frame.mean().mean(), 3**-0.5).cdf)


def entropy_like(x):
    p = np.maximum(x, 0)
    return 1 + np.nan_to_num(p * np.log(p), nan=2)


def bose(x):
    r = np.maximum(x, 0)
    return np.nan_to_num(r / np.expm1(r), nan=1)


@both_ways
def test_a_nan_that_the_function_means(prove):
    draws = Sampler(entropy_like, (-4, 4), prove=prove).sample(20_000, rng=0)
    assert has_mean(draws < 0, 12 / (12 + 8 * np.log(4)))
    draws = Sampler(bose, (-4, 4), proposal=stats.uniform(-4, 8), c=8, prove=prove).sample(
        20_000, rng=0
    )
    assert has_mean(draws < 0, 4 / (4 + 1.552516))


@pytest.mark.parametrize("options", [{}, {"proposal": stats.cauchy()}])
@pytest.mark.parametrize(
    "unfaithful",
    [
        lambda x: np.exp(-((x - 500) ** 2) / 2.1),  # only wrong where the mass is
        lambda x: np.exp(-((x - 500) ** 2) / 2) * (x > 500),  # zero where the function is not
    ],
)
def test_an_unfaithful_trace_is_caught(monkeypatch, unfaithful, options):
    def wrong(f, *args, **options):
        return trace(unfaithful if f is narrow else f, *args, **options)

    def narrow(x):
        return np.exp(-((x - 500) ** 2) / 2)

    monkeypatch.setattr("rejlib.densities.function.trace", wrong)
    with pytest.raises(ProofError, match="when it is traced"):
        Sampler(narrow, **options)


def test_a_test_of_all_coordinates_is_of_one_point():
    def f(p):
        return 0.0 if np.all(p > 0) else PAIR.pdf(p)

    draws = Sampler(f, proposal=PAIR, c=1).sample(5000, rng=0)
    assert not (draws > 0).all(axis=1).any()
    assert has_mean((draws < 0).all(axis=1), 1 / 3)
    with pytest.raises(ValueError, match="depends on the other points"):
        Sampler(f, proposal=PAIR, c=1, prove=False).sample(5000, rng=0)


class Square:
    def rvs(self, size, random_state):
        return random_state.uniform(2, 50, (size, 2))

    def logpdf(self, x):
        return np.full(len(x), -np.log(48**2))


@both_ways
def test_a_sum_over_one_point_is_not_a_sum_over_the_batch(prove):
    draws = Sampler(lambda m: m.sum() > 30, proposal=Square(), c=2304, prove=prove).sample(
        5000, rng=0
    )
    assert draws.sum(axis=1).min() > 30
    assert has_mean(draws[:, 0], 28.636)


@both_ways
def test_vectorize_does_not_cut_values_to_integers(prove):
    f = np.vectorize(lambda x: 2 * x if x <= 1 else 0)
    sampler = Sampler(f, proposal=stats.uniform(0, 2), c=4, prove=prove)
    assert fits(sampler.sample(20_000, rng=0), np.square)


@both_ways
def test_values_in_another_order_are_refused(prove):
    with pytest.raises((ValueError, ProofError), match="other points"):
        Sampler(
            lambda x: np.concatenate([x[x < 1], 2 - x[x >= 1]]),
            proposal=stats.uniform(0, 2),
            c=2,
            prove=prove,
        )


@both_ways
def test_integers_do_not_wrap_round(prove):
    w = np.ones(30)
    sampler = Sampler(
        lambda k: w[k] * 16**k / special.factorial(k),
        proposal=stats.randint(0, 30),
        c=3e7,
        prove=prove,
    )
    assert has_mean(sampler.sample(5000, rng=0), stats.poisson(16).expect(ub=29, conditional=True))


@both_ways
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"pdf": lambda x: np.ma.masked_where(x < 0, np.exp(-x * x / 2))}, "mask"),
        ({"pdf": lambda x: np.exp(-x * x / 2) * pint.Quantity(1, "km")}, "unit"),
        ({"domain": (pint.Quantity(0, "m"), pint.Quantity(2, "km"))}, "unit"),
        ({"domain": np.ma.masked_array([0, 1], [False, True])}, "mask"),
        ({"c": pint.Quantity(3, "km")}, "unit"),
    ],
)
def test_units_and_masks_are_not_stripped(arguments, cause, prove):
    usual = {"pdf": lambda x: np.exp(-x * x / 2), "proposal": stats.norm(), "c": 2.51}
    with pytest.raises((ValueError, TypeError), match=cause):
        Sampler(**usual | arguments, prove=prove)


@pytest.mark.parametrize("given", [stats.beta(2, 5), traceable(stats.beta(2, 5)), Square()])
def test_a_log_density_is_not_taken_for_a_density(given):
    with pytest.raises(TypeError, match="belongs as logpdf="):
        Sampler(given.logpdf, (0, 1))
    with pytest.raises(TypeError, match="belongs as the first argument"):
        Sampler(logpdf=getattr(given, "pdf", stats.norm.pdf), domain=(0, 1))


def test_a_lambda_made_in_a_loop():
    def made(**options):
        return [Sampler(lambda e: np.exp(-e / kT), (0, None), **options) for kT in (3, 2, 1)]  # noqa: B023

    for sampler, scale in zip(made(), (3, 2, 1), strict=True):
        assert fits(sampler.sample(5000, rng=0), stats.expon(0, scale).cdf)
    first, _, last = made(prove=False)
    assert fits(last.sample(5000, rng=0), stats.expon.cdf)
    for run in (first.sample, first.trials):
        with pytest.raises(ValueError, match="has changed since the sampler was made"):
            run(100, rng=0)


def test_a_proposal_that_wraps_its_draws():
    def f(x):
        return np.exp(50 * (np.cos(x - 3) - 1))

    with pytest.raises(BoundError, match="only from -π to π"):
        Sampler(f, (0, 2 * np.pi), proposal=stats.vonmises(50, loc=3), c=0.36)
    draws = Sampler(f, proposal=stats.vonmises(50, loc=3), c=0.36).sample(20_000, rng=0)
    assert fits(draws % (2 * np.pi), stats.vonmises(50, loc=3).cdf)


@pytest.mark.parametrize("proposal", [stats.vonmises(2, scale=2), stats.wrapcauchy(0.5, loc=0.01)])
def test_a_proposal_that_wraps_them_out_of_its_support(proposal):
    with pytest.raises(ValueError, match="wraps"):
        Sampler(lambda x: 1, (0.5, 1), proposal=proposal, c=100)


def test_a_generator_that_stops_at_int64():
    with pytest.raises(ProofError, match="cannot resolve"):
        Sampler(stats.zipf(1.05), proposal=stats.zipf(1.05), c=1)


@both_ways
def test_a_mode_that_the_proposal_never_visits(prove):
    with pytest.raises(BoundError, match="too small"):
        Sampler(
            lambda x: 0.5 * PAIR.pdf(x) + 0.5 * PAIR.pdf(x - 12),
            proposal=stats.multivariate_normal([0, 0], 2),
            c=2,
            prove=prove,
        )
    with pytest.raises(BoundError, match="too small"):
        Sampler(
            lambda k: stats.poisson.pmf(k, 3) + stats.poisson.pmf(k, 2000),
            proposal=stats.geom(0.2, loc=-1),
            c=5,
            prove=prove,
        )


@pytest.mark.parametrize("width", [1, 0.1])
def test_a_search_finds_spectral_lines(width):
    def f(x):
        return stats.norm.pdf(x, 4861, width) + 3 * stats.norm.pdf(x, 6563, width)

    sampler = Sampler(f, (0, None), prove=False)
    assert has_mean(sampler.sample(20_000, rng=0) < 5000, 0.25)
    assert "narrower than 0.001·|x|" in repr(sampler)
    scaled = Sampler(f, (0, None), proposal=stats.expon(scale=5000), prove=False)
    assert "narrower than 0.001·|x|" in repr(scaled)


@pytest.mark.parametrize("domain", [(-10, 10), (-7, 1e-3), (0.1, 9)])
def test_a_search_stays_inside_the_domain(domain):
    x = np.linspace(-10, 10, 401)
    table, seen = interpolate.interp1d(x, stats.norm.pdf(abs(x), 5)), []

    def f(x):
        seen.extend([np.min(x), np.max(x)])
        return table(x)

    Sampler(f, domain, prove=False).sample(1000, rng=0)
    Sampler(f, domain, proposal=stats.cauchy(0, 5), prove=False).sample(1000, rng=0)
    assert domain[0] <= min(seen) <= max(seen) <= domain[1]


@both_ways
def test_a_kernel_estimate_over_a_cauchy(prove):
    estimate = stats.gaussian_kde([0, 1, 2.5])
    sampler = Sampler(estimate, proposal=stats.cauchy(1, 2), c=4, prove=prove)
    assert has_mean(sampler.sample(5000, rng=0), 3.5 / 3)


@both_ways
def test_an_overflow_in_the_tail_is_harmless(prove):
    sampler = Sampler(lambda x: 1 / math.cosh(x), proposal=stats.cauchy(), c=5, prove=prove)
    assert fits(sampler.sample(10_000, rng=0), stats.hypsecant.cdf)


def test_an_overflow_where_there_is_mass_is_named():
    def f(k):
        return np.exp(-111) * 111**k / special.factorial(k)

    sampler = Sampler(f, proposal=stats.randint(0, 170), c=7)
    assert has_mean(sampler.sample(5000, rng=0), 111)
    with pytest.raises(ValueError, match="overflows"):
        Sampler(f, proposal=stats.randint(0, 170), c=7, prove=False)


def test_a_proposal_on_a_sphere():
    target, wider = (stats.vonmises_fisher([0, 0, 1], kappa) for kappa in (3, 1))
    draws = Sampler(target, proposal=wider, c=3).sample(5000, rng=0)
    assert fits(1 - draws[:, 2], stats.truncexpon(6, scale=1 / 3).cdf)


@both_ways
def test_a_hopeless_c_is_known_without_waiting(prove):
    sampler = Sampler(
        lambda x: stats.norm.pdf(float(x)), proposal=stats.norm(0, 2), c=1e9, prove=prove
    )
    with pytest.raises(BudgetError, match=r"hopeless: 0 of \d,?\d+ candidates"):
        sampler.sample(10, rng=0)


def test_rounding_is_suspected_where_terms_cancel():
    def log_f(a):
        return 50 * (special.betaln(a + 3, a + 7) - special.betaln(a, a)) - 2 * np.log1p(a) + 346

    with pytest.raises(BoundError, match="suspect rounding"):
        Sampler(logpdf=log_f, domain=(0, None), proposal=stats.halfcauchy(), c=100, prove=False)


def test_only_a_traced_function_is_told_to_leave_c_out():
    for f, is_told in [(lambda x: x + 2, True), (lambda x: special.zeta(x + 2), False)]:
        with pytest.raises(BoundError, match="too small") as caught:
            Sampler(f, (0, 1), proposal=stats.uniform(), c=1)
        assert ("leave c out" in str(caught.value)) is is_told
    with pytest.raises(ProofError):
        find_bound(lambda x: special.zeta(x + 2), (0, 1), proposal=stats.uniform())


def test_a_function_of_a_few_integers_is_proved_by_listing_it():
    sampler = Sampler(lambda a, b: sum(range(a)) * special.zeta(b), [(0, 4), (2, 3)], discrete=True)
    a, b = sampler.sample(20_000, rng=0).T
    weights = np.outer([1, 3, 6], special.zeta([2, 3]))
    assert sampler.proven
    assert counts_fit(2 * (a - 2) + b - 2, weights.ravel() / weights.sum())
    with pytest.raises(ValueError, match=r"raises IndexError.* at x = 4"):
        Sampler(lambda k: [1, 2, 7, 5][k], (0, 4), discrete=True)
    with pytest.raises(BoundError, match="about 33% of its mass"):
        Sampler(lambda k: [1, 2, 7, 5][k], proposal=stats.randint(0, 3))
