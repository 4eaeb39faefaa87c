"""SciPy's distributions of one variable, as formulas in any argument that depends on x.

SciPy's public methods check the parameters, standardise x, and hand the elements inside the
support to a hook such as `_logpdf`. A `Member` does the same with `np.where`, and follows the same
hooks. `FAMILIES` has formulas for the few whose hooks will not serve. What is known already is not
recorded, and nothing here imports `scipy.stats` before the user does.
"""

import sys
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rejlib.arrays import Domain
from rejlib.intervals.primitives import line_less_exp, log1p_ratio
from rejlib.intervals.tracing.following import follow
from rejlib.intervals.tracing.recording import Untraceable
from rejlib.intervals.tracing.stand_ins.lookups import step_function
from rejlib.intervals.tracing.tracer import as_tracer, elementwise, is_traced

WHOLE_LINE = (-np.inf, np.inf)
LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2
NO_SKEW = 1.6e-5  # below this, SciPy's pearson3 is the normal
MAX_SKELLAM_TERMS = 1000  # each costs a gammaln; this allows means of about 700
# The hooks of these are not even tried: some would hand the tracer to code that cannot refuse it.
COMPILED = {
    *("genhyperbolic", "irwinhall", "ksone", "kstwo", "kstwobign", "landau", "levy_stable"),
    *("ncf", "nct", "ncx2", "pearson3", "studentized_range", "tukeylambda"),
}
MAX_TABLE = 2000  # values of a pmf: SciPy takes about as long over these as a trace would
BASES = ("rv_continuous", "rv_discrete", "rv_generic")
# The classic family, and its arguments, for each class that has one.
CLASSIC: dict[str, Any] = {
    "Normal": lambda mu=0, sigma=1: ("norm", mu, sigma),
    "StandardNormal": lambda: ("norm",),
    "Uniform": lambda a, b: ("uniform", a, b - a),
    "Logistic": lambda: ("logistic",),
    "Binomial": lambda n, p: ("binom", n, p),
}


def is_always(value: Any, number: float) -> bool:
    """Whether a value is known, and equals the number in every element."""
    if is_traced(value):
        return False
    return bool((value == number).all() if getattr(value, "ndim", 0) else value == number)


def as_floats(value: Any) -> Any:
    """In floats, as SciPy would have it."""
    if not is_traced(value):
        return np.asarray(value, dtype=float)[()]
    return as_tracer(value).astype(float)


def replaced(value: Any, condition: Any, replacement: Any) -> Any:
    """The value, or the replacement where the condition holds."""
    return value if is_always(condition, False) else np.where(condition, replacement, value)


def beyond(x: Any, lower: Any, upper: Any, domain: Domain, closed: bool = True) -> tuple[Any, Any]:
    """Whether x is below a support, and whether it is above, given that it lies in the domain."""
    precedes = np.less if closed else np.less_equal
    below = not is_always(lower <= domain[0], True) and precedes(x, lower)
    above = not is_always(upper >= domain[1], True) and precedes(upper, x)
    return below, above


def clipped(x: Any, lower: Any, upper: Any) -> Any:
    x = x if is_always(lower, -np.inf) else np.maximum(x, lower)
    return x if is_always(upper, np.inf) else np.minimum(x, upper)


def either(a: Any, b: Any) -> Any:
    return b if is_always(a, False) else a if is_always(b, False) else a | b


def is_a(thing: Any, *names: str) -> bool:
    """`isinstance`, for classes of `scipy.stats`, which is too slow to import for the asking."""
    kinds = type(thing).__mro__
    return any(k.__name__ in names and k.__module__.startswith("scipy.stats") for k in kinds)


def _normal(z: Any) -> Any:
    return -(z**2) / 2 - LOG_ROOT_TWO_PI


def _lognormal(z: Any, s: Any) -> Any:
    if is_traced(s):  # it may be vast, and then the two squares below would cancel
        return _normal(np.log(z) / s) - np.log(z) - np.log(s)
    return _normal(np.log(z) / s + s) + (s * s / 2 - np.log(s))  # square completed: no inf - inf


