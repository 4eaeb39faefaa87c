"""The splitting loop, on its own."""

import numpy as np
import pytest

from rejlib.bounds import cells as module
from rejlib.bounds.cells import refine
from rejlib.bounds.choice import encloser_for
from rejlib.densities.arguments import as_density, as_source
from rejlib.intervals import by_field
from rejlib.space import as_space


def encloser(f, domain):
    target = as_density(as_source(f, None), as_space(domain), "always")
    return encloser_for(target, prove=True)


@pytest.fixture(autouse=True)
def _quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize(
    ("f", "domain"),
    [(lambda x: 2 + np.sin(x), (1, 4)), (lambda x, y: 2 + np.sin(x * y), [(1, 4), (1, 2)])],
)
def test_refined_cells_are_what_enclosing_their_boxes_afresh_would_give(f, domain):
    enclose, rng = encloser(f, domain), np.random.default_rng(0)

    def plan(cells):
        return rng.integers(1 + (cells.size < 9), 4, cells.size) if cells.size < 300 else 1

    cells = refine(enclose, enclose.first_cells(), enclose.space, plan)
    assert cells.size >= 300
    assert np.exp(cells.log_volume).sum() == pytest.approx(3)
    by_field(np.testing.assert_allclose, cells, enclose(cells.boxes))


def test_a_box_is_cut_along_the_axis_that_is_to_blame():
    enclose = encloser(lambda x, y: np.exp(-x - y * y), [(1, 21), (1, 2)])
    cells = refine(
        enclose, enclose.first_cells(), enclose.space, lambda c: np.full(c.size, 1 + (c.size < 8))
    )
    assert enclose.space.width(cells.boxes).tolist() == [[20] * 8, [1 / 8] * 8]


def test_a_plan_that_is_never_satisfied_ends(monkeypatch):
    monkeypatch.setattr(module, "MAX_ROUNDS", 3)
    enclose = encloser(lambda x, y: x * y, [(1, 2), (1, 2)])
    assert (
        refine(enclose, enclose.first_cells(), enclose.space, lambda c: np.full(c.size, 2)).size
        == 2**6
    )
