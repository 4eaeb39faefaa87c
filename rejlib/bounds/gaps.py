"""What happens where no box can follow: at a pole, at a 0/0 point, and far out in a tail.

Each is judged here, by the trend on the way there. Splitting leaves some boxes *swamped*: they have
no usable bound, and cannot be narrowed. `find_gaps` hands those to `poles`, and the outermost boxes
to `tails`. Both take the target to go on as a power of the distance (`_extrapolated`), which gives
the mass in the *gap*, and both refuse an infinite one. `checked_gaps` leaves the gaps out if they
are negligible. If not, it refuses the target; and likewise one that float64 cannot resolve where it
is covered. Last comes the ratio f/g, which is taken to have no bound if it is still climbing.

In several variables, a box that holds a pole is split until it is a sliver on some axis. Its thin
axes are then moved out to two distances while the others keep their ranges, which gives two slabs.
The mass of those gives the power law, for a pole at a point and for one along a face alike. A tail
is the same, with slabs at the far face and short of it.
"""

from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np

from rejlib.arrays import BoolArray, FloatArray, IndexArray
from rejlib.bounds.cells import INFINITE, Cells, Encloser, log_total, refine
from rejlib.errors import BoundError, ProofError, show
from rejlib.intervals import LOG_ZERO, Interval, by_field
from rejlib.space import LADDER, Boxes, Space

MAX_LOST = 1e-7  # the share of the mass that may be in gaps, or too fine for float64
MAX_ROUNDING = 1e-3  # the mean relative rounding error of the density itself
POINT_DIGITS = 1e-12  # a gap that is no wider than this share of its own position is a point
OFF_CENTRE = 0.381966  # of the way across a box: no round number, and so seldom a jump
RESCALE = "Shift or rescale x so that this place is at 0, or leave it out with domain=."

NO_DECAY = 1e-6  # a power law that is this close to 1/x counts as 1/x
BEND = 1e-9  # a smaller change in the slope of the log is rounding
UNKNOWN_DECAY = 1e-3  # is assumed where the trend shows none, and is too faint to matter
LOG_FAINT_TAIL = np.log(1e-100)  # of the mass: a tail that starts with less is not followed
ABRUPT = 1  # a change in the log-density that float64 ought to be able to follow
THIN = 2**20  # floats across: a box closes in on a pole along the axes where it has fewer
# Where the trend is measured, in widths of the gap: near, but clear of the doubt in its place.
POLE_STEPS = 16.0 * 64 ** np.arange(4)
TAIL_POWERS = np.array([1, 0.95, 0.9, 0.85])  # likewise, of the distance at which the boxes end
LOG_POLE_SHARE = np.log(1e-12)  # a pole along a face is cut up until each part holds less,
MOST_POLE_PARTS = 4_096  # or there are this many
POLE_PIECES = 4

# On a line
UNLISTED = 1e-12  # a swamped stretch that is proved to hold less stays under the envelope
OVERFLOWS_FROM = 1e70  # x**4 is finite up to here, so trouble nearer in has another cause
HARMLESS = 30  # a swamped cell with this much less than the mass, in logs, does not end a tail
POINT_SHARE = 2e-6  # a gap that is wider than this share of the target's spread is not a point

# For the ratio f/g
EARLIER, LATELY = 1000, 2  # the furthest point is compared with these, so many times nearer
LEAST_GROWTH = 2e-3  # the growth of the log-ratio since the earlier that counts as climbing
# A power of x gains a tenth of that growth lately, and a ratio that nears a limit far less.
LATE_SHARE, LATE_CLIMB = 1 / 30, 0.02  # so it must gain this share, or else this much
CRESTS = np.log(10)  # an oscillating ratio climbs if its crests grow by this much
SHARP = 1e-5  # rounding must leave the log-ratio known this closely
CONSTANT_ROUNDING = 2.0**-51  # of log f: x/3 and x*(1/3) part by this much, and are meant alike
PAST_THE_MASS = -60  # the log of the share of the mass for each e-fold, out in a tail
LOG_OVERFLOWED = -20  # and of a share so small that g may well have overflowed there
LOG_LARGE = np.log(1e7)  # a ratio that needs no explaining as a witness
HUGE_LOG_RATIO = 1e100  # a log-ratio that reaches this is about to overflow
RATIO_STEPS = (64, 64_000)  # floats from a pole, where the ratio is compared
POLE_CLIMB = 1e-6  # and the growth between them that counts
MOST_POLES = 4  # that are looked at, highest first

