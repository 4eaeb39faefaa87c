"""A log-density on a space: traced if it can be, listed on integers, or else only called.

The density is what the user's function gives for one point alone, and there are three ways to end
up sampling something else. The function may treat a point differently in a batch; a trace of it
may be unfaithful; or it may change after the sampler is made. Each is looked for here.
"""

import copy
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import BoolArray, FloatArray
from rejlib.densities.distributions import Distribution
from rejlib.densities.function import MOST_LISTED, TOLERANCE, Function, beside
from rejlib.errors import OTHER_WAYS, DensityError, ProofError, Unfaithful, show
from rejlib.intervals import Formula, Trace
from rejlib.space import Boxes, Space

RELATIVE_TOLERANCE = 1e-6  # of the log-density itself, which may have been summed in float32
FAINT = 25  # a value this far under the peak, in logs, may be nothing but rounding error
NUDGES = np.array([[-1e-14], [1e-14]])  # of x: more than a function's first steps would round it
LOG_SLIGHT = np.log(1e-7)  # of the heaviest point's mass: a smaller difference is not minded
EARLY = 32  # points of a spread that are compared before those beside the trace's constants
REMEMBERED = 8  # values of an untraced function, by which to tell whether it has changed
BIG_INTEGER = 4096  # Python's exact arithmetic, as in math.factorial, crawls on larger ones
COMPARING_SECONDS = 0.05  # a function that takes longer is compared at fewer points
LOG_RANGE = np.log(1e290)  # a value beyond this, or its reciprocal, may have left float64's range
SAME = 1e-12  # two ways of computing a value may differ by this share of it
OVERFLOWS = (OverflowError, FloatingPointError)


class Spread(NamedTuple):
    """Points at which to compare, in such an order that the first few stand for them all."""

    x: NDArray[Any]
    log_volume: FloatArray  # that each stands for
    is_faint: BoolArray  # whether it is in a box to which the trace gives no mass to speak of

    def chosen(self, which: Any) -> "Spread":
        return Spread(*[field[which] for field in self])

    def beside(self, numbers: list[float], space: Space) -> "Spread":
        """The same, and early on some points that are beside these numbers."""
        if not len(self.x):
            return self
        x = beside(self.x[self.is_faint.argmin()], numbers, space, MOST_LISTED)
        _, log_volume, is_faint = self.chosen(np.full(len(x), self.is_faint.argmin()))
        fields: Any = zip(self, (x, log_volume + LOG_SLIGHT / 2, is_faint), strict=True)
        return Spread(*[np.concatenate([a[:EARLY], b, a[EARLY:]]) for a, b in fields])


@np.errstate(all="ignore")
def as_logs(values: Any, is_log: bool) -> FloatArray:
    return np.asarray(values) if is_log else np.log(values)


@np.errstate(all="ignore")
def differ(a: FloatArray, b: FloatArray) -> BoolArray:
    """Where two log-densities disagree. NaN agrees only with NaN."""
    close = np.abs(a - b) <= TOLERANCE + RELATIVE_TOLERANCE * np.minimum(np.abs(a), np.abs(b))
    return ~(close | (a == b) | np.isnan(a) & np.isnan(b))


