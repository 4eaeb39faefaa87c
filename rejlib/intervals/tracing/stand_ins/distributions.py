"""Stand-ins for the public methods of SciPy's distributions, for use inside a formula.

The multivariate ones take their arguments, and shape their results, as SciPy's `logpdf` does.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats

from rejlib.intervals.tracing.branches import raise_if_handled
from rejlib.intervals.tracing.following import as_written, follow
from rejlib.intervals.tracing.recording import Mistake, Untraceable, current
from rejlib.intervals.tracing.stand_ins.families import (
    CLASSIC,
    LOG_ROOT_TWO_PI,
    Member,
    as_floats,
    classic_member,
    defines,
    is_a,
    is_always,
    replaced,
    variable_density,
)
from rejlib.intervals.tracing.tracer import is_traced

SIMPLEX_TOLERANCE = 1e-9  # how far from 1 SciPy lets the parts of a Dirichlet sum
DENSITIES = ("pdf", "logpdf", "pmf", "logpmf")
OF_COUNTS = ("binom", "betabinom", "hypergeom", "nhypergeom", "randint")  # with whole parameters
QUANTILES = ("ppf", "isf")
TAILS = {name: name for name in ("cdf", "logcdf", "sf", "logsf", *QUANTILES)}
NEWER_TAILS = dict(zip(("cdf", "logcdf", "ccdf", "logccdf", "icdf", "iccdf"), TAILS, strict=True))


def normal(x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Any:
    return student(x, mean, getattr(cov, "covariance", cov), np.inf)


def student(
    x: Any, loc: Any = None, shape: Any = 1, df: Any = 1, allow_singular: bool = False
) -> Any:
    x, shape, df = as_floats(x), as_floats(1 if shape is None else shape), as_floats(df)
    loc = np.zeros(len(shape) if shape.ndim == 2 else 1) if loc is None else as_floats(loc)
    d = loc.size
    if d == 1 and x.ndim < 2:
        x = x[..., None]
    if shape.ndim < 2:
        shape = shape * np.eye(d)
    whitened, log_volume = _whitened(x - np.ravel(loc), shape)
    distance = _sum_of_squares(whitened)
    if not is_traced(df) and df == np.inf:
        return np.squeeze(-distance / 2 - (log_volume + d * LOG_ROOT_TWO_PI))
    constant = (
        special.gammaln(df / 2 + d / 2) - special.gammaln(df / 2) - d / 2 * np.log(df * np.pi)
    )
    return np.squeeze(-(df + d) / 2 * np.log1p(distance / df) + (constant - log_volume))


def dirichlet(x: Any, alpha: Any) -> Any:
    """The parts lie along the first axis, and the last may be left out. It is 0 off the simplex."""
    x, alpha = as_floats(x), as_floats(alpha)
    parts = [x[i] for i in range(len(x))]
    rest = 1 - sum(parts[1:], parts[0])
    if len(parts) == len(alpha) - 1:
        parts, outside = [*parts, rest], np.False_
    elif len(parts) == len(alpha):
        outside = abs(rest) > SIMPLEX_TOLERANCE
    else:
        raise Mistake(f"A Dirichlet of {len(alpha)} parts was given x of shape {x.shape}.")
    total = special.gammaln(np.sum(alpha)) - np.sum(special.gammaln(alpha))
    for i, part in enumerate(parts):
        total = total + special.xlogy(alpha[i] - 1, np.maximum(part, 0))
        outside = outside | (part < 0)
    raise_if_handled(outside | np.any(alpha <= 0), ValueError("x or alpha is not allowed"))
    return np.squeeze(np.where(np.any(alpha <= 0), np.nan, np.where(outside, -np.inf, total)))


def multinomial(_family: Any, x: Any, n: Any, p: Any) -> Any:
    """A likelihood: the counts are known. That p sums to 1 is left to the check on the trace."""
    if is_traced((x, n)):
        raise Untraceable("a multinomial with counts that depend on x")
    x, p = as_floats(x), as_floats(p)
    ways = stats.multinomial.logpmf(x, n, np.full(x.shape[-1], 1 / x.shape[-1]))
    total = special.xlogy(x, p).sum(axis=-1) + (ways + n * np.log(x.shape[-1]))
    return np.where(np.any(p < 0, axis=-1), np.nan, total)


def kernel_estimate(kde: Any, points: Any) -> Any:
    """The variables lie along the first axis."""
    points = np.atleast_2d(as_floats(points))
    if len(points) != kde.d and points.shape != (1, kde.d):
        raise Mistake(f"The estimate has {kde.d} variables, but x has shape {points.shape}.")
    rows = points.T if len(points) == kde.d else points
    whitened, log_volume = _whitened(rows, kde.covariance)
    centres, _ = _whitened(kde.dataset.T, kde.covariance)
    distance = _sum_of_squares([z[:, None] - c for z, c in zip(whitened, centres, strict=True)])
    mixture = np.sum(np.exp(np.log(kde.weights) - distance / 2), axis=1)
    return np.log(mixture) - (log_volume + kde.d * LOG_ROOT_TWO_PI)


def _whitened(deviation: Any, covariance: Any) -> tuple[list[Any], Any]:
    """Independent standard variables, and half the log of the determinant, by Cholesky's method.

    A sum of their squares is plainly large far out. The expanded quadratic would be inf - inf.
    """
    if covariance.shape != (deviation.shape[-1],) * 2:
        raise Mistake(f"A covariance of shape {covariance.shape} does not fit the mean and x.")
    if not is_traced(covariance) and np.linalg.eigvalsh(covariance)[0] <= 0:
        raise Untraceable("a covariance that is singular, and so has no density")
    whitened, log_volume = [], 0
    while True:
        raise_if_handled(covariance[0, 0] < 0, ValueError("the covariance must be positive"))
        spread = np.sqrt(covariance[0, 0])
        whitened.append(deviation[..., 0] / spread)
        log_volume = log_volume + np.log(spread)
        if len(covariance) == 1:
            return whitened, log_volume
        loading = covariance[1:, 0] / spread
        deviation = deviation[..., 1:] - whitened[-1][..., None] * loading
        covariance = covariance[1:, 1:] - np.outer(loading, loading)


def _sum_of_squares(terms: list[Any]) -> Any:
    return sum((term**2 for term in terms[1:]), terms[0] ** 2)


def apply_where(cond: Any, args: Any, f1: Any, f2: Any = None, *, fill_value: Any = None) -> Any:
    """SciPy's hooks pick out the elements for each formula. This works out both, and chooses."""
    args = args if isinstance(args, tuple) else (args,)
    if is_always(cond, True):  # a formula that is never used need not be traceable
        return f1(*args)
    otherwise = f2(*args) if f2 else fill_value
    return otherwise if is_always(cond, False) else np.where(cond, f1(*args), otherwise)


