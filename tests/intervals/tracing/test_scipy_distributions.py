"""SciPy's distributions as targets, with SciPy's own table of parameters as an outside suite."""

import math
import subprocess
import sys

import numpy as np
import pytest
from judge import fits
from scipy import stats
from scipy.stats._distr_params import distcont, distdiscrete

from rejlib import ProofError, Sampler, find_bound, traceable
from rejlib.densities.distributions import Distribution
from rejlib.intervals import Formula, trace
from rejlib.space import as_space

COMPILED = {
    *("genhyperbolic", "irwinhall", "ksone", "kstwo", "kstwobign", "landau", "levy_stable"),
    *("ncf", "nct", "ncx2", "studentized_range", "tukeylambda"),
}
CONTINUOUS = [(name, shapes) for name, shapes in distcont if name not in COMPILED]
DISCRETE = [(name, shapes) for name, shapes in distdiscrete if isinstance(name, str)]
# The commonest families, with poles, flat ends and other awkward shapes.
COMMON = {
    "skewnorm": [(-4,), (2,)],
    "t": [(0.7,), (np.inf,), (30,)],
    "erlang": [(3,)],
    "chi2": [(1,), (2,), (9,)],
    "chi": [(1,), (4.5,)],
    "beta": [(0.6, 0.7), (1, 1), (1, 3), (600, 900)],
    "f": [(2, 7), (5, 3)],
    "triang": [(0,), (0.3,), (1,)],
    "truncnorm": [(40, np.inf), (-1, 2)],
    "genextreme": [(0,), (0.4,)],
    "genpareto": [(0,), (-0.4,)],
    **{name: [(0.6,), (1,), (7.5,)] for name in ["gamma", "invgamma", "lognorm"]},
    **{name: [(0.6,), (1,), (7.5,)] for name in ["weibull_min", "pareto"]},
    **{name: [()] for name in ["uniform", "norm", "halfnorm", "expon", "laplace", "cauchy"]},
    **{name: [()] for name in ["halfcauchy", "logistic", "gumbel_r", "rayleigh", "maxwell"]},
}
AWKWARD = [(name, shapes) for name in COMMON for shapes in COMMON[name]]


def adapted(distribution):
    return Distribution(distribution, "target")


def log_formula(distribution):
    return adapted(distribution).formula(as_space(None))


@np.errstate(all="ignore")
def log_density(distribution, x):
    return adapted(distribution).log_density(x)


def assert_follows(distribution, x, **options):
    formula = Formula(trace(log_formula(distribution), x.shape[1:], **options))
    expected = np.exp(log_density(distribution, x))
    np.testing.assert_allclose(np.exp(formula(x)), expected, rtol=1e-8, atol=1e-100)


def assert_drawn_rightly(distribution, cdf=None):
    assert fits(Sampler(distribution).sample(2000, rng=0), cdf or distribution.cdf)


def assert_counted_rightly(distribution):
    """Spread at random over its own step of the cdf, a right draw is uniform."""
    draws = Sampler(distribution).sample(2000, rng=0)
    values, places = np.unique(draws, return_inverse=True)
    top, step = distribution.cdf(values)[places], distribution.pmf(values)[places]
    assert fits(top - step * np.random.default_rng(1).random(len(draws)), stats.uniform.cdf)


@pytest.mark.filterwarnings("ignore::scipy.integrate.IntegrationWarning")
@pytest.mark.parametrize(("name", "shapes"), CONTINUOUS)
def test_each_continuous_family_is_proved_and_right(name, shapes):
    distribution = getattr(stats, name)(*shapes, loc=-2.3, scale=0.7)
    assert_follows(distribution, np.linspace(-5.01, 3.02, 60))
    assert_drawn_rightly(distribution)


@pytest.mark.parametrize(("name", "shapes"), [row for row in distcont if row[0] in COMPILED])
def test_the_rest_are_refused(name, shapes):
    with pytest.raises(ProofError):
        Sampler(getattr(stats, name)(*shapes))


@pytest.mark.parametrize(("name", "shapes"), DISCRETE)
def test_each_discrete_family_is_proved_and_right(name, shapes):
    distribution = getattr(stats, name)(*shapes, loc=-2)
    assert_follows(distribution, np.arange(-20.0, 70), integer=True)
    assert_counted_rightly(distribution)


@pytest.mark.parametrize(("name", "shapes"), AWKWARD)
def test_a_common_family_alone_and_in_a_mixture(name, shapes):
    distribution, other = getattr(stats, name)(*shapes, scale=2), stats.norm(-9)
    assert_drawn_rightly(distribution)
    assert_drawn_rightly(
        lambda x: distribution.pdf(x) + other.pdf(x),
        lambda x: (distribution.cdf(x) + other.cdf(x)) / 2,
    )


