"""Run a solution to the dice puzzle on every sequence of rolls, without trusting it to end."""

import math
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from itertools import chain, count, product
from numbers import Real
from operator import length_hint
from typing import Any, NamedTuple, TypeAlias

from rejlib.errors import BudgetError
from rejlib.puzzles.dice import Die

Solution: TypeAlias = Callable[[Die], Any]
Rolls: TypeAlias = tuple[int, ...]
Outcome: TypeAlias = int | None  # None: the solution asked for another roll

STALL_SECONDS = 2  # for one run, which normally takes microseconds
LOOKS = 20  # within that time: counting them, and not the clock, forgives a paused machine
TRACED_RUNS = 5000  # only a traced run can be stopped, but it takes three times as long
ROLLS_SHOWN = 40  # in an error message
NEGLIGIBLE = 2.0**-100  # stop here, well short of Python's recursion limit
REPEATS, REPEAT_SECONDS = 20_000, 2  # the search for state and private randomness
MOST_ROLLS = 100_000  # a random run that wants more is taken never to end


class Stop(BaseException):
    """Ends a run. It is not an `Exception`, so that ``except Exception`` lets it through."""


class Replayer:
    """A solution, and the loaded die that it is given."""

    def __init__(self, solution: Solution, faces: range) -> None:
        self.solution, self.faces = solution, faces
        self.seconds = 0.0  # of work so far, as of the last look: quicker to read than a clock
        self._runs = count(1)
        self._running: Iterator[int] | None = None  # a new object for each run, while it lasts
        self._rolls: Rolls = ()
        self._allowance = 0  # of random rolls; below 0 once the solution has asked for too many
        self._random_rolls = iter(self._random_roll, None)
        self._random = random.Random(0)

    def outcome(self, rolls: Rolls, then_random: int = 0) -> Outcome:
        """What the solution returns on these rolls, each of which it has asked for before.

        They are followed by up to `then_random` random ones.
        """
        if next(self._runs) == TRACED_RUNS:
            sys.settrace(None)
        self._rolls, self._allowance = rolls, then_random
        self._running = unused = iter(rolls)
        try:
            output = self.solution(chain(unused, self._random_rolls).__next__)
        except (Stop, Exception) as error:
            if self._allowance >= 0:
                error.add_note(f"The audit ran the solution on the rolls {self._shown}.")
                raise
        self._running = None
        if left_over := length_hint(unused):
            raise _inconsistent(rolls[:-left_over], "asked for another roll", "did not")
        if self._allowance < 0:  # whatever it did next is void
            return None
        if type(output) is int or (isinstance(output, Real) and float(output).is_integer()):
            return output if type(output) is int else int(float(output))
        raise TypeError(
            f"The solution returned {output!r} on the rolls {self._shown}. "
            "Given the source, it must return one whole number."
        )

    def supervised(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """The result of `work(self, *arguments)`, which makes runs, or an error if one stalls.

        The work has a thread of its own, so that we can always walk away from it.
        """
        result: Future[Any] = Future()

        def run() -> None:
            sys.settrace(self._trace)
            try:
                result.set_result(work(self, *arguments))
            except BaseException as error:
                result.set_exception(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            last_seen, looks, start = None, 0, time.monotonic()
            while thread.is_alive():
                thread.join(STALL_SECONDS / LOOKS)
                self.seconds = time.monotonic() - start
                looks = looks + 1 if last_seen and self._running is last_seen else 0
                last_seen = self._running
                if looks == LOOKS:
                    raise BudgetError(
                        f"The solution ran for {STALL_SECONDS} seconds on the rolls {self._shown} "
                        "without returning. Look for a loop with no way out, or one that never "
                        "rolls again."
                    )
            return result.result()
        finally:
            self.seconds = math.inf  # whatever is still running is out of time

    def _trace(self, *event: object) -> Any:
        """Python calls this before each line of a traced run."""
        if self.seconds == math.inf:
            raise Stop
        return self._trace

    @property
    def _shown(self) -> str:
        more = " and so on" if len(self._rolls) >= ROLLS_SHOWN else ""
        return f"{list(self._rolls[:ROLLS_SHOWN])}{more}"

    def _random_roll(self) -> int:
        self._allowance -= 1
        if self._allowance == -1:  # only once: a solution that swallows it can finish on real rolls
            raise Stop
        roll = self._random.randrange(self.faces.start, self.faces.stop)
        if len(self._rolls) < ROLLS_SHOWN:
            self._rolls += (roll,)
        return roll


def _inconsistent(rolls: Rolls, once: str, later: str) -> ValueError:
    """The error for a solution that did two different things on the same rolls."""
    when = f"After the rolls {list(rolls)}" if rolls else "Before any roll"
    return ValueError(
        f"{when}, the solution {once} in one run and {later} in another, so it keeps state "
        "between calls or has randomness of its own. It must depend only on the source that is "
        "passed to it."
    )


class Level(NamedTuple):
    """The runs on every stem followed by every ending, in the order of `itertools.product`."""

    stems: list[Rolls]
    endings: list[Rolls]
    outcomes: list[Outcome]

    def rolls(self, index: int) -> Rolls:
        stem, ending = divmod(index, len(self.endings))
        return self.stems[stem] + self.endings[ending]


def _levels(replayer: Replayer, max_runs: int, max_seconds: float) -> Iterator[Level]:
    """Whole levels of the tree, from the root, for as long as the budget lasts."""
    n = replayer.faces.stop - replayer.faces.start
    level = Level([()], [()], [replayer.outcome(())])
    for depth in count():
        yield level
        max_runs -= len(level.outcomes)
        unfinished = level.outcomes.count(None)
        if unfinished / n**depth < NEGLIGIBLE or unfinished * n > max_runs:
            return
        stems = [level.rolls(k) for k, outcome in enumerate(level.outcomes) if outcome is None]
        level = Level(stems, [(face,) for face in replayer.faces], [])
        for stem, ending in product(stems, level.endings):
            if replayer.seconds >= max_seconds:
                return
            level.outcomes.append(replayer.outcome(stem + ending))


def walk(replayer: Replayer, max_runs: int, max_seconds: float) -> list[Counter[Outcome]]:
    """The outcomes at each depth of the tree.

    Runs are then repeated in a random order, which a counter cannot keep in step with.
    """
    levels = list(_levels(replayer, max_runs, max_seconds))
    fruitful = [level for level in levels if any(x is not None for x in level.outcomes)]
    chooser, deadline = random.Random(0), replayer.seconds + REPEAT_SECONDS
    for level in chooser.choices(fruitful, k=REPEATS) if fruitful else []:
        index = chooser.randrange(len(level.outcomes))
        twice = level.outcomes[index], replayer.outcome(level.rolls(index))
        if twice[0] != twice[1]:
            deeds = ["asked for another roll" if x is None else f"returned {x}" for x in twice]
            raise _inconsistent(level.rolls(index), *deeds)
        if replayer.seconds >= deadline:
            break
    return [Counter(level.outcomes) for level in levels]


def random_tally(replayer: Replayer, runs: int, seconds: float) -> dict[int, int]:
    """How often each output comes out on random rolls; nothing, if any run does not end."""
    tally: Counter[int] = Counter()
    for _ in range(runs):
        if (outcome := replayer.outcome((), then_random=MOST_ROLLS)) is None:
            return {}
        tally[outcome] += 1
        if replayer.seconds >= seconds:
            break
    return dict(sorted(tally.items()))
