"""List, prove or search? Given the densities, it is decided here."""

import time
from typing import Any

import numpy as np

from rejlib.bounds.boxes import QUICK, InBoxes
from rejlib.bounds.cells import MAX_VARIABLES, Cells, Encloser
from rejlib.bounds.line import OnLine, SparinglyOnLine
from rejlib.bounds.mass import tightened
from rejlib.bounds.prover import Lister, Prover
from rejlib.bounds.searcher import Searcher
from rejlib.bounds.spread import spread_over
from rejlib.densities.density import Density, Listed, Opaque, Traced
from rejlib.densities.function import MOST_LISTED
from rejlib.errors import MARKOV_CHAIN, BoundError, BudgetError, ProofError, Unfaithful
from rejlib.intervals import Formula
from rejlib.space import Boxes, Space

MUCH_DATA = 100  # elements in a formula's mean step: then cells cost more than rounds do
SEARCH_CALLS, LONGEST_SEARCH = 150_000, 120  # that a search usually makes; seconds that it may take
TIMED_ROUNDS, TIMED_SECONDS = 40, 0.05  # of the probes, at most, to see how slow a function is
LISTING_WORK = 1e8  # operations that are spent on points whether they matter or not
LOG_UNLISTED = np.log(1e-9)  # of the mass: a box with less is left to the trace
MARGIN, LEAST_WIDTH = 0.25, 100  # round the bulk, since a tie may fall on either side of its edge


def _strategy_for(space: Space, has_much_data: bool = False) -> InBoxes:
    on_line = SparinglyOnLine if has_much_data else OnLine
    return on_line(space) if space.d == 1 else InBoxes(space)


def can_prove(prove: bool, target: Density, proposal: Density | None = None) -> bool:
    """Whether a proof is wanted, and every density was traced or listed."""
    return prove and isinstance(target, Traced | Listed) and isinstance(proposal, Traced | None)


def encloser_for(
    target: Density,
    proposal: Density | None = None,
    *,
    prove: bool = True,
    level: bool = False,
    landmarks: Any = (),
    quick: bool = False,
) -> Encloser:
    """Intervals where it `can_prove`, and otherwise a search.

    `level` asks for level steps on a line, and `landmarks` and `quick` are for a survey.
    """
    strategy = _strategy_for(target.space)
    if not can_prove(prove, target, proposal):
        if isinstance(target, Opaque):
            _refuse_slow_search(target, SEARCH_CALLS // (QUICK if quick else 1))
        return Searcher(target, proposal, strategy, landmarks, quick)
    if not isinstance(target, Listed):
        return _prover(target, proposal, level)
    rest = None if target.is_complete else _prover(target.rest, proposal, level)
    return Lister(target, proposal, rest, rest.strategy if rest else strategy)


def _refuse_slow_search(target: Density, calls: int) -> None:
    probes, began = target.space.probes(), time.thread_time()
    tried = target.function(np.concatenate([probes] * TIMED_ROUNDS), TIMED_SECONDS)
    if (each := (time.thread_time() - began) / len(tried)) * calls > LONGEST_SEARCH:
        raise BudgetError(
            f"The function takes {1000 * each:.2g} ms a point, so searching some {calls:,} points "
            f"would take {each * calls / 60:.0f} minutes. Tabulate it once, on a grid that is fine "
            "enough, and sample np.interp of that; in several variables, RegularGridInterpolator."
        )


def _prover(target: Any, proposal: Any, level: bool) -> Prover:
    space, formula = target.space, target.formula
    if proposal:
        formula = Formula(target.log_trace, proposal.log_trace, space.is_positive)
    strategy = _strategy_for(space, formula.breadth > MUCH_DATA and not level)
    return Prover(target, proposal, formula, strategy)


def refuse_many_variables(space: Space) -> None:
    if space.d > MAX_VARIABLES:
        raise ProofError(
            f"{space.d} variables are too many: boxes can bound a density of {MAX_VARIABLES} at "
            f"most, since the share of darts kept falls exponentially. {MARKOV_CHAIN}"
        )


def listed(target: Density) -> Density:
    """The target with the points that matter listed, if they are integers and few enough."""
    space = target.space
    if not (space.discrete.all() and isinstance(target, Traced | Opaque)):
        return target
    can_list_all = space.count <= MOST_LISTED
    if isinstance(target, Opaque) or (can_list_all and _is_cheap(target)):
        return Listed(target, space.covered) if can_list_all else target
    bulk = None
    try:
        cells = tightened(encloser_for(target), rough=True)
        bulk = _bulk(cells, space)
        if bulk and not can_list_all and target.trace.uses(np.remainder) and _crawls(target, bulk):
            return target  # as k**k % 10 would, for hours
        result = Listed(target, _widened(bulk, space, MARGIN)) if bulk else target
        result.confirmed(spread_over(cells, space))
    except Unfaithful as error:  # then as little as possible is left to the trace
        point = np.reshape(error.x, (-1, 1)).astype(float)
        return Listed(target, _widened(bulk or Boxes(point, point), space, np.inf))
    except BoundError:  # its mass is infinite, which a proposal may yet cut short
        return target
    return result


def _is_cheap(target: Traced) -> bool:
    """Whether it can be called at every point."""
    space, function = target.space, target.function.on_arrays
    if function.convention.batch:
        return space.count * target.trace.cost <= LISTING_WORK
    work = space.count * target.trace.cost * function.dearness
    return work <= LISTING_WORK and not _crawls(target, space.covered)


def _crawls(target: Traced, box: Boxes) -> bool:
    return bool(target.crawls(target.space.points(np.hstack(box))).any())


def _bulk(cells: Cells, space: Space) -> Boxes | None:
    """A box round the cells that matter, or round as many of the highest as can be listed."""
    matter = np.flatnonzero(cells.log_area.hi > cells.log_likely_mass + LOG_UNLISTED)
    lower, upper = cells.boxes.chosen(matter[np.argsort(-cells.log_height.hi[matter])])
    hulls = Boxes(np.minimum.accumulate(lower, axis=1), np.maximum.accumulate(upper, axis=1))
    fitting = np.count_nonzero(space.width(hulls).prod(axis=0) <= MOST_LISTED)
    return hulls.chosen([fitting - 1]) if fitting else None


def _widened(box: Boxes, space: Space, margin: float) -> Boxes:
    """The box with a margin, as a share of its width; or with as much as can be listed."""
    reach = np.ceil(np.minimum(margin * (space.width(box) + LEAST_WIDTH), MOST_LISTED))
    while True:
        wider = Boxes(*np.clip([box.lower - reach, box.upper + reach], *space.covered))
        if space.width(wider).prod() <= MOST_LISTED:
            return wider
        reach //= 2