def lazywhere(cond: Any, arrays: Any, f: Any, fillvalue: Any = None, f2: Any = None) -> Any:
    """What SciPy 1.15 has for `apply_where`."""
    return apply_where(cond, tuple(arrays), f, f2, fill_value=fillvalue)


def lazyselect(condlist: Any, choicelist: Any, arrays: Any, default: Any = 0) -> Any:
    for condition, formula in zip(condlist, choicelist, strict=True):  # the last that holds wins
        default = lazywhere(condition, arrays, formula, default)
    return default


HELPERS = {"apply_where": apply_where, "_lazywhere": lazywhere, "_lazyselect": lazyselect}


class Frozen:
    """A distribution whose parameters depend on x. `methods` gives its family's name for each."""

    def __init__(self, methods: dict[str, str], family: Any, /, *args: Any, **options: Any) -> None:
        self._family, self._methods = follow(family), {name: name for name in DENSITIES} | methods
        self._args, self._options = args, options

    def __getattr__(self, name: str) -> Callable[[Any], Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._methods:
            raise Untraceable(f".{name} of a distribution whose parameters depend on x")
        method = getattr(self._family, self._methods[name])
        return lambda x: method(x, *self._args, **self._options)


def _density(name: str, log_density: Callable[[Any], Any], x: Any, loc: Any = 0) -> Any:
    """One of the `DENSITIES`, from its log. A pmf is zero between loc + the integers."""
    x = as_floats(x)
    value = log_density(x)
    if name.endswith("pmf"):
        k = x - loc
        if is_traced(x):
            current().note("counts")
        if not (is_traced(k) and k.whole):
            value = replaced(value, np.floor(k) < k, -np.inf)
    return value if name.startswith("log") else np.exp(value)


def _of_family(name: str, family: Any, /, *args: Any, **options: Any) -> Any:
    if defines(family, name):  # a library's subclass, which may do anything
        return getattr(family, name)(*args, **options)
    keyword = "q" if name in QUANTILES else "k" if hasattr(family, "pmf") else "x"
    x = args[0] if args else options.pop(keyword)
    member = Member.of(family, *args[1:], **options)
    if family.name in OF_COUNTS:
        shapes = zip(member.shapes, family._shape_info(), strict=False)
        if is_traced([shape for shape, info in shapes if info.integrality]):
            current().note("counts")
    if name in TAILS:
        return member.tail(name, as_floats(x))
    plain = not name.startswith("log")
    return _density(name, partial(member.log_density, plain=plain), x, member.loc)


def _of_frozen(name: str, frozen: Any, /, *args: Any, **options: Any) -> Any:
    (x,) = *args, *options.values()
    return getattr(follow(frozen.dist), name)(x, *frozen.args, **frozen.kwds)


def _of_variable(name: str, variable: Any, x: Any, y: Any = None, /, method: Any = None) -> Any:
    if name in DENSITIES and name.endswith("pmf") == is_a(variable, "DiscreteDistribution"):
        return _density(name, partial(variable_density, variable), x)
    if name in NEWER_TAILS and y is None and (member := Member.behind(variable)):
        return member.tail(NEWER_TAILS[name], as_floats(x))
    raise Untraceable(f"this call of {type(variable).__name__}.{name}")


def _new_variable(kind: type, **parameters: Any) -> Frozen:
    member: Any = classic_member(kind, **parameters)
    placing = (member.loc,) if member.discrete else (member.loc, member.scale)
    return Frozen(NEWER_TAILS, member.family, *member.shapes, *placing)


def _with_its_log(kind: type, log_density: Any, *names: str) -> dict[Any, Any]:
    """Entries for the methods that have these `names`: first the log, and then the density."""

    def density(*args: Any, **options: Any) -> Any:
        return np.exp(log_density(*args, **options))

    log, *plain = names or ("logpdf", "pdf")
    return {(kind, log): log_density} | {(kind, name): density for name in plain}


def _multivariate(family: Any, formula: Callable[..., Any], *parameters: str) -> dict[Any, Any]:
    """For the family and its frozen members, which keep their `parameters` under these names."""
    frozen = type(family(np.ones(2)))
    return (
        _with_its_log(type(family), lambda _, *args, **options: formula(*args, **options))
        | _with_its_log(frozen, lambda self, x: formula(x, *[getattr(self, a) for a in parameters]))
        | {(type(family), "__call__"): partial(Frozen, {})}
    )


# SciPy's private classes and modules are reached through public objects, wherever it keeps them.
_generic, _frozen = stats.rv_continuous.__base__, type(stats.norm()).__base__
_variable = stats.Mixture.__base__  # the root of the newer interface
_continuous, _discrete = (sys.modules[type(family).__module__] for family in (stats.t, stats.binom))
# Each version of SciPy has only some of the helpers.
_helpers = vars(_continuous) | vars(getattr(_continuous, "xpx", _continuous))


STAND_INS: dict[Any, Any] = {
    _continuous.__name__: as_written,
    _discrete.__name__: as_written,
    **{_helpers[name]: helper for name, helper in HELPERS.items() if name in _helpers},
    **{(_generic, name): partial(Frozen, TAILS) for name in ("__call__", "freeze")},
    **{(_generic, name): partial(_of_family, name) for name in (*DENSITIES, *TAILS)},
    **{(_frozen, name): partial(_of_frozen, name) for name in (*DENSITIES, *TAILS)},
    **{(_variable, name): partial(_of_variable, name) for name in (*DENSITIES, *NEWER_TAILS)},
    **{kind: partial(_new_variable, kind) for name, kind in vars(stats).items() if name in CLASSIC},
    **_multivariate(stats.multivariate_normal, normal, "mean", "cov"),
    **_multivariate(stats.multivariate_t, student, "loc", "shape", "df"),
    **_multivariate(stats.dirichlet, dirichlet, "alpha"),
    **_with_its_log(type(stats.multinomial), multinomial, "logpmf", "pmf"),
    **_with_its_log(stats.gaussian_kde, kernel_estimate, "logpdf", "evaluate"),  # and `__call__`
    (stats.gaussian_kde, "pdf"): lambda kde, x: follow(kde).evaluate(x),
}
