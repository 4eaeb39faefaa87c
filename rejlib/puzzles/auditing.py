"""Check a solution to the dice puzzle by running it on every sequence of rolls.

The sequences form a tree, and a run that returns after k rolls has probability exactly n**-k.
The tree is usually infinite, so it is walked a level at a time, and the runs that have not
returned by the last level are counted as undecided. If a solution rejects so often that they leave
the verdict open, it is also run on random rolls.
"""

import inspect
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import ROUND_DOWN, ROUND_UP, Context
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from rejlib.arrays import as_count
from rejlib.errors import BudgetError
from rejlib.puzzles.dice import as_sides
from rejlib.puzzles.replay import Outcome, Replayer, Solution, random_tally, walk

MAX_OUTPUTS = 1_000_000  # the report lists every one
RUNS_TO_GLANCE = 30  # random runs for each output, which show whether it comes out at all
RUNS_TO_JUDGE = 20_000  # and which fix its probability to about 6%
CONCLUSIVE = Fraction(1, 10)  # of 1/m: with more doubt than this, finding no bias is no pass
FALSE_ALARM = 1e-9  # the chance that random runs mislead about any output
LIMITS = 4  # that share it, for each output: above and below, in each of two tallies


@dataclass(frozen=True, repr=False)
class Audit:
    """What `audit` has shown about a solution.

    Attributes
    ----------
    m
        The solution should be uniform on m numbers.
    probabilities
        For each of them, and for any other number returned, the exact probability of the runs
        seen to return it. Its true probability is at least that, and at most `undecided` more.
    undecided
        The probability of the runs that were not followed to their end.
    expected_calls
        The mean number of calls to the source: exact if nothing is undecided, else a lower bound.
    faces
        The range of the source's rolls. It starts at 1, unless the solution counts from 0.
    outputs
        The range that the solution is held to, likewise.
    tally
        How often each number came out on random rolls. It is empty unless too much was undecided.
    """

    m: int
    probabilities: dict[int, Fraction]
    undecided: Fraction
    expected_calls: Fraction
    faces: range
    outputs: range
    tally: dict[int, int] = field(default_factory=dict)

    @property
    def biased(self) -> bool:
        """Whether bias is proved, or shown by a tally that a fair die gives once in a billion.

        False does not mean fair; see `fair` and `undecided`.
        """
        return self._evidence_of_bias is not None

    @property
    def fair(self) -> bool:
        """Whether fairness is proved, which needs every run to have been followed to its end."""
        return not self.undecided and not self.biased

    @property
    def inconclusive(self) -> bool:
        """Whether no bias was found, but one of a tenth of 1/m could have been missed."""
        return not self.biased and self._doubt * self.m > CONCLUSIVE

    @cached_property
    def _evidence_of_bias(self) -> str | None:
        for output in (*self.probabilities, *self.tally):
            if output not in self.outputs:
                return f"it can return {output}, which is outside {_ends(self.outputs)}"
        # An output that is too rare needs no test here: if the undecided runs cannot bring it up
        # to 1/m, some other output is above 1/m already.
        output, chance = max(self.probabilities.items(), key=lambda item: item[1])
        if (excess := chance - Fraction(1, self.m)) > 0:
            at_least = "at least " if self.undecided else ""
            return f"P({output}) is {at_least}1/{self.m} + {_rounded(excess, ROUND_DOWN)}"
        if self.tally:
            margin, output = max((max(low, -high), k) for k, low, high in self._confidence())
            if margin > 0:
                count, runs = self.tally.get(output, 0), sum(self.tally.values())
                return f"{output} came out {count:,} times in {runs:,} runs on random rolls"
        return None

    def _confidence(self) -> list[tuple[int, float, float]]:
        """The rarest and commonest outputs, with Clopper-Pearson limits on probability - 1/m."""
        runs, level = sum(self.tally.values()), FALSE_ALARM / (LIMITS * self.m)
        extremes = [pick(self.outputs, key=lambda k: self.tally.get(k, 0)) for pick in (min, max)]
        counts = np.array([self.tally.get(output, 0) for output in extremes])
        low = np.where(counts > 0, special.betaincinv(counts, runs - counts + 1, level), 0)
        high = np.where(counts < runs, special.betainccinv(counts + 1, runs - counts, level), 1)
        return list(zip(extremes, low - 1 / self.m, high - 1 / self.m, strict=True))

    @property
    def _doubt(self) -> Fraction:
        """How far any probability can be from 1/m, if no bias was found."""
        if not self.tally:
            return self.undecided
        return Fraction(max(max(-low, high) for _, low, high in self._confidence()))

    def __repr__(self) -> str:
        doubt, share = _rounded(self._doubt, ROUND_UP), f"1/{self.m}"
        within = f"every probability is within {doubt} of {share}"
        if self.tally:
            within += f", judging by {sum(self.tally.values()):,} runs on random rolls"
        if self.biased:
            verdict = f"biased; {self._evidence_of_bias}"
        elif self.fair:
            verdict = f"fair; every output has probability exactly {share}"
        elif self._doubt == 1:
            verdict = "nothing shown; no run returned within max_runs and max_seconds"
        elif self.inconclusive:
            verdict = f"inconclusive; raise max_runs and max_seconds. So far {within}"
        else:
            verdict = f"no bias found; {within}"
        if self.outputs.start == 0:
            verdict += f". It counts from 0, turning {_ends(self.faces)} into {_ends(self.outputs)}"
        return f"<Audit: {verdict}>"


