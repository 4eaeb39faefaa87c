"""Three ways in which a proposal can bias the draws although c·g is above f wherever it draws."""

from typing import Any, NamedTuple

import numpy as np

from rejlib.arrays import FloatArray
from rejlib.bounds.cells import INFINITE, Cells, Encloser, log_total
from rejlib.bounds.choice import encloser_for
from rejlib.bounds.climbing import climbed
from rejlib.bounds.gaps import MAX_LOST, find_gaps
from rejlib.bounds.line import OnLine
from rejlib.bounds.mass import tightened
from rejlib.bounds.pairs import Pair
from rejlib.densities.density import differ
from rejlib.densities.proposal import PILOT_DRAWS
from rejlib.errors import BoundError, DensityError, ProofError
from rejlib.space import Space

MAX_CUT = 1e-6  # a share of the mass that a million draws would hardly miss
SETTLED = np.log(10)  # a mass whose bound cannot be brought within this may well be infinite
MOST_IN_GAPS = 10  # times the rest of the mass: more than that is a guess, and no sign of an end
LOG_OVERFLOWING = np.log(1e302)  # a search that sees this has lost a pole to overflow
WALK = np.expm1(np.arange(-1, 700) / 50)  # out from an edge, in widths of the proposal's draws
TOUCHING = np.log(1e3)  # a dip that is this far under the steps either side of it reaches zero
DESCENT = 12  # rounds down into a dip
REPEATS = np.array([0.07, 0.31, 0.62, 0.97])  # of the support, where it is held against its copy

UNDRAWN = np.log(0.03)  # the pilot draws leave more of a proposal unseen with a chance of 1e-11
SELDOM = -30  # the log of a chance of landing on an end that is too small to matter
BESIDE_END = 1e6  # floats from an end, over which f/g must be level
LEVEL_RATIO = 1e-6  # to within this, in logs


class Mass(NamedTuple):
    log: float  # infinite if the function is no density of finite mass there
    x: Any = None  # where much of it is


def vet(pair: Pair, c_is_given: bool) -> None:
    """Raise if the proposal's draws are not what they seem, or cut the target short."""
    if pair.f.space.d == 1 and pair.can_box:
        if pair.has_domain or not c_is_given:
            _refuse_false_density(pair)
        _refuse_rounded_mass(pair)
    refuse_cut(pair)


def refuse_cut(pair: Pair) -> None:
    """Raise if the function carries on past the proposal's support as a density of finite mass."""
    inside = pair.outline
    if not (pair.is_cut and pair.can_box and inside):
        return
    sides = [
        (axis, way)
        for axis in range(inside.d)
        for way, end in ((-1, inside.lower), (1, inside.upper))
        if np.isfinite(end[axis])
    ]
    beyond = [_mass_beyond(pair, inside, *side) for side in sides]
    if inside.d == 1:  # the two sides of a line have nothing to do with each other
        beyond = [mass for mass in beyond if mass.log < np.inf]
    log_lost = log_total(np.array([mass.log for mass in beyond]))
    if not np.isfinite(log_lost):
        return
    log_kept = _rough_cells(pair, inside)[0].log_likely_mass
    share = np.exp(log_lost - np.logaddexp(log_lost, log_kept))
    if share > MAX_CUT:
        amount = f"{share:.0%}" if share >= 0.01 else f"{share:.1g}"
        raise BoundError(
            f"The proposal misses part of the target: {pair.proposal} draws only on {inside}, but "
            f"the density carries on beyond that, and about {amount} of its mass would be lost.\n"
            f"Choose a proposal with a wider support, or pass domain={inside.domain} to make the "
            "cut on purpose.",
            max(beyond, key=lambda mass: mass.log).x,
        )


def _mass_beyond(pair: Pair, inside: Space, axis: int, way: int) -> Mass:
    """The mass past one edge, as far as the function turns negative or NaN.

    If that is infinite, the density is taken to end where it first touches zero; unless it only
    repeats, as a function of an angle does.
    """
    step, draws = inside.discrete[axis], inside.columns(pair.proposal.pilot)
    edge = (inside.lower, inside.upper)[way > 0][axis]
    through = draws[:, [np.fmax(pair.f.anywhere(inside.points(draws)), -np.inf).argmax()]]
    everywhere = pair.f.on(inside.with_range(axis, -np.inf, np.inf))

    def along(places: FloatArray) -> FloatArray:
        x = np.where(np.arange(inside.d)[:, None] == axis, places.ravel(), through)
        return everywhere(inside.points(inside.rounded(x.clip(*everywhere.space.covered))))

    width = inside.upper[axis] - inside.lower[axis] + step
    places = inside.lower[axis] + REPEATS * (width - step)
    repeats = width < np.inf and not differ(along(places), along(places + way * width)).any()
    places = edge + way * WALK * (np.ptp(draws[axis]) + step)
    places = places.round() if step else places
    logs = along(places)
    is_fault = ~(logs < INFINITE) & (places != edge)  # which may be a 0/0
    if step and is_fault[-1] and way < 0 <= edge:  # a count, or an index that only wraps round
        if repeats and np.isnan(along(np.array([edge - width - 1])))[0]:
            return Mass(-np.inf)
        is_fault |= places < 0
        places = places.clip(min=-1)
    dips = 1 + np.flatnonzero((logs[1:-1] < logs[:-2]) & (logs[1:-1] < logs[2:]))
    reach = np.abs(places[dips + 1] - places[dips])
    bottoms, depths = climbed(lambda x: -along(x), places[None, dips], reach[None], DESCENT)
    is_zero = is_fault | (logs == -np.inf)
    is_zero[dips] |= depths + np.minimum(logs[dips - 1], logs[dips + 1]) > TOUCHING
    places[dips] = bottoms[0].round() if step else bottoms[0]

    for is_end in (is_fault, is_zero):
        end = next(iter(places[1:][is_end[1:]]), way * np.inf)
        first, last = edge + way * step, end - way * step
        if way * (last - first) + step <= 0:
            return Mass(-np.inf)
        mass = _mass_on(pair, inside.with_range(axis, *sorted([first, last])))
        if mass.log < np.inf or repeats or not is_zero[1:].any():
            break
    return mass