def _extreme_value(z: Any, c: Any) -> Any:
    """With w = log(1 - cz) / c, in a form that has no 0/0 at c = 0."""
    w = -z * elementwise(log1p_ratio, np.maximum(-c * z, -1))
    return elementwise(line_less_exp, 1 - c, w)


def _triangular(z: Any, c: Any) -> Any:
    sides = [run / width for run, width in ((z, c), (1 - z, 1 - c)) if not is_always(width, 0)]
    is_peak = is_traced(c) and z == c  # where a side of no width is 0/0
    return np.log(2 * replaced(reduce(np.minimum, sides), is_peak, 1))


def _skew_student(z: Any, a: Any, b: Any) -> Any:
    angle = 2 * np.arcsinh(z / np.sqrt(a + b))
    powers = (a + 0.5) * special.log_expit(angle) + (b + 0.5) * special.log_expit(-angle)
    return powers + (np.log(4 / np.sqrt(a + b)) - special.betaln(a, b))


def _truncated_normal(z: Any, a: Any, b: Any) -> Any:
    near, far = special.log_ndtr(np.minimum(b, -a)), special.log_ndtr(np.minimum(a, -b))
    return _normal(z) - (near + np.log(-np.expm1(far - near)))


def _truncated_pareto(z: Any, b: Any, c: Any) -> Any:
    return -(b + 1) * np.log(z) + np.log(b / -np.expm1(-b * np.log(c)))


def _pearson(z: Any, skew: Any) -> Any:
    if is_always(abs(skew) < NO_SKEW, True):
        return _normal(z)
    rate = 2 / skew
    shape, gamma = rate**2, rate * (z + rate)
    inside = special.xlogy(shape - 1, np.maximum(gamma, 0)) - gamma
    return np.where(gamma < 0, -np.inf, inside + (np.log(abs(rate)) - special.gammaln(shape)))


def _generalised_inverse_gaussian(z: Any, p: Any, b: Any) -> Any:
    return special.xlogy(p - 1, z) - b * (z + 1 / z - 2) / 2 - np.log(2 * special.kve(p, b))


def _zipfian(k: Any, a: Any, n: Any) -> Any:
    return sys.modules["scipy.stats"].zipfian.logpmf(1, a, n) - a * np.log(k)


def _skellam(k: Any, mu1: Any, mu2: Any) -> Any:
    """A sum over the smaller of the two Poisson counts, until its terms are lost in rounding."""
    if is_traced((mu1, mu2)) or np.ndim(mu1 * mu2):
        raise Untraceable("skellam with means that vary")
    mean = np.sqrt(mu1 * mu2)  # each term is at most a Poisson probability of this mean, squared
    if not (terms := mean + 7 * np.sqrt(mean) + 10) < MAX_SKELLAM_TERMS:
        raise Untraceable("skellam with means as large as these")
    smaller = np.arange(terms)
    weights = smaller * np.log(mu1 * mu2) - special.gammaln(smaller + 1) - (mu1 + mu2)
    total = np.exp(weights - special.gammaln(abs(k)[..., None] + (smaller + 1))).sum(axis=-1)
    return np.log(total) + np.maximum(k, 0) * np.log(mu1) + np.maximum(-k, 0) * np.log(mu2)


