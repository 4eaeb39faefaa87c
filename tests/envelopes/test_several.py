"""Two to four real variables: the joint law, the envelope point by point, and the refusals."""

import math
import re

import numpy as np
import pytest
from envelopes.targets import (
    DRAWS,
    Target,
    assert_darts_are_right,
    assert_proved_and_right,
    assert_sandwiched,
    assert_survives_pickling,
)
from judge import jointly_fit, margins_fit
from numpy import exp, inf, log, pi, sqrt
from scipy import integrate, interpolate, special, stats
from scipy.special import ndtr

from rejlib import BoundError, ProofError, RejectionError, Sampler, find_bound
from rejlib.envelopes.tables import containing
from rejlib.space import Boxes

LINE, POSITIVE, UNIT = (-inf, inf), (0, inf), (0, 1)
PLANE, SQUARE = [LINE, LINE], [UNIT, UNIT]
DOSE, DEATHS = np.array([-0.86, -0.30, -0.05, 0.73]), np.array([0, 1, 3, 5])
rng = np.random.default_rng(7)
DATA = rng.normal(12, 3, 100)
XS = rng.uniform(-2, 8, 50)
YS = 4 - 1.5 * XS + rng.normal(0, 2, 50)
PAIR = stats.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]])
STANDARD = stats.multivariate_normal([0, 0])


def by_quadrature(log_f, x_range, y_range, n=500):
    """Rosenblatt's transform, from a fine grid on a box that holds all but a trace of the mass."""

    def uniforms(x, y):
        xs, ys = np.linspace(*x_range, n), np.linspace(*y_range, n)
        f = exp(log_f(*np.meshgrid(xs, ys, indexing="ij"))) + 1e-300
        along_y = integrate.cumulative_trapezoid(f, ys, initial=0)
        along_x = integrate.cumulative_trapezoid(along_y[:, -1], xs, initial=0)
        given_x = interpolate.RectBivariateSpline(xs, ys, along_y / along_y[:, -1:], kx=1, ky=1)
        return np.interp(x, xs, along_x / along_x[-1]), given_x.ev(x, y)

    return uniforms


def whitened(mean, covariance):
    root = np.linalg.cholesky(covariance)
    return lambda *x: np.linalg.solve(root, (np.transpose(x) - mean).T)


def turn(x, y):
    return np.arctan2(y, x) / (2 * pi) + 0.5


def log_bioassay(alpha, beta):
    logit = alpha[..., None] + beta[..., None] * DOSE
    return (log(special.comb(5, DEATHS)) + DEATHS * logit - 5 * np.logaddexp(0, logit)).sum(axis=-1)


def log_pair(x, y):
    return PAIR.logpdf(np.stack([x, y], axis=-1))


def regression(design, observed):
    """The log-posterior of coefficients and noise under the prior 1/σ, and its transform."""
    best, (squares,), *_ = np.linalg.lstsq(design, observed)
    whiten = whitened(best, np.linalg.inv(design.T @ design))

    def log_f(*columns):
        *coefficients, sigma = columns
        fitted = design @ np.array(coefficients)
        return stats.norm.logpdf(observed[:, None], fitted, sigma).sum(axis=0) - log(sigma)

    def uniforms(*columns):
        *coefficients, sigma = columns
        noise = stats.chi2(len(observed) - len(best)).sf(squares / sigma**2)
        return noise, *ndtr(whiten(*coefficients) / sigma)

    return log_f, uniforms


def bell(x, y, centre, width):
    return exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / (2 * width**2)) / width**2


def mixture(*parts):
    """A target of round normals, each given as its weight, centre and width."""

    def f(x, y):
        return sum(weight * bell(x, y, *shape) for weight, *shape in parts)

    def uniforms(x, y):
        normals = [(w, stats.norm(a, s), stats.norm(b, s)) for w, (a, b), s in parts]
        at_x = [w * across.pdf(x) for w, across, _ in normals]
        given_x = sum(w * up.cdf(y) for w, (*_, up) in zip(at_x, normals, strict=True)) / sum(at_x)
        return sum(w * across.cdf(x) for w, across, _ in normals), given_x

    return Target(lambda: Sampler(f, PLANE), lambda x, y: log(f(x, y)), uniforms, log(2 * pi))


