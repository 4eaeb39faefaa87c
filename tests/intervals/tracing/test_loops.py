"""A Python loop over data is rolled up into a few steps, and keeps its value."""

import math

import numpy as np
from intervals.tracing.matching import ROWS, assert_matches, each

DATA = np.random.default_rng(0).normal(size=200).round(2)  # some are equal
OUTCOMES = (DATA > 0.3).tolist()


def running_total(x):
    total = 5
    for datum, outcome in zip(DATA, OUTCOMES, strict=True):
        p = 1 / (1 + math.exp(-x * datum))
        total -= datum / 7
        total = total + (math.log(p) if outcome else math.log(1 - p)) - abs(x)
    return total * x


def filled(x):
    terms = np.empty(len(DATA))
    for i, datum in enumerate(DATA):
        terms[i] = np.cos(datum - x)
    return np.exp(terms) @ DATA


def huber(r):
    return r * r / 2 if abs(r) < 1 else abs(r) - 0.5


@each(
    [
        *(running_total, filled),
        lambda x: sum((datum - x) ** 2 for datum in DATA) / sum(abs(x * datum) for datum in DATA),
        lambda x: np.sum([huber(datum - x) for datum in DATA]),
        lambda x: math.prod(1 + np.sin(datum * x) / 9 for datum in DATA),
        lambda x: np.logaddexp.reduce([-((datum - x) ** 2) for datum in DATA]),
        lambda x: sum(x > datum for datum in DATA) + sum(x for _ in DATA),
        lambda x: np.exp(np.stack([-((datum - x) ** 2) for datum in DATA])).sum(),
    ]
)
def test_a_loop_takes_fewer_steps_than_it_has_data(function):
    assert len(assert_matches(function, batch=False).program.steps) < len(DATA) * 1.5


@each(
    [
        lambda x: sum(x**k / (k + 1) for k in range(20)),
        lambda x: sum(np.log(sum(np.exp(-abs(d - x - k)) for k in range(9))) for d in DATA),
        lambda x: sum(np.cumsum([np.sin(x * datum) for datum in DATA[:30]]) ** 2),
        lambda x: sum(np.nan_to_num(np.sqrt(x - datum) * w) for datum in DATA for w in (1, np.nan)),
    ]
)
def test_terms_that_differ_in_more_than_their_data_keep_their_values(function):
    assert_matches(function, batch=False)


def test_a_total_that_is_used_on_the_way_keeps_its_value():
    def filtered(x):
        level = total = 0
        for datum in DATA:
            level += np.tanh(x * datum)
            total += level**2
        return total + level

    assert_matches(filtered, batch=False)


def test_a_loop_in_two_variables():
    traced = assert_matches(
        lambda t: sum(((d - t[0]) / t[1]) ** 2 for d in DATA), ROWS, batch=False
    )
    assert len(traced.program.steps) < 50