@pytest.mark.parametrize("name", COMMON)
@pytest.mark.parametrize("scale", [1e-12, 1e30])
def test_a_common_family_in_any_units(name, scale):
    assert_drawn_rightly(getattr(stats, name)(*COMMON[name][-1], scale=scale))


class Laplace:
    """For `make_distribution`."""

    __make_distribution_version__ = "1.16.0"
    parameters = {"rate": (0, np.inf)}  # noqa: RUF012
    support = (-np.inf, np.inf)

    def pdf(self, x, rate):
        return rate * np.exp(-rate * abs(x)) / 2

    def cdf(self, x, rate):
        return stats.laplace.cdf(rate * x)


Normal, Uniform = stats.Normal, stats.Uniform
OTHER_KINDS = {
    "by position": lambda: stats.gamma(2, 1, 3),
    "by name": lambda: stats.gamma(scale=3, a=2),
    "float32": lambda: stats.gamma(np.float32(2.5), scale=np.float32(2)),
    "poles after rounding": lambda: stats.beta(0.6, 0.7, loc=0.1, scale=0.7),
    "a histogram": lambda: stats.rv_histogram(([1, 0, 3], [0, 1, 2.5, 5]), density=False)(),
    "standard": Normal,
    "normal": lambda: Normal(mu=1, sigma=2),
    "uniform": lambda: Uniform(a=-1, b=3),
    "moved": lambda: 2 * Normal() + 1,
    "reflected": lambda: 1 - 0.3 * stats.make_distribution(stats.gamma)(a=0.6),
    "a mixture": lambda: stats.Mixture([Normal(), Uniform(a=1, b=3)], weights=[0.3, 0.7]),
    "truncated": lambda: stats.truncate(Normal(mu=1, sigma=2), 0.5, 4),
    "exponentiated": lambda: stats.exp(Normal()),
    "folded": lambda: abs(Uniform(a=-1, b=3)),
    "made": lambda: stats.make_distribution(stats.weibull_min)(c=2),
}
if hasattr(stats, "Logistic"):  # SciPy 1.17
    OTHER_KINDS["logistic"] = stats.Logistic
    OTHER_KINDS["made from a class"] = lambda: stats.make_distribution(Laplace())(rate=2)


@pytest.mark.parametrize("name", OTHER_KINDS)
def test_every_kind_of_distribution(name):
    distribution = OTHER_KINDS[name]()
    assert_follows(distribution, np.linspace(-2.11, 5.2, 30))
    assert_drawn_rightly(distribution)


def test_a_uniform_reaches_its_upper_end():
    a, b = 0.2, 0.9
    assert a + (b - a) < b
    assert_follows(Uniform(a=a, b=b), np.array([a, b]))


def test_a_subclass_gives_its_beta_spectrum():
    class Spectrum(stats.rv_continuous):
        def _pdf(self, t):
            return np.sqrt(t * t + 1.022 * t) * (0.6 - t) ** 2 * (t + 0.511)

    draws = Sampler(Spectrum(a=0, b=0.6)).sample(100_000, rng=0)
    assert abs(draws.mean() - 0.226618) < 5 * draws.std() / np.sqrt(len(draws))


def two_sided(self, x):
    return np.exp(-np.abs(x)) / 2


@pytest.mark.parametrize(
    ("parent", "method", "function"),
    [
        (stats.rv_continuous, "_pdf", two_sided),
        (stats.rv_continuous, "_pdf", lambda self, x: np.exp(np.asarray(x) if x < 0 else -x) / 2),
        (stats.rv_continuous, "_logpdf", lambda self, x: -abs(x) - math.log(2)),
        (stats.rv_continuous, "pdf", two_sided),
        (type(stats.norm), "_pdf", two_sided),
        (type(stats.cauchy), "pdf", two_sided),
    ],
)
def test_a_namesake_is_not_mistaken_for_the_family(parent, method, function):
    impostor = type("norm_gen", (parent,), {method: function})(name="norm")()
    x = np.linspace(-3, 3, 13)
    assert adapted(impostor).family is None
    assert np.allclose(Formula(trace(log_formula(impostor)))(x), stats.laplace.logpdf(x))
    assert np.allclose(log_density(impostor, x[:1]), stats.laplace.logpdf(x[0]))


