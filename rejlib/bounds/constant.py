"""Find the constant c, or check the one that was given. See the chapter "Finding c".

The largest value of f/g is found by branch and bound on its logarithm. Any point gives a lower
bound on it. A box whose upper bound is below the best point cannot hold it, so only the other
boxes are split.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import FloatArray, IndexArray, from_log
from rejlib.bounds.cells import (
    INFINITE,
    Cells,
    Encloser,
    doubtful,
    log_total,
    no_mass,
    refine,
    refuse_undefined,
)
from rejlib.bounds.choice import can_prove, encloser_for
from rejlib.bounds.climbing import climbed
from rejlib.bounds.gaps import SHARP, Profile, Unbounded, endless_climb, pole_of_ratio
from rejlib.bounds.pairs import ROUNDING, Pair, no_bound, show_constant, too_small
from rejlib.bounds.vetting import refuse_cut
from rejlib.densities.arguments import as_source
from rejlib.densities.density import Density
from rejlib.densities.proposal import PILOT_DRAWS
from rejlib.errors import OTHER_WAYS, ProofError, show
from rejlib.intervals import LOG_ZERO

USELESS = np.log(100)  # a bound this far above any ratio seen is not worth having
AT_THE_PEAK = 0.01  # a ratio seen this near the bound, in logs, is the largest
PROBED_DEPTH = 500  # this far under the peak, in logs, either density may have underflowed
WIDER = (2, 4, 8, 16, 64)  # the pilot draws are spread by these, to reach a mode that they miss
CLIMB_ROUNDS = 12  # rounds uphill from the best of them

TOLERANCE = 1e-9  # on log c
TIE = 1e-13  # rounding makes a flat top this rough
PROOF_MARGIN, SEARCH_MARGIN = 1e-11, 1e-7  # for the rounding of g's constant; for luck
FLAT_CELLS, FLAT_TOLERANCE = 4_096, 1e-3  # with more boxes in contention, the ratio is flat
LOG_SLIGHT = np.log(1e-30)  # a box with less of the target's mass than this need not be bounded,
LOG_NOTHING = np.log(1e-300)  # and one with less than this is not even looked into
FEW_SLIGHT = 64  # so few slight boxes may be a far spike. More are a flat tail,
TALL, FEW_TALL = 0.05, 1_024  # on which only a spike this tall, in so few, can be told apart
LOG_WEIGHTY = -28  # a box between adjacent floats counts only if it holds this much of the mass
CLAIM_SHARE = 0.25  # of the limit on boxes, for checking a c that was given


@dataclass(frozen=True)
class Bound:
    """A constant c with f(x) ≤ c·g(x).

    Attributes
    ----------
    log_c
        The log of c, which is still usable when c overflows or underflows.
    at
        Where f/g was found to be largest.
    proven
        True if interval arithmetic proved the bound; False if it is an estimate.
    """

    log_c: float
    at: Any
    proven: bool

    @property
    def c(self) -> float:
        """The constant."""
        return from_log(self.log_c)

    def __float__(self) -> float:
        return self.c

    def __repr__(self) -> str:
        status = "proved" if self.proven else "an estimate, not proved"
        return f"<Bound: {show_constant(self.log_c)} near x = {show(self.at, 4)}, {status}>"


@np.errstate(all="ignore")
def find_bound(
    pdf: Any = None,
    domain: Any = None,
    *,
    logpdf: Any = None,
    discrete: Any = None,
    proposal: Any,
    prove: bool = True,
) -> Bound:
    """The smallest c with f(x) ≤ c·g(x), proved by interval arithmetic.

    The bound holds everywhere but in places that are proved to hold under 1e-25 of the
    target's mass. It is within a relative 1e-6 of the supremum of f/g where that is reached at a
    point, and about 1e-3 above it where the ratio is flat.

    Parameters
    ----------
    pdf, domain, logpdf, discrete
        The target f, as for `Sampler`.
    proposal
        The proposal g: continuous or discrete, of one variable or a few.
    prove
        If False, estimate c by search. That works on any function, and can miss a narrow peak
        or a far mode.

    Returns
    -------
    Bound

    Raises
    ------
    BoundError
        If no c exists, or the proposal would cut the target short. Its ``x`` shows where.
    ProofError
        If the target or the proposal cannot be traced.

    Examples
    --------
    >>> import rejlib
    >>> from scipy import stats
    >>> rejlib.find_bound(stats.halfnorm(), proposal=stats.expon())
    <Bound: c = 1.31549 near x = 1, proved>
    """
    pair = Pair(as_source(pdf, logpdf), domain, discrete, proposal, prove, must_bound=True)
    refuse_cut(pair)
    return smallest_bound(pair)[0]


def smallest_bound(pair: Pair) -> tuple[Bound, str]:
    """The constant, by proof or by search, and that in words. Raises if there is none."""
    if not pair.proposal.fills_boxes:
        raise ValueError(
            f"c cannot be found for {pair.proposal}, whose draws are neither integers nor spread "
            "through a region. Give Sampler your own c, which it will check."
        )
    found = _bounded_ratio(pair, pair.f, None)
    if unbounded := found.unbounded():
        raise no_bound(pair, *unbounded)
    if not found.bound < found.seen + USELESS:
        raise ProofError(
            "No useful bound on f/g could be proved within the limit on boxes. Terms that cancel "
            f"are the usual cause: simplify the formula, or narrow the domain.\n{OTHER_WAYS}"
        )
    return Bound(found.bound, found.at, found.encloser.proves), found.encloser.status


def checked_claim(pair: Pair, log_c: float) -> Bound:
    """The largest ratio seen, and whether a given c was proved. Raises if it is refuted."""
    space, target, largest = pair.f.space, pair.f, Bound(-np.inf, None, False)
    is_searched = pair.can_box and space.d == 1  # in more variables a search is too coarse
    if is_searched and not pair.has_domain:  # then the draws are all that says where it ends
        target = target.on(
            space.with_range(0, pair.proposal.pilot.min(), pair.proposal.pilot.max())
        )
    if is_searched or (pair.has_domain and can_prove(pair.prove, pair.f, pair.g)):
        found = _bounded_ratio(pair, target, log_c + ROUNDING / 2)
        unbounded, proves = found.unbounded(), found.encloser.proves
        if unbounded and (proves or found.seen > log_c):  # a search may misjudge a climb
            raise no_bound(pair, *unbounded)
        if found.seen > log_c + ROUNDING:
            is_peak = found.bound < found.seen + AT_THE_PEAK
            raise too_small(pair, log_c, found.at, found.seen, is_peak)
        is_proved = proves and pair.has_domain and found.bound <= log_c + ROUNDING
        largest = Bound(found.seen, found.at, is_proved)
        if is_proved or is_searched:
            return largest
    else:
        pair.confirm()
    if (probed := _largest_probe(pair)).log_c > log_c + ROUNDING:
        raise too_small(pair, log_c, probed.at, probed.log_c)
    return probed if probed.log_c > largest.log_c else largest


def _bounded_ratio(pair: Pair, target: Density, claim: float | None) -> "Standing":
    """Bound f/g on boxes, and hold both to their contract where the boxes show the mass to be."""
    encloser = encloser_for(
        target, pair.g, prove=pair.prove, landmarks=pair.proposal.pilot, quick=claim is not None
    )
    found = supremum(encloser, claim)
    bounded = encloser.target if target is pair.f else encloser.target.on(pair.f.space)
    pair.confirm(found.cells, bounded)
    if found.bound < LOG_ZERO and (encloser.proves or claim is None):
        raise no_mass(encloser)
    return found


def _largest_probe(pair: Pair) -> Bound:
    """Look for a large f/g where boxes cannot: at likely points, further out, and uphill."""
    x = pilot = pair.proposal.pilot
    space, given, log_f = pair.f.space, pair.f.distribution, pair.f.anywhere(x)
    for i in np.flatnonzero(np.isnan(log_f))[:1]:
        raise pair.f.complaint(x[i])

    def log_ratio(x: NDArray[Any]) -> FloatArray:
        here = pair.f.anywhere(x)
        counts = (here > log_f.max() - PROBED_DEPTH) & (here < np.inf)
        return np.where(counts, np.fmax(here - pair.g.anywhere(x), -np.inf), -np.inf)

    if given and given.can_draw:
        likely = given.draw(PILOT_DRAWS, np.random.default_rng(0))
        if likely.shape != x.shape:
            raise ValueError("The target and the proposal have different numbers of variables.")
        x = np.concatenate([x, likely])
    if pair.has_domain and pair.proposal.fills_boxes and not space.has_integers:
        centre, reach = np.median(pilot, axis=0), space.columns(pilot).std(axis=1, keepdims=True)
        x = np.concatenate([x, *[centre + spread * (pilot - centre) for spread in WIDER]])
        best = space.columns(x[[log_ratio(x).argmax()]])
        # In many dimensions no random draw comes near the maximum.
        top, _ = climbed(lambda at: log_ratio(space.points(at)), best, reach, CLIMB_ROUNDS)
        x = space.points(top)
    ratio = log_ratio(x)
    return Bound(float(ratio.max()), x[ratio.argmax()], False)


def supremum(encloser: Encloser, claim: float | None = None) -> "Standing":
    """Bound log(f/g). With a `claim`, only try to prove or refute that, within a small budget."""
    strategy, first = encloser.strategy, encloser.first_cells()
    budget = min(
        encloser.limit, strategy.most_proved if encloser.proves else strategy.most_searched
    )
    limit = first.size + int(budget * (1 if claim is None else CLAIM_SHARE))
    standing: Standing | None = None

    def plan(cells: Cells) -> IndexArray | int:
        nonlocal standing
        refuse_undefined(cells, encloser)
        if cells.size >= limit:
            return 1
        standing = Standing(cells, encloser)
        # An endless climb shows at once, or else goes on asking for more cells.
        may_climb = cells is first or cells.size > FLAT_CELLS
        if may_climb and standing.climb():
            return 1
        return standing.pieces(-np.inf if claim is None else claim, limit - cells.size)

    cells = refine(encloser, first, encloser.space, plan)
    return standing if standing and standing.cells is cells else Standing(cells, encloser)


class Standing:
    """How the boxes compare with the best point so far. The log-ratio is `seen` there, `at`."""

    def __init__(self, cells: Cells, encloser: Encloser) -> None:
        assert cells.log_ratio is not None
        self.cells, self.encloser, space = cells, encloser, encloser.space
        self._profile = profile = Profile.of(cells, encloser)
        self.log_mass = cells.log_likely_mass
        lo, hi = profile.log_ratio.lo, profile.log_ratio.hi
        tied = np.flatnonzero(lo >= lo.max() - TIE)  # of these, the likeliest is the best
        order = np.lexsort((np.abs(profile.x[0, tied]), -profile.log_f.lo[tied].round(9)))
        best = profile.x[:, tied[order[:1]]]
        self.seen, self.at = float(lo[tied[order[0]]]), space.points(best)[0]
        # No amount of splitting can bring a bound below the points' own rounding error.
        self._ceiling = float(np.where(hi - lo < SHARP, hi, lo).max())

        upper, area = cells.log_ratio.over.hi, cells.log_area.hi
        holds_mass = (area > self.log_mass + LOG_WEIGHTY) & (area < np.inf) & (upper < INFINITE)
        self._upper = np.where(
            cells.slivers(space) & ~holds_mass | (area == -np.inf), -np.inf, upper
        )
        is_beside_best = ((cells.boxes.lower <= best) & (best <= cells.boxes.upper)).all(axis=0)
        self._log_share = np.where(is_beside_best, 0, area - log_total(cells.log_area.lo))

    @property
    def bound(self) -> float:
        """The log-ratio is nowhere above this, but on boxes of slight mass."""
        margin = PROOF_MARGIN if self.encloser.proves else SEARCH_MARGIN
        return (
            float(self._upper[~(self._log_share < LOG_SLIGHT)].max(initial=self._ceiling)) + margin
        )

    def climb(self) -> Unbounded | None:
        return endless_climb(self._profile, self.encloser, self.log_mass)

    def unbounded(self) -> Unbounded | None:
        """Why no bound exists, if none does."""
        return self.climb() or pole_of_ratio(
            self.cells, self._profile, self.encloser, self.log_mass
        )

    def pieces(self, claim: float, spare: int) -> IndexArray:
        """How many pieces to make of each box."""
        excess = self._upper - max(self._ceiling + TOLERANCE, claim, LOG_ZERO)
        can_split = self.cells.room.max(axis=0) > 1
        in_contention = (excess > 0) & can_split & ~(self._log_share < LOG_NOTHING)
        slight = in_contention & (self._log_share < LOG_SLIGHT)
        if np.count_nonzero(slight) > FEW_SLIGHT:
            tall = slight & (excess > TALL)
            in_contention &= ~slight | tall & (np.count_nonzero(tall) <= FEW_TALL)
        if np.count_nonzero(in_contention) > FLAT_CELLS:
            in_contention &= excess > FLAT_TOLERANCE
        in_contention |= doubtful(self.cells, self.log_mass) & can_split
        return self.encloser.strategy.for_supremum(self.cells, excess, in_contention, spare)
