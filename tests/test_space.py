"""Domains, and the cutting of boxes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejlib.bounds.line import OnLine
from rejlib.space import Boxes, as_space

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
ranges = st.lists(st.floats(-1e50, 1e50), min_size=2, max_size=2).map(sorted)


@pytest.mark.parametrize(
    ("domain", "discrete", "tidy"),
    [
        ((0, None), False, (0, np.inf)),
        ([[None, 1], np.float32([2, 3])], None, [(-np.inf, 1), (2, 3)]),
        (pd.DataFrame([[0, 1], [2, 3]]), False, [(0, 1), (2, 3)]),
        ((0.5, 3.5), True, (1, 3)),
        ((2, 2), np.True_, (2, 2)),
        ([(0.5, 3.5), (0.5, 3.5)], [1, 0], [(1, 3), (0.5, 3.5)]),
        (None, [True, False], [(-np.inf, np.inf)] * 2),
    ],
)
def test_a_domain_as_people_write_it(domain, discrete, tidy):
    assert as_space(domain, discrete).domain == tidy


@pytest.mark.parametrize(
    ("domain", "discrete", "cause"),
    [
        ((0.2, 0.8), True, "empty"),
        ([(0, 1), (3, 2)], False, "reversed"),
        ([(0, 1), 2], False, "two numbers"),
        ((0, 1, 2), False, "two numbers"),
        ([], False, "two numbers"),
        ([(0, 1), (0, 1)], [True], "each of the 2"),
        ((0, 1), "yes", "True, False"),
    ],
)
def test_a_bad_domain_is_named(domain, discrete, cause):
    with pytest.raises(ValueError, match=cause):
        as_space(domain, discrete)


@seeded
@given(ranges, st.booleans(), st.integers(2, 9), st.sampled_from([0, 1e-300, 1.0, 1e60]))
def test_the_pieces_of_a_line_cover_it_once(ends, discrete, pieces, scale):
    ends = (ends[0] / 1e40, ends[1] / 1e40 + 1) if discrete else (ends[0], 2 * abs(ends[1]) + 1)
    space = as_space(ends, discrete)
    boxes = space.grid(OnLine(space).first_cuts())
    for _ in range(2):
        boxes, parent = space.split(boxes, np.minimum(pieces, space.room(boxes)[0]), scale=scale)
    (lower,), (upper,) = boxes
    assert (lower[0], upper[-1]) == space.domain
    assert np.array_equal(lower[1:], upper[:-1] + discrete)
    assert (space.width(boxes) > 0).all()
    assert not ((lower < 0) & (upper > 0)).any()
    assert (np.diff(parent) >= 0).all()


def test_a_wide_cell_is_cut_by_powers_down_to_its_scale():
    space, cell = as_space((0, None)), Boxes(np.array([[2.0**-60]]), np.array([[2.0**60]]))
    assert space.split(cell, np.array([4]))[0].lower.tolist() == [[2.0**-60, 2.0**-30, 1, 2.0**30]]
    assert space.split(cell, np.array([2]), scale=1)[0].lower[0, 1] == pytest.approx(2.0**30)


@pytest.mark.parametrize("lower", [-3, 0, 7, 2**52])
def test_integers_can_be_cut_down_to_one_each(lower):
    space = as_space([(0, 1), (lower, lower + 5)], [False, True])
    boxes = space.grid([[]] * space.d, slivers=False)
    for _ in range(4):
        boxes, _ = space.split(boxes, np.minimum(2, space.room(boxes)[1]), axis=1)
    assert boxes.lower[1].tolist() == boxes.upper[1].tolist() == list(range(lower, lower + 6))
    assert space.width(boxes).prod(axis=0).sum() == 6
