import contextlib
import itertools
import operator
import random
import re
import threading
import time
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from rejlib import BudgetError
from rejlib.puzzles import Audit, audit, convert

RUNS = 50_000  # four rounds of the textbook solution


def keeping(cases):
    def solution(rand7):
        while True:
            case = 7 * (rand7() - 1) + rand7()
            if case <= cases:
                return case % 10 + 1

    return solution


textbook = keeping(40)


def recursive(rand7):
    case = 7 * (rand7() - 1) + rand7()
    return case % 10 + 1 if case <= 40 else recursive(rand7)


def retrying(caught):
    def solution(rand7):
        while True:
            with contextlib.suppress(caught):
                return textbook(rand7)

    return solution


def with_a_default(rand7):
    with contextlib.suppress(BaseException):
        return textbook(rand7)
    return 1


def translating_errors(rand7):
    try:
        return textbook(rand7)
    except BaseException as error:
        raise RuntimeError("the die broke") from error


@pytest.mark.parametrize(
    "solution",
    [
        textbook,
        recursive,
        retrying(Exception),
        retrying(BaseException),
        with_a_default,
        translating_errors,
        lambda rand7: np.int8(textbook(rand7)),
        lambda rand7: float(textbook(rand7)),
    ],
)
def test_a_correct_solution_is_neither_accused_nor_called_proved(solution):
    report = audit(solution, 7, 10, max_runs=RUNS)
    left = Fraction(9, 49) ** 4
    assert (report.biased, report.fair, report.undecided) == (False, False, left)
    assert report.probabilities == dict.fromkeys(range(1, 11), (1 - left) / 10)
    assert report.expected_calls == Fraction(49, 20) * (1 - left) + left
    assert repr(report) == "<Audit: no bias found; every probability is within 0.00114 of 1/10>"


@pytest.mark.parametrize("max_runs", [0, 1, 8, 56, 57, 200, 600, 5000])
def test_the_bounds_hold_the_truth_at_every_budget(max_runs):
    report = audit(keeping(41), 7, 10, max_runs=max_runs)
    assert sum(report.probabilities.values()) + report.undecided == 1
    for output, seen in report.probabilities.items():
        assert seen <= Fraction(5 if output == 2 else 4, 41) <= seen + report.undecided
    assert report.expected_calls <= Fraction(2 * 49, 41)
    assert report.biased == (max_runs >= 1 + 7 + 49)


def test_the_sum_of_seven_calls_is_settled_within_the_default_budget():
    report = audit(lambda rand7: sum(rand7() for _ in range(7)) % 10 + 1, 7, 10, max_seconds=100)
    ways = np.polynomial.Polynomial([0] + [1] * 7) ** 7
    exact = {k + 1: Fraction(int(ways.coef[k::10].sum()), 7**7) for k in range(10)}
    assert report.probabilities == exact
    assert (report.biased, report.undecided, report.expected_calls) == (True, 0, 7)


def giving_up(rand7):
    for _ in range(25):
        if (face := rand7()) < 7:
            return face
    return 1


@pytest.mark.parametrize(
    ("solution", "m", "proof"),
    [
        (keeping(41), 10, "P(2) is at least 1/10 + 0.0218"),
        (keeping(39), 10, "is at least 1/10 + 0.00169"),
        (lambda rand7: rand7() * rand7(), 10, "it can return 12, which is outside 1 to 10"),
        (lambda rand7: rand7() * rand7() % 10 + 1, 10, "P(3) is 1/10 + 0.0632"),
        (lambda rand7: textbook(rand7) - rand7() % 2, 10, "it can return 0"),
        (lambda rand7: rand7(), 10, "P(1) is 1/10 + 0.0428"),
        (lambda rand7: 4, 10, "P(4) is 1/10 + 0.9"),
        (giving_up, 6, "P(1) is 1/6 + 6.21e-22"),
    ],
)
def test_bias_is_proved(solution, m, proof):
    report = audit(solution, 7, m, max_runs=RUNS)
    assert report.biased
    assert not report.fair
    assert proof in repr(report)
    assert set(report.probabilities) >= set(range(1, m + 1))


def test_a_finite_fair_tree_is_proved_fair():
    report = audit(lambda die: (die() + die()) % 3 + 1, 6, 3)
    assert (report.fair, report.biased, report.expected_calls) == (True, False, 2)
    assert audit(lambda die: 1, 7, 1).fair


def test_a_thin_recursive_tree_is_followed_to_a_negligible_remainder():
    def rand3(coin):
        return 2 * coin() + coin() - 3 or rand3(coin)

    report = audit(rand3, 2, 3)
    assert 0 < report.undecided < 1e-30
    assert not report.biased


