from urllib.parse import unquote
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.contour import ContourSet
from scipy import stats

import rejlib
from rejlib import plots


def drawn(ax):
    """Each line or set of markers, as (x, y), by its label."""
    return {line.get_label(): line.get_data() for line in ax.lines}


def beta_sampler():
    return rejlib.Sampler(stats.beta(2, 5), proposal=stats.uniform(), c=2.5)


def poisson_sampler():
    return rejlib.Sampler(stats.poisson(3), proposal=stats.geom(0.25, loc=-1), c=2.2)


SAMPLERS = {
    "given c": beta_sampler,
    "heavy tails": lambda: rejlib.Sampler(stats.norm(), proposal=stats.cauchy(), c=1.53),
    "steps": lambda: rejlib.Sampler(lambda x: x**3 / np.expm1(x), domain=(0, np.inf), pieces=16),
    "tiny": lambda: rejlib.Sampler(logpdf=lambda x: -1e4 - x * x / 2),
    "huge": lambda: rejlib.Sampler(logpdf=lambda x: 1e4 - x * x / 2),
    "far away": lambda: rejlib.Sampler(logpdf=lambda x: -((x - 1e6) ** 2) / 2),
    "pole": lambda: rejlib.Sampler(lambda x: x**-0.5, domain=(0, 1)),
    "discrete": poisson_sampler,
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_darts_fill_the_picture_and_fall_on_the_right_side_of_the_target(name):
    ax = plots.darts(SAMPLERS[name](), 500, rng=1)
    lines = drawn(ax)
    (left, right), (_, top) = ax.get_xlim(), ax.get_ylim()
    x, y = np.concatenate([lines["kept"], lines["rejected"]], axis=1)
    in_view = (left <= x) & (x <= right) & (y <= top)
    assert len(x) == 500
    assert in_view.mean() > 0.8
    assert np.ptp(x[in_view]) > (right - left) / 2
    assert y[in_view].max() > top / 2
    for label, side in [("kept", -1), ("rejected", 1)]:
        x, y = lines[label]
        above = y - np.interp(x, *lines["target"])
        assert np.all(side * above[(left <= x) & (x <= right) & (y <= top)] > -top / 100)


def test_darts_show_the_run_that_they_are_given():
    sampler = beta_sampler()
    trials = sampler.trials(100, rng=0)
    x, y = drawn(plots.darts(sampler, trials))["kept"]
    np.testing.assert_array_equal(x, trials.samples)
    np.testing.assert_allclose(y, trials.heights[trials.accepted])


def test_the_frame_does_not_depend_on_the_darts_and_their_number_is_capped():
    none, many = (plots.darts(beta_sampler(), n, rng=n) for n in (0, 10**9))
    assert none.axis() == many.axis()
    assert len(drawn(many)["kept"][0]) + len(drawn(many)["rejected"][0]) == plots.MAX_DARTS


def test_only_a_step_envelope_has_a_squeeze():
    lines = drawn(plots.darts(SAMPLERS["steps"](), rng=0))
    assert np.all(lines["squeeze"][1] <= lines["target"][1])
    assert np.all(lines["target"][1] <= lines["envelope"][1])
    assert "squeeze" not in drawn(plots.darts(beta_sampler(), rng=0))


@pytest.mark.parametrize(
    ("name", "density"),
    [
        ("given c", stats.beta(2, 5).pdf),
        ("tiny", stats.norm().pdf),
        ("far away", stats.norm(1e6).pdf),
        ("pole", stats.beta(0.5, 1).pdf),
        ("discrete", stats.poisson(3).pmf),
    ],
)
def test_the_histograms_curve_is_the_normalised_target(name, density):
    sampler = SAMPLERS[name]()
    x, y = drawn(plots.histogram(sampler, sampler.sample(20_000, rng=0)))["target"]
    np.testing.assert_allclose(y, density(x), rtol=0.02)


def test_a_spike_between_the_steps_does_not_upset_the_scale():
    rng = np.random.default_rng(0)
    wide, spike = stats.norm(), stats.norm(0.7317, 1e-6)
    draws = np.where(rng.random(5000) < 0.1, spike.rvs(5000, rng), wide.rvs(5000, rng))

    def density(x):
        return 0.9 * wide.pdf(x) + 0.1 * spike.pdf(x)

    x, y = drawn(plots.histogram(density, draws))["target"]
    np.testing.assert_allclose(y, density(x), rtol=0.01)


def test_a_rare_integer_stays_in_view():
    draws = np.arange(1000) < 10
    ax = plots.histogram(stats.bernoulli(0.01), draws)
    np.testing.assert_allclose(ax.patches[0].get_data()[0], [0.99, 0.01])
    np.testing.assert_allclose(drawn(ax)["target"], [[0, 1], [0.99, 0.01]])


def test_a_narrow_view_keeps_the_scale_of_the_whole():
    draws = stats.cauchy.rvs(size=50_000, random_state=0)
    ax = plots.histogram(lambda x: 1 / (1 + x * x), draws, xlim=(0, 1))
    x, y = drawn(ax)["target"]
    np.testing.assert_allclose(y, stats.cauchy.pdf(x), rtol=0.04)
    bars, edges, _ = ax.patches[0].get_data()
    assert bars @ np.diff(edges) == pytest.approx(np.mean((draws >= 0) & (draws <= 1)))


@pytest.mark.parametrize("convert", [list, pd.Series, np.float32, np.array])
@pytest.mark.parametrize("target", [stats.beta(2, 5), stats.beta(2, 5).pdf])
def test_untidy_draws_and_any_kind_of_target_give_the_same_bars(convert, target):
    draws = np.float32(stats.beta(2, 5).rvs(500, random_state=0)).astype(float)
    tidy = plots.histogram(beta_sampler(), draws, xlim=(0, 1))
    untidy = plots.histogram(target, convert(draws), xlim=(0, 1))
    np.testing.assert_array_equal(tidy.patches[0].get_data()[0], untidy.patches[0].get_data()[0])
    np.testing.assert_allclose(drawn(tidy)["target"][1].max(), drawn(untidy)["target"][1].max())


def test_a_picture_is_valid_svg_and_its_text_stays_text():
    text = "<b x='\"'>5% & #1"
    ax = plots.dots([0], [0], [True])
    ax.set_title(text)
    page = BeautifulSoup(plots.show(ax, alt=text, caption=text)._repr_html_(), "html.parser")
    assert page.b is None
    assert page.img["alt"] == page.figcaption.text == text
    assert ElementTree.fromstring(unquote(page.img["src"].partition(",")[2])).tag.endswith("svg")


def test_a_picture_is_saved_after_its_figure_is_closed(tmp_path):
    picture = plots.show(plots.darts(beta_sampler(), rng=0), alt="Darts")
    plt.figure()  # another is now the current one
    for name in ("darts.png", "darts.svg", "darts.pdf"):
        picture.save(tmp_path / name)
    pixels = plt.imread(tmp_path / "darts.png")
    assert pixels.shape[1] == 300 * plt.rcParams["figure.figsize"][0]
    assert np.isclose(pixels, to_rgba(plots.KEPT), atol=0.01).all(axis=2).sum() > 1000
    assert (tmp_path / "darts.svg").read_text().count(plots.REJECTED) > 100
    assert (tmp_path / "darts.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(ValueError, match="supported formats: .*png"):
        picture.save(str(tmp_path / "darts.docx"))


@pytest.mark.parametrize(
    ("draws", "xlim", "message"),
    [
        ([], None, "at least one"),
        ([0.5, np.nan], None, "finite"),
        (np.ones((5, 3)), None, "one variable or two"),
        (np.ones((5, 2)), None, "samples have 2"),
        (np.ma.array([0.5, 0.6], mask=[0, 1]), None, "mask"),
        ([0.5], (1, 0), "rising order"),
        ([0.5], (0, np.inf), "finite"),
        ([0.5], (2, 3), "target is zero"),
    ],
)
def test_bad_input_is_named(draws, xlim, message):
    with pytest.raises(ValueError, match=message):
        plots.histogram(beta_sampler(), draws, xlim=xlim)


def ramp(x, y):
    return x + 3 * y


def tilted_normal():
    return stats.multivariate_normal([1, -20], [[1, 2.4], [2.4, 9]])


PAIRS = {
    "ramp": lambda: rejlib.Sampler(ramp, [(0, 1), (0, 2)], pieces=40),
    "whole plane": lambda: rejlib.Sampler(tilted_normal(), pieces=200),
    "tiny": lambda: rejlib.Sampler(
        logpdf=lambda x, y: -1e4 - x * x - y * y, domain=[(None, None)] * 2
    ),
    "pole": lambda: rejlib.Sampler(lambda x, y: 1 / np.sqrt(x * y), [(0, 1), (0, 1)]),
    "flat": lambda: rejlib.Sampler(lambda x, y: 1 + 0 * x, [(0, 1), (0, 1)]),
    "triangle": lambda: rejlib.Sampler(lambda x, y: 1.0 * (y < x), [(0, 1), (0, 1)], pieces=60),
    "integers": lambda: rejlib.Sampler(ramp, [(0, 5), (1, 3)], discrete=True),
    "mixed": lambda: rejlib.Sampler(ramp, [(0, 5), (0, 1)], discrete=[True, False], pieces=40),
    "proposal": lambda: rejlib.Sampler(
        stats.multivariate_normal([0, 0]), proposal=stats.multivariate_normal([0, 0], 2), c=2.1
    ),
}


def collection(ax, kind):
    (found,) = (each for each in ax.collections if isinstance(each, kind))
    return found


@pytest.mark.parametrize("name", PAIRS)
def test_darts_in_two_variables_are_in_view_and_inside_the_boxes(name):
    sampler = PAIRS[name]()
    trials = sampler.trials(200, rng=1)
    ax = plots.darts(sampler, trials)
    kept = np.transpose(drawn(ax)["kept"])
    lower, upper = np.reshape(ax.axis(), (2, 2)).T
    in_view = np.all((lower <= kept) & (kept <= upper), axis=1)
    assert in_view.mean() > 0.95
    assert np.all(np.ptp(kept, axis=0) > (upper - lower) / 3)
    np.testing.assert_allclose(kept, trials.samples, atol=0.45 * (name in ("integers", "mixed")))
    if sampler.edges is not None:
        corners = np.array([path.vertices for path in collection(ax, PolyCollection).get_paths()])
        points = kept[in_view, None]
        inside = (corners.min(axis=1) <= points) & (points <= corners.max(axis=1))
        assert np.all(inside.all(axis=2).sum(axis=1) == 1)


@pytest.mark.parametrize("target", [tilted_normal(), lambda x, y: tilted_normal().pdf([x, y])])
def test_contours_hold_the_shares_that_they_claim(target):
    draws = tilted_normal().rvs(20_000, random_state=0)
    paths = collection(plots.histogram(target, draws), ContourSet).get_paths()
    held = [path.contains_points(draws).mean() for path in paths]
    np.testing.assert_allclose(held, [0.9, 0.5], atol=0.02)


@pytest.mark.parametrize("convert", [np.array, np.ndarray.tolist, pd.DataFrame])
@pytest.mark.parametrize(
    ("name", "x", "y", "mass"),
    [
        ("ramp", (np.arange(6) + 0.5) / 6, (np.arange(6) + 0.5) / 3, 7),
        ("integers", np.arange(6), np.arange(1, 4), 153),
        ("mixed", np.arange(6), (np.arange(6) + 0.5) / 6, 24),
    ],
)
def test_shading_is_the_density_of_the_draws(convert, name, x, y, mass):
    sampler = PAIRS[name]()
    ax = plots.histogram(sampler, convert(sampler.sample(50_000, rng=0)), bins=6)
    exact = ramp(x, y[:, None]) / mass
    np.testing.assert_allclose(ax.images[0].get_array(), exact, atol=exact.max() / 10)


def test_both_limits_can_be_set():
    for sampler in (beta_sampler(), PAIRS["mixed"]()):
        view = {"xlim": (0, 3), "ylim": (0.25, 0.75)}
        assert plots.darts(sampler, rng=0, **view).axis() == (0, 3, 0.25, 0.75)
        draws = sampler.sample(100, rng=0)
        assert plots.histogram(sampler, draws, **view).axis() == (0, 3, 0.25, 0.75)


def test_three_variables_are_refused_with_a_way_out():
    sampler = rejlib.Sampler(lambda x, y, z: x + y + z, [(0, 1)] * 3, pieces=8)
    with pytest.raises(ValueError, match="plots.dots"):
        plots.darts(sampler)
