"""Random floats that favour the places where arithmetic goes wrong."""

import numpy as np

from rejlib.intervals.enclosing.interval import SMALLEST_NORMAL, TINY
from rejlib.intervals.primitives import HUGE

LANDMARKS = np.array(
    [
        *(0, 0, 0, TINY, 3 * TINY, SMALLEST_NORMAL, 1e-300, 1e-162, 1e-17, 1e-10, 1e-5),
        *(0.5, np.log(2), 1, 1, 1.4616321449683623, np.pi / 2, 2, 3, np.pi, 6, 26.6, 38.5, 40),
        *(709.782712893384, 745.1, 2.0**53, 1.4e154, 1e300, 2.6e305, HUGE),
    ]
)


def floats(rng, n):
    """Landmarks and their neighbours, everyday numbers, and numbers of every size."""
    landmarks = rng.choice(LANDMARKS, n)
    kinds = [
        landmarks,
        np.nextafter(landmarks, rng.choice([0, HUGE], n)),
        landmarks * (1 - 10 ** rng.uniform(-16, -1, n)),
        rng.integers(0, 12, n) / 2,
        rng.uniform(0, 4, n),
        10 ** rng.uniform(-3, 3, n),
        10 ** rng.uniform(-323, 308, n),
    ]
    return np.choose(rng.integers(len(kinds), size=n), kinds) * rng.choice([-1, 1, 1], n)


def near(rng, x):
    """Points from one ulp to several times |x| away."""
    with np.errstate(over="ignore"):
        moved = x + x * rng.choice([-1, 1], len(x)) * 10 ** rng.uniform(-16, 0.7, len(x))
    return np.clip(moved, -HUGE, HUGE)


def between(rng, lo, hi):
    """A finite point of each interval: an end, a landmark that it holds, or anywhere."""
    lo, hi = np.clip(lo, -HUGE, HUGE), np.clip(hi, -HUGE, HUGE)
    share = rng.random(len(lo))
    kinds = [lo, hi, floats(rng, len(lo)), *[lo * (1 - share) + hi * share] * 2]
    return np.clip(np.choose(rng.integers(len(kinds), size=len(lo)), kinds), lo, hi)


def edges(rng, n):
    """Increasing edges of cells, some wide and some a few ulps across."""
    x = floats(rng, n // 2)
    return np.unique(np.concatenate([x, near(rng, x), rng.choice([-np.inf, 0, 1, np.inf], 1)]))