class Density(ABC):
    """What a target or a proposal is to the rest of the package. It never changes."""

    def __init__(self, function: Function, is_log: bool, distribution: Distribution | None) -> None:
        self.function, self.space, self.is_log = function, function.space, is_log
        self.distribution = distribution
        self._is_scipys = bool(distribution and distribution.from_scipy)

    @abstractmethod
    def __call__(self, x: NDArray[Any]) -> FloatArray:
        """The log-density at points of the space: NaN where the density is NaN or negative."""

    @abstractmethod
    def confirmed(self, spread: Spread) -> "Density":
        """The density, having been held to its contract at these points."""

    def recheck(self) -> None:  # noqa: B027
        """Raise if it is no longer what was confirmed. A trace or a list has its own copy."""

    def __getstate__(self) -> dict[str, Any]:
        """A lambda does not pickle, and is only needed if it has to be called."""
        return vars(self) if isinstance(self, Opaque) else {**vars(self), "function": None}

    def changed(self, **attributes: Any) -> Self:
        """A copy that differs in these."""
        other = copy.copy(self)
        vars(other).update(attributes, function=self.function)
        return other

    def anywhere(self, x: NDArray[Any]) -> FloatArray:
        """The log-density at any points: it is zero outside its space."""
        if (outside := self.space.excludes(x)) is None:
            return self(x)
        values = np.full(len(x), -np.inf)
        values[~outside] = self(x[~outside])
        return values

    def own_values(self, x: NDArray[Any]) -> FloatArray:
        """What the function itself gives."""
        values = self.function(x)
        self._check_alone(x, values)
        return values

    def share_of(self, x: NDArray[Any], log_envelope: Any) -> FloatArray:
        """The density as a share of the envelope, at any points."""
        log_chance = self.anywhere(x) - log_envelope
        return np.exp(log_chance, out=log_chance)

    def on(self, space: Space) -> "Density":
        """The same function, on another space."""
        return self.changed(space=space)

    def complaint(self, x: Any) -> Exception:
        """The error for a point at which the density is not a density."""
        hint = " If it is a log-density, or its terms overflow, pass the log as logpdf=."
        fault = self._fault(np.asarray(x)[None])
        if fault == "is NaN" and np.isnan(self(self.space.probes())).all():
            hint = " It is NaN wherever it was tried: look for a missing value in the data."
        elif self.is_log:
            hint = ""
        return DensityError(
            f"The density {fault} at x = {show(x)}. Give a domain on which it is a "
            f"density, or make it zero there.{hint}"
        )

    def _fault(self, point: NDArray[Any]) -> str:
        """What is wrong with the density at one point, in a few words."""
        if error := self.function.error_at(point[0]):
            return "overflows" if isinstance(error, OVERFLOWS) else f"raises {error!r}"
        return self._describe(self.function.alone(point)[0])

    def _describe(self, value: float) -> str:
        negative = value <= 0 and not self.is_log  # a zero here is one that underflowed
        return "is negative" if negative else "is infinite" if value == np.inf else "is NaN"

    def _check_alone(self, x: NDArray[Any], values: FloatArray) -> None:
        """Check a batch's highest value, which is where the mass is, and its last."""
        if self._is_scipys or not self.function.convention.batch or len(x) < 2:
            return
        places = np.array([values.argmax(), len(x) - 1])  # argmax finds any NaN too
        alone = self.function.alone(x[places])
        if (alone == values[places]).all():
            return
        logs = as_logs([values[places], alone], self.is_log)
        matters = ~(logs.max(axis=0) < logs[0, 0] - FAINT)
        for i in np.flatnonzero(differ(*logs) & matters)[:1]:
            raise DensityError(
                f"At x = {show(x[places[i]])} the density is {values[places[i]]:.9g} within an "
                f"array but {alone[i]:.9g} alone: its value depends on the other points, or on "
                "chance. Remove any sum, mean or max over x, as a density need not be normalised; "
                "keep the points in order; and give np.vectorize otypes=[float]."
            )


