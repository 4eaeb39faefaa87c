"""The two pictures of rejection sampling, and the style that the book draws them in.

`darts` shows a run under its envelope and `histogram` shows draws against their target. Both
return ordinary Matplotlib axes. Needs the ``plot`` extra.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from rejlib.arrays import Domain, FloatArray, Seed, as_count, refuse_units_and_masks
from rejlib.densities.arguments import as_density, as_source, target_space
from rejlib.loop import Trials
from rejlib.sampler import Sampler
from rejlib.space import FURTHEST_INTEGER

TARGET = "#1f2937"
ENVELOPE = "#d98e04"
SQUEEZE = "#009e73"
KEPT = "#0072b2"
REJECTED = "#d1495b"
MUTED = "#8b949e"

MAX_DARTS = 2_000  # more than this is a smear, and a large file
LARGEST_LOG_HEIGHT = 30  # a picture whose top is outside exp(±30) is rescaled
STRIDES = (0.618034, 0.414214)  # for each axis, an irrational whose multiples spread evenly
PROBES = 10  # draws on which a function is tried, to see how it takes its arguments
CONTOUR_POINTS = 150  # along each axis
CONTOUR_SHARES = (0.9, 0.5)  # of the mass in view that each contour holds
JUST_UNDER = 1 - 1e-9  # so that a flat target's contour goes round its plateau
MAX_SHARP_BOXES = 1_000  # more outlines than this are drawn faintly, and stored as pixels
DRAWS: dict[str, Any] = {"color": KEPT, "alpha": 0.45, "linewidth": 0, "label": "draws"}
SHADES = LinearSegmentedColormap.from_list("draws", ["white", KEPT])

CURVE_POINTS = 600
MAX_HALVINGS = 50  # of a step of the curve: enough to reach the resolution of a float

Columns = list[NDArray[Any]]
LogTarget = Callable[[Any], FloatArray]

SPARE_DIGITS = re.compile(r"(?<=\d\d\.\d\d)\d+")  # an SVG coordinate, past a hundredth of a point
SLIDE_DPI = 300  # a figure of the book's width then nearly fills a screen of 1,920 pixels


def use_style() -> None:
    """Give every later Matplotlib figure the book's size, type and colours.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from rejlib import plots
    >>> with plt.rc_context():
    ...     plots.use_style()
    ...     plt.rcParams["figure.figsize"]
    [5.4, 3.3]
    """
    plt.style.use(Path(__file__).with_name("book.mplstyle"))


def legend(ax: Axes, columns: int = 5) -> Axes:
    """Put the legend in a row above the axes, where it hides nothing.

    Examples
    --------
    >>> from rejlib import plots
    >>> ax = plots.legend(plots.dots([0, 1], [0, 1], [True, False]))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['kept', 'rejected']
    """
    key = ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        borderaxespad=0.2,
        borderpad=0.2,
        handlelength=1.1,
        handletextpad=0.4,
        columnspacing=1.0,
    )
    for mark in key.get_lines():  # darts shrink as they multiply, but the key must stay legible
        mark.set(markersize=5, markeredgewidth=1.2)
    if title := ax.get_title("left"):
        ax.set_title(title, loc="left", pad=26)
    return ax


def darts(
    sampler: Sampler,
    trials: Trials | int = 500,
    *,
    rng: Seed = None,
    xlim: Domain | None = None,
    ylim: Domain | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the target, its envelope, the squeeze if there is one, and the darts of a run.

    Two variables are seen from above, with the envelope's boxes and the contours that hold 50%
    and 90% of the mass in view. ``Sampler(..., pieces=200)`` has boxes large enough to see.

    Parameters
    ----------
    sampler
        A sampler of one or two variables, continuous or discrete.
    trials
        A run from ``sampler.trials``, or the number of darts to throw with `rng`. The first
        2,000 are drawn.
    xlim, ylim
        The stretch to show. By default, where nearly all the candidates land.
    ax
        The axes to draw on. By default, a new figure.

    Examples
    --------
    >>> import rejlib
    >>> from rejlib import plots
    >>> from scipy import stats
    >>> sampler = rejlib.Sampler(stats.beta(2, 5), proposal=stats.uniform(), c=2.5)
    >>> plots.darts(sampler, 300, rng=0).get_legend_handles_labels()[1]
    ['target', 'envelope', 'kept', 'rejected']
    >>> pair = rejlib.Sampler(lambda x, y: x + y, domain=[(0, 1), (0, 1)], pieces=30)
    >>> plots.darts(pair, 300, rng=0).get_legend_handles_labels()[1]
    ['target', 'boxes', 'kept', 'rejected']
    """
    if not isinstance(trials, Trials):
        trials = sampler.trials(min(as_count(trials, "trials"), MAX_DARTS), rng=rng)
    # A run of its own frames the picture, so that the frame is the same for any `trials`.
    pilot = sampler.trials(CURVE_POINTS, rng=0)
    columns = _as_columns(pilot.candidates)
    ax = _framed(ax, columns, sampler.domain, xlim, ylim)
    # Darts at an integer are moved apart, so that they fill its column.
    places = [
        x + 0.9 * (np.arange(len(x)) * stride % 1 - 0.5) if _is_integer(column) else x
        for x, column, stride in zip(
            np.atleast_2d(trials.candidates.T), columns, STRIDES, strict=False
        )
    ]
    if len(columns) == 1:
        height = _curves(ax, sampler, pilot, ylim)
        places.append(trials.uniforms * height(trials.log_envelope))
    else:
        _contours(ax, sampler.log_target, columns)
        if sampler.edges is not None:
            _boxes(ax, sampler.edges, columns)
    x, y, accepted = (each[:MAX_DARTS] for each in (*places, trials.accepted))
    return legend(dots(x, y, accepted, ax=ax))