# The log-density with loc = 0 and scale = 1, inside the support, under SciPy's names.
FAMILIES: dict[str, Callable[..., Any]] = {
    # SciPy's are slower to set up and to draw from.
    "uniform": lambda z: np.where(np.isnan(z), np.nan, 0.0),
    "cauchy": lambda z: -np.log1p(z**2) - np.log(np.pi),
    "lognorm": _lognormal,
    "triang": _triangular,
    "bernoulli": lambda k, p: np.log(np.where(k > 0.5, p, 1 - p)),
    # SciPy's cancels in the tails.
    "jf_skew_t": _skew_student,
    "genextreme": _extreme_value,
    # SciPy's are compiled, or pick out elements, at least when a parameter is unknown.
    "truncnorm": _truncated_normal,
    "truncpareto": _truncated_pareto,
    "pearson3": _pearson,
    "geninvgauss": _generalised_inverse_gaussian,
    "skellam": _skellam,
    "zipfian": _zipfian,
}
# Likewise the cdf and the sf, where SciPy's are private and compiled.
COUNT_TAILS: dict[tuple[str, str], Callable[..., Any]] = {
    ("binom", "cdf"): lambda k, n, p: special.betaincc(k + 1, n - k, p),
    ("binom", "sf"): lambda k, n, p: special.betainc(k + 1, n - k, p),
    ("nbinom", "cdf"): lambda k, n, p: special.betainc(n, k + 1, p),
    ("nbinom", "sf"): lambda k, n, p: special.betaincc(n, k + 1, p),
    ("nbinom", "logcdf"): lambda k, n, p: np.log(special.betainc(n, k + 1, p)),
}