def orbital(x, y, z):
    """Hydrogen's 2p, in which cos θ is 0/0 at the origin."""
    r = np.sqrt(x**2 + y**2 + z**2)
    return (r * np.exp(-r / 2) * (z / r)) ** 2


def orbital_uniforms(x, y, z):
    r = sqrt(x * x + y * y + z * z)
    return special.gammainc(5, r), ((z / r) ** 3 + 1) / 2, turn(x, y)


def dirichlet(make, log_mass):
    """Dirichlet(2, 3, 4), however it is typed."""
    return Target(
        make,
        lambda x, y: log(3360 * x * y**2 * np.maximum(1 - x - y, 0) ** 3) + log_mass,
        lambda x, y: (special.betainc(2, 7, x), special.betainc(3, 4, y / (1 - x))),
        log_mass,
    )


def sloping(make):
    """x + y on the unit square, however it is typed."""
    return Target(
        make,
        lambda x, y: log(x + y),
        lambda x, y: (x * (x + 1) / 2, y * (2 * x + y) / (2 * x + 1)),
        0,
    )


STUDENT = stats.multivariate_t([1, -2], [[2, -0.6], [-0.6, 1]], df=4)
FOUR = stats.multivariate_normal([1, 2, 3, 4], 0.3 + np.diag([1, 2, 0.5, 1]))


def student_uniforms(x, y):
    a, b = whitened(STUDENT.loc, STUDENT.shape)(x, y)
    return stats.f(2, 4).cdf((a * a + b * b) / 2), turn(a, b)


