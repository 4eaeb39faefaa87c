"""The sampler: a target, an envelope over it, and one accept test."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rejlib.arrays import (
    Domain,
    FloatArray,
    Seed,
    Size,
    as_count,
    as_generator,
    as_shape,
    from_log,
    refuse_units_and_masks,
)
from rejlib.bounds.cells import REPORT
from rejlib.bounds.choice import encloser_for, listed, refuse_many_variables
from rejlib.bounds.gaps import Gap
from rejlib.bounds.pairs import Pair
from rejlib.densities.arguments import Source, as_source, as_target, target_space
from rejlib.densities.density import Listed
from rejlib.densities.parameters import Parameters
from rejlib.envelopes.automatic import AutomaticEnvelope, ListEnvelope
from rejlib.envelopes.conditional import ConditionalEnvelope
from rejlib.envelopes.envelope import Envelope
from rejlib.envelopes.scaled import ScaledEnvelope
from rejlib.errors import RejectionError, Unfaithful
from rejlib.loop import Budget, Trials

if TYPE_CHECKING:
    from rejlib.checking import Verdict


class Sampler:
    """Exact draws from a density, by rejection under an envelope.

    With no proposal, an envelope is built and proved. With a proposal, the constant c is found
    and proved. With both, c is checked. A sampler holds no random state. It can be pickled,
    unless it has to call a function that cannot, as ``prove=False`` does with a lambda.

    Parameters
    ----------
    pdf
        The target: a function, which need not be normalised, or a SciPy distribution. The function
        may take one point or an array of them; in d variables, also d arguments.
    domain
        ``(lower, upper)``, or a list of such pairs with one for each variable. None is an open
        end. By default it is a distribution's own support; for a function, the whole line, or the
        proposal's support if that cuts nothing off.
    logpdf
        The log of the target, in place of `pdf`.
    discrete
        True to draw integers, with both ends of the domain included; or one flag for each
        variable. A discrete distribution or proposal says so itself.
    given
        Parameters that change from draw to draw, as a dict of each one's name and finite range.
        The function, and a `domain` that is a function, get by keyword those that they name. The
        envelope is proved for every value, and the methods then take the values as ``given=``.
    proposal
        A SciPy distribution, or any object with ``rvs(size, random_state)`` and ``logpdf(x)``.
    c, log_c
        A constant with f(x) ≤ c·g(x), or its log.
    prove
        If False, estimate the bound by search. That works on any function, and loses any peak
        that is narrower than the resolution shown in the ``repr``.
    allow_bias
        If True, do not check the given c. This is for showing what a broken bound does.
    pieces
        Make the automatic envelope of only about this many steps. It is slower, still exact, and
        easier to see in a picture.
    progress
        If True, show a progress bar while the bound is worked out.

    Raises
    ------
    BoundError
        If c is too small, no envelope exists, or the proposal would cut the target short.
    ProofError
        If no bound could be proved. The message gives the ways out.

    Examples
    --------
    >>> import numpy as np
    >>> import rejlib
    >>> from scipy import stats
    >>> planck = rejlib.Sampler(lambda x: x**3 / np.expm1(x), domain=(0, np.inf))
    >>> print(f"{planck.sample(1_000_000, rng=0).mean():.1f}")
    3.8
    >>> rejlib.Sampler(lambda x, y: x + y, domain=[(0, 1), (0, 1)]).sample(1000).shape
    (1000, 2)
    >>> angle = rejlib.Sampler(lambda x, k: np.exp(k * np.cos(x)), (-3, 3), given={"k": (0, 50)})
    >>> angle.sample(given={"k": [0.5, 2, 40]}).shape
    (3,)
    >>> rejlib.Sampler(stats.halfnorm(), proposal=stats.expon())
    <Sampler on (0, inf): proposal expon(), c = 1.31549 (proved), accepts 76.0%>
    """

    def __init__(
        self,
        pdf: Any = None,
        domain: Any = None,
        *,
        logpdf: Any = None,
        discrete: Any = None,
        given: Any = None,
        proposal: Any = None,
        c: float | None = None,
        log_c: float | None = None,
        prove: bool = True,
        allow_bias: bool = False,
        pieces: int | None = None,
        progress: bool = False,
    ) -> None:
        log_c = _log_constant(c, log_c)
        if log_c is not None and proposal is None:
            raise TypeError("c scales a proposal: give proposal= too, or leave c out.")
        if allow_bias and log_c is None:
            raise TypeError("allow_bias=True turns off the check on your own c: give c= too.")
        if pieces is not None and proposal is not None:
            raise TypeError("pieces is for the automatic envelope: leave out proposal=.")
        if given is not None and (proposal is not None or not prove or pieces is not None):
            raise TypeError("given= builds its own envelope: leave out proposal, prove and pieces.")
        pieces = None if pieces is None else as_count(pieces, "pieces", least=1)

        source, self.proposal = as_source(pdf, logpdf), proposal
        self._given_c = None if c is None else float(c)
        self._allow_bias = allow_bias
        self._first: Envelope
        with np.errstate(all="ignore"), _counting_boxes() if progress else nullcontext():
            if given is not None:
                parameters = Parameters(given, source, domain, discrete)
                self._first = ConditionalEnvelope(parameters)
            elif proposal is None:
                self._first = _automatic(source, domain, discrete, prove, pieces)
            else:
                pair = partial(Pair, source, domain, discrete, proposal, must_bound=log_c is None)
                try:
                    self._first = ScaledEnvelope(pair(prove), log_c, allow_bias)
                except Unfaithful:
                    if log_c is None:
                        raise
                    # A c that is given needs no trace: the function itself can be called.
                    self._first = ScaledEnvelope(pair(False), log_c, allow_bias)
        self._space = self._first.space

    def sample(
        self,
        size: Size = None,
        *,
        given: Any = None,
        rng: Seed = None,
        max_proposals: int | None = None,
        progress: bool = False,
    ) -> Any:
        """Independent draws from the target.

        Parameters
        ----------
        size
            How many, or their shape, as in NumPy. The default is a single draw.
        given
            The value of each parameter. Arrays broadcast against each other and against `size`.
        rng
            A seed or a `numpy.random.Generator`.
        max_proposals
            The most candidates to try. By default there is no limit, but a rate under one in a
            million after ten million candidates is given up as hopeless.
        progress
            If True, show a progress bar.

        Returns
        -------
        numpy.ndarray
            Of shape `size`, followed by d for a target of d variables. Its type is int64 if every
            variable is discrete.

        Raises
        ------
        BoundError
            If a candidate shows that the envelope is too low.
        BudgetError
            If the candidates run out.
        """
        (envelope, shape), generator = self._at(self._first, given, size), as_generator(rng)
        if math.prod(shape) > envelope.suits:
            envelope = envelope.finest
        if max_proposals is not None:
            max_proposals = as_count(max_proposals, "max_proposals")
        if shape in ((), (1,)) and max_proposals is None and not progress:
            draws = np.array([envelope.one(generator)]) if shape else envelope.one(generator)
        else:
            event_shape = self._space.event_shape
            draws = np.empty(shape + event_shape, envelope.dtype)
            rows = draws.reshape(-1, *event_shape)
            budget = Budget(envelope.remedy, max_proposals, patience=envelope.patience)
            if progress:
                with _bar(len(rows), " draws") as bar:
                    budget.report = bar.update
                    envelope.fill(rows, generator, budget)
            else:  # even a bar that does nothing would slow a small call
                envelope.fill(rows, generator, budget)
            draws = draws[()]
        envelope.recheck()
        return draws

    def trials(self, n: int, *, given: Any = None, rng: Seed = None) -> Trials:
        """Throw exactly n darts, and return the record of them all.

        With a proposal, it draws all n candidates and then n values of ``rng.random``, so it
        agrees draw for draw with the method written by hand.

        Parameters
        ----------
        n
            How many darts to throw, kept or not.
        given
            As for `sample`.
        rng
            A seed or a `numpy.random.Generator`.

        Returns
        -------
        Trials
            Where each dart landed, how high, and whether it was kept.
        """
        envelope, (n,) = self._at(self._envelope, given, as_count(n, "n"))
        record = envelope.trials(n, as_generator(rng))
        self._envelope.recheck()
        return record

    def check(self, draws: ArrayLike, *, given: Any = None) -> "Verdict":
        """Test whether draws of your own are independent draws from the target.

        They are compared with three times as many of this sampler's, from a fixed seed. The tests
        look for draws outside the support, too few or too many in a range or a box, a missing
        tail, values that repeat, and dependence on the order. A right sampler fails less than once
        in a million. A pass is not a proof: 100,000 draws show a fault that moves 2% of the mass,
        but often not one that moves 0.1%.

        Parameters
        ----------
        draws
            At least 20, in the order in which they were drawn, with shape ``(n,)``; in d
            variables, ``(n, d)``. Allowance is made for the rounding of float32.
        given
            The values at which they were drawn. If those differ, the order is not tested.

        Returns
        -------
        Verdict
            It prints what is wrong, and where. Its ``p_value`` allows for the number of tests,
            and ``passed`` is True if that is over one in a million.

        Examples
        --------
        >>> import numpy as np
        >>> import rejlib
        >>> z = np.random.default_rng(0).normal(size=100_000)
        >>> normal = rejlib.Sampler(lambda x: np.exp(-x * x / 2))
        >>> normal.check(z).passed
        True
        >>> normal.check(z[z < 3])
        Failed: these are not independent draws from the target.
        - No draws in the tail x > 2.9...: 0, where about 1... were expected.
        ...
        """
        from rejlib.checking import check  # it loads scipy.stats

        if self._allow_bias:
            raise ValueError("check needs exact draws to compare with: leave out allow_bias and c.")
        refuse_units_and_masks(draws, "draws")
        self._first.at(given, ())  # refuses bad values
        return check(draws, given, self.sample, self.log_target, self._space.event_shape)

    def log_target(self, x: ArrayLike, *, given: Any = None) -> FloatArray:
        """The log of the target at x, free of overflow; -inf outside the domain."""
        return self._at_points("log_target", x, given)

    def log_envelope(self, x: ArrayLike, *, given: Any = None) -> FloatArray:
        """The log of the envelope at x."""
        return self._at_points("log_envelope", x, given)

    def log_squeeze(self, x: ArrayLike, *, given: Any = None) -> FloatArray:
        """The log of the squeeze at x; -inf where there is none."""
        return self._at_points("log_squeeze", x, given)

    @property
    def domain(self) -> Domain | list[Domain]:
        """The range that the target is restricted to; in several variables, one for each."""
        return self._first.domain

    @property
    def proven(self) -> bool:
        """Whether interval arithmetic proved that the envelope is above the target."""
        return bool(self._first.proven)

    @property
    def acceptance_rate(self) -> float | None:
        """The predicted share of candidates kept; None if the target's mass is not known.

        With parameters, it is the least share that is proved for any value.
        """
        return self._envelope.acceptance_rate

    @property
    def log_c(self) -> float | None:
        """The log of the constant; None for an automatic envelope."""
        return self._first.log_c

    @property
    def c(self) -> float | None:
        """The constant, as given or found; None for an automatic envelope."""
        return None if self.log_c is None else self._given_c or from_log(self.log_c)

    @property
    def log_mass(self) -> tuple[float, float] | None:
        """Proved bounds on the log of the target's mass, gaps apart; None if there are none."""
        return self._envelope.log_mass

    @property
    def mass(self) -> tuple[float, float] | None:
        """Proved bounds on the target's mass, from a proved automatic envelope; otherwise None.

        They are rounded outward, so they still hold if the mass is outside the range of floats.
        """
        if self.log_mass is None:
            return None
        least, most = map(from_log, self.log_mass)
        return math.nextafter(least, 0), math.nextafter(most, math.inf)

    @property
    def log_envelope_mass(self) -> float:
        """The log of `envelope_mass`, which is still usable when that overflows or underflows."""
        return self._envelope.log_area

    @property
    def envelope_mass(self) -> float:
        """The area under the envelope, which `trials` throws at. With a proposal it is c."""
        return self.c or from_log(self.log_envelope_mass)

    @property
    def gaps(self) -> list[Gap]:
        """The places that an automatic envelope leaves out, as ``(lower, upper, mass)``.

        `mass` is an estimate of the share of the target that is there.
        """
        return list(self._envelope.gaps)

    @property
    def edges(self) -> FloatArray | None:
        """Where the steps of an automatic envelope meet; otherwise None.

        In d variables, the range of each box on each axis, with shape ``(boxes, d, 2)``.
        """
        return self._envelope.edges

    @property
    def _envelope(self) -> Envelope:
        return self._first.finest

    def _at(self, envelope: Envelope, given: Any, size: Size) -> tuple[Envelope, tuple[int, ...]]:
        """The envelope for these values, and the shape of the draws."""
        envelope, shape = envelope.at(given, wanted := as_shape(size))
        if shape != wanted and size is not None:
            raise ValueError(f"The values in given= ask for {shape} draws, not {wanted}.")
        return envelope, shape

    def _at_points(self, curve: str, x: ArrayLike, given: Any) -> FloatArray:
        refuse_units_and_masks(x, "x")
        points, event_shape = np.asarray(x, dtype=float), self._space.event_shape
        shape = points.shape[: points.ndim - len(event_shape)]
        if points.shape != shape + event_shape:
            raise ValueError(f"Each point must have shape {event_shape}, but x has {points.shape}.")
        envelope, shape = self._envelope.at(given, shape)
        points = np.broadcast_to(points, shape + event_shape).reshape(-1, *event_shape)
        return getattr(envelope, curve)(points).reshape(shape)[()].copy()

    def __repr__(self) -> str:
        return f"<Sampler {self._envelope!r}>"