class Member(NamedTuple):
    """One member of a family, or an array of them."""

    family: Any
    shapes: tuple[Any, ...]
    loc: Any
    scale: Any

    @classmethod
    def of(cls, family: Any, /, *args: Any, **options: Any) -> "Member":
        """The member that ``family(*args, **options)`` would freeze."""
        shapes, loc, scale = family._parse_args(*args, **options)
        return cls(family, tuple(map(_as_shape, shapes)), as_floats(loc), as_floats(scale))

    @classmethod
    def behind(cls, distribution: Any) -> "Member | None":
        """The member that a distribution of either of SciPy's interfaces is, if it is one."""
        family = getattr(distribution, "dist", distribution)
        if hasattr(family, "_parse_args"):
            given = {} if family is distribution else vars(distribution)
            return cls.of(family, *given.get("args", ()), **given.get("kwds", {}))
        return classic_member(type(family), **getattr(family, "_original_parameters", {}))

    @property
    def discrete(self) -> bool:
        return hasattr(self.family, "pmf")

    def is_followed(self, method: str) -> bool:
        """Whether a public method is SciPy's, which this class does the work of."""
        return not defines(self.family, method)

    def log_density(self, x: Any, domain: Domain = WHOLE_LINE, plain: bool = False) -> Any:
        """`logpdf` or `logpmf`, taking a discrete x as whole. With `plain`, the log of `pdf`."""
        closed = self.family._support_mask.__name__ != "_open_support_mask"
        z, below, above = self._standardised(x, domain, closed)
        value = replaced(self._standard_log_density(z, plain), either(below, above), -np.inf)
        log_scale = replaced(np.log(self.scale), self._is_invalid(), np.nan)
        return value if is_always(log_scale, 0) else value - log_scale

    def tail(self, name: str, x: Any) -> Any:
        """`cdf`, `sf`, `logcdf` or `logsf`; or their inverses, `ppf` and `isf`."""
        if name in ("ppf", "isf"):
            value = self._standard(name, x) * self.scale + self.loc
            return replaced(value, either((x < 0) | (x > 1), self._is_invalid()), np.nan)
        z, below, above = self._standardised(x, WHOLE_LINE, closed=self.discrete)
        if self.discrete:  # the last value ends the cdf already
            last = self._placed(self._call("_get_support", *self.shapes)[1])
            above = not is_always(last, np.inf) and x >= last
        ends = np.array([0.0, 1.0] if name.endswith("cdf") else [1.0, 0.0])
        first, last = np.log(ends) if name.startswith("log") else ends
        value = replaced(replaced(self._standard(name, z), below, first), above, last)
        return replaced(value, self._is_invalid(), np.nan)

    def _standardised(self, x: Any, domain: Domain, closed: bool) -> tuple[Any, Any, Any]:
        """(x - loc) / scale, moved into the support; and whether x is below it, or above."""
        a, b = self._call("_get_support", *self.shapes)
        lower, upper = self._placed(a), self._placed(b)
        below, above = beyond(x, lower, upper, domain, closed)
        unit = self.scale
        if is_always(a, 0) and is_always(b, 1) and not is_traced(upper):
            unit = upper - lower  # loc + scale was rounded, and a pole must stay at the very end
        z = x if is_always(self.loc, 0) else x - self.loc
        z = z if is_always(unit, 1) else z / unit

        def limit(end: Any, crossed: Any, none: float) -> Any:
            exact = z is x or is_always(end, 0)  # or else rounding may carry z over the end
            return none if is_traced(end) or (exact and is_always(crossed, False)) else end

        return clipped(z, limit(a, below, -np.inf), limit(b, above, np.inf)), below, above

    def _placed(self, end: Any) -> Any:
        if is_always(abs(end), np.inf) or (is_always(self.scale, 1) and is_always(self.loc, 0)):
            return end  # not rounded, so that an integer can be seen to be at the end
        return self.loc if is_always(end, 0) else end * self.scale + self.loc

    def _is_invalid(self) -> Any:
        if defines(self.family, "_argcheck"):
            checks = [self._call("_argcheck", *self.shapes)]
        else:
            checks = [shape > 0 for shape in self.shapes]
        return reduce(either, map(np.logical_not, [*checks, self.scale > 0]))

    def _standard_log_density(self, z: Any, plain: bool) -> Any:
        name = "pmf" if self.discrete else "pdf"
        if is_scipys(self.family, f"_{name}") and is_scipys(self.family, f"_log{name}"):
            if (table := self._table(z)) is not None:
                return table
            if formula := FAMILIES.get(_author(self.family, f"_{name}")):
                return formula(z, *self.shapes)
        elif plain and defines(self.family, f"_{name}"):  # a subclass's two may not agree
            return np.log(self._standard(name, z))
        return self._standard(f"log{name}", z)

    def _table(self, k: Any) -> Any:
        """The log-pmf by look-up, if it has few values. SciPy may find them as it likes."""
        if not self.discrete or any(is_traced(shape) or np.ndim(shape) for shape in self.shapes):
            return None
        first, last = self.family._get_support(*self.shapes)
        if hasattr(self.family, "xk"):  # from rv_discrete(values=...)
            atoms = self.family.xk
        elif last - first < MAX_TABLE and not self._is_invalid():
            atoms = np.arange(first, last + 1)
        else:
            return None
        if np.any(atoms % 1):
            raise Untraceable("a discrete distribution whose values are not whole numbers")
        logs = np.full(2 * len(atoms) + 1, -np.inf)
        logs[1::2] = (
            np.log(self.family.pk)
            if hasattr(self.family, "xk")
            else self.family._logpmf(*np.broadcast_arrays(atoms, *self.shapes))
        )
        return step_function(k, np.add.outer(atoms, [-0.5, 0.5]).ravel(), logs)

    def _standard(self, name: str, z: Any) -> Any:
        """A method with loc = 0 and scale = 1: by its own hook, or as SciPy does without one."""
        hook = f"_{name}"
        if formula := COUNT_TAILS.get((_author(self.family, hook), name)):
            return formula(np.floor(z), *self.shapes)
        if defines(self.family, hook) and not (self.discrete and name in ("ppf", "isf")):
            return self._at(hook, z)
        if name.startswith("log"):
            return np.log(self._standard(name.removeprefix("log"), z))
        if name == "sf":
            return 1 - self._standard("cdf", z)
        if name == "isf":
            return self._standard("ppf", 1 - z)
        raise Untraceable(f"a {name} that SciPy finds numerically, for want of a formula {hook}")

    def _at(self, hook: str, z: Any) -> Any:
        if is_scipys(self.family, hook):
            if (name := _author(self.family, hook)) in COMPILED:
                raise Untraceable(f"stats.{name}", "compiled")
            return self._call(hook, z, *self.shapes)
        # A subclass may rely on SciPy's handing it flat arrays of one length.
        shape = np.broadcast_shapes(*map(np.shape, (z, *self.shapes)))
        flat = [np.broadcast_to(a, shape).reshape(-1) for a in (z, *self.shapes)]
        return np.broadcast_to(self._call(hook, *flat), flat[0].shape).reshape(shape)

    def _call(self, hook: str, *args: Any) -> Any:
        method = getattr(self.family, hook)
        return (follow(method) if is_traced(args) else method)(*args)