TARGETS = {
    "x + y": sloping(lambda: Sampler(lambda x, y: x + y, SQUARE)),
    "bioassay": Target(
        lambda: Sampler(
            logpdf=lambda a, b: stats.binom.logpmf(DEATHS, 5, special.expit(a + b * DOSE)).sum(),
            domain=PLANE,
        ),
        log_bioassay,
        by_quadrature(log_bioassay, (-5, 12), (-2, 80)),
    ),
    "a normal pair above 4": Target(
        lambda: Sampler(PAIR, [(4, None), (4, None)]),
        log_pair,
        by_quadrature(log_pair, (4, 8), (4, 8)),
    ),
    "mean and sd": Target(
        lambda: Sampler(
            logpdf=lambda mu, sd: stats.norm.logpdf(DATA, mu, sd).sum() - np.log(sd),
            domain=[LINE, POSITIVE],
        ),
        *regression(np.ones((100, 1)), DATA),
    ),
    "a line with unknown noise": Target(
        lambda: Sampler(
            logpdf=lambda a, b, sd: stats.norm.logpdf(YS, a + b * XS, sd).sum() - np.log(sd),
            domain=[(-1000, 1000), (-1000, 1000), (0, 1000)],
        ),
        *regression(np.stack([np.ones(50), XS], axis=1), YS),
    ),
    "two normals far apart": mixture((0.5, (0, 0), 1), (0.5, (600, -800), 1)),
    "a spot": mixture((0.9, (0, 0), 1), (0.1, (-1.234, 0.567), 1e-5)),
    "an orbital": Target(
        lambda: Sampler(orbital, [LINE] * 3),
        lambda x, y, z: log(z * z) - sqrt(x * x + y * y + z * z),
        orbital_uniforms,
        log(32 * pi),
    ),
    "poles on two faces": Target(
        lambda: Sampler(lambda x, y: 1 / np.sqrt(x * y), SQUARE),
        lambda x, y: -log(x * y) / 2,
        lambda x, y: (sqrt(x), sqrt(y)),
        log(4),
    ),
    "a pole at a point": Target(
        lambda: Sampler(lambda x, y: np.exp(-np.hypot(x, y)) / np.hypot(x, y), PLANE),
        lambda x, y: -np.hypot(x, y) - log(np.hypot(x, y)),
        lambda x, y: (-np.expm1(-np.hypot(x, y)), turn(x, y)),
        log(2 * pi),
    ),
    "a triangle": Target(
        lambda: Sampler(lambda x, y: (y > 0) & (y < x), [UNIT, (-1, 3)]),
        lambda x, y: log(1.0 * (y > 0) * (y < x)),
        lambda x, y: (x * x, y / x),
        log(0.5),
    ),
    "a ring": Target(
        lambda: Sampler(lambda x, y: 1 if 2 < math.hypot(x, y) < 2.2 else 0, [(-3, 4), (-5, 3)]),
        lambda x, y: log(1.0 * (abs(np.hypot(x, y) - 2.1) < 0.1)),
        lambda x, y: ((x * x + y * y - 4) / 0.84, turn(x, y)),
        log(0.84 * pi),
    ),
    "Dirichlet by a constraint": dirichlet(
        lambda: Sampler(lambda x, y: np.where(x + y < 1, x * y**2 * (1 - x - y) ** 3, 0), SQUARE),
        -log(3360),
    ),
    "SciPy's Dirichlet": dirichlet(lambda: Sampler(stats.dirichlet([2, 3, 4])), 0),
    "SciPy's t": Target(
        lambda: Sampler(STUDENT), lambda *x: STUDENT.logpdf(np.transpose(x)), student_uniforms, 0
    ),
    "a funnel": Target(
        lambda: Sampler(
            lambda v, x: stats.norm.pdf(v) * stats.norm.pdf(x, 0, np.exp(v / 2)), [(-9, 9), LINE]
        ),
        lambda v, x: -(v * v + v + x * x * exp(-v)) / 2 - log(2 * pi),
        lambda v, x: (ndtr(v), ndtr(x * exp(-v / 2))),
        0,
    ),
    "scales far apart": Target(
        lambda: Sampler(lambda t, e: np.exp(-t / 2e-9 - (e / 1e12 - 5) ** 2 / 2), [POSITIVE, LINE]),
        lambda t, e: -t / 2e-9 - (e / 1e12 - 5) ** 2 / 2,
        lambda t, e: (-np.expm1(-t / 2e-9), ndtr(e / 1e12 - 5)),
        log(2e3 * sqrt(2 * pi)),
    ),
    "four normals": Target(
        lambda: Sampler(FOUR),
        lambda *x: FOUR.logpdf(np.transpose(x)),
        lambda *x: ndtr(whitened(FOUR.mean, FOUR.cov)(*x)),
        0,
    ),
}


@pytest.mark.parametrize("name", TARGETS)
def test_the_joint_law_and_every_dart_are_right(name):
    assert_proved_and_right(TARGETS[name])
    assert_darts_are_right(TARGETS[name])


@pytest.mark.parametrize("name", TARGETS)
def test_the_target_is_between_squeeze_and_envelope_near_the_corners_of_boxes(name):
    """A tilted step is most nearly wrong at a corner. Boxes in the tails get no darts."""
    target, rng = TARGETS[name], np.random.default_rng(4)
    lower, upper = rng.choice(target.sampler.edges, 2000).transpose(2, 0, 1)
    x = lower + (upper - lower) * rng.choice([1e-6, 1 - 1e-6], lower.shape)
    log_f = target.log_at(x)
    in_gap = [((gap.lower <= x) & (x <= gap.upper)).all(axis=1) for gap in target.sampler.gaps]
    judged = (log_f > -500) & (log_f < inf) & ~np.any(in_gap, axis=0)  # floats give out beyond
    assert judged.sum() > 200
    assert_sandwiched(target.sampler, x[judged], log_f[judged])


