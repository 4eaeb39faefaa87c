"""Tests of someone's draws against exact ones.

If the draws are right, any n of the pooled points are as likely to be theirs as any other n, and
in any order. So counts are hypergeometric whatever the target, ties included. The least p-value
is multiplied by the number of tests (Bonferroni).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats  # slow, so this module is imported on demand

Array = NDArray[Any]
Tests = Iterator[tuple[float, str]]  # each p-value, and what to say if it is small

LEVEL = 1e-6
SEED = 0x9E3779B97F4A7C15F39CC0605CEDC834  # of the exact draws: one that nobody else would choose
FEWEST = 20  # draws; fewer could hardly fail
COPIES = 3  # exact draws for each one checked: 3/4 as efficient as no end of them
SPARE = 10_000  # more exact draws, which cost little and sharpen the check of a small sample
MOST_PAIRS = 15  # of variables: all the pairs of six
REPEAT_SLACK = 3  # right generators differ in how finely they fill the floats
NUDGES, ULPS = 8, 4  # directions and distance in which rounding may have left the support


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether the draws passed, and if not, what is wrong with them."""

    p_value: float
    findings: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return self.p_value > LEVEL

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        if self.passed:
            return "Passed. A pass is not a proof: a small fault needs more draws to show."
        heading = "Failed: these are not independent draws from the target."
        return "\n- ".join([heading, *self.findings])


@np.errstate(all="ignore")  # the target may be 0/0 at a lone point, and float32 may overflow
def check(
    draws: Any,
    given: Any,
    sample: Callable[..., Array],
    log_f: Callable[..., Array],
    event_shape: tuple[int, ...],
) -> Verdict:
    """Judge `draws` by the right ones that `sample` gives, and by the target.

    A parameter that differs from draw to draw is checked with them, as one more variable.
    """
    mine = _as_rows(draws, event_shape)
    n, d = mine.shape
    varying = {name: values for name, values in (given or {}).items() if np.ndim(values)}
    if any(np.shape(values) != (n,) for values in varying.values()):
        raise ValueError(f"given must have one value, or one for each of the {n:,} draws.")
    rng = np.random.default_rng(SEED)
    order = rng.permutation(n) if varying else np.arange(n)  # the values may well be sorted
    owners = np.resize(order, (1 + COPIES) * n + SPARE)  # whose values each pooled draw has
    varying = {name: np.asarray(values)[owners] for name, values in varying.items()}

    def given_at(rows: Any) -> Any:
        return given and {**given, **{name: values[rows] for name, values in varying.items()}}

    def heights(rows: Any, nudge: Any = 0) -> Array:
        points = (pooled[rows] + nudge).reshape(-1, *event_shape)
        return np.fmin(log_f(points, given=given_at(rows)), np.inf)  # NaN is no sign of a fault

    exact = sample(len(owners) - n, given=given_at(slice(n, None)), rng=SEED)
    pooled = np.concatenate([mine[order], exact.reshape(-1, d)])
    spacing = np.transpose([_match_precision(column, n) for column in pooled.T])
    outside = np.flatnonzero(heights(slice(n)) == -np.inf)
    nudges = rng.choice([-ULPS, ULPS], (NUDGES, d))
    for nudge in (*nudges, *-nudges):
        outside = outside[heights(outside, nudge * spacing[outside]) == -np.inf]
    if len(outside):
        index = order[outside].min()
        first = f"{', '.join(map(str, mine[index]))}, at draws[{index}]"
        where = f"outside the support, where the target is zero. The first is {first}."
        return Verdict(0.0, (f"{len(outside):,} of {n:,} draws are {where}",))

    views = {f"x[{i}]" if d > 1 else "x": x for i, x in enumerate(pooled.T)}
    views |= {name: values.astype(float) for name, values in varying.items()}
    topics = [_repeats(name, x, n) for name, x in views.items()]
    names = list(views)
    pairs = sorted(combinations(range(len(names)), 2), key=np.ptp)[:MOST_PAIRS]
    groups = [[names[i], names[j]] for i, j in pairs] + [names] * (len(names) > 2)
    if pairs:
        views["log f"] = heights(slice(None)).round(6)  # or rounding would rank a flat target
    ranks = {name: (stats.rankdata(x) - 0.5) / len(x) for name, x in views.items()}
    for name, x in views.items():
        topics += [_tails(name, x, n), _order(name, ranks[name][:n])]
        groups.append([name])
    topics += [_cells(group, views, ranks, n) for group in groups]

    results = [tests for tests in map(list, topics) if tests]
    count = sum(map(len, results))
    worst = sorted(map(min, results))
    findings = tuple(words for p, words in worst if count * p <= LEVEL)
    return Verdict(float(min(1, count * worst[0][0])), findings)


def _as_rows(draws: Any, event_shape: tuple[int, ...]) -> Array:
    try:
        if np.asarray(draws).dtype.kind not in "biufO":
            raise TypeError(f"They are of type {np.asarray(draws).dtype}.")
        rows, d = np.asarray(draws, dtype=float), int(np.prod(event_shape))
    except (TypeError, ValueError) as error:
        raise TypeError(f"draws must be an array or a list of real numbers. {error}") from None
    if rows.shape[1:] != (d,) and (d, rows.ndim) != (1, 1):
        wanted = f"(n, {d}), with a row for each draw" if d > 1 else "(n,), for one variable"
        raise ValueError(f"draws must have shape {wanted}, not {rows.shape}.")
    rows = rows.reshape(-1, d)
    if len(rows) < FEWEST:
        raise ValueError(f"A check needs {FEWEST} draws or more, not {len(rows)}. Try 100,000.")
    if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise ValueError(f"{len(bad):,} draws are NaN or infinite. The first is draws[{bad[0]}].")
    return rows


