"""One fair die from another, in exact integers. The chapter is "rand10 from rand7".

Rolls of an n-sided die are the digits of a number that is uniform on ``range(span)``. Below the
last multiple of m, its remainder mod m is a fair output; above, it is rejected. A rejected number
is still uniform, and so is the quotient of an accepted one. The strategies differ only in what
they keep: "plain" neither, "reuse" the first, and "pool" both.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any, Literal, TypeAlias, get_args

from rejlib.arrays import as_count
from rejlib.errors import BudgetError

Die: TypeAlias = Callable[[], int]
Strategy: TypeAlias = Literal["plain", "reuse", "pool"]

SURPRISE_BITS = 128  # a source is called stuck on evidence of probability under 2**-128
POOL_BITS = 16  # the pool's reserve: under one round in 2**16 is rejected
MAX_FRACTION_BITS = 2**20  # reducing a longer fraction would take many seconds
DECIMAL_TERMS = 64  # of a series that at least halves each time: past a float's last digit


def convert(source: Die, n: int, m: int, strategy: Strategy = "reuse") -> Die:
    """Turn a fair n-sided die into a fair m-sided one.

    Parameters
    ----------
    source
        A function of no arguments that returns independent, uniform integers from 1 to n.
    n, m
        The number of sides of the source (2 or more) and of the result (1 or more).
    strategy
        ``"plain"`` starts afresh after a rejection. ``"reuse"`` builds on the rejected number,
        and needs the fewest calls possible for one output (Knuth and Yao 1976). ``"pool"`` also
        carries unused randomness from one output to the next, in two integers under
        ``2**16 * n * m``, and over a long run comes within 0.1% of log m / log n calls.

    Returns
    -------
    callable
        A function of no arguments that returns independent, uniform integers from 1 to m.
        It has state, so give each thread its own. It raises ``ValueError`` if the source gives
        anything but a whole number from 1 to n, and `BudgetError` if the source is stuck.

    Notes
    -----
    A source is stuck when it repeats one value, or is rejected, more times in a row than a fair
    die would once in ``2**128`` tries. A fair die also repeats itself now and then, so a source
    stuck on a value that is accepted gives some outputs first: about twenty, for 7 to 10.
    No other unfairness in the source is detected.

    Examples
    --------
    >>> from rejlib.puzzles import convert
    >>> rolls = iter([2, 5, 7, 7, 3])
    >>> rand10 = convert(lambda: next(rolls), 7, 10)
    >>> rand10(), rand10()
    (2, 9)
    """
    if not callable(source):
        raise TypeError(f"source must be a function, such as rand7 without (), not {source!r}.")
    n, m = as_sides(n, m, strategy)
    keeps_rejected, keeps_quotient = strategy != "plain", strategy == "pool"
    enough = m << POOL_BITS if keeps_quotient and m > 1 else m
    longest_run = _rolls_to_reach(m << SURPRISE_BITS, n)
    pool, last_face, run = (0, 1), 0, 0

    def die() -> int:
        nonlocal pool, last_face, run
        value, span = pool  # value is uniform on range(span)
        rejections = 0
        while True:
            while span < enough:
                face = source()
                if type(face) is not int or face < 1 or face > n:
                    face = _as_face(face, n)
                if face != last_face:
                    last_face, run = face, 1
                elif (run := run + 1) > longest_run:
                    raise _stuck(f"it gave {face} {run} times in a row", n)
                value, span = value * n + (face - 1), span * n
            spare = span % m
            if value < span - spare:
                if keeps_quotient:
                    pool = value // m, span // m
                return value % m + 1
            value, span = (value % m, spare) if keeps_rejected else (0, 1)
            rejections += 1
            if rejections == SURPRISE_BITS:  # each has a chance under one half
                raise _stuck(f"{rejections} rounds in a row were rejected", n)

    return die


def expected_calls(n: int, m: int, strategy: Strategy = "reuse") -> Fraction | float:
    """The mean number of calls to the source that `convert` makes for one output.

    Parameters
    ----------
    n, m, strategy
        As for `convert`.

    Returns
    -------
    Fraction or float
        An exact fraction, except for ``"pool"``: there it is the entropy limit log m / log n,
        which no method can beat.

    Raises
    ------
    BudgetError
        If the fraction for ``"reuse"`` would run past ``2**20`` bits, which cannot happen
        while m·log2(n) is under a million. The message gives the value as a decimal.

    Examples
    --------
    >>> from rejlib.puzzles import expected_calls
    >>> expected_calls(7, 10, "plain"), expected_calls(7, 10, "reuse")
    (Fraction(49, 20), Fraction(329, 150))
    >>> round(expected_calls(7, 10, "pool"), 4)
    1.1833
    """
    n, m = as_sides(n, m, strategy)
    if strategy == "pool":
        return math.log2(m) / math.log2(n)
    if strategy == "reuse":
        return _calls_with_reuse(n, m)
    rolls = _rolls_to_reach(m, n)
    cases = n**rolls
    return Fraction(rolls * cases, cases - cases % m)


def _calls_with_reuse(n: int, m: int) -> Fraction:
    """The sum over k of P(more than k calls) = (n**k mod m) / n**k.

    The remainders repeat after a lead-in, so the rest of the sum is a geometric series.
    """
    lead_in = m.bit_length()  # by then the power holds every factor that it can share with m
    coprime = m // math.gcd(m, pow(n, lead_in, m))
    power = 1
    for period in range(1, int(MAX_FRACTION_BITS / math.log2(n)) + 2):
        power = power * n % coprime
        if power == 1 % coprime:
            head = _partial_sum(n, m, 1 % m, lead_in)
            cycle = _partial_sum(n, m, pow(n, lead_in, m), period)
            return (head + Fraction(cycle, n**period - 1)) / n**lead_in
    certain = _rolls_to_reach(m, n)
    calls = certain + sum(pow(n, k, m) / n**k for k in range(certain, certain + DECIMAL_TERMS))
    raise BudgetError(
        f"The exact fraction would take over {MAX_FRACTION_BITS:,} bits, because the powers of n "
        f"mod m repeat so slowly. As a decimal it is {calls:.15g}."
    )


def _partial_sum(n: int, m: int, remainder: int, count: int) -> int:
    """`count` terms of that sum, from the k that leaves `remainder`, times n**(k + count)."""
    if count == 1:
        return remainder * n
    half = count // 2  # halves keep the long multiplications few
    first = _partial_sum(n, m, remainder, half) * n ** (count - half)
    return first + _partial_sum(n, m, remainder * pow(n, half, m) % m, count - half)


def _rolls_to_reach(cases: int, n: int) -> int:
    """The least k with n**k >= cases."""
    nearest = round(math.log(cases, n))  # the logarithm has rounding error, but under a half
    return nearest + (n**nearest < cases)


def as_sides(n: int, m: int, strategy: Strategy = "reuse") -> tuple[int, int]:
    """The sizes of the dice as Python integers, which cannot overflow, if the job is well posed."""
    if strategy not in get_args(Strategy):
        raise ValueError(f"strategy must be one of {get_args(Strategy)}, not {strategy!r}.")
    return as_count(n, "n", least=2), as_count(m, "m", least=1)


def _as_face(face: Any, n: int) -> int:
    with suppress(TypeError, ValueError, OverflowError):
        if 1 <= (whole := int(face)) <= n and whole == face:
            return whole
    advice = "If it counts from 0, add 1." if str(face) == "0" else "Check the source, and n."
    raise ValueError(f"The source gave {face!r}, not a whole number from 1 to {n}. {advice}")


def _stuck(evidence: str, n: int) -> BudgetError:
    return BudgetError(
        f"The source is stuck: {evidence}. Each call must be a fresh, fair roll from 1 to {n}; "
        "is a generator being seeded again inside it?"
    )
