"""Distribution functions, quantiles and rasters have SciPy's values, at their edges too."""

import numpy as np
import pytest
from intervals.tracing.matching import ROWS, assert_matches, each
from scipy import special, stats
from scipy.interpolate import RegularGridInterpolator

from rejlib import ProofError
from rejlib.intervals import trace

X = np.array([-2.3, -0.3, 0, 0.3, 0.8, 1, 1.7, 4.1, 6, 7.5])
SHAPES = {
    "gamma": (2.5,),
    "chi2": (3,),
    "beta": (2, 0.5),
    "t": (4,),
    "f": (3, 7),
    "poisson": (2.5,),
    "binom": (6, 0.3),
    "nbinom": (3, 0.4),
    "invgamma": (2,),
    "chi": (3,),
}


@pytest.mark.parametrize("method", ["cdf", "sf", "logcdf", "logsf"])
@pytest.mark.parametrize("name", SHAPES)
def test_a_tail_of_x_or_of_a_shape(name, method):
    function, (*first, last) = getattr(getattr(stats, name), method), SHAPES[name]
    assert_matches(lambda x: function(x, *first, last), X)
    assert_matches(lambda x: function(0.7, *first, x), X[X != 0])


@each(
    [
        lambda x: special.lambertw(x + 2).real,
        lambda x: stats.norm.ppf(x, 1, 2),
        lambda x: stats.norm(1, 2).isf(q=x),
        lambda x: stats.norm.ppf(0.9, 1, x),
        lambda x: stats.expon.ppf(x),
        lambda x: stats.uniform.isf(x, 2, 3),
        lambda x: stats.Normal(mu=1, sigma=2).iccdf(x),
        lambda x: stats.genextreme.logpdf(0.9, x),
        lambda x: stats.genextreme.logpdf(x, -0.5),
        lambda x: stats.lognorm.logpdf(2, x),
    ]
)
def test_other_functions(function):
    assert_matches(function, X)


AXES = np.array([-2, -0.4, 0, 0.5, 1]), np.array([4, 0.9, -0.6, -2])
VALUES = np.random.default_rng(0).normal(size=(5, 4))


@pytest.mark.parametrize("method", ["linear", "nearest"])
@pytest.mark.parametrize(
    "fill", [{}, *({"bounds_error": False, "fill_value": v} for v in (7, None))]
)
def test_a_raster(method, fill):
    raster = RegularGridInterpolator(AXES, VALUES, method, **fill)
    assert_matches(lambda x, y: raster((x, y)), ROWS, unpack=True)
    assert_matches(lambda x: raster(x), ROWS)
    assert_matches(lambda x: raster([x[0], x[1]]), ROWS, batch=False)
    assert_matches(lambda x: raster((x, 0.3)), X)


@each(
    [
        lambda x: RegularGridInterpolator(AXES, VALUES, "cubic")((x, x)),
        lambda x: special.lambertw(x, -1).real,
        lambda x: stats.gamma.ppf(x, 2),
        lambda x: stats.poisson.ppf(x, 2),
    ]
)
def test_what_cannot_be_followed_is_refused(function):
    with pytest.raises(ProofError):
        trace(function)