def audit(
    solution: Solution, n: int, m: int, *, max_runs: int = 1_000_000, max_seconds: float = 10.0
) -> Audit:
    """Work out the exact distribution of a solution to "make an m-sided die from an n-sided one".

    Parameters
    ----------
    solution
        A function that takes the n-sided die, calls it as often as it likes, and returns one
        integer from 1 to m. It is run many times, in a thread of its own. It may instead return
        0 to m - 1; if it then fails with rolls from 1 to n, it is given rolls from 0 to n - 1.
        The report says so.
    n, m
        The number of sides of each die. m may be up to a million.
    max_runs, max_seconds
        The budget for the walk, which stops at the last level of the tree that fits both.
        Memory grows with `max_runs`. Random runs, if needed, have the same budget again.

    Returns
    -------
    Audit
        Exact bounds on each output's probability, and whether they prove bias. A bias smaller
        than ``undecided`` can go unseen. If that is over a tenth of 1/m, random runs give the
        verdict, with one chance in a billion of a false statement.

    Raises
    ------
    TypeError
        If the solution does not take the die: write ``rand10(rand7)``, and not ``rand10()``.
    ValueError
        If the solution does two different things on the same rolls: it keeps state, or has
        randomness of its own. The proof assumes that it does neither, and 20,000 runs are
        repeated to check, so a lapse much rarer than one run in 20,000 can be missed.
    BudgetError
        If a single run takes over two seconds. The run is stopped if it is among the first
        5,000; a later one is left behind in its thread.

    Examples
    --------
    >>> from rejlib.puzzles import audit
    >>> report = audit(lambda rand7: (rand7() + rand7()) % 10 + 1, 7, 10)
    >>> report.biased, report.probabilities[9], report.undecided
    (True, Fraction(1, 7), Fraction(0, 1))
    >>> audit(lambda coin: 2 * coin() + coin() - 2, 2, 4)
    <Audit: fair; every output has probability exactly 1/4>
    """
    try:
        with suppress(ValueError):  # a compiled function may have no signature
            inspect.signature(solution, follow_wrapped=False).bind("the die")
    except TypeError:
        raise TypeError(
            "solution must be a function whose one argument is the die, because the audit chooses "
            f"the rolls. Change `def rand{m}():` to `def rand{m}(rand{n}):`, keep the body as it "
            f"is, and call `audit(rand{m}, {n}, {m})`. Got {solution!r}."
        ) from None
    n, m = as_sides(n, m)
    if m > MAX_OUTPUTS:
        raise ValueError(f"m must be at most {MAX_OUTPUTS:,}: the audit lists every output.")
    if not max_seconds > 0:
        raise ValueError(f"max_seconds must be positive, not {max_seconds}.")
    max_runs = as_count(max_runs, "max_runs")

    def tally(faces: range, runs_each: int) -> dict[int, int]:
        runs = min(runs_each * m, max_runs)
        return Replayer(solution, faces).supervised(random_tally, runs, max_seconds)

    def audited(faces: range) -> Audit:
        levels = Replayer(solution, faces).supervised(walk, max_runs, max_seconds)
        report = _summary(levels, {}, faces, m)
        for runs_each in (RUNS_TO_GLANCE, RUNS_TO_JUDGE):
            if report.inconclusive:
                report = _summary(levels, tally(faces, runs_each), faces, m)
        return report

    def counting_from_zero() -> Audit | None:
        with suppress(Exception):  # most solutions were never meant to see a 0
            seen = tally(range(n), RUNS_TO_GLANCE)
            if 0 in seen and all(0 <= output < m for output in seen):
                return audited(range(n))
        return None

    try:
        report = audited(range(1, n + 1))
    except Exception as error:
        if isinstance(error, BudgetError) or not (second := counting_from_zero()):
            raise
        return second
    if (report.biased or report.inconclusive) and (second := counting_from_zero()):
        counts_from_one = all(1 <= output <= m for output in (*report.probabilities, *report.tally))
        if not (counts_from_one and second.biased):
            return second
    return report


def _summary(levels: list[Counter[Outcome]], tally: dict[int, int], faces: range, m: int) -> Audit:
    """Add up the runs in whole units of the deepest level's probability."""
    n = faces.stop - faces.start
    total = n ** (len(levels) - 1)
    units: Counter[Any] = Counter()
    for depth, runs in enumerate(levels):
        weight = total // n**depth
        units.update({outcome: count * weight for outcome, count in runs.items()})
    mean_calls = Fraction(units.pop(None, 0), total)  # each unfinished run makes one more call
    seen = {*units, *tally}
    outputs = range(m) if 0 in seen and max(seen) < m else range(1, m + 1)
    probabilities = {k: Fraction(units[k], total) for k in sorted({*outputs, *units})}
    undecided = Fraction(levels[-1][None], total)
    return Audit(m, probabilities, undecided, mean_calls, faces, outputs, tally)


def _ends(numbers: range) -> str:
    return f"{numbers[0]} to {numbers[-1]}"


def _rounded(number: Fraction, rounding: str) -> str:
    """Three digits, rounded in the direction that keeps the sentence true."""
    return f"{float(Context(3, rounding).divide(number.numerator, number.denominator)):.3g}"
