"""One face for every kind of distribution: SciPy's two interfaces, and the user's own."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import Domain, FloatArray, refuse_units_and_masks
from rejlib.errors import OTHER_WAYS, ProofError, show
from rejlib.intervals import Member, follow
from rejlib.space import Space

# The generator's method that SciPy's `rvs` calls, for the commonest proposals.
GENERATORS = {"uniform": "random", "norm": "standard_normal", "expon": "standard_exponential"}
ON_ROWS = {"gaussian_kde", "multivariate_normal_frozen", "multivariate_t_frozen"}


def is_distribution(thing: Any) -> bool:
    return hasattr(thing, "logpdf") or hasattr(thing, "logpmf")


class Distribution:
    """Something with a log-density, which can perhaps be drawn from.

    Attributes
    ----------
    support
        The range of each of its variables; None where the object does not say.
    event_shape
        The shape of one point, likewise.
    period
        One turn about its centre, if its density repeats along the whole line; or else None.
    off_integers
        Whether it is discrete, with values that are not whole numbers.
    family, loc, scale
        Its name and place, if it is one of SciPy's own of one variable.
    """

    def __init__(self, source: Any, role: str) -> None:
        if not is_distribution(source):
            raise TypeError(
                f"The {role} must be a SciPy distribution such as stats.norm(0, 2), or an object "
                f"with methods rvs and logpdf, not {source!r}."
            )
        kinds = {kind.__name__ for kind in type(source).__mro__}
        if isinstance(source, type) or "multi_rv_generic" in kinds:
            name = getattr(source, "__name__", type(source).__name__.removesuffix("_gen"))
            raise TypeError(f"Give the {role} its parameters, by calling it: {name}(...).")
        if "rv_generic" in kinds and source.numargs:
            raise TypeError(f"Give the {role} its parameters: {source.name}({source.shapes}).")
        refuse_units_and_masks([*getattr(source, "kwds", {}).values()], f"The {role}")
        refuse_units_and_masks(getattr(source, "args", ()), f"The {role}")
        self.source = source
        self.discrete = "DiscreteDistribution" in kinds or not hasattr(source, "logpdf")
        self.from_scipy = "rv_generic" in kinds or type(source).__module__.startswith("scipy.")
        self._kinds = kinds if self.from_scipy or "gaussian_kde" in kinds else set()
        self._on_simplex = "dirichlet_frozen" in self._kinds
        self.event_shape = self._event_shape()
        self.support = self._support(role)
        atoms = [*getattr(getattr(source, "dist", source), "xk", ()), *(self.support or ())]
        self.off_integers = self.discrete and any(abs(x) < np.inf and x % 1 for x in atoms)
        self._member = member = Member.behind(source) if self.from_scipy else None
        self.family, self.loc, self.scale, self.period = None, 0.0, 1.0, None
        if member and type(member.family).__module__.startswith("scipy."):
            self.family = type(member.family).__name__.removesuffix("_gen")
            self.loc, self.scale = float(member.loc), float(member.scale)
        if member and self.family == "vonmises" and member.family.b == np.inf:
            self.period = self.loc - np.pi * self.scale, self.loc + np.pi * self.scale

    def _event_shape(self) -> tuple[int, ...] | None:
        source = self.source
        if self._on_simplex:
            variables = len(source.alpha) - 1  # the last part is what the others leave
        elif self._kinds & ON_ROWS:
            variables = source.d if "gaussian_kde" in self._kinds else source.dim
        else:
            return () if self.from_scipy and hasattr(source, "support") else None
        return () if variables == 1 else (variables,)

    def _support(self, role: str) -> Domain | None:
        if self._on_simplex:
            return 0, 1
        if not callable(getattr(self.source, "support", None)):
            return None if self.event_shape is None else (-np.inf, np.inf)
        lower, upper = self.source.support()
        if np.ndim(lower) or np.ndim(upper):
            raise ValueError(
                f"The {role} has arrays for parameters. Give it one number for each. For several "
                "variables, use a multivariate distribution such as stats.multivariate_normal."
            )
        if not lower <= upper:
            raise ValueError(f"SciPy does not accept the parameters of the {role}, {self}.")
        return float(lower), float(upper)

    @property
    def log_density(self) -> Callable[..., Any]:
        """The function that gives its log-density, by its own arithmetic."""
        if self._on_simplex:
            return self._log_dirichlet
        if self.from_scipy and self.event_shape is not None:
            return lambda x: np.reshape(self._by_method(self.source, x), len(x))
        return self.source.logpmf if self.discrete else self.source.logpdf

    def formula(self, space: Space) -> Callable[..., Any]:
        """The same for `trace`, if this is one of SciPy's. It need be right only on the space."""
        member, method, ends = self._member, self._method(), (space.lower[0], space.upper[0])
        if self.off_integers:
            raise ProofError(f"The values of {self} are not whole numbers.\n{OTHER_WAYS}")
        if member and member.is_followed(method) and "_ProbabilityDistribution" not in self._kinds:
            return partial(member.log_density, domain=ends, plain=not method.startswith("log"))
        return lambda x: self._by_method(follow(self.source), x)

    def _method(self) -> str:
        """`logpdf` or `logpmf`, unless a subclass has changed the density and not its log."""
        plain, log = ("pmf", "logpmf") if self.discrete else ("pdf", "logpdf")
        for kind in type(getattr(self.source, "dist", self.source)).__mro__:
            own = vars(kind).keys()
            if kind.__module__.startswith("scipy.") or own & {log, f"_{log}"}:
                break
            if own & {plain, f"_{plain}", "evaluate"}:
                return plain
        return log

    def _by_method(self, caller: Any, x: Any) -> Any:
        """`caller` is the distribution or its stand-in. Some take a row for each variable."""
        if self._on_simplex or "gaussian_kde" in self._kinds:
            x = x.reshape(len(x), -1).T
        value = getattr(caller, method := self._method())(x)
        return value if method.startswith("log") else np.log(value)

    def _log_dirichlet(self, x: FloatArray) -> FloatArray:
        """SciPy raises an error off the simplex, and at a pole."""
        parts = np.column_stack([x, 1 - x.reshape(len(x), -1).sum(axis=1)])
        values = np.where((parts < 0).any(axis=1), -np.inf, np.inf)
        proper = ((parts > 0) | (parts == 0) & (self.source.alpha >= 1)).all(axis=1)
        if proper.any():
            values[proper] = self.source.logpdf(parts[proper].T)
        return np.where(np.isnan(parts[:, -1]), np.nan, values)

    @property
    def can_draw(self) -> bool:
        return hasattr(self.source, "rvs") or hasattr(self.source, "sample")

    def draw(self, n: int, rng: np.random.Generator) -> NDArray[Any]:
        """n draws, with shape (n,) or (n, d)."""
        if self.family in GENERATORS:  # the same draws as `rvs`, without its overhead
            x = getattr(rng, GENERATORS[self.family])(n)
            if self.loc or self.scale != 1:
                x *= self.scale
                x += self.loc
            return x
        with np.errstate(all="ignore"):
            if hasattr(self.source, "rvs"):
                x = self.source.rvs(size=n, random_state=rng)
            else:
                x = self.source.sample(n, rng=rng)
        refuse_units_and_masks(x, "A draw from the proposal")
        x = np.asarray(x)
        if n == 1 and x.shape[:1] != (1,):  # SciPy drops the axis of a single draw
            x = x[None]
        if x.shape[:1] != (n,):
            raise ValueError(f"{self}.rvs(size={n}) must give {n} draws, but gave shape {x.shape}.")
        if self._on_simplex:  # the last part is what the others leave
            x = x[:, :-1].reshape(n, *self.event_shape or ())
        is_whole = x.dtype.kind in "iu" or (
            self.discrete and self.from_scipy and not self.off_integers
        )
        return x.astype(np.int64 if is_whole else float, copy=False)

    def mass(self, space: Space) -> float | None:
        """The probability of the space, if this is one of SciPy's and SciPy can say."""
        lowest, highest = self.support or (-np.inf, np.inf)
        if not self.from_scipy:
            return None
        if (space.lower <= lowest).all() and (space.upper >= highest).all():
            return 1.0
        above = getattr(self.source, "sf", None) or getattr(self.source, "ccdf", None)
        if not above:
            return None
        cdf, lower, upper = self.source.cdf, space.lower[0] - self.discrete, space.upper[0]
        return float(cdf(upper) - cdf(lower) if cdf(lower) < 0.5 else above(lower) - above(upper))

    def __str__(self) -> str:
        if not (self.from_scipy and hasattr(self.source, "kwds")):
            return type(self.source).__name__.removesuffix("_frozen").removesuffix("_gen")
        arguments = [show(value) for value in self.source.args]
        arguments += [f"{name}={show(value)}" for name, value in self.source.kwds.items()]
        return f"{self.source.dist.name}({', '.join(arguments)})"