def _match_precision(x: Array, n: int) -> Array:
    """Round the exact draws in place if the first n are float32; return the spacing at those n."""
    if (x[n:] == x[n:].round()).all():
        return np.zeros(n)  # integers are never rounded
    single = x.astype(np.float32)
    if (single[:n] != x[:n]).any() or len(np.unique(single[-SPARE:])) < SPARE / 10:
        return np.spacing(x[:n])  # not float32, or float32 is too coarse for this target
    x[:] = single
    return np.spacing(single[:n])


def _two_sided(count: int, total: int, marked: int, taken: int) -> float:
    """Fisher's exact test of `count` marked items among those taken from `total`."""
    law = (total, marked, taken)
    return 2 * min(stats.hypergeom.cdf(count, *law), stats.hypergeom.sf(count - 1, *law))


def _count_test(inside: Array, n: int, where: str) -> tuple[float, str]:
    """Whether the first n points have their share of those that are inside a region."""
    mine, theirs = int(inside[:n].sum()), int(inside[n:].sum())
    expected = theirs * n / (len(inside) - n)
    fault = "Too many draws" if mine > expected else "Too few draws" if mine else "No draws"
    words = f"{fault} {where}: {mine:,}, where about {expected:,.0f} were expected."
    return _two_sided(mine, len(inside), n, mine + theirs), words


def _tails(name: str, x: Array, n: int) -> Tests:
    """How far one sample runs on after the other has stopped."""
    low, high = max(x[:n].min(), x[n:].min()), min(x[:n].max(), x[n:].max())
    yield _count_test(x < low, n, f"in the tail {name} < {low:.6g}")
    yield _count_test(x > high, n, f"in the tail {name} > {high:.6g}")


def _cells(names: list[str], views: dict[str, Array], ranks: dict[str, Array], n: int) -> Tests:
    """The oddest cell of each grid of quantiles, from coarse to fine, and of each one shifted."""
    halvings = int(np.log2(n) / len(names)) if 3 ** len(names) <= n else 0  # about n cells at most
    sides = 2 ** np.arange(1, halvings + 1)
    for side, shift in product(sides, (0, 0.5)):
        cell: Any = 0
        for name in names:
            cell = cell * (side + 1) + (ranks[name] * side + shift).astype(int)
        both = np.bincount(cell)
        mine, expected = np.bincount(cell[:n], minlength=len(both)), both * n / len(cell)
        surprise = special.kl_div(mine, expected) + special.kl_div(both - mine, both - expected)
        inside = cell == np.where(both, surprise, -1).argmax()
        where = " and ".join(_span(name, views[name][inside]) for name in names)
        p, words = _count_test(inside, n, f"with {where}")
        yield p * np.count_nonzero(both), words


def _span(name: str, x: Array) -> str:
    low, high = x.min(), x.max()
    if low == high:
        return f"{name} = {low:.15g}"
    digits = 2 + next((k for k in range(1, 15) if f"{low:.{k}g}" != f"{high:.{k}g}"), 15)
    return f"{low:.{digits}g} ≤ {name} ≤ {high:.{digits}g}"


def _repeats(name: str, x: Array, n: int) -> Tests:
    """Whether values recur more than they do in exact samples of the same size."""
    values, counts = np.unique(x[:n], return_counts=True)
    mine = n - len(values)
    theirs = sum(n - len(np.unique(x[k * n : (k + 1) * n])) for k in range(1, COPIES + 1))
    yield (
        stats.binom.sf(mine - 1, mine + theirs, REPEAT_SLACK / (REPEAT_SLACK + COPIES)),
        f"Values of {name} repeat: {mine:,} times, where about {theirs // COPIES:,} were expected. "
        f"The commonest, {values[counts.argmax()]:.15g}, occurs {counts.max():,} times.",
    )


def _order(name: str, ranks: Array) -> Tests:
    """Drift, and the runs test of Wald and Wolfowitz: at lag 1, and at the oddest of all lags."""
    n, half = len(ranks), len(ranks) // 2
    for kind, marked in [("high", ranks > 0.5), ("extreme", abs(ranks - 0.5) > 0.25)]:
        fault, total = f"The order matters: {kind} values of {name}", int(marked.sum())
        early = int(marked[:half].sum())
        words = f"{fault} number {early:,} in the first half and {total - early:,} in the second."
        yield _two_sided(early, n, total, half), words
        spectrum = abs(np.fft.rfft(marked - total / n, 2 ** (n.bit_length() + 1))) ** 2
        oddest = 1 + int(abs(np.fft.irfft(spectrum)[1 : half + 1]).argmax())
        for lag, tried in [(1, 1), (oddest, half)]:
            chain = marked[np.argsort(np.arange(n) % lag, kind="stable")]
            runs = int(chain[0] + np.sum(chain[1:] > chain[:-1]))
            p = _two_sided(runs, n, n - total + 1, total) if total else 1
            often = "often" if runs * n < total * (n - total + 1) else "seldom"
            yield p * tried, f"{fault} follow one another too {often}, at lag {lag:,}."
