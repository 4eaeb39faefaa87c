"""A target and a proposal on one space, and the errors that say why a constant will not do."""

from dataclasses import replace
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import FloatArray
from rejlib.bounds.cells import MAX_VARIABLES, Cells
from rejlib.bounds.choice import can_prove, listed, refuse_many_variables
from rejlib.bounds.spread import shuffled, spread_over
from rejlib.densities.arguments import Source, Tracing, as_density, as_target, target_space
from rejlib.densities.density import Density, Opaque, Spread
from rejlib.densities.proposal import Proposal
from rejlib.errors import BoundError, show
from rejlib.space import Space

ROUNDING = 1e-7  # a given c may be short by this fraction, as a float32 can be
LARGEST_LOG = 700  # of a number that can be shown as it is
NEARBY = 1 - 1e-12 * np.arange(16) ** 4  # factors that move a point by a few floats, or a few more
NOISE = 0.1  # a log-ratio that changes by this much between them is rounding error
REMEDIES = {
    "missed": "with a wider support, or restrict the target with domain=",
    "tail": "with a heavier tail, such as a t or a Cauchy distribution",
    "pole": "that does not vanish there faster than the target, or has as strong a pole",
}


class Pair:
    """The densities f and g, and the `proposal` that g belongs to.

    With `must_bound`, c is to be found, so a proof that is wanted cannot be done without.

    Attributes
    ----------
    can_box
        Whether f/g can be bounded on boxes, by proof or by search.
    outline
        A box that holds the proposal's support; None if none is known.
    is_cut
        Whether the target has no domain but the proposal's support.
    has_domain
        Whether the target's space is exactly what is sampled. If not, the draws define that: it is
        cut to a proposal that ends somewhere, and does not say where.
    """

    def __init__(
        self, source: Source, domain: Any, discrete: Any, given: Any, prove: bool, must_bound: bool
    ) -> None:
        self.proposal = proposal = Proposal(given, discrete)
        if must_bound:
            refuse_many_variables(proposal.space)
        self.can_box = proposal.fills_boxes and proposal.space.d <= MAX_VARIABLES
        self.prove = prove and self.can_box
        tracing: Tracing = "never" if not self.prove else "always" if must_bound else "if possible"

        self.is_cut = domain is None and not (source.distribution and source.distribution.support)
        space = proposal.box if self.is_cut and proposal.box else self._space(source, domain)
        reach = proposal.box or proposal.space  # g is wanted wherever f is, and on its own support
        lower, upper = np.minimum(space.lower, reach.lower), np.maximum(space.upper, reach.upper)
        reach = replace(reach, lower=lower, upper=upper)
        self.g = as_density(Source(proposal, is_log=True), reach, tracing, proposal.probes)
        probes = proposal.probes if self.is_cut or not proposal.fills_boxes else None
        self.f = as_target(source, space, discrete, tracing, probes)

        self.outline = proposal.box or (proposal.outline(self.g) if self.can_box else None)
        is_endless = self.outline and np.isinf([self.outline.lower, self.outline.upper]).all()
        self.has_domain = bool(proposal.box or is_endless or not self.is_cut)
        if self.prove and self.has_domain:
            self.f = listed(self.f)

    def _space(self, source: Source, domain: Any) -> Space:
        """The target's own, which must suit the proposal."""
        proposal, target = self.proposal, source.distribution
        is_discrete = proposal.discrete or proposal.space.has_integers
        if target and target.from_scipy and target.discrete != is_discrete:
            raise ValueError(
                f"Of the target {target} and the proposal {proposal}, one is discrete and the "
                "other continuous, so no c exists. Choose a proposal of the target's kind."
            )
        flags = proposal.space.discrete  # as one, if they agree: the domain may have more or fewer
        discrete = flags if flags.any() != flags.all() else flags[0]
        space = target_space(source, domain, discrete, proposal.space.event_shape)
        if space.d != proposal.space.d:
            raise ValueError("The target and the proposal have different numbers of variables.")
        if proposal.period and max(-space.lower[0], space.upper[0]) > np.pi:
            raise BoundError(
                f"No c exists: the proposal misses part of the target. {proposal} draws only from "
                "-π to π. Give that domain, or leave the proposal out.",
                space.lower[0] if space.lower[0] < -np.pi else space.upper[0],
            )
        return replace(space, event_shape=proposal.space.event_shape)

    def log_ratio(self, x: NDArray[Any]) -> FloatArray:
        return self.f.anywhere(x) - self.g.anywhere(x)

    def confirm(self, cells: Cells | None = None, bounded: Density | None = None) -> None:
        """Hold f and g to their contract, on some draws; and on the boxes where f was `bounded`."""
        x, f, space = self.proposal.pilot, bounded or self.f, self.f.space
        draws = Spread(x, -self.g(x) - np.log(len(x)), np.zeros(len(x), bool))
        spread = draws.chosen(np.isfinite(draws.log_volume))
        if cells:
            spread = shuffled(spread, spread_over(cells, space))
        outside = space.excludes(spread.x)
        self.g = self.g.confirmed(spread.chosen(~spread.is_faint))
        self.f = f.confirmed(spread if outside is None else spread.chosen(~outside))


