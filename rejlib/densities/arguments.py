"""From what users pass, a function or a distribution and perhaps a domain, to a `Density`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rejlib.densities.density import Density, Opaque, Traced
from rejlib.densities.distributions import Distribution, is_distribution
from rejlib.densities.function import MOST_LISTED, Convention, Function
from rejlib.densities.traceable import TraceableDensity
from rejlib.errors import ProofError
from rejlib.space import Space, as_space

PLAIN_NAMES, LOG_NAMES = ("pdf", "pmf"), ("logpdf", "logpmf")

Tracing: TypeAlias = Literal["always", "if possible", "never"]


class Source(NamedTuple):
    """A density as it was given."""

    given: Callable[..., Any] | Distribution
    is_log: bool

    @property
    def distribution(self) -> Distribution | None:
        return self.given if isinstance(self.given, Distribution) else None


def as_source(pdf: Any, logpdf: Any) -> Source:
    """The target, whichever way it was given."""
    if (pdf is None) == (logpdf is None):
        raise TypeError("Give the target once: a density or distribution first, or else logpdf=.")
    given, is_log = (pdf, False) if logpdf is None else (logpdf, True)
    name = getattr(getattr(given, "func", given), "__name__", "")
    if name in (PLAIN_NAMES if is_log else LOG_NAMES):
        right = "as the first argument" if is_log else "as logpdf="
        raise TypeError(f"A function called {name} belongs {right}, or the draws would be wrong.")
    owner = getattr(given, "__self__", None)
    if isinstance(given, TraceableDensity):
        return Source(given.logpdf, True)
    has_support = is_distribution(owner) and callable(getattr(owner, "support", None))
    if name in PLAIN_NAMES + LOG_NAMES and has_support:  # as in stats.beta(2, 5).pdf
        given = owner
    if is_distribution(given):
        return Source(Distribution(given, "target"), True)
    if not callable(given):
        way = "For a table of values, use lambda x: np.interp(x, xs, ys)."
        for name in (name for name in PLAIN_NAMES if callable(getattr(given, name, None))):
            way = f"Pass its method, as in Sampler(obj.{name}, domain)."
        raise TypeError(
            f"The target must be a function of x or a SciPy distribution, not {given!r:.60}. {way}"
        )
    return Source(given, is_log)


def target_space(source: Source, domain: Any, discrete: Any, event_shape: Any = None) -> Space:
    """The domain, within a distribution's own support. `event_shape` is the proposal's."""
    given = source.distribution
    if given is None:
        return as_space(domain, discrete, event_shape)
    if given.from_scipy or given.discrete:
        on_integers = given.discrete and not given.off_integers
        if event_shape is None and discrete is not None and np.any(discrete) != on_integers:
            kind = "discrete" if given.discrete else "continuous"
            raise ValueError(f"{given} is {kind}: leave discrete= out.")
        discrete = on_integers
    if domain is None and given.period:
        domain = given.period
    shape = given.event_shape
    space = as_space(domain, discrete, event_shape if shape is None else shape)
    if shape is not None and space.d != np.prod(shape):
        raise ValueError(
            f"{given} is a density of {np.prod(shape, dtype=int)} variable(s), but the domain has "
            f"{space.d}. Give one range for each. A Dirichlet's last part is not a variable."
        )
    if event_shape is None and (given.off_integers or (shape is None and given.from_scipy)):
        raise ValueError(f"{given} needs a proposal of the same kind, and your own c.")
    own = given.support or (-np.inf, np.inf)
    lower, upper = np.maximum(space.lower, own[0]), np.minimum(space.upper, own[1])
    if (lower >= upper + given.discrete).any():
        raise ValueError(f"{given} has no mass on {space}: its support is {own}.")
    return replace(space, lower=lower, upper=upper)


def as_density(
    source: Source, space: Space, tracing: Tracing, probes: NDArray[Any] | None = None
) -> Density:
    """The density on a space. `probes` are points at which it should work."""
    given, probes = source.distribution, space.probes() if probes is None else probes
    convention = None
    if given and given.from_scipy and given.event_shape is not None:
        convention = Convention(batch=True, event_shape=given.event_shape)
        if tracing == "never":  # even a search is better off without SciPy's underflows
            tracing = "if possible"
    called: Any = given.log_density if given else source.given
    function = Function(called, space, probes, convention)
    density = _density(function, source, tracing)
    plainer = not given and function.for_plain_numbers(getattr(density, "trace", None))
    return _density(plainer, source, tracing) if plainer else density


def _density(function: Function, source: Source, tracing: Tracing) -> Density:
    given, space = source.distribution, function.space
    if tracing != "never":
        try:
            formula = given.formula(space) if given and given.from_scipy else None
            return Traced(function.traced(formula), function, source.is_log, given)
        except ProofError:
            if tracing == "always" and space.count > MOST_LISTED:
                raise
    return Opaque(function, source.is_log, given)


def as_target(
    source: Source,
    space: Space,
    discrete: Any,
    tracing: Tracing,
    probes: NDArray[Any] | None = None,
) -> Density:
    """The same for a target. If `discrete` was left out and x looks like a count, ask."""
    if discrete is not None or space.has_integers or isinstance(source.given, Distribution):
        return as_density(source, space, tracing, probes)
    try:
        target = as_density(source, space, tracing, probes)
        traced = getattr(target, "trace", None)
        if tracing == "never":  # then one is made only to see this
            traced = target.function.trace_if_possible()
        if not (traced and traced.counts):
            return target
    except (TypeError, IndexError) as error:  # as math.factorial and w[x] raise, on fractions
        try:
            integers = as_space(space.domain, True)
            Function(source.given, integers, integers.probes())
        except Exception:
            raise error from None
    raise ValueError(
        "The density seems to be of integers: it takes a factorial, a binomial coefficient or a "
        "pmf of x, or uses x as an index. Pass discrete=True (or one flag for each variable); or "
        "discrete=False if x really is continuous."
    )
