"""Whether f/g climbs without limit into a pole or a tail, and a point that shows it."""

from typing import Literal, NamedTuple

import numpy as np

from rejlib.arrays import BoolArray, FloatArray
from rejlib.bounds.cells import INFINITE, Cells, Encloser
from rejlib.bounds.ends.of_target import THIN
from rejlib.intervals import LOG_ZERO, Interval
from rejlib.space import Boxes

EARLIER, LATELY = 1000, 2  # the furthest point is compared with these, so many times nearer
CLIMB = 2e-3  # the growth of the log-ratio since the earlier that counts as climbing
# A power of x gains a tenth of that growth lately, and a ratio that nears a limit far less.
LATE_SHARE, LATE_CLIMB = 1 / 30, 0.02  # so it must gain this share, or else this much
CRESTS = np.log(10)  # an oscillating ratio climbs if its crests grow by this much
SHARP = 1e-5  # rounding must leave the log-ratio known this closely
CONSTANT_ROUNDING = 2.0**-51  # of log f: x/3 and x*(1/3) part by this much, and are meant alike
PAST_THE_MASS = -60  # the log of the share of the mass for each e-fold, out in a tail
LOG_FAINT = -20  # and of a share so small that g may well have overflowed there
LOG_LARGE = np.log(1e7)  # a ratio that needs no explaining as a witness
HUGE_LOG_RATIO = 1e100  # a log-ratio that reaches this is about to overflow
RATIO_STEPS = (64, 64_000)  # floats from a pole, where the ratio is compared
POLE_CLIMB = 1e-6  # and the growth between them that counts
MOST_POLES = 4  # that are looked at, highest first

Cause = Literal["missed", "tail", "pole"]
Unbounded = tuple[Cause, FloatArray, float]  # why f/g has no bound; a point, and its log there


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
        is_faint = seen.log_area[heaviest] < log_mass + LOG_FAINT
        if is_faint and ratio.lo[~missed].max(initial=0) > HUGE_LOG_RATIO:
            return _witness("tail", seen, log_mass)
        return "missed", seen.x[:, heaviest], np.inf
    for distance, ray in encloser.strategy.rays(seen, encloser):
        log_f, per_e_fold = ray.log_f, space.d * np.log(np.abs(distance)) - log_mass
        has_mass = log_f.lo + per_e_fold >= PAST_THE_MASS
        mass_ahead = np.logical_or.accumulate(has_mass[::-1])[::-1]
        is_past_the_mass = (log_f.hi + per_e_fold < PAST_THE_MASS) & ~mass_ahead
        if _climbs(distance, ray.log_ratio, is_past_the_mass):
            return _witness("tail", ray, log_mass)
    return None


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
    is_steady = growth > CLIMB and late_growth > min(growth * LATE_SHARE, LATE_CLIMB)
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