class Traced(Density):
    """A density whose formula is known, so that it can be bounded, and never overflows."""

    careful = False  # whether plain floats lose its digits
    has_parameters = False  # whether some of its axes are given, and not drawn

    def __init__(self, traced: Trace, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.trace, self.log_trace = traced, traced if self.is_log else traced.then(np.log)
        self.formula = Formula(self.log_trace, positive=self.space.is_positive)
        self._jumps = traced.jumps

    def __call__(self, x: NDArray[Any]) -> FloatArray:
        """An integer or a parameter can be just at a jump. Then the function decides."""
        logs = self.formula(x, self.careful)
        if self._jumps and (self.has_parameters or self.space.has_integers):
            own = self.log_trace.replay(x)
            if len(tied := np.flatnonzero(self.trace.tied(x))):
                tied = tied[~self.crawls(x[tied])]
                own[tied] = self._at_ties(x[tied], own[tied])
            if len(odd := np.flatnonzero(differ(own, logs))):
                odd = odd[self.formula.allows(x[odd], own[odd], TOLERANCE)]
                logs[odd] = own[odd]
        return logs

    def own_values(self, x: NDArray[Any]) -> FloatArray:
        """At integers. Wherever an array of them might give something else, it has plain ones."""
        function, traced = self.function, self.trace
        unsure = traced.tied(x) | traced.loses_units(x)
        if function.convention.batch or function.on_arrays is function:
            values = function(x, alone=traced.forked).copy()
            self._check_alone(x, values)
        else:
            values, replayed = function.on_arrays(x).copy(), traced.replay(x)
            unsure |= ~(np.abs(values - replayed) <= SAME * np.abs(replayed))
        if unsure.any():
            values[unsure] = function.to_last_digit(x[unsure], traced)
        return values

    def crawls(self, x: NDArray[Any]) -> BoolArray:
        """Where the function might take very long, as ``math.factorial(10**9)`` does."""
        is_large = (np.abs(self.space.columns(x)[self.space.discrete]) > BIG_INTEGER).any(axis=0)
        return is_large & self.trace.can_crawl & self.trace.strained(x)

    def _at_ties(self, x: NDArray[Any], replayed: FloatArray) -> FloatArray:
        """The function's own logs, where its last digits may not be those of the trace."""
        if self.function:
            logs = as_logs(self.function.to_last_digit(x, self.trace), self.is_log)
            if not differ(logs, replayed).any() or self.function.is_still(self.trace):
                return logs
        raise ProofError(
            f"At x = {show(x[0], 9)} a test in the function hangs on a last digit, which only the "
            "function itself can decide; but it has changed, or this sampler is a pickled copy. "
            "Make the sampler anew where it is used, or give the test a margin, as in a > 1 - 1e-9."
        )

    def confirmed(self, spread: Spread, ours: Density | None = None) -> Density:
        """`ours` is what sampling uses, if that is not quite this."""
        function, ours = self.function, ours or self
        spread = spread.beside(self.trace.numbers, self.space)
        if self.trace.can_crawl and self.trace.uses(np.remainder):
            x = spread.x[~spread.is_faint]
            for i in np.flatnonzero(self.trace.tied(x) & self.crawls(x))[:1]:
                raise Unfaithful(
                    f"At x = {show(x[i])} the function takes a remainder of a number too vast for "
                    f"floats. Up to {MOST_LISTED:,} integers can be listed: give a shorter range.",
                    x[i],
                )
        if self.space.has_integers and not function.convention.batch:
            largest = np.abs(self.space.columns(spread.x)[self.space.discrete]).max(axis=0)
            used = np.where(spread.is_faint, -np.inf, ours(spread.x))
            has_mass = used > used.max(initial=-np.inf) - FAINT
            spread = spread.chosen((largest <= BIG_INTEGER) | has_mass)
        values = function(spread.x, COMPARING_SECONDS, alone=self.trace.forked)
        spread = spread.chosen(slice(len(values)))
        if self._is_scipys:  # whose own tails may be lost
            spread, values = spread.chosen(np.isfinite(values)), values[np.isfinite(values)]
        if not self.trace.forked:
            self._check_alone(spread.x[~spread.is_faint], values[~spread.is_faint])
        self._compare(ours, spread, values)
        return self

    @np.errstate(all="ignore")
    def _compare(self, ours: Density, spread: Spread, values: FloatArray) -> None:
        """Check that the log-density that sampling uses is that of the function's own `values`."""
        actual, space = as_logs(values, self.is_log), self.space
        seen = np.where(actual < np.inf, actual, -np.inf) + spread.log_volume
        heaviest = seen[~spread.is_faint].max(initial=-np.inf)
        matters = ~spread.is_faint | (seen > heaviest + LOG_SLIGHT)
        x, log_volume, _ = spread.chosen(matters)
        values, actual, used = values[matters], actual[matters], ours(x)
        if not len(odd := np.flatnonzero(differ(actual, used))):
            return
        top = (used + log_volume)[used < np.inf].max(initial=-np.inf)
        larger = np.fmax(actual, used)[odd]
        smaller = np.fmax(np.minimum(actual, used), -np.inf)[odd]
        log_error = larger + np.log(np.fmin(-np.expm1(smaller - larger), 1)) + log_volume[odd]
        odd = odd[np.argsort(-log_error)[: np.count_nonzero(log_error > top + LOG_SLIGHT)]]
        odd = odd[~self.knows_better(x[odd], values[odd], used[odd])]
        for nudge in NUDGES * ~space.discrete:  # at a pole or a jump, f hangs on x's last digits
            nudged = space.points((space.columns(x[odd]).T * (1 + nudge)).T)
            odd = odd[~differ(ours(nudged), used[odd])]
        for i in odd[:1]:
            raise _unfaithful(x[i], values[i], used[i] if self.is_log else np.exp(used[i]))

    def knows_better(self, x: NDArray[Any], values: FloatArray, used: FloatArray) -> BoolArray:
        """Where the function's `values` are not to be believed, as ``x**199 * exp(-x)`` overflows.

        That is only granted if the trace too goes wrong when it is replayed in floats.
        """
        goes_wrong = differ(self.log_trace.replay(x), used) | np.isnan(values)  # `math` raises
        is_meant = self.trace.meets_zero(x) & (values < np.inf)  # a -0 is no overflow
        return self.trace.strained(x) & goes_wrong & ~is_meant

    def on(self, space: Space) -> Density:
        formula = Formula(self.log_trace, positive=space.is_positive)
        return self.changed(space=space, formula=formula)

    def _fault(self, point: NDArray[Any]) -> str:
        """Raises if the fault is the trace's alone."""
        (traced,) = self.trace.replay(point)
        if self.function and not self._is_scipys:
            (value,) = self.function.alone(point)
            actual, used = as_logs([value, traced], self.is_log)
            if np.isfinite(actual) and not used < np.inf:
                raise _unfaithful(point[0], value, traced)
        return self._describe(traced)


def _unfaithful(x: Any, value: float, traced_value: float) -> Unfaithful:
    return Unfaithful(
        f"The function gives {value:.9g} at x = {show(x, 9)}, but {traced_value:.9g} when it is "
        "traced. Its value must depend only on x: not on the other points, on the type of x, on "
        f"chance, or on the sign of a zero (which adding 0 or 0j makes positive).\n{OTHER_WAYS}",
        x,
    )


class Listed(Density):
    """On a `box` of integers, the function's own values. The `rest` is left to its trace, if any.

    The trace also stands in for values that overflow. `logs` are those at the points of `columns`.
    """

    def __init__(self, rest: Density, box: Boxes) -> None:
        super().__init__(rest.function, rest.is_log, rest.distribution)
        self.box, self.rest, self.space = box, rest, rest.space
        self._counts = self.space.width(box)[:, 0].astype(int).tolist()
        self.columns = np.indices(self._counts).reshape(self.space.d, -1) + box.lower
        x = self.space.points(self.columns)
        values = rest.own_values(x)
        self.logs = as_logs(values, self.is_log).copy()
        odd = np.flatnonzero(~(np.abs(self.logs) < (np.inf if self.is_log else LOG_RANGE)))
        if isinstance(rest, Traced) and len(odd):
            used = rest(x[odd])
            is_better = rest.knows_better(x[odd], values[odd], used)
            is_better |= np.isnan(values[odd]) & np.isnan(rest.trace.replay(x[odd]))  # 0 * log 0
            self.logs[odd] = np.where(is_better | self._is_scipys, used, self.logs[odd])
        for i in odd[~(self.logs[odd] < np.inf)][:1]:
            raise self.complaint(x[i])

    def __call__(self, x: NDArray[Any]) -> FloatArray:
        offsets = self.space.columns(x) - self.box.lower
        is_listed = ((offsets >= 0) & (offsets < self.space.width(self.box))).all(axis=0)
        logs = self.logs[np.ravel_multi_index(list(offsets.astype(int)), self._counts, "clip")]
        if not is_listed.all():
            logs[~is_listed] = self.rest(x[~is_listed])
        return logs

    @property
    def is_complete(self) -> bool:
        return len(self.logs) == self.space.count

    def confirmed(self, spread: Spread) -> Density:
        if isinstance(self.rest, Traced) and not self.is_complete:
            self.rest.confirmed(spread, self)
        return self

    def on(self, space: Space) -> Density:
        return self.rest.on(space)


class Opaque(Density):
    """A density that can only be called. Each batch, and each call of `sample`, checks it again."""

    bulk: Boxes | None = None  # outside it, a value that is no density is taken for overflow: 0
    remembered: tuple[NDArray[Any], FloatArray] | None = None

    def __init__(self, function: Function, *arguments: Any) -> None:
        super().__init__(function, *arguments)
        if (space := self.space).has_integers and not function.convention.batch:
            ends = np.abs([space.lower, space.upper])
            furthest = BIG_INTEGER + np.where(ends < np.inf, ends, 0).max(axis=0)
            self.space = replace(space, furthest=np.where(space.discrete, furthest, space.furthest))

    def __call__(self, x: NDArray[Any]) -> FloatArray:
        logs = as_logs(self.own_values(x), self.is_log)
        if self.bulk and not logs.max(initial=0) < np.inf:
            columns = self.space.columns(x)
            far = ((columns < self.bulk.lower) | (columns > self.bulk.upper)).any(axis=0)
            return np.where(far & ~(logs < np.inf), -np.inf, logs)
        return logs

    def share_of(self, x: NDArray[Any], log_envelope: Any) -> FloatArray:
        if not self.is_log and self.space.excludes(x) is None:  # spare a log and an exp
            chance = self.own_values(x) * np.exp(-log_envelope)
            if chance.min(initial=0) >= 0:
                return chance
        return super().share_of(x, log_envelope)

    def confirmed(self, spread: Spread) -> Density:
        x = spread.x[~spread.is_faint][: 4 * REMEMBERED]
        x = x[np.argsort(-self.own_values(x))[:REMEMBERED]]
        return self.changed(remembered=(x, self.own_values(x)))

    def recheck(self) -> None:
        if not self.remembered:
            return
        x, values = self.remembered
        if ((now := self.function(x)) == values).all():
            return
        for i in np.flatnonzero(differ(*as_logs([now, values], self.is_log)))[:1]:
            raise ValueError(
                f"The density has changed since the sampler was made: at x = {show(x[i])} it was "
                f"{values[i]:.9g} and is now {now[i]:.9g}. Make a new sampler. A lambda made in a "
                "loop sees the loop's last value, unless it keeps its own: `lambda x, kT=kT: ...`."
            )

    def overflows_at(self, x: Any) -> bool:
        return isinstance(self.function.error_at(x), OVERFLOWS)
