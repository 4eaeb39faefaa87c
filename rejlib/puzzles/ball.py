"""Uniform points in a ball, kept from the cube around it. The chapter is "Points in a circle"."""

import math

import numpy as np
from numpy.random import Generator

from rejlib.arrays import BoolArray, FloatArray, Seed, as_count, as_generator
from rejlib.errors import BudgetError
from rejlib.loop import HOPELESS_RATE, Trials

MAX_RECORD_BYTES = 2e9  # what a laptop can spare
SPARE_DEVIATIONS = 3  # darts beyond the expected need, so that a large record is seldom copied
WITHOUT_REJECTION = (
    "Reject nothing: draw a vector of standard normals, and scale it to the length U**(1/dim), "
    "with U uniform."
)


def in_ball(size: int, dim: int = 2, *, orthant: bool = False, rng: Seed = None) -> Trials:
    """Throw darts at the cube [-1, 1]**dim until `size` of them have landed in the unit ball.

    Parameters
    ----------
    size
        How many points to keep.
    dim
        The number of dimensions: 2 for the disc.
    orthant
        If True, use the part with no negative coordinate, such as the quarter circle.
    rng
        A seed or a `numpy.random.Generator`.

    Returns
    -------
    Trials
        Every candidate up to the last one kept. Its ``samples`` have shape ``(size, dim)``.

    Raises
    ------
    BudgetError
        At once, if under one candidate in a million would be kept (from 18 dimensions up), or if
        the record is expected to take over 2 GB (about 47 million points in the disc).

    Examples
    --------
    >>> from rejlib.puzzles import in_ball
    >>> trials = in_ball(100_000, orthant=True, rng=0)
    >>> trials.samples.shape, round(trials.acceptance_rate, 1)
    ((100000, 2), 0.8)
    """
    size, dim = as_count(size, "size"), as_count(dim, "dim", least=1)
    generator = as_generator(rng)
    candidates, inside = _darts(size, dim, orthant, generator)
    # The envelope is 1, and the target is 1 or 0, so a dart's height decides nothing.
    return Trials(candidates, generator.random(len(inside)), np.zeros(len(inside)), inside)


def _darts(size: int, dim: int, orthant: bool, rng: Generator) -> tuple[FloatArray, BoolArray]:
    """Points of the cube up to the last of `size` in the ball, and which of them are in it."""
    rate = _affordable_rate(size, dim)
    spare = SPARE_DEVIATIONS * math.sqrt(size)
    points = rng.random((math.ceil((size + spare) / rate), dim))
    if not orthant:
        points *= 2
        points -= 1
    inside = np.einsum("ij,ij->i", points, points) <= 1
    hits = inside.nonzero()[0]
    if len(hits) < size:
        more, more_inside = _darts(size - len(hits), dim, orthant, rng)
        return np.concatenate([points, more]), np.concatenate([inside, more_inside])
    used = hits[size - 1] + 1 if size else 0
    return points[:used], inside[:used]


def _affordable_rate(size: int, dim: int) -> float:
    """The ball's share of the cube, if the job is within the limits."""
    log_rate = dim / 2 * math.log(math.pi / 4) - math.lgamma(dim / 2 + 1)
    rate = math.exp(log_rate)
    if rate < HOPELESS_RATE:
        raise BudgetError(
            f"In {dim:,} dimensions only about one candidate in 10**{-log_rate / math.log(10):.0f} "
            f"lands in the ball. {WITHOUT_REJECTION}"
        )
    bytes_each = 8 * (dim + 2) + 1  # a candidate, its uniform, its envelope and its verdict
    if size > (most := int(MAX_RECORD_BYTES * rate / bytes_each)):
        raise BudgetError(
            f"The record of every candidate would take over {MAX_RECORD_BYTES / 1e9:g} GB. With "
            f"dim = {dim}, ask for at most {most:,} points at a time, or do without the record. "
            + WITHOUT_REJECTION
        )
    return rate