def defines(family: Any, method: str) -> bool:
    """Whether the family has its own version of a method, in place of the generic one."""
    return _author(family, method) not in BASES


def is_scipys(family: Any, method: str) -> bool:
    """Whether SciPy wrote the family's version of a method."""
    return str(getattr(getattr(family, method), "__module__", "")).startswith("scipy.")


def _author(family: Any, method: str) -> str:
    """The name of the family, or of the base class, that the method was written for."""
    owner = getattr(getattr(family, method), "__qualname__", "").partition(".")[0]
    return owner.removesuffix("_gen")


def _as_shape(value: Any) -> Any:
    """Whole numbers stay whole, since a hook may count up to one."""
    whole = not is_traced(value) and np.asarray(value).dtype.kind == "i"
    return np.asarray(value, dtype=int)[()] if whole else as_floats(value)


def classic_member(kind: type, **parameters: Any) -> Member | None:
    """What ``kind(**parameters)`` is in the classic interface, if it is anything there."""
    if kind.__name__ in CLASSIC and kind.__module__.startswith("scipy."):
        name, *arguments = CLASSIC[kind.__name__](**parameters)
        return Member.of(getattr(sys.modules["scipy.stats"], name), *arguments)
    for formula in ("_logpdf_formula", "_pdf_formula", "_logpmf_formula", "_pmf_formula"):
        family = getattr(getattr(kind, formula, None), "__self__", None)
        if is_a(family, "rv_generic"):  # the class came from make_distribution(family)
            return Member.of(family, **parameters)
    return None


def variable_density(variable: Any, x: Any, domain: Domain = WHOLE_LINE) -> Any:
    """Its `logpdf`, or its `logpmf` at a whole x."""
    # A uniform's upper end would be rounded on the way, as a + (b - a).
    if not is_a(variable, "Uniform") and (member := Member.behind(variable)):
        return member.log_density(x, domain)
    if is_a(variable, "Mixture"):
        parts = zip(np.log(variable.weights), variable.components, strict=True)
        return reduce(np.logaddexp, [w + variable_density(part, x, domain) for w, part in parts])
    lower, upper = variable.support()
    outside = either(*beyond(x, lower, upper, domain))
    value = _inside_support(variable, clipped(x, lower, upper) if is_traced(outside) else x)
    return replaced(replaced(value, outside, -np.inf), np.isnan(lower), np.nan)


def _inside_support(variable: Any, x: Any) -> Any:
    given = variable._parameters

    def original(z: Any) -> Any:
        support = variable._dist.support()
        return variable_density(variable._dist, clipped(z, *support), support)  # z was rounded

    if is_a(variable, "ShiftedScaledDistribution"):
        return original((x - given["loc"]) / given["scale"]) - np.log(abs(given["scale"]))
    if is_a(variable, "TruncatedDistribution"):
        return original(x) - np.real(given["logmass"])
    if is_a(variable, "MonotonicTransformedDistribution"):
        return original(variable._h(x)) + variable._logdh(x)
    if is_a(variable, "FoldedDistribution"):
        return np.logaddexp(
            variable_density(variable._dist, x), variable_density(variable._dist, -x)
        )
    if is_a(variable, "TransformedDistribution"):
        raise Untraceable(f"SciPy's {type(variable).__name__}")
    if variable._overrides("_logpdf_formula"):
        return follow(variable._logpdf_formula)(x, **given)
    return np.log(follow(variable._pdf_formula)(x, **given))