def counting(rule):
    calls = itertools.count(1)
    return lambda rand7: rule(rand7, next(calls))


def never_repeating():
    last = None

    def solution(rand7):
        nonlocal last
        while (output := textbook(rand7)) == last:
            pass
        last = output
        return output

    return solution


def keeping_its_pool():
    dice = {}
    return lambda rand7: dice.setdefault("rand10", convert(rand7, 7, 10, "pool"))()


def with_a_generator(rule):
    generator = random.Random(1)
    return lambda rand7: rule(rand7, generator)


@pytest.mark.parametrize(
    "solution",
    [
        counting(lambda rand7, count: count % 10 + 1),
        counting(lambda rand7, count: (rand7() + count) % 10 + 1),
        counting(lambda rand7, count: (textbook(rand7) + count // 7) % 10 + 1),
        counting(lambda rand7, count: textbook(rand7) if count % 1000 else 1),
        counting(lambda rand7, count: textbook(rand7) if count < 5000 else 11 - textbook(rand7)),
        never_repeating(),
        keeping_its_pool(),
        with_a_generator(lambda rand7, own: own.randint(1, 10)),
        with_a_generator(lambda rand7, own: textbook(lambda: own.randint(1, 7))),
        with_a_generator(lambda rand7, own: (textbook(rand7) + (own.random() < 0.002)) % 10 + 1),
    ],
)
def test_state_and_private_randomness_are_caught(solution):
    with pytest.raises(ValueError, match="keeps state between calls or has randomness of its own"):
        audit(solution, 7, 10, max_runs=RUNS)


def test_a_solution_that_rolls_for_ever_shows_nothing():
    report = audit(keeping(0), 7, 10, max_runs=RUNS)
    assert (report.biased, report.fair, report.undecided) == (False, False, 1)
    assert "nothing shown" in repr(report)


def test_a_die_too_large_to_walk_shows_nothing():
    assert audit(lambda die: die() % 10 + 1, 2**64, 10).undecided == 1


def test_a_loop_that_never_rolls_again_is_stopped():
    def solution(rand7):
        face = rand7()
        while face > 5:
            pass
        return face

    threads = set(threading.enumerate())
    with pytest.raises(BudgetError, match=r"on the rolls \[6\] without returning"):
        audit(solution, 7, 5)
    for thread in set(threading.enumerate()) - threads:
        thread.join(5)
    assert set(threading.enumerate()) <= threads


def test_a_run_that_cannot_be_stopped_is_left_behind(monkeypatch):
    monkeypatch.setattr("rejlib.puzzles.replay.STALL_SECONDS", 0.2)
    released = threading.Event()
    with pytest.raises(BudgetError, match="without returning"):
        audit(lambda rand7: released.wait(), 7, 5)
    released.set()


def test_a_slow_solution_is_followed_less_far():
    def slow(rand7):
        time.sleep(0.001)
        return textbook(rand7)

    report = audit(slow, 7, 10, max_seconds=0.3)
    assert report.undecided >= Fraction(9, 49) ** 2
    assert not report.biased


def test_the_solutions_own_error_comes_with_its_rolls():
    with pytest.raises(ZeroDivisionError, match=r"on the rolls \[3\]"):
        audit(lambda rand7: 10 // (rand7() - 3), 7, 10)


@pytest.mark.parametrize("output", [None, 2.5, float("nan"), "3", [3], print])
def test_an_output_that_is_not_a_whole_number_is_refused(output):
    with pytest.raises(TypeError, match="must return one whole number"):
        audit(lambda rand7: output, 7, 10)


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"solution": 3}, TypeError),
        ({"n": 1}, ValueError),
        ({"m": 10**7}, ValueError),
        ({"max_runs": -1}, ValueError),
        ({"max_seconds": float("nan")}, ValueError),
    ],
)
def test_bad_arguments(changes, error):
    with pytest.raises(error, match=f"{next(iter(changes))} must be"):
        audit(**{"solution": textbook, "n": 7, "m": 10} | changes)


@pytest.mark.parametrize("solution", [lambda: 1, lambda die, n: 1, lambda *, die: 1, 7])
def test_a_solution_that_does_not_take_the_die_is_told_how_to(solution):
    with pytest.raises(TypeError, match=r"`def rand10\(\):` to `def rand10\(rand7\):`"):
        audit(solution, 7, 10)