@pytest.mark.parametrize(
    ("name", "mean", "sd"),
    [
        ("x + y", 7 / 12, sqrt(11) / 12),
        ("bioassay", [1.3147, 11.636], [1.1021, 5.773]),
        ("a normal pair above 4", 4.31149, 0.28432),
    ],
)
def test_known_moments(name, mean, sd):
    n = 400_000
    x = TARGETS[name].sampler.sample(n, rng=5)
    assert (abs(x.mean(axis=0) - mean) < 5 * np.array(sd) / sqrt(n)).all()
    np.testing.assert_allclose(x.std(axis=0), sd, rtol=0.01)


def test_a_pole_on_a_face_away_from_zero():
    x, y = Sampler(lambda x, y: y / np.sqrt(1 - x), SQUARE).sample(DRAWS, rng=5).T
    assert jointly_fit([sqrt(1 - x), y * y])


def test_a_pole_at_a_point_away_from_zero():
    def f(x, y):
        r = np.hypot(x - 1, y - 2)
        return np.exp(-r) / r

    assert TARGETS["a pole at a point"].fits(Sampler(f, PLANE).sample(DRAWS, rng=5) - [1, 2])


def test_an_envelope_that_is_low_in_two_quadrants_passes_on_the_margins_and_fails_jointly():
    darts = Sampler(STANDARD).trials(DRAWS, rng=6)
    x, y = darts.candidates.T
    under_low_envelope = darts.uniforms < np.where(x * y > 0, 0.8, 1)
    broken = ndtr(darts.candidates[darts.accepted & under_low_envelope].T)
    assert jointly_fit(ndtr(darts.samples.T))
    assert margins_fit(broken)
    assert not jointly_fit(broken)


@pytest.mark.parametrize("name", ["x + y", "bioassay", "a ring", "four normals"])
def test_the_right_margins_paired_at_random_fail(name):
    draws = TARGETS[name].sampler.sample(DRAWS, rng=7)
    assert not TARGETS[name].fits(np.random.default_rng(7).permuted(draws, axis=0))


def test_an_accept_test_that_ignores_the_tilt_fails():
    target = TARGETS["four normals"]
    sampler = target.sampler
    darts = sampler.trials(DRAWS, rng=8)
    box = containing(Boxes(*sampler.edges.T), darts.candidates.T)
    level = sampler.log_envelope(sampler.edges[box].mean(axis=-1))
    kept = log(darts.uniforms) + level < target.log_at(darts.candidates)
    assert target.fits(darts.samples)
    assert not target.fits(darts.candidates[kept])


def unpacking(theta):
    x, y = theta
    if not (0 < x < 1 and 0 < y < 1):
        return 0.0
    return math.exp(math.log(x + y))