def too_small(
    pair: Pair, log_c: float, x: Any, log_ratio: float, is_peak: bool = False, is_given: bool = True
) -> BoundError:
    """The error for a point where f(x) > c·g(x)."""
    if log_ratio == np.inf:
        is_drawn = pair.g.anywhere(np.array([x]))[0] > -np.inf
        return no_bound(pair, "pole" if is_drawn else "missed", x, log_ratio)
    if noise := _noise(pair, x, log_ratio):
        return noise
    # Enough digits to tell the two apart.
    digits = int(np.clip(2 - np.log10(log_ratio - log_c), 6, 12))
    needed = show_constant(log_ratio - ROUNDING / 10, digits, round_up=True).replace("=", ">=")
    if pair.f.is_log and not pair.f.distribution and needed.startswith("c"):
        needed += f" (log_c >= {_rounded_up(log_ratio):.15g})"
    caveat = "" if is_peak else " (the largest ratio may be higher)"
    can_find = is_given and can_prove(pair.can_box, pair.f, pair.g)
    alternative = ", or leave c out and it will be found" if can_find else ""
    return BoundError(
        f"{show_constant(log_c, digits)} is too small: {_ratio(log_ratio, digits)} at "
        f"x = {show(x, 5)}, so the draws would be biased.\nUse {needed}{caveat}{alternative}.",
        x,
    )


def no_bound(pair: Pair, cause: str, x: Any, log_ratio: float) -> BoundError:
    """The error for a ratio that no constant can bound."""
    x = pair.f.space.points(np.reshape(x, (-1, 1)))[0] if pair.proposal.fills_boxes else x
    if cause != "missed" and (noise := _noise(pair, x, log_ratio)):
        return noise
    place = show(x) if np.ndim(x) or len(show(x)) > 5 else str(x)  # 0.999999999 must not read as 1
    if cause == "missed":
        evidence = f"the proposal misses part of the target. At x = {place}, g is zero and f is not"
    else:
        evidence = f"{_ratio(log_ratio, 3)} at x = {place}, and it goes on climbing without limit"
    automatic = "\nOr leave the proposal out, and an envelope will be built." * can_prove(
        pair.can_box, pair.f
    )
    return BoundError(
        f"No c exists: {evidence}.\nChoose a proposal {REMEDIES[cause]}.{automatic}", x
    )


def _noise(pair: Pair, x: Any, log_ratio: float) -> BoundError | None:
    """The error for a large ratio that is only the rounding error of an untraced function."""
    if not isinstance(pair.f, Opaque) or not pair.proposal.fills_boxes:
        return None
    near = np.multiply.outer(NEARBY, x).astype(pair.proposal.probes.dtype)
    changes = np.diff(pair.log_ratio(near))
    if not (changes.max() > NOISE and changes.min() < -NOISE):
        return None
    return BoundError(
        f"{_ratio(log_ratio, 3)} at x = {show(x)}, but it jumps about from one point to the next, "
        "so suspect rounding: large terms may cancel there. Give a domain that holds the mass and "
        "leaves that place out.",
        x,
    )


def show_constant(log_c: float, digits: int = 6, round_up: bool = False) -> str:
    """``c = ...``, or ``log_c = ...`` if c itself is out of range."""
    if abs(log_c) > LARGEST_LOG:
        return f"log_c = {_rounded_up(log_c) if round_up else log_c:.15g}"
    c = float(np.exp(log_c))
    if round_up:
        c = float(Context(digits, rounding=ROUND_CEILING).plus(Decimal(c)))
    return f"c = {c:.{digits}g}"


def _rounded_up(log_c: float) -> float:
    return float(np.ceil(log_c * 1e8) / 1e8)


def _ratio(log_ratio: float, digits: int) -> str:
    is_shown = abs(log_ratio) < LARGEST_LOG
    ratio = f"{np.exp(log_ratio):.{digits}g}" if is_shown else f"exp({log_ratio:.6g})"
    return f"f(x)/g(x) = {ratio}"