Cause = Literal["missed", "tail", "pole"]
Unbounded = tuple[Cause, FloatArray, float]  # why f/g has no bound; a point, and its log there


class Gap(NamedTuple):
    """A stretch or a box that is never drawn from, and its estimated share of the target's mass."""

    lower: Any
    upper: Any
    mass: float


class Trend(NamedTuple):
    """The mass in some gaps, if the target carries on as it was going."""

    gaps: Boxes
    log_mass: FloatArray  # infinite if nothing is known


def checked_gaps(cells: Cells, encloser: Encloser) -> tuple[list[Gap], BoolArray]:
    """The gaps in order, and the boxes that are in them. Raises if they would distort the draws."""
    space, (boxes, shares, left_out) = encloser.space, find_gaps(cells, encloser)
    lowers, uppers = (
        map(tuple, corner.T.tolist()) if space.event_shape else corner[0].tolist()
        for corner in map(space.shown, boxes)
    )
    gaps = list(map(Gap, lowers, uppers, shares.tolist()))
    if not (lost := encloser.worst_share(shares, boxes)) <= MAX_LOST:
        raise _too_large(gaps[np.fmin(shares, np.inf).argmax()], lost, space)
    _refuse_unresolved(cells, encloser, ~left_out)
    # In several variables there are so many that only those with any mass are listed.
    is_listed = (shares != 0) | np.isfinite(boxes).all(axis=(0, 1)) & (not space.event_shape)
    return sorted(compress(gaps, is_listed)), left_out


def find_gaps(cells: Cells, encloser: Encloser) -> tuple[Boxes, FloatArray, BoolArray]:
    """The gaps, their shares of the mass, and the boxes in them. Raises if a share is infinite."""
    space, strategy, is_unbounded = encloser.space, encloser.strategy, cells.log_area.hi == np.inf
    is_stuck = strategy.stuck(cells, cells.log_likely_mass)
    swamped = is_stuck & (is_unbounded | (cells.room > 1).any(axis=0))
    log_mass = log_total(cells.log_likely_area[~swamped])
    is_point = ((cells.room == 1) & space.discrete[:, None]).all(axis=0)
    for i in np.flatnonzero(is_point & is_unbounded)[:1]:
        raise encloser.target.complaint(space.points(cells.boxes.lower)[i])
    if not swamped.any():
        trends, left_out = tails(cells, encloser, log_mass), swamped
    elif strategy.in_order:
        trends, left_out = _in_runs(cells, encloser, swamped, log_mass)
    else:
        at_poles = poles(cells.boxes.chosen(swamped), encloser, log_mass)
        trends, left_out = [*tails(cells, encloser, log_mass), at_poles], swamped
    none = Trend(cells.boxes.chosen([]), np.zeros(0))
    boxes, logs = by_field(lambda *parts: np.concatenate(parts, axis=-1), none, *trends)
    return boxes, np.exp(logs - log_mass), left_out