STYLES = {
    "arguments": lambda x, y: x + y,
    "arguments and a default": lambda x, y, scale=1.0: scale * (x + y),
    "any number of arguments": lambda *x: x[0] + x[1],
    "arguments, with math": lambda x, y: math.sqrt((x + y) ** 2),
    "arguments, with a branch": lambda x, y: 2 * x + (y - x) if x < y else min(x, y) + max(x, y),
    "rows": lambda p: p[:, 0] + p[:, 1],
    "rows, summed": lambda p: p.sum(axis=1),
    "rows, transposed": lambda p: p.T[0] + p.T[1],
    "rows or a point": lambda p: p[..., 0] + p[..., 1],
    "a product with a vector": lambda p: p @ np.ones(2),
    "a point": lambda p: p[0] + p[1],
    "a point, summed": lambda p: np.sum(p),
    "a point, by Python's sum": lambda p: sum(p),
    "a point, unpacked": unpacking,
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("prove", [True, False])
def test_every_calling_style_is_the_same_target(style, prove):
    sampler = Sampler(STYLES[style], SQUARE, prove=prove, pieces=100)
    assert sampler.proven == prove
    assert TARGETS["x + y"].fits(sampler.sample(5000, rng=9))
    for x in np.split(np.random.default_rng(9).random((6, 2)), [1, 3]):  # one batch is square
        np.testing.assert_allclose(sampler.log_target(x), log(x.sum(axis=1)), atol=1e-12)


@pytest.mark.parametrize(
    ("size", "shape"), [(None, (2,)), (0, (0, 2)), (1, (1, 2)), (2, (2, 2)), ((3, 4), (3, 4, 2))]
)
def test_the_variables_are_the_last_axis(size, shape):
    draws = TARGETS["a triangle"].sampler.sample(size, rng=0)
    assert (draws.shape, draws.dtype) == (shape, float)
    assert (draws[..., 1] < draws[..., 0]).all()


def test_single_draws_have_the_same_law():
    target, rng = TARGETS["Dirichlet by a constraint"], np.random.default_rng(10)
    assert target.fits(np.array([target.sampler.sample(rng=rng) for _ in range(2000)]))


@pytest.mark.parametrize("name", ["bioassay", "SciPy's t", "a ring"])
def test_pickling(name):
    assert_survives_pickling(TARGETS[name].sampler)


def test_few_pieces_are_loose_and_still_exact():
    target = dirichlet(lambda: Sampler(stats.dirichlet([2, 3, 4]), pieces=100), 0)
    assert 30 < len(target.sampler.edges) < 300
    assert_proved_and_right(target)
    assert_darts_are_right(target)
    assert (
        target.sampler.mass[0] < 1 < target.sampler.mass[1] <= 1.001 * target.sampler.envelope_mass
    )


def test_a_search_serves_a_function_that_cannot_be_traced():
    xs = np.linspace(0, 1, 5)
    table = interpolate.RegularGridInterpolator((xs, xs), xs[:, None] + xs, "slinear")
    sampler = Sampler(lambda p: table(p), SQUARE, prove=False)
    assert (sampler.proven, sampler.mass) == (False, None)
    assert "not proved" in repr(sampler)
    assert TARGETS["x + y"].fits(sampler.sample(DRAWS, rng=11))


def test_a_search_on_the_whole_plane():
    sampler = Sampler(logpdf=log_bioassay, domain=PLANE, prove=False)
    assert TARGETS["bioassay"].fits(sampler.sample(DRAWS, rng=12))


def test_progress_is_shown_and_changes_no_draw(capsys):
    sampler = Sampler(lambda x, y: x + y, SQUARE, progress=True)
    assert re.search(r"[1-9][\d.]*k? boxes \[", capsys.readouterr().err)
    draws = sampler.sample(1000, rng=0, progress=True)
    assert "100%" in capsys.readouterr().err
    np.testing.assert_array_equal(draws, TARGETS["x + y"].sampler.sample(1000, rng=0))


@pytest.mark.parametrize("d", [2, 3, 4])
def test_c_is_found_and_a_users_own_is_checked(d):
    """A normal over one that is twice as wide and off its centre."""
    f = stats.multivariate_normal(np.zeros(d))
    g = stats.multivariate_normal(np.ones(d), 4)
    exact = 2**d * exp(d / 6)
    bound = find_bound(f, proposal=g)
    assert bound.proven
    assert exact <= bound.c < 1.01 * exact
    np.testing.assert_allclose(bound.at, -1 / 3, atol=0.1)
    with pytest.raises(BoundError, match="too small"):
        Sampler(f, proposal=g, c=0.99 * exact)
    sampler = Sampler(f, proposal=g, c=1.1 * exact)
    assert sampler.proven
    assert sampler.envelope_mass == 1.1 * exact
    assert jointly_fit(ndtr(sampler.sample(5000, rng=13).T))


@pytest.mark.parametrize(
    ("f", "mode"),
    [
        (lambda x: 0.5 * STANDARD.pdf(x) + 0.5 * STANDARD.pdf(x - 12), (12, 12)),
        (lambda x, y: 0.1 * bell(x, y, (0, 0), 1) + 0.01 * bell(x, y, (1, -2), 1e-5), (1, -2)),
    ],
)
def test_a_c_that_would_lose_a_mode_is_refuted(f, mode):
    with pytest.raises(BoundError, match="too small") as refusal:
        Sampler(f, proposal=stats.multivariate_normal([0, 0], 2), c=2)
    assert np.dot(refusal.value.x, mode) > 0.8 * np.dot(mode, mode)


def test_no_c_exists_under_a_proposal_that_is_too_narrow_in_one_direction():
    with pytest.raises(BoundError):
        find_bound(STANDARD, proposal=stats.multivariate_normal([0, 0], [[4, 0], [0, 0.5]]))


REFUSED = {
    "a slanting ridge": (lambda x, y: np.exp(-((x - 2 * y) ** 2)), PLANE, "mass"),
    "a ridge along an axis": (lambda x, y: np.exp(-y * y), PLANE, "mass"),
    "tails too heavy": (lambda x, y: 1 / (1 + x * x + y * y), PLANE, "mass"),
    "a pole too strong": (lambda x, y: 1 / (x * np.sqrt(y)), SQUARE, "mass"),
    "a negative patch": (lambda x, y: np.hypot(x - 0.71, y - 0.23) - 1e-3, SQUARE, "negative"),
    "a patch of NaN": (lambda x, y: np.sqrt(np.hypot(x - 0.7, y - 0.2) - 0.01), SQUARE, "NaN"),
    "a pole along a curve": (lambda x, y: abs(y - x * x) ** -0.5, SQUARE, "curve"),
    "a region of no area": (lambda x, y: x + y == 1, SQUARE, "area"),
    "an empty region": (lambda x, y: x + y > 3, SQUARE, "zero|no mass"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_has_no_envelope_is_refused_with_the_cause(name):
    f, domain, cause = REFUSED[name]
    with pytest.raises((RejectionError, ValueError), match=cause):
        Sampler(f, domain)


def gamma_posterior(shape, scale):
    return stats.gamma.logpdf(DATA[:20], shape, scale=scale).sum() - np.log(shape * scale)


def beta_binomial_posterior(a, b):
    hits = np.array([0, 1, 2, 4, 5, 9])
    log_likelihood = (special.betaln(a + hits, b + 20 - hits) - special.betaln(a, b)).sum()
    return log_likelihood - 2.5 * np.log(a + b)


@pytest.mark.parametrize(
    ("logpdf", "total", "ratio"),
    [(gamma_posterior, (1.8, 3.2), (-1, 9)), (beta_binomial_posterior, (-14, 36), (-6, 4))],
)
def test_a_posterior_with_a_ridge_that_runs_out_to_a_face(logpdf, total, ratio):
    def log_f(u, v):  # of log ab and log a/b, in which the ridge is straight
        return np.vectorize(logpdf)(exp((u + v) / 2), exp((u - v) / 2)) + u

    a, b = Sampler(logpdf=logpdf, domain=[POSITIVE, POSITIVE]).sample(20_000, rng=0).T
    assert jointly_fit(by_quadrature(log_f, total, ratio, 120)(log(a * b), log(a / b)))


@pytest.mark.parametrize(
    ("f", "domain"),
    [
        (lambda x, y, z: x + y + z, SQUARE),
        (lambda x, y: x + y, [UNIT] * 3),
        (lambda x, y: x + y, UNIT),
        (lambda p: p[0] + p[2], SQUARE),
        (lambda p: p[:, 0] + p[:, 2], SQUARE),
        (lambda x: np.exp(-x * x), SQUARE),
        (STANDARD, [LINE] * 3),
    ],
)
def test_arguments_that_do_not_match_the_domain_are_refused(f, domain):
    with pytest.raises((TypeError, ValueError, IndexError), match="variable|domain"):
        Sampler(f, domain)


@pytest.mark.parametrize("prove", [True, False])
@pytest.mark.parametrize("d", [7, 50])
def test_too_many_variables_are_sent_to_a_markov_chain(d, prove):
    with pytest.raises((ProofError, ValueError), match="Markov chain"):
        Sampler(lambda p: np.exp(-p @ p), [LINE] * d, prove=prove)
