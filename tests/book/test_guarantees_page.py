"""The limits and lists on the page of guarantees are the code's own."""

import re

import pytest
from intervals.tracing.test_scipy_distributions import COMPILED
from notebooks import ROOT

from rejlib import space
from rejlib.bounds import cells, choice, gaps, line, pairs, slabs, spread, vetting
from rejlib.densities import density, function
from rejlib.envelopes import automatic, envelope
from rejlib.intervals.enclosing import ranges
from rejlib.intervals.tracing import branches, recording
from rejlib.truncnorm import methods

PAGE = " ".join((ROOT / "book/reference/guarantees.md").read_text(encoding="utf-8").split())


def power(number):
    return f"10^{{{int(f'{number:e}'.partition('e')[2])}}}$"


@pytest.mark.parametrize(
    "words",
    [
        f"short by a relative ${power(pairs.ROUNDING)}",
        f"finite mass, over ${power(vetting.MAX_CUT)}",
        f"gaps hold over ${power(gaps.MAX_LOST)}",
        f"mean relative error of ${power(gaps.MAX_ROUNDING)}",
        f"beyond $\\pm {power(space.FURTHEST)}; that is ${power(space.FURTHEST_OF_SEVERAL)}",
        f"one part in {line.EVEN_STEPS:,}",
        f"it is ${power(line.FINE_STEP)} of",
        "sizes from ${} to ${}".format(*map(power, line.FINE_SIZES)),
        f"up to {function.MOST_LISTED:,} integers",
        f"at {3 * spread.POINTS:,} points",
        f"over {density.COMPARING_SECONDS} seconds",
        f"at least {function.LEAST_CALLS}.",
        f"e^{{-{slabs.UNDERFLOWS}}}",
        f"About {choice.SEARCH_CALLS:,} calls",
        f"up to {envelope.Envelope.suits:,} draws",
        f"Variables | {cells.MAX_VARIABLES} for",
        f"{cells.MAX_CELLS:,}, falling to {cells.COSTLY_CELLS:,}",
        f"keeps {automatic.WORST_RATE:.0%}",
        f"{recording.MAX_STEPS:,} steps, {branches.MAX_PATHS} paths",
        f"{recording.MAX_COST / 1e6:g} million operations",
        f"hyperbolic functions | {ranges.NUMPY_ULPS} |",
        f"L is allowed ${power(ranges.ODDS_ERROR)}",
        f"shapes from ${power(ranges.LEAST_SHAPE)}",
        f"{methods.MOST_ENVELOPES} distinct",
    ],
)
def test_a_limit_is_stated_as_it_is_coded(words):
    assert words in PAGE


def test_the_families_that_are_refused_are_all_listed():
    listed = re.search(r"refused for that reason: (.*?)\.", PAGE)[1]
    assert re.findall(r"`(\w+)`", listed) == sorted(COMPILED)