def _curves(ax: Axes, sampler: Sampler, pilot: Trials, ylim: Domain | None) -> LogTarget:
    """Draw one variable's target, envelope and squeeze. Returns the height that a log is given."""
    x = _grid(ax.get_xlim(), pilot.candidates)
    # The top is the envelope's highest point in view, unless that is a pole far above most darts.
    highest = _visible(sampler.log_envelope(x), "envelope").max()
    log_top = min(highest, np.quantile(pilot.log_envelope, 0.85) + np.log(2))
    shift = log_top if abs(log_top) > LARGEST_LOG_HEIGHT else 0.0

    def height(logs: FloatArray) -> FloatArray:
        return np.exp(np.minimum(logs, log_top + LARGEST_LOG_HEIGHT) - shift)

    curves = sampler.log_target, sampler.log_envelope, sampler.log_squeeze
    target, envelope, squeeze = (height(curve(x)) for curve in curves)
    if _is_integer(x):  # each integer becomes a column of width one
        x = np.stack([x - 0.5, x + 0.5], axis=1).ravel()
        target, envelope, squeeze = np.repeat([target, envelope, squeeze], 2, axis=1)
    reachable = np.minimum(target, envelope)
    ax.fill([x[0], *x, x[-1]], [0, *reachable, 0], color=KEPT, alpha=0.08, linewidth=0)
    ax.plot(x, target, color=TARGET, label="target", zorder=4)
    ax.plot(x, envelope, color=ENVELOPE, label="envelope", zorder=3)
    if squeeze.any():
        ax.plot(x, squeeze, color=SQUEEZE, label="squeeze", linewidth=1.2, zorder=3)
    ax.set(
        ylim=(0, 1.06 * height(log_top)), ylabel=ax.get_ylabel() + (", rescaled" if shift else "")
    )
    ax.set_ylim(ylim)
    return height


def _boxes(ax: Axes, edges: FloatArray, columns: Columns) -> None:
    """Draw the boxes, cut to the view. Each integer is a strip of width one."""
    view = np.array([ax.get_xlim(), ax.get_ylim()])
    edges = edges + np.outer([_is_integer(column) for column in columns], [-0.5, 0.5])
    edges = edges.clip(view[:, :1], view[:, 1:])
    x, y = edges[(edges[..., 0] < edges[..., 1]).all(axis=1)].transpose(1, 0, 2)
    corners = np.stack([x[:, [0, 1, 1, 0]], y[:, [0, 0, 1, 1]]], axis=-1)
    are_many = len(corners) > MAX_SHARP_BOXES
    style = {"linewidth": 0.15 if are_many else 0.6, "rasterized": are_many}
    boxes = PolyCollection(corners, facecolor="none", edgecolor=ENVELOPE, **style)  # type: ignore[arg-type]
    ax.add_collection(boxes, autolim=False)
    ax.plot([], [], color=ENVELOPE, label="boxes")  # for the legend