def _automatic(
    source: Source, domain: Any, discrete: Any, prove: bool, pieces: int | None
) -> Envelope:
    space = target_space(source, domain, discrete)
    refuse_many_variables(space)
    target = as_target(source, space, discrete, "always" if prove else "never")
    target = listed(target) if prove else target
    if (
        isinstance(target, Listed)
        and target.is_complete
        and target.logs.max() > -np.inf
        and not pieces
    ):
        return ListEnvelope(target)
    try:
        encloser = encloser_for(target, prove=prove, level=bool(pieces))
        return AutomaticEnvelope(encloser, pieces)
    except (RejectionError, ValueError) as error:
        if not prove:
            with suppress(RejectionError, ValueError):
                _automatic(source, domain, discrete, True, pieces)
                error.args = (
                    f"The search failed, but a proof works: leave out prove=False.\n({error})",
                )
        raise


def _bar(total: int | None, unit: str) -> Any:
    from tqdm.auto import tqdm

    return tqdm(total=total, unit=unit, unit_scale=True)


@contextmanager
def _counting_boxes() -> Iterator[None]:
    with _bar(None, " boxes") as bar:
        token = REPORT.set(bar.update)
        try:
            yield
        finally:
            REPORT.reset(token)


def _log_constant(c: Any, log_c: Any) -> float | None:
    refuse_units_and_masks([c, log_c], "c")
    if c is not None and log_c is not None:
        raise TypeError("Give c or log_c, not both.")
    if c is not None and not 0 < float(c) < np.inf:
        raise ValueError(f"c must be positive and finite, not {c}. For a huge c, give log_c.")
    if log_c is not None and not np.isfinite(float(log_c)):
        raise ValueError(f"log_c must be finite, not {log_c}.")
    return float(np.log(float(c))) if c is not None else None if log_c is None else float(log_c)
