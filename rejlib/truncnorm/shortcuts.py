"""A quick first try for each element, which is all that most of them need.

It works in standard deviations from `loc`, so it cannot serve a far tail or a very narrow
interval. What it gives is exact, and so any exact method can fill the places that it misses.

A small call inverts the CDF. A large one uses one table of strips over the standard normal, which
serves every interval (after Chopin 2011).
The strips are the steps of an envelope over exp(-z²/2), and have equal areas. So one uniform
chooses among the strips that an interval touches, and what is left of it is the dart's height.
Under the strip's squeeze the dart is kept wherever it lies, and its height, stretched, can say
where. That takes no exp and no log.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special

from rejlib.arrays import FloatArray, IndexArray
from rejlib.loop import accepts
from rejlib.truncnorm.parameters import END, HUGE, Parameters, Values, at, everywhere

ALL = slice(None)
WORTH_THE_STRIPS = 2000  # draws that repay their fixed cost; fewer are quicker by inversion
SURVEYED = 31  # elements that stand for the rest
LEAST_MASS = 2e-3  # of an interval that spans enough strips to keep nine darts in ten
LEAST_SHARE = 1e-4  # of the CDF that an interval must hold, so that inversion keeps twelve digits
UNDERFLOW = 1e-290  # a mass that a small uniform can multiply without loss
AREA = 2**-13  # of each strip: smaller ones waste fewer darts, but fall out of the cache
REACH = 4  # of the guide table, either side of 0: only a few strips lie further out
GUIDES_PER_UNIT = 2**10  # bounds are rounded outwards to this grid, which wastes a dart in 1,000


def first_try(given: Parameters, rng: Generator, out: FloatArray) -> IndexArray | slice:
    """Draw into `out`, and return the places missed: all, if it is not worth trying."""
    few = out.size < WORTH_THE_STRIPS
    if not (few or mostly_near_the_peak(given, out.size)) or not everywhere(given.scale < HUGE):
        return ALL
    a, b = given.bounds_from(given.loc, given.scale)
    z = (inversion if few else darts)(a, b, rng, out)
    missed = (~((a < z) & (z < b))).nonzero()[0]
    given.in_data_units(z, given.loc, given.scale)
    return missed


def mostly_near_the_peak(given: Parameters, n: int) -> bool:
    """Whether the strips seem to suit over half of the n elements. Only speed depends on it."""
    some = at(given, slice(None, None, n // SURVEYED))
    a, b = some.bounds_from(some.loc, some.scale)
    suited = special.ndtr(b) - special.ndtr(a) > LEAST_MASS
    return bool(2 * np.count_nonzero(suited) > suited.size)


def inversion(a: Values, b: Values, rng: Generator, out: FloatArray) -> FloatArray:
    """Invert the CDF, or give NaN where that would lose digits.

    An interval that lies mostly to the right is mirrored, since a CDF near 1 has few digits left.
    """
    mirrored = a > -b
    sign: Values
    if everywhere(mirrored):  # so that a side with no bound stays a scalar
        sign, a, b = -1.0, -b, -a
    else:
        sign, a, b = np.where(mirrored, -1.0, 1.0), np.minimum(a, -b), np.minimum(b, -a)
    top = special.ndtr(b)
    mass = top - special.ndtr(a)
    z = special.ndtri(top - mass * rng.random(out.size), out=out)
    z *= sign
    z[mass < LEAST_SHARE * top + UNDERFLOW] = np.nan
    return z


class Strips(NamedTuple):
    """The strips from left to right, and a guide table from a bound to its strip."""

    start: FloatArray
    width: FloatArray
    squeeze: FloatArray  # the density's least value on the strip, over its greatest
    stretch: FloatArray  # width / squeeze, from a height under the squeeze to a place in the strip
    guide: FloatArray  # how many strips lie wholly below each point of the grid

    def count_below(self, z: Values) -> Values:
        """How many strips lie wholly below z, or a few less."""
        point = np.clip((z + REACH) * GUIDES_PER_UNIT, 0, len(self.guide) - 1).astype(np.intp)
        return self.guide.take(point)


@cache
def table() -> Strips:
    """Each strip is as high as the density at its inner edge, so the outermost are very wide."""
    outwards = [0.0]
    while (edge := outwards[-1]) < END:
        outwards.append(edge + AREA * math.exp(edge * edge / 2))
    edges = np.concatenate([-np.flip(outwards[1:]), outwards])
    squeeze = np.exp(-abs(np.diff(edges**2)) / 2)
    guide = edges[1:].searchsorted(np.linspace(-REACH, REACH, 2 * REACH * GUIDES_PER_UNIT + 1))
    guide[0] = 0  # it stands for every point further out
    width = np.diff(edges)
    stretch = np.divide(width, squeeze, out=np.zeros_like(width), where=squeeze > 0)
    return Strips(edges[:-1], width, squeeze, stretch, guide.astype(float))


def darts(a: Values, b: Values, rng: Generator, out: FloatArray) -> FloatArray:
    """One dart at the strips that cover each interval [a, b]: where it lies, or NaN if rejected."""
    strips = table()
    height = rng.random(out=out)  # becomes a uniform over the strips touched, and then its fraction
    first = strips.count_below(a)
    height *= len(strips.start) - strips.count_below(-b) - first  # the table is symmetric
    height += first
    strip = height.astype(np.intp)
    height -= strip
    unsure = (height >= strips.squeeze.take(strip, mode="wrap")).nonzero()[0]
    start, width = (c.take(strip[unsure], mode="wrap") for c in (strips.start, strips.width))
    fresh = start + width * rng.random(unsure.size)
    kept = accepts(height[unsure], np.exp(-fresh * fresh / 2) * width / AREA)

    z = height  # in place, and a column at a time: fresh memory costs more than the arithmetic
    z *= strips.stretch.take(strip, mode="wrap")
    z += strips.start.take(strip, mode="wrap")
    z[unsure] = np.where(kept, fresh, np.nan)
    return z