def _in_runs(
    cells: Cells, encloser: Encloser, swamped: BoolArray, log_mass: float
) -> tuple[list[Trend], BoolArray]:
    """On a line, join swamped cells that touch. Each run is then a pole, or the start of a tail."""
    space, area, (lower, upper) = encloser.space, cells.log_area.hi, cells.boxes
    trends, left_out = [], np.zeros(cells.size, bool)
    for way, end in ((-1, space.lower[0]), (1, space.upper[0])):
        sound = np.flatnonzero(~(swamped & (area > log_mass - HARMLESS))[::way])
        last = np.arange(cells.size)[::way][sound[-1]] if len(sound) else 0
        edge = cells.boxes[way > 0][0, last]
        if np.isinf(end) and OVERFLOWS_FROM < way * edge < space.furthest[0]:
            trends.append(tail(cells.chosen([last]), encloser, 0, edge, log_mass))
            left_out |= way * (lower[0] + upper[0]) > 2 * way * edge
    trends += tails(cells.chosen(~left_out), encloser, log_mass)

    swamped = swamped & ~left_out
    start, stop = np.diff(swamped, prepend=False, append=False).nonzero()[0].reshape(-1, 2).T
    log_areas = np.logaddexp.reduceat(np.where(swamped, area, -np.inf), start)
    is_gap = log_areas > log_mass + np.log(UNLISTED)
    left_out[swamped] = is_gap.repeat(stop - start)
    runs = Boxes(lower[:, start], upper[:, stop - 1])
    is_pole = (log_areas == np.inf) & _are_points(runs, cells, space, log_mass)
    if is_pole.any():
        trends.append(poles(runs.chosen(is_pole), encloser, log_mass))
    is_gap &= ~is_pole
    return [*trends, Trend(runs.chosen(is_gap), log_areas[is_gap])], left_out


def _are_points(runs: Boxes, cells: Cells, space: Space, log_mass: float) -> Any:
    """About a wider stretch, or one of integers, nothing can be inferred from outside it."""
    shares = np.cumsum(np.exp(np.fmin(cells.log_likely_area - log_mass, 0)))
    deciles = cells.boxes.lower[0, shares.searchsorted(shares[-1] * np.array([0.1, 0.9]))]
    unseen = max(POINT_SHARE * np.ptp(deciles), 2 * space.nearest)
    widest = np.maximum(POINT_DIGITS * np.abs(runs.lower[0]), unseen)
    return (space.width(runs)[0] <= widest) & (not space.has_integers)


def _too_large(gap: Gap, lost: float, space: Space) -> ProofError:
    others = " and in other such boxes" * bool(space.event_shape)
    share = f"About {lost:.1g}" if lost < 0.5 else "Much"
    lower, upper = np.ravel(gap.lower), np.ravel(gap.upper)
    size, remedy = np.maximum(-lower, upper), RESCALE
    if (size > space.furthest.min()).any():
        remedy = "Give a smaller, finite domain, or rewrite any terms that cancel there."
    elif (size <= space.nearest).any():
        remedy = "Draw log x instead, or leave this place out with domain=."
    elif (upper - lower > POINT_DIGITS * size).all():
        remedy = "Rewrite any terms that cancel or overflow there, or leave it out with domain=."
    return ProofError(
        f"{share} of the target's mass may lie between x = {gap.lower} and {gap.upper}{others}, "
        f"where float64 cannot resolve it: the formula has no usable bound there. {remedy}"
    )


def _refuse_unresolved(cells: Cells, encloser: Encloser, kept: BoolArray) -> None:
    """Refuse a target that changes greatly from one float to the next, or is lost in rounding."""
    space, log_mass = encloser.space, log_total(cells.log_likely_area[kept])
    at_risk = np.where(kept, log_unresolved(cells, space), -np.inf)
    if encloser.worst_share(np.exp(at_risk - log_mass), cells.boxes) > MAX_LOST:
        x = space.points(cells.boxes.lower)[at_risk.argmax()]
        raise ProofError(
            f"Near x = {show(x, 9)} the target has a peak or an edge that is too narrow for "
            f"float64 to resolve, and part of its mass would be lost. {RESCALE}"
        )
    shares = np.where(kept, np.exp(cells.log_likely_area - log_mass), 0)
    error = _rounding(cells)
    if encloser.worst_share(error * shares, cells.boxes) > MAX_ROUNDING:
        # An anchor may only have fallen on a jump, so try elsewhere.
        x = space.rounded(cells.boxes.lower + OFF_CENTRE * (cells.boxes.upper - cells.boxes.lower))
        error = np.minimum(error, _rounding(encloser(Boxes(x, x))))
    if encloser.worst_share(error * shares, cells.boxes) > MAX_ROUNDING:
        remedy = "Drop any huge constant from a log-density, and rewrite terms that cancel."
        if space.has_integers:
            remedy += " Keep integers off a jump: k + n > 4.5, or np.floor(k + n + 0.5) % 2."
        if (given := encloser.target.distribution) and given.can_draw:
            remedy = f"Draw from {given} with its own method instead."
        raise ProofError(
            f"Rounding leaves too few digits of the density: float64 cannot resolve it. {remedy}"
        )