def _mass_on(pair: Pair, space: Space) -> Mass:
    try:
        cells, encloser = _rough_cells(pair, space)
        if cells.log_area.hi.max() == -np.inf:
            return Mass(-np.inf)
        _, shares, left_out = find_gaps(cells, encloser)
    except (BoundError, DensityError):  # out here it need not be a density
        return Mass(np.inf)
    doubt = log_total(cells.log_area.hi[~left_out]) - cells.log_likely_mass
    overflows = not (encloser.proves or pair.f.is_log) and cells.log_f.at.lo.max() > LOG_OVERFLOWING
    if overflows or not (doubt < SETTLED and shares.sum() < MOST_IN_GAPS):
        return Mass(np.inf)
    heaviest = space.points(space.centres(cells.boxes))[cells.log_likely_area.argmax()]
    return Mass(cells.log_likely_mass, heaviest)


def _rough_cells(pair: Pair, space: Space) -> tuple[Cells, Encloser]:
    encloser = encloser_for(pair.f.on(space), prove=pair.prove, quick=True)
    return tightened(encloser, rough=True), encloser


def _refuse_false_density(pair: Pair) -> None:
    """Refuse a proposal whose `logpdf` claims places to which its `rvs` never goes."""
    space = pair.f.space
    if pair.proposal.family or (pair.proposal.from_scipy and space.has_integers):
        return
    drawn = np.unique(pair.proposal.pilot)
    log_g = pair.g(space.points(drawn[None]))
    within = log_total(np.logaddexp(log_g[:-1], log_g[1:]) + np.log(np.diff(drawn) / 2))
    if space.has_integers:  # the trapezia leave out half of each end
        within = max(within, log_total(log_g))
    cells = space.grid(OnLine(space).survey(pair.f, (), quick=True)[0])
    ends = [space.points(end) for end in cells]
    log_f, claimed = (
        np.minimum(*map(density.anywhere, ends)) + np.log(space.width(cells)[0])
        for density in (pair.f, pair.g)
    )
    outside = np.isfinite(log_f) & ((cells.upper[0] < drawn[0]) | (cells.lower[0] > drawn[-1]))
    undefined = log_total(log_f[outside & np.isnan(claimed)]) - log_total(log_f[np.isfinite(log_f)])
    excess = log_total(claimed[outside & np.isfinite(claimed)]) - within
    if undefined > np.log(MAX_LOST) or excess > UNDRAWN:
        raise ValueError(
            f"The proposal's logpdf does not match its draws: {PILOT_DRAWS:,} of them all lay "
            f"between {drawn[0]:.3g} and {drawn[-1]:.3g}, but outside that it is large, or NaN. "
            "Make it -inf where the proposal never draws, or restrict domain=."
        )


def _refuse_rounded_mass(pair: Pair) -> None:
    """Refuse a proposal that rounds much of the target onto a pole at an end, or overflows.

    All that rounds to one float shares one chance, which is only right if f/g is level there.
    """
    if not (pair.proposal.from_scipy and pair.proposal.box):
        return
    space, pilot = pair.proposal.box, pair.proposal.pilot
    for end, inward in ((space.lower[0], 1), (space.upper[0], -1)):
        if np.isinf(end):  # a generator can overflow long before floats do
            finite = np.abs(pilot[np.isfinite(pilot)])
            step = space.furthest[0] if len(finite) == len(pilot) else finite.max(initial=1)
            near = np.full(2, -inward * step)
        elif space.has_integers:
            continue
        else:
            step = max(abs(np.spacing(end)), space.nearest)
            near = end + inward * step * np.array([1, BESIDE_END])
        log_landing = pair.g.anywhere(space.points(near[None]))[0] + np.log(step)
        if not log_landing > SELDOM:
            continue
        log_ratio = pair.log_ratio(space.points(near[None]))
        if np.isfinite(end) and abs(log_ratio[0] - log_ratio[1]) < LEVEL_RATIO:
            continue
        if not space.has_integers:  # whose CDF SciPy may find by adding up every term
            landing = pair.proposal.mass(space.with_range(0, *sorted([end, near[0]])))
            landing = landing or np.mean(pilot == end)  # the CDF can overflow too
            log_landing = np.log(landing)
        usual = np.fmax(pair.log_ratio(pilot), -np.inf)
        log_mass = log_total(usual) - np.log(len(usual))
        if log_landing + log_ratio[0] > log_mass + np.log(MAX_LOST):
            raise ProofError(
                f"Over {MAX_LOST:g} of the target's mass is so near x = {end:g} that "
                f"{space.dtype} cannot resolve it. Draw the log of the distance from there "
                "instead, or leave it out with domain=."
            )