def test_other_discrete_distributions():
    class Halving(stats.rv_discrete):
        def _pmf(self, k):
            return 0.5**k

    listed = stats.rv_discrete(values=([40, -3, 4, 5], [0.1, 0.2, 0.3, 0.4]))
    newer = [stats.Binomial(n=5000, p=0.004)] if hasattr(stats, "Binomial") else []
    wide = stats.skellam(300, 280), stats.zipfian(1.1, 50_000), stats.hypergeom(10**6, 5000, 4000)
    for distribution in Halving(a=1)(), listed, listed(loc=2), *wide, *newer:
        assert_follows(distribution, np.arange(-20.0, 70), integer=True)
        assert_counted_rightly(distribution)


@pytest.mark.parametrize(
    "distribution",
    [stats.rv_discrete(values=([0.5, 1], [0.5, 0.5])), stats.poisson(3, loc=0.5)],
)
def test_values_between_the_integers_are_refused(distribution):
    with pytest.raises(ProofError, match="not whole numbers"):
        trace(log_formula(distribution), integer=True)


CLOUD = np.random.default_rng(0).normal(size=(3, 20))


@pytest.mark.parametrize(
    ("distribution", "shape"),
    [
        (stats.multivariate_normal([1, 0, -1], np.cov(CLOUD)), (3,)),
        (stats.multivariate_normal(1, 4), ()),
        (stats.multivariate_t([1, 0, -1], np.cov(CLOUD), df=3), (3,)),
        (stats.dirichlet([2, 0.5, 4]), (2,)),
        (stats.dirichlet([2, 3]), ()),
        (stats.gaussian_kde(CLOUD), (3,)),
        (stats.gaussian_kde(CLOUD[0]), ()),
    ],
)
def test_a_multivariate_distribution_takes_rows(distribution, shape):
    assert adapted(distribution).event_shape == shape
    assert_follows(distribution, np.random.default_rng(1).uniform(-0.2, 1, (30, *shape)))


@pytest.mark.parametrize("df", [4, np.inf])
def test_the_joint_law_of_a_normal_or_a_t(df):
    centre, shape = np.array([1, 0, -1]), np.cov(CLOUD) + 0.5
    if df < np.inf:
        distribution, law = stats.multivariate_t(centre, shape, df=df), stats.f(3, df, scale=3)
    else:
        distribution, law = stats.multivariate_normal(centre, shape), stats.chi2(3)
    deviations = Sampler(distribution).sample(5000, rng=0) - centre
    assert fits(np.sum(deviations @ np.linalg.inv(shape) * deviations, axis=1), law.cdf)


def test_the_joint_law_of_a_dirichlet():
    first, second = Sampler(stats.dirichlet([2, 3, 4])).sample(5000, rng=0).T
    assert fits(first + second, stats.beta(5, 4).cdf)
    assert fits(first / (first + second), stats.beta(2, 3).cdf)


def test_a_kernel_estimate_is_a_mixture_of_normals():
    kde = stats.gaussian_kde(CLOUD[0])
    width = np.sqrt(kde.covariance.item())
    for target in kde, kde.pdf, kde.evaluate:
        assert_drawn_rightly(target, lambda x: stats.norm.cdf(x[:, None], CLOUD[0], width).mean(1))


def test_a_family_from_its_hook_can_be_the_proposal():
    bound = find_bound(stats.truncnorm(0, 1), proposal=stats.powerlaw(1))
    assert bound.c == pytest.approx(stats.truncnorm(0, 1).pdf(0), rel=1e-6)


def test_a_dirichlet_is_a_density_of_all_but_its_last_part():
    values = log_density(stats.dirichlet([2, 1, 1]), np.array([[0.5, 0.2], [0.5, 0.6], [-1, 0.5]]))
    assert np.allclose(np.exp(values), [6 * 0.5, 0, 0])


def test_a_singular_covariance_is_refused():
    flat = stats.multivariate_normal([0, 0], np.ones((2, 2)), allow_singular=True)
    with pytest.raises(ProofError, match="singular"):
        trace(log_formula(flat), (2,))


def test_only_von_mises_has_a_period():
    assert adapted(stats.vonmises(2, loc=3)).period == (3 - np.pi, 3 + np.pi)
    assert adapted(stats.vonmises_line(2)).period is adapted(stats.norm()).period is None


@pytest.mark.parametrize("distribution", [stats.invgamma(2), stats.rayleigh(), stats.uniform()])
def test_traceable_has_scipys_values_at_the_ends(distribution):
    x = [-np.inf, -1, 0, 0.5, 1, np.inf, np.nan]
    np.testing.assert_array_equal(traceable(distribution)(x), distribution.pdf(x))
    np.testing.assert_array_equal(traceable(distribution).logpdf(x), distribution.logpdf(x))


def test_scipy_stats_is_not_imported_unasked():
    code = "import sys, rejlib; rejlib.Sampler(abs, domain=(0, 1)); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "scipy.special" in loaded
    assert "scipy.stats" not in loaded
