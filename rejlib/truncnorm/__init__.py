"""The normal distribution cut to an interval, with the bounds in the data's units.

Every interval is first put in one standard form (`parameters`), measured from its most likely
point, so that a far tail is no harder than the peak. Each of the `methods` works in that form. The
default first tries something quicker (`shortcuts`). See the book's part on the truncated normal.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rejlib.arrays import FloatArray, Seed, Size, as_count, as_generator
from rejlib.loop import CHUNK
from rejlib.truncnorm import methods
from rejlib.truncnorm.parameters import Method, Parameters, Values, at, checked, standardise
from rejlib.truncnorm.shortcuts import ALL, first_try

__all__ = ["measured_acceptance", "truncated_normal", "truncated_normal_acceptance"]

STRETCH = 2 * CHUNK  # elements at a time: long, because each stretch ends in a few short rounds
WORTH_AN_ENVELOPE = 300_000  # draws from one interval that repay the automatic envelope's set-up


@np.errstate(all="ignore")  # infinite bounds and far tails overflow by design
def truncated_normal(
    lower: ArrayLike,
    upper: ArrayLike,
    loc: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    size: Size = None,
    *,
    method: Method = "auto",
    rng: Seed = None,
) -> float | FloatArray:
    """Exact draws from a normal distribution cut to the interval [lower, upper].

    The four parameters broadcast, so each element can have its own interval and mean.

    Parameters
    ----------
    lower, upper
        The bounds, in the data's units (SciPy's ``truncnorm`` takes standard deviations). Use
        ``-np.inf`` or ``np.inf`` for no bound.
    loc, scale
        The mean and standard deviation of the normal before it is cut.
    size
        The shape of the result. By default, one draw for each element of the parameters.
    method
        ``"auto"``
            Right for every input. Each element has one quick try: from a table of strips after
            Chopin (2011), or by inversion in a call of under 2,000 draws. ``"exponential"``
            serves those that it misses, far tails, narrow intervals and single draws. With scalar
            parameters of ordinary size, 300,000 draws or more go to ``"piecewise"``.
        ``"exponential"``
            Robert's (1995) shifted exponential, cut at the far bound. If the interval holds
            `loc`, one falls away on each side of it. It always keeps at least 60%.
        ``"piecewise"``
            The automatic envelope of `Sampler`, for up to 256 distinct sets of parameters.
        ``"naive"``
            Normal proposals, kept if they land between the bounds.
        ``"box"``
            Uniform proposals under the density's maximum. The bounds must be finite.
        ``"inverse"``
            No rejection: the survival function, inverted on the log scale. It reaches about
            3,000 standard deviations from `loc`, and widths down to about 1e-7 of one.
    rng
        A seed or a ``numpy.random.Generator``.

    Returns
    -------
    float or ndarray
        Independent draws, finite and within the bounds. A float if the parameters are scalars and
        `size` is None.

    Raises
    ------
    ValueError
        For ``lower > upper``, ``scale <= 0``, NaN, an infinite `loc` or `scale`, or shapes that do
        not broadcast; or if the named method does not apply. It names the first bad element.
    BudgetError
        Before drawing, if ``"naive"`` or ``"box"`` would keep under one candidate in a million,
        or need more than a billion beyond 100 a draw.

    Examples
    --------
    >>> import numpy as np, rejlib
    >>> x = rejlib.truncated_normal(100, np.inf, size=100_000, rng=0)
    >>> print(f"{x.mean():.3f}")
    100.010

    One draw for each mean, as in a Gibbs step:

    >>> import numpy as np, rejlib
    >>> means = np.array([-40.0, 0.0, 3.0])
    >>> rejlib.truncated_normal(0, np.inf, loc=means, rng=0) > 0
    array([ True,  True,  True])
    """
    given, shape = checked((lower, upper, loc, scale), method, size)
    generator = as_generator(rng)
    draws = math.prod(shape)
    if draws == 0:
        return np.empty(shape)
    if method in ("naive", "box"):
        methods.check_cost(given, method, draws)
    elif method == "inverse":
        methods.check_precision(given)

    wants_envelope = method == "piecewise" or (method == "auto" and draws >= WORTH_AN_ENVELOPE)
    if wants_envelope and (sampler := methods.sampler_in_data_units(given)):
        out = sampler.sample(shape, rng=generator)
    elif method == "piecewise":
        out = methods.piecewise(given, generator, shape)
    elif not shape:
        out = methods.draws_by(method, given, generator, None)
    else:
        out = np.empty(shape)
        for place, part in chunks(out, given):
            missed = first_try(part, generator, place) if method == "auto" else ALL
            if count := place[missed].size:
                place[missed] = methods.draws_by(method, at(part, missed), generator, count)
    return float(out) if size is None and not shape else np.asarray(out)


def chunks(out: FloatArray, given: Parameters) -> Iterator[tuple[Values, Parameters]]:
    """Flat, writable stretches of `out`, each with its share of the parameters."""
    if out.ndim == 1 and out.size <= STRETCH and {c.shape for c in given} <= {(), out.shape}:
        yield out, given  # a Gibbs step, which would notice the cost of an iterator
        return
    flags: Any = ["external_loop", "buffered"]
    access: Any = [["readwrite"]] + [["readonly"]] * len(given)
    with np.nditer([out, *given], flags, access, order="C", buffersize=STRETCH) as walk:
        for place, *shares in walk:
            columns = [s if c.ndim else c for s, c in zip(shares, given, strict=True)]
            yield place, Parameters(*columns)


@np.errstate(all="ignore")
def truncated_normal_acceptance(
    lower: ArrayLike,
    upper: ArrayLike,
    loc: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    *,
    method: Method,
) -> float | FloatArray:
    """The exact fraction of candidates that a method of `truncated_normal` keeps.

    Parameters
    ----------
    lower, upper, loc, scale
        As for `truncated_normal`. They broadcast.
    method
        As for `truncated_normal`. ``"inverse"`` rejects nothing and has rate 1, and ``"box"`` on
        an infinite interval has rate 0. For ``"auto"`` the rate is that of ``"exponential"``,
        which it falls back on.

    Returns
    -------
    float or ndarray
        A rate for each element of the broadcast parameters.

    Examples
    --------
    >>> import rejlib
    >>> for method in ("naive", "box", "exponential"):
    ...     print(f"{rejlib.truncated_normal_acceptance(2.5, 14.3, method=method):.2%}")
    0.62%
    3.00%
    94.97%
    """
    rate = methods.exact_rate(checked((lower, upper, loc, scale), method)[0], method)
    return rate if rate.ndim else float(rate)


@np.errstate(all="ignore")
def measured_acceptance(
    lower: float,
    upper: float,
    loc: float = 0.0,
    scale: float = 1.0,
    *,
    method: Method,
    candidates: int = 1_000_000,
    rng: Seed = None,
) -> float:
    """The fraction of candidates that a method of `truncated_normal` keeps in a trial run.

    Parameters
    ----------
    lower, upper, loc, scale, method, rng
        As for `truncated_normal_acceptance` and `truncated_normal`, for one interval.
    candidates
        How many candidates to try.

    Examples
    --------
    >>> from rejlib.truncnorm import measured_acceptance
    >>> round(measured_acceptance(2.5, 14.3, method="box", rng=0), 2)
    0.03
    """
    given, shape = checked((lower, upper, loc, scale), method)
    count = as_count(candidates, "candidates")
    if shape or not count:
        raise ValueError("A measurement needs scalar parameters and at least one candidate.")
    form, generator = standardise(given)[2], as_generator(rng)
    if method == "piecewise":
        return next(methods.samplers(form))[1].trials(count, rng=generator).acceptance_rate
    if method == "inverse":
        methods.check_precision(given)
    batches = (min(CHUNK, count - start) for start in range(0, count, CHUNK))
    return float(sum(methods.attempt(method, form, generator, n)[1].sum() for n in batches) / count)
