"""The rejection loop for elements that each have a proposal of their own."""

from numpy.random import Generator

from rejlib.loop import Budget, accepts, retry
from rejlib.truncnorm.methods import PROPOSALS, REMEDY
from rejlib.truncnorm.parameters import Method, Parameters, Standard, Values, at, standardise


def attempt(method: Method, form: Standard, rng: Generator, n: int | None) -> tuple[Values, Values]:
    """n candidates, and which of them are kept."""
    y, chance = PROPOSALS[method](form, rng, n)
    uniforms: Values = rng.random(n)
    return y, accepts(uniforms, chance)


def draws_by(method: Method, given: Parameters, rng: Generator, n: int | None) -> Values:
    """n draws, or a scalar if n is None. A rejected element is tried again in its own place."""
    mode, step, form = standardise(given)
    y, kept = attempt(method, form, rng, n)
    if n is None:  # the first try needs no arrays
        return given.in_data_units(y, mode, step) if kept else draws_by(method, given, rng, 1)[0]
    waiting = (~kept).nonzero()[0]
    budget = Budget(REMEDY, tried=n, kept=n - waiting.size)
    retry(y, waiting, lambda rows: attempt(method, at(form, rows), rng, rows.size), budget)
    return given.in_data_units(y, mode, step)