def _rounding(cells: Cells) -> FloatArray:
    """How far the log-density may be out at each box's first anchor, either way."""
    return np.fmin(cells.log_f.at.hi[0] - cells.log_f.at.lo[0], 2) / 2


def log_unresolved(cells: Cells, space: Space) -> FloatArray:
    """The mass that could hide between one float and the next, where f changes abruptly."""
    over = cells.log_f.over
    is_abrupt = (over.hi - over.lo > ABRUPT) & ~space.discrete[:, None]
    if cells.blame is not None:
        is_abrupt &= cells.blame > ABRUPT
    floats = np.where(is_abrupt, cells.room, np.inf).min(axis=0)
    return np.fmax(cells.log_area.hi - np.log(floats), -np.inf)


def tails(cells: Cells, encloser: Encloser, log_mass: float) -> list[Trend]:
    """The tails beyond the boxes, where they matter. Raises if one has infinite mass."""
    space, area, trends = encloser.space, cells.log_area.hi, []
    ends = space.lower, space.upper
    is_pole = cells.slivers(space) & (area == np.inf)  # which is a gap already
    matters = ((area > log_mass + LOG_FAINT_TAIL) | (area == np.inf)) & ~is_pole
    for axis in range(space.d):
        for end, far, side in zip(ends, space.covered, cells.boxes, strict=True):
            faces = matters & (side[axis] == far[axis, 0])
            if end[axis] != far[axis, 0] and faces.any():
                trends.append(tail(cells.chosen(faces), encloser, axis, far[axis, 0], log_mass))
    return trends


def tail(outermost: Cells, encloser: Encloser, axis: int, edge: float, log_mass: float) -> Trend:
    """The mass beyond `edge` on one axis, past each outermost box. Raises if it is infinite."""
    space, way, start, log_f = encloser.space, np.sign(edge), abs(edge), outermost.log_f.over
    is_sound = ((log_f.hi < np.inf) | (log_f.lo > INFINITE)).all()
    if not (is_sound and start == space.furthest[axis]):  # keep clear of the overflow
        start = max(np.abs(outermost.boxes)[:, axis].min(), np.sqrt(start))
    moving = np.broadcast_to(np.arange(space.d)[:, None] == axis, outermost.room.shape)
    places = np.floor(start**TAIL_POWERS) / abs(edge)
    beyond, is_infinite, _ = _extrapolated(
        encloser, outermost.boxes, moving, 0, edge, places, log_mass
    )
    end = (space.lower, space.upper)[int(way > 0)][axis]
    if is_infinite.any() and np.isinf(end):
        x = np.where(moving, edge, outermost.boxes.lower)
        name = f"x[{axis}]" if space.event_shape else "x"
        raise BoundError(
            f"The target's mass is infinite, or out of reach: towards {name} = {end} it does not "
            f"fall faster than 1/x as far as {edge:.4g}, where the boxes end. Give a finite domain "
            "that holds the mass, or check the formula's signs.",
            space.points(x)[is_infinite.argmax()],
        )
    span = sorted([edge, end])
    gaps = [np.where(moving, *ends) for ends in zip(span, outermost.boxes, strict=True)]
    return Trend(Boxes(*gaps), beyond)