def test_a_solution_may_have_defaults_or_no_signature():
    assert audit(lambda die=None, spare=0: die(), 7, 7).fair
    assert audit(operator.methodcaller("__call__"), 7, 7).fair


def keeping_the_first(cases, output=lambda case: case):
    def solution(rand7):
        while (case := 7 * (rand7() - 1) + rand7()) > cases:
            pass
        return output(case)

    return solution


def from_four_bits(kept, heads=(1, 2, 3), tails=(4, 5, 6)):
    def solution(rand7):
        def bit():
            while (face := rand7()) not in heads + tails:
                pass
            return face in heads

        while (number := 8 * bit() + 4 * bit() + 2 * bit() + bit()) not in kept:
            pass
        return number

    return solution


@pytest.mark.parametrize("solution", [keeping_the_first(10), from_four_bits(range(1, 11))])
def test_a_right_solution_that_rejects_often_passes(solution):
    report = audit(solution, 7, 10, max_runs=120_000, max_seconds=100)
    assert (report.biased, report.fair, report.inconclusive) == (False, False, False)
    assert re.fullmatch(
        r"<Audit: no bias found; every probability is within 0\.00\d+ of 1/10, "
        r"judging by 120,000 runs on random rolls>",
        repr(report),
    )


@pytest.mark.parametrize(
    ("solution", "evidence"),
    [
        (keeping_the_first(9), "10 came out 0 times in 300 runs"),
        (keeping_the_first(11, lambda case: case % 10 + 1), "2 came out"),
        (from_four_bits(range(1, 10)), "10 came out 0 times"),
        (from_four_bits(range(1, 11), tails=(4, 5, 6, 7)), "came out"),
        (from_four_bits(range(1, 12)), "it can return 11"),
        (lambda rand7: max(sum(rand7() for _ in range(12)) % 12, 1), "it can return 11"),
    ],
)
def test_a_wrong_solution_that_rejects_often_is_convicted(solution, evidence):
    report = audit(solution, 7, 10, max_runs=20_000, max_seconds=100)
    assert report.biased
    assert repr(report).startswith("<Audit: biased;")
    assert evidence in repr(report)


def test_too_few_runs_do_not_read_as_a_pass():
    report = audit(keeping_the_first(9), 7, 10, max_runs=100)
    assert (report.biased, report.inconclusive) == (False, True)
    assert repr(report).startswith("<Audit: inconclusive")


@pytest.mark.parametrize("count", [0, 680, 688, 1000, 1312, 1320, 10_000])
def test_a_tally_convicts_as_the_binomial_tails_say(count):
    nothing = dict.fromkeys([1, 2], Fraction(0))
    tally = {1: 4000 + count, 2: 6000 - count} if count < 6000 else {1: count}
    report = Audit(2, nothing, Fraction(1), Fraction(0), range(1, 8), range(1, 3), tally)
    assert report.biased == (stats.binomtest(tally[1], 10_000).pvalue < 1e-9 / 4)


def from_zero(cases):
    def solution(rand7):
        while (case := 7 * rand7() + rand7()) >= cases:
            pass
        return case % 10

    return solution


def by_table(rand7):
    table = np.arange(49).reshape(7, 7)
    while (case := table[rand7(), rand7()]) >= 40:
        pass
    return case % 10


def in_two_parts(rand7):  # with rolls from 1, it never returns 0
    while (six := rand7()) >= 6:
        pass
    while (five := rand7()) >= 5:
        pass
    return 5 * (six % 2) + five


@pytest.mark.parametrize(
    ("solution", "faces"),
    [
        (from_zero(40), "0 to 6"),
        (from_zero(10), "0 to 6"),
        (by_table, "0 to 6"),
        (in_two_parts, "0 to 6"),
        (lambda rand7: textbook(rand7) - 1, "1 to 7"),
    ],
)
def test_a_fair_solution_may_count_from_zero(solution, faces):
    report = audit(solution, 7, 10, max_runs=RUNS)
    assert not report.biased
    assert list(report.probabilities) == list(range(10))
    assert repr(report).endswith(f"It counts from 0, turning {faces} into 0 to 9>")


def test_a_finite_tree_that_counts_from_zero_is_proved_fair():
    assert audit(lambda coin: 2 * coin() + coin(), 2, 4).fair


def test_counting_from_zero_excuses_no_bias():
    assert "biased; P(0) is at least 1/10 + 0.0218" in repr(
        audit(from_zero(41), 7, 10, max_runs=RUNS)
    )
    forgot_to_subtract = audit(lambda rand7: from_zero(40)(rand7) + 1, 7, 10, max_runs=RUNS)
    assert forgot_to_subtract.biased