def histogram(
    target: Any,
    samples: ArrayLike,
    *,
    bins: int = 50,
    xlim: Domain | None = None,
    ylim: Domain | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a histogram of `samples` under the curve that they should follow.

    The target need not be normalised: it is scaled to the same area as the bars in view. Two
    variables are shaded by their density, under contours that hold 50% and 90% of the mass in view.

    Parameters
    ----------
    target
        A sampler, a density or a SciPy distribution.
    samples
        Draws, of shape ``(n,)`` or ``(n, 2)``. Integers are taken to be discrete, and get whole
        bars.
    bins
        The number of bars along each axis.
    xlim, ylim
        The stretch to show. By default, where nearly all the draws are.
    ax
        The axes to draw on. By default, a new figure.

    Examples
    --------
    >>> import numpy as np
    >>> from rejlib import plots
    >>> draws = np.random.default_rng(0).normal(size=10_000)
    >>> ax = plots.histogram(lambda x: np.exp(-x * x / 2), draws)
    >>> print(f"{ax.lines[0].get_ydata().max():.2f}")
    0.40
    """
    columns, bins = _as_columns(samples), max(as_count(bins, "bins"), 1)
    log_target, domain = _target_of(target, columns)
    ax = _framed(ax, columns, domain, xlim, ylim)
    views = ax.get_xlim(), ax.get_ylim()
    edges = [_bar_edges(view, x, bins) for view, x in zip(views, columns, strict=False)]
    shares = np.histogramdd(columns, edges)[0] / len(columns[0])
    if len(columns) == 1:
        x, curve = _unit_curve(log_target, _grid(views[0], columns[0]))
        curve, bars = curve * (shares.sum() or 1), shares / np.diff(edges[0])
        style = "o" if _is_integer(x) and len(x) <= len(bars) else "-"
        ax.plot(x, curve, style, color=TARGET, markersize=4, label="target")
        ax.stairs(bars, edges[0], fill=True, **DRAWS)
        top = np.clip(curve.max(), bars.max(), 3 * bars.max() or np.inf)  # a pole runs off the top
        ax.set_ylim(0, 1.06 * top)
        ax.set_ylim(ylim)
    else:
        _contours(ax, log_target, columns)
        ax.pcolorfast(*edges, (shares / np.outer(*map(np.diff, edges))).T, cmap=SHADES, vmin=0)
        ax.fill([], [], **DRAWS)  # for the legend
    return legend(ax)


def _target_of(target: Any, columns: Columns) -> tuple[LogTarget, Any]:
    """The log of any kind of target, and a range for each variable where it may be evaluated."""
    if isinstance(target, Sampler):
        return target.log_target, target.domain
    source = as_source(target, None)
    probes = np.stack([x[:PROBES] for x in columns], axis=-1)
    discrete: Any = [_is_integer(x) for x in columns]
    if len(columns) == 1:
        probes, discrete = probes[:, 0], discrete[0]
    space = target_space(source, None, discrete, probes.shape[1:])
    density = as_density(source, space, "never", probes)
    spans = [(x.min(), x.max()) for x in columns]
    return density.anywhere, space.domain if density.distribution else spans


def _contours(ax: Axes, log_target: LogTarget, columns: Columns) -> None:
    """Draw the level curves that hold `CONTOUR_SHARES` of the target's mass in view."""
    middles = (np.arange(CONTOUR_POINTS) + 0.5) / CONTOUR_POINTS  # an end may be a pole
    axes = [low + (high - low) * middles for low, high in (ax.get_xlim(), ax.get_ylim())]
    places = [
        axis.round().astype(int) if _is_integer(column) else axis
        for axis, column in zip(axes, columns, strict=True)
    ]
    logs = log_target(np.stack(np.meshgrid(*places), axis=-1).reshape(-1, 2))
    top = _visible(logs, "target").max()
    heights = np.nan_to_num(np.exp(np.minimum(logs - top, 0)))  # a pole counts as the top
    falling = np.sort(heights)[::-1]
    held = np.cumsum(falling) / falling.sum()
    levels = np.unique(falling[np.searchsorted(held, CONTOUR_SHARES)]) * JUST_UNDER
    surface = heights.reshape(CONTOUR_POINTS, CONTOUR_POINTS)
    ax.contour(*axes, surface, levels, colors=TARGET, linewidths=1.2, zorder=4)
    ax.plot([], [], color=TARGET, label="target")  # for the legend


def dots(x: ArrayLike, y: ArrayLike, accepted: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Mark kept points with blue dots and rejected ones with red crosses.

    Examples
    --------
    >>> import numpy as np
    >>> from rejlib import plots
    >>> x, y = np.random.default_rng(0).random((2, 100))
    >>> plots.dots(x, y, x**2 + y**2 < 1).get_legend_handles_labels()[1]
    ['kept', 'rejected']
    """
    x, y, kept = np.asarray(x), np.asarray(y), np.asarray(accepted, dtype=bool)
    size = np.interp(len(kept), [10, 300, MAX_DARTS], [5.5, 3.4, 2.2])
    ax = ax or plt.subplots()[1]
    ax.plot(x[kept], y[kept], "o", color=KEPT, ms=size, mew=0, label="kept")
    ax.plot(x[~kept], y[~kept], "x", color=REJECTED, ms=size, mew=size / 4.5, label="rejected")
    return ax


def _as_columns(values: ArrayLike) -> Columns:
    """An array for each of one or two variables, of integers if the variable is discrete."""
    refuse_units_and_masks(values, "samples")
    points = np.atleast_1d(values)
    if points.shape[1:] not in ((), (2,)):
        raise ValueError(
            f"This picture shows one variable or two, but the points have shape {points.shape}. "
            "Mark two of their columns with plots.dots."
        )
    points = points.astype(int if points.dtype.kind in "iub" else float)
    if not points.size or not np.isfinite(points).all():
        raise ValueError("There must be at least one point to draw, and all must be finite.")
    if points.ndim == 1:
        return [points]
    # Beside a real variable, an integer one is stored as floats.
    whole = (points == np.round(points)) & (np.abs(points) <= FURTHEST_INTEGER)
    return [x.astype(int) if whole[:, i].all() else x for i, x in enumerate(points.T)]


def _is_integer(x: NDArray[Any]) -> bool:
    return x.dtype.kind == "i"


def _framed(ax: Axes | None, columns: Columns, domain: Any, *limits: Domain | None) -> Axes:
    """Axes whose view is set along each variable, for the rest of the picture to fill."""
    ranges = np.reshape(domain, (-1, 2))
    if len(ranges) != len(columns):
        raise ValueError(
            f"The target has {len(ranges)} variable(s), but the samples have {len(columns)}."
        )
    ax = ax or plt.subplots()[1]
    ax.set_ylabel("probability" if _is_integer(columns[0]) else "density")  # unless there is a y
    for axis, view in zip("xy", map(_window, columns, ranges, limits), strict=False):
        ax.set(**{f"{axis}lim": view, f"{axis}label": f"${axis}$"})
    return ax


def _window(points: NDArray[Any], domain: Domain, xlim: Domain | None) -> Domain:
    """`xlim` if given; else the points without a heavy tail, and any end of the domain nearby."""
    if xlim is not None:
        if not -np.inf < xlim[0] < xlim[1] < np.inf:
            raise ValueError(f"Limits must be two finite numbers in rising order, not {xlim!r}.")
        return xlim
    discrete = _is_integer(points)
    low, high = np.quantile(points, [0.03, 0.97])
    reach = max(high - low, 5 if discrete else 0)
    low, high = max(points.min(), low - reach), min(points.max(), high + reach)
    width = high - low
    low = domain[0] if 0 <= low - domain[0] < width / 2 else low - width / 20
    high = domain[1] if 0 <= domain[1] - high < width / 2 else high + width / 20
    if discrete:
        return round(low) - 0.5, round(high) + 0.5
    return (low, high) if width else (low - 0.5, high + 0.5)


def _grid(view: Domain, landmarks: NDArray[Any]) -> NDArray[Any]:
    """Even steps across the view, and some landmarks, which find any peak between the steps."""
    x = np.union1d(np.linspace(*view, CURVE_POINTS), landmarks[:CURVE_POINTS])
    if _is_integer(landmarks):
        x = np.unique(np.round(x).astype(int))
    return x[(view[0] <= x) & (x <= view[1])]


def _bar_edges(view: Domain, draws: NDArray[Any], bins: int) -> FloatArray:
    """The edges of about so many bars. A bar of integers holds a whole number of them."""
    if not _is_integer(draws):
        return np.linspace(*view, bins + 1)
    step = np.ceil((view[1] - view[0]) / bins)
    return np.arange(np.ceil(view[0]) - 0.5, np.floor(view[1]) + step, step)


def _unit_curve(log_target: LogTarget, x: NDArray[Any]) -> tuple[NDArray[Any], FloatArray]:
    """The target scaled to unit area, on `x` with points added where it is too steep to sum."""
    for halvings in range(MAX_HALVINGS + 1):
        logs = log_target(x)
        x, logs = x[logs < np.inf], logs[logs < np.inf]  # drops poles and 0/0
        curve = np.exp(logs - _visible(logs, "target").max())
        area = np.trapezoid(curve, x) + ((curve[0] + curve[-1]) / 2 if _is_integer(x) else 0)
        steep = np.abs(np.diff(curve)) * np.diff(x) > area / CURVE_POINTS
        finer = np.union1d(x, ((x[:-1] + x[1:]) / 2)[steep].astype(x.dtype))
        if len(finer) == len(x) or halvings == MAX_HALVINGS:
            break
        x = finer
    return x, curve / area


def _visible(logs: FloatArray, name: str) -> FloatArray:
    """The logs that can be drawn, of which there must be some."""
    if not np.isfinite(logs).any():
        raise ValueError(f"The {name} is zero everywhere in view: set other limits.")
    return logs[np.isfinite(logs)]


@dataclass(frozen=True, repr=False)
class Picture:
    """A finished figure, which a notebook displays with its caption and alt text."""

    svg: str
    alt: str
    caption: str = ""
    _figure: Figure = field(kw_only=True, compare=False)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the figure, without its caption, in the format that the file's ending names.

        Use ``.svg`` or ``.pdf`` for a drawing that stays sharp at any size, and ``.png`` for
        pixels, at 300 to the inch. ``plt.savefig`` would write a blank, since `show` has closed
        the figure.

        Examples
        --------
        >>> from rejlib import plots
        >>> picture = plots.show(plots.dots([0, 1], [0, 1], [True, False]), alt="Two darts.")
        >>> picture.save("darts.svg")
        """
        self._figure.savefig(path, dpi=SLIDE_DPI)

    def image_html(self) -> str:
        """The figure alone, as an ``img`` element."""
        source = quote(self.svg, safe=" =:/;,()'\"")  # base64 would not compress
        source = source.replace("'", "%27")
        return (
            f"<img src='data:image/svg+xml,{source}' alt=\"{escape(self.alt)}\" "
            'style="max-width:100%">'
        )

    def _repr_html_(self) -> str:
        caption = f"<figcaption>{escape(self.caption)}</figcaption>"
        return f'<figure class="rejlib-figure">{self.image_html()}{caption}</figure>'

    def __repr__(self) -> str:
        return f"<Figure: {self.alt}>"


def show(drawing: Figure | Axes, *, alt: str, caption: str = "") -> Picture:
    """Close a figure and return it as a picture, to be the last line of a notebook cell.

    Parameters
    ----------
    drawing
        A figure, or any of its axes.
    alt
        What the picture shows, for a reader who cannot see it. Plain text.
    caption
        The point that it makes. Plain text.

    Examples
    --------
    >>> from rejlib import plots
    >>> plots.show(plots.dots([0, 1], [0, 1], [True, False]), alt="One dot and one cross.")
    <Figure: One dot and one cross.>
    """
    figure = drawing.figure if isinstance(drawing, Axes) else drawing
    if not isinstance(figure, Figure):
        raise TypeError(f"Expected a Matplotlib figure or axes, not {drawing!r}.")
    svg = StringIO()
    # The salt makes the same figure give the same text.
    with plt.rc_context({"svg.hashsalt": "rejlib", "svg.fonttype": "path"}):
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(svg, format="svg", metadata=no_metadata)
    plt.close(figure)
    short = SPARE_DIGITS.sub("", svg.getvalue())
    return Picture(" ".join(short.split()), alt, caption, _figure=figure)