def poles(gaps: Boxes, encloser: Encloser, log_mass: float) -> Trend:
    """The mass in boxes that have no bound and cannot be narrowed. Raises if it is infinite."""
    space = encloser.space

    def estimate(boxes: Boxes) -> Cells:
        """The record for `refine`: a gap's estimated mass, and its slab's advice on splitting."""
        floats = np.where(space.discrete[:, None], np.inf, space.room(boxes))
        thin = (floats < THIN) | (floats == floats.min(axis=0))
        # It is at an end of the domain, or at zero, or else in the middle of the gap.
        at_lower = (boxes.lower == space.lower[:, None]) | (boxes.lower == 0)
        at_upper = ((boxes.upper == space.upper[:, None]) | (boxes.upper == 0)) & ~at_lower
        pole = np.select([at_lower, at_upper], list(boxes), space.centres(boxes))
        reach = np.maximum(pole - boxes.lower, boxes.upper - pole)
        total = np.full(reach.shape[1], -np.inf)
        two_sided = (thin & ~at_lower & ~at_upper).any(axis=0)
        for side in (1, -1) if two_sided.any() else (1,):  # two directions stand for all
            step = np.select([at_lower, at_upper], [reach, -reach], side * reach)
            on_side, infinite, nearest = _extrapolated(
                encloser, boxes, thin, pole, step, POLE_STEPS, log_mass
            )
            for i in np.flatnonzero(infinite)[:1]:
                x = space.points(np.where(thin, pole, space.centres(boxes)))[i]
                raise BoundError(
                    f"The target's mass is infinite: it has a pole at x = {show(x, 9)} that is too "
                    "strong, as 1/x is on a line. Leave it out with domain=.",
                    x,
                )
            total = np.logaddexp(total, np.where(two_sided | (side > 0), on_side, -np.inf))
        room = np.where(thin, 1, nearest.room)
        return nearest._replace(boxes=boxes, room=room, log_area=Interval(total, total))

    def plan(parts: Cells) -> IndexArray | int:
        is_large = parts.log_area.hi > log_mass + LOG_POLE_SHARE
        return np.where(is_large, POLE_PIECES, 1) if parts.size < MOST_POLE_PARTS else 1

    parts = refine(estimate, estimate(gaps), space, plan)
    return Trend(parts.boxes, parts.log_area.hi)


def _extrapolated(
    encloser: Encloser,
    boxes: Boxes,
    moving: BoolArray,
    origin: Any,
    unit: Any,
    places: Any,
    log_mass: float,
) -> tuple[FloatArray, BoolArray, Cells]:
    """Sum a power law over each gap: its log-mass, whether that is infinite, and its nearest slab.

    The law is measured on slabs: the boxes with their `moving` axes put at some `places`, which
    are in such a `unit` from the `origin` that the gap's edge is at 1.
    """
    space, n, steps = encloser.space, boxes.lower.shape[1], unit * places[:, None, None]
    x = space.rounded(np.clip(origin + steps, *space.covered))
    slabs = encloser(Boxes(*[np.hstack(list(np.where(moving, x, end))) for end in boxes]))
    log_size = np.log(np.where(moving, np.abs(steps), space.width(boxes))).sum(axis=1)

    def per_e_fold(log_f: Interval) -> Interval:
        """The log of the mass for each e-fold of distance, with a row for each place."""
        most = np.where(log_f.hi < LOG_ZERO, -np.inf, log_f.hi)
        return Interval(log_f.lo.reshape(-1, n) + log_size, most.reshape(-1, n) + log_size)

    bounds, typical = per_e_fold(slabs.log_f.over), per_e_fold(slabs.log_f.at[0])
    near, far, spans = bounds[0], bounds[1], np.abs(np.diff(np.log(places)))
    no_decay = (far.hi > -np.inf) & (far.hi - near.lo < NO_DECAY * spans[0])
    # A faint slab may only be nearing a ridge that runs off to one side.
    no_decay &= moving.all(axis=0) | (near.lo > log_mass + LOG_POLE_SHARE)
    is_infinite = (near.lo > INFINITE) | no_decay
    decay = (far.hi - near.hi) / spans[0]
    decay = np.where((decay >= NO_DECAY) & (decay < np.inf), decay, UNKNOWN_DECAY)
    decay = np.where(_is_steepening(typical, places, spans), NO_DECAY, decay)
    total = near.hi - np.log(decay) - decay * abs(np.log(places[0]))
    return np.where(is_infinite, np.inf, total), is_infinite, slabs.chosen(np.arange(n))


def _is_steepening(logs: Interval, places: FloatArray, spans: FloatArray) -> BoolArray:
    """Whether a stronger power is taking over on the way in, and may be as strong as any can be.

    A weaker one that is dying out bends the trend too, but less and less.
    """
    least = (logs.lo[1:] - logs.hi[:-1]) / spans[:, None]
    most = (logs.hi[1:] - logs.lo[:-1]) / spans[:, None]
    doubt = 1 / places[0] / spans[0] if places[1] > places[0] else BEND  # in a pole's place
    bend = least[1] - most[0]
    return (bend > doubt * np.maximum(most[1], 1 - most[1])) & (bend > most[2] - least[1])


class Profile(NamedTuple):
    """What is known at the anchors. On a line they are in order."""

    x: FloatArray  # (d, n)
    log_f: Interval
    log_ratio: Interval
    log_area: FloatArray  # roughly the mass that each stands for

    @classmethod
    def of(cls, cells: Cells, encloser: Encloser) -> "Profile":
        assert cells.log_ratio is not None
        ratio, f = cells.log_ratio.at, cells.log_f.at
        # Infinite at a lone point, the ratio counts for nothing.
        is_infinite = ratio.hi == np.inf
        is_lone = is_infinite & ~(cells.log_ratio.over.lo > INFINITE)
        if len(is_infinite) > 1:  # but not at both ends of a cell
            is_lone &= ~is_infinite.all(axis=0)
        area = np.where(f.hi < np.inf, f.lo, -np.inf) + cells.log_volume
        blur = np.where(f.lo > LOG_ZERO, CONSTANT_ROUNDING * np.abs(f.lo), 0)
        fields = (f.lo, f.hi, np.where(is_lone, -np.inf, ratio.lo - blur), ratio.hi + blur, area)
        *logs, area = (field.T.ravel() for field in fields)
        x = encloser.strategy.anchors(cells.boxes).transpose(1, 2, 0).reshape(len(cells.room), -1)
        return cls(x, Interval(*logs[:2]), Interval(*logs[2:]), area)


def endless_climb(seen: Profile, encloser: Encloser, log_mass: float) -> Unbounded | None:
    """A place where g is zero and f is not, or a tail in which the ratio climbs for ever."""
    space, ratio = encloser.space, seen.log_ratio
    if (missed := ratio.lo > INFINITE).any():
        heaviest = int(np.flatnonzero(missed)[seen.log_area[missed].argmax()])
        # g's log can also overflow, at the end of a long climb through a tail.
        is_faint = seen.log_area[heaviest] < log_mass + LOG_OVERFLOWED
        if is_faint and ratio.lo[~missed].max(initial=0) > HUGE_LOG_RATIO:
            return _witness("tail", seen, log_mass)
        return "missed", seen.x[:, heaviest], np.inf
    for distance, ray in _rays(seen, encloser):
        log_f, per_e_fold = ray.log_f, space.d * np.log(np.abs(distance)) - log_mass
        has_mass = log_f.lo + per_e_fold >= PAST_THE_MASS
        mass_ahead = np.logical_or.accumulate(has_mass[::-1])[::-1]
        is_past_the_mass = (log_f.hi + per_e_fold < PAST_THE_MASS) & ~mass_ahead
        if _climbs(distance, ray.log_ratio, is_past_the_mass):
            return _witness("tail", ray, log_mass)
    return None


def _rays(seen: Profile, encloser: Encloser) -> list[tuple[FloatArray, Profile]]:
    """Ways out to infinity, each with its distances: along a line, or through the best point."""
    space, best = encloser.space, seen.x[:, [seen.log_ratio.lo.argmax()]]
    if encloser.strategy.in_order:
        leftward = by_field(lambda field: field[..., ::-1], seen)
        ways = [(space.lower, -leftward.x[0], leftward), (space.upper, seen.x[0], seen)]
        return [(distance, ray) for end, distance, ray in ways if np.isinf(end[0])]
    is_endless = np.isinf(np.where(best > 0, space.upper[:, None], space.lower[:, None]))
    if not (size := np.abs(best * is_endless).max()):
        return []
    distance = LADDER[np.abs(np.log(LADDER)) < np.log(space.furthest.min())]
    x = space.rounded(np.where(is_endless, best / size * distance, best).clip(*space.covered))
    return [(np.abs(x).max(axis=0), Profile.of(encloser(Boxes(x, x)), encloser))]


def _climbs(x: FloatArray, ratio: Interval, is_past_the_mass: BoolArray) -> bool:
    """Judge by the furthest point that rounding has not blurred. Here x increases."""
    is_sharp = ratio.hi - ratio.lo < SHARP * np.maximum(1, np.abs(ratio.lo))
    sharp = np.flatnonzero(is_sharp & (x > 0))
    if not len(sharp):
        return False
    last = sharp[-1]
    before, lately = np.maximum(x.searchsorted(x[last] / [EARLIER, LATELY], side="right") - 1, 0)
    earlier_record = ratio.lo[min(sharp[0], before) : before + 1].max()
    new_record = ratio.lo[before + 1 :].max(initial=-np.inf) - earlier_record
    if new_record > CRESTS and x[before] > 0 and is_past_the_mass[before]:
        return True  # its crests rise, as those of (x cos x)² do

    # Or it rises steadily to the very end, as x does and as 1 - 1/x does not.
    growth, late_growth = ratio.lo[last] - ratio.hi[[before, lately]]
    is_steady = growth > LEAST_GROWTH and late_growth > min(growth * LATE_SHARE, LATE_CLIMB)
    is_highest = new_record >= 0 and not (ratio.hi[last:] < ratio.lo[last]).any()
    return bool(is_steady and is_highest and (is_past_the_mass[last] or last == len(x) - 1))


def pole_of_ratio(
    cells: Cells, seen: Profile, encloser: Encloser, log_mass: float
) -> Unbounded | None:
    """A sliver on which the ratio has no bound, if the ratio climbs towards it."""
    assert cells.log_ratio is not None
    space, anchors = encloser.space, len(cells.log_f.at.lo)
    thin = (cells.room < THIN) & ~space.discrete[:, None]
    suspects = np.flatnonzero((cells.log_ratio.over.hi > INFINITE) & cells.slivers(space))
    highest = suspects * anchors + seen.log_ratio.lo.reshape(-1, anchors)[suspects].argmax(axis=1)
    for i in highest[np.argsort(-seen.log_ratio.lo[highest])[:MOST_POLES]]:
        start = seen.x[:, [i]]
        step = np.maximum(np.abs(np.spacing(start)), space.nearest) * thin[:, [i // anchors]]
        for way in (-1, 1):
            x = start + way * step * np.array(RATIO_STEPS)
            x = np.where(x == np.clip(x, *space.covered), x, 2 * start - x).clip(*space.covered)
            ratio = Profile.of(encloser(Boxes(x, x)), encloser).log_ratio
            if ratio.lo[0] - ratio.hi[-1] > POLE_CLIMB:
                nearest = int(np.abs(seen.x - x[:, :1]).max(axis=0).argmin())
                return _witness("pole", seen, log_mass, nearest)
    return None


def _witness(cause: Cause, seen: Profile, log_mass: float, worst: int | None = None) -> Unbounded:
    """A readable one: going from the bulk towards the worst point, the first that is large."""
    ratio = seen.log_ratio.lo
    worst = int(ratio.argmax()) if worst is None else worst
    if len(seen.x) == 1 or cause == "tail":  # the points are in order
        bulk = int(seen.log_area.argmax())
        way = np.arange(bulk, worst, 1 if worst > bulk else -1)
        worst = next(iter(way[ratio[way] > max(ratio[bulk], log_mass, 0) + LOG_LARGE]), worst)
    return cause, seen.x[:, worst], float(ratio[worst])
