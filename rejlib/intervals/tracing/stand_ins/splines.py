"""Stand-ins for calls of `scipy.interpolate`'s objects, each of which becomes a `curve`."""

import itertools
import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from scipy import interpolate
from scipy.interpolate import BSpline, PPoly, make_interp_spline

from rejlib.arrays import FloatArray
from rejlib.intervals.enclosing.interval import EPSILON
from rejlib.intervals.enclosing.tables import Side
from rejlib.intervals.tracing.branches import raise_if_handled
from rejlib.intervals.tracing.following import as_written, original
from rejlib.intervals.tracing.recording import Untraceable
from rejlib.intervals.tracing.stand_ins.lookups import curve, interp, step_function
from rejlib.intervals.tracing.tracer import as_array, as_tracer

NOISE = 256 * EPSILON  # in a spline's value, as a share of its terms, from SciPy's rounding
FITPACK_MODES = {"extrapolate": 0, "zeros": 1, "raise": 2, "const": 3}


def call_ppoly(spline: Any, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
    """`PPoly`, and so `CubicSpline`, `PchipInterpolator` and `Akima1DInterpolator`."""
    if spline.x[0] > spline.x[-1]:
        raise Untraceable("a spline whose breakpoints decrease")
    extrapolate = spline.extrapolate if extrapolate is None else extrapolate
    powers = np.polynomial.polynomial.polyder(_one_real_curve(spline.c, ndim=2)[::-1], nu)
    x, edges = as_tracer(x), np.array(spline.x, dtype=float)
    lower, upper, controls = edges[0], edges[-1], _control_points(powers, np.diff(edges))
    if extrapolate == "periodic":
        return curve(lower + (x - lower) % (upper - lower), edges, controls)
    below = np.polyval(powers[::-1, 0], x - lower) if extrapolate else np.nan
    above = np.polyval(powers[::-1, -1], x - edges[-2]) if extrapolate else np.nan
    return np.where(x < lower, below, np.where(x > upper, above, curve(x, edges, controls)))


def call_bspline(spline: Any, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
    """`BSpline`, which `make_interp_spline` and its kin return."""
    _one_real_curve(spline.c)
    edges = np.unique(spline.t[spline.k : len(spline.t) - spline.k])
    powers = [spline(edges[:-1], k, True) / math.factorial(k) for k in range(spline.k, -1, -1)]
    return call_ppoly(PPoly(powers, edges, spline.extrapolate), x, nu, extrapolate)


def splev(x: Any, tck: Any, der: int = 0, ext: int = 0) -> Any:
    x, tck = as_tracer(x), original(tck)
    if not isinstance(tck, BSpline) and np.ndim(tck[1]) > 1:
        raise Untraceable("a parametric spline")
    spline = tck if isinstance(tck, BSpline) else BSpline(*tck)
    lower, upper = spline.t[spline.k], spline.t[-spline.k - 1]
    if ext == FITPACK_MODES["const"]:
        if der:
            raise Untraceable("the derivative of a spline with ext=3")
        x = np.clip(x, lower, upper)
    if ext == FITPACK_MODES["raise"]:
        raise_if_handled((x < lower) | (x > upper), ValueError("x is outside the table"))
    y = call_bspline(spline, x, der, extrapolate=ext == FITPACK_MODES["extrapolate"])
    return np.where((x < lower) | (x > upper), 0, y) if ext == FITPACK_MODES["zeros"] else y


def call_univariate_spline(spline: Any, x: Any, nu: int = 0, ext: Any = None) -> Any:
    """`UnivariateSpline` and its subclasses."""
    knots, coefficients = spline.get_knots(), spline.get_coeffs()
    degree = len(coefficients) - len(knots) + 1
    ext = spline.ext if ext is None else FITPACK_MODES.get(ext, ext)
    return splev(x, (np.pad(knots, degree, mode="edge"), coefficients, degree), nu, ext)


def call_interp1d(table: Any, x: Any) -> Any:
    """`interp1d`. It has no public record of its kind."""
    x, xs, ys = as_tracer(x), np.array(table.x, dtype=float), _one_real_curve(table.y)
    kind = table._kind if table._kind != "spline" or table._spline.k else "zero"
    if kind == "spline":
        y = call_bspline(make_interp_spline(xs, ys, table._spline.k), x, 0, table._extrapolate)
    elif kind == "linear":
        y = interp(x, xs, ys)
        if table._extrapolate:
            y = y + (ys[1] - ys[0]) / (xs[1] - xs[0]) * np.minimum(x - xs[0], 0)
            y = y + (ys[-1] - ys[-2]) / (xs[-1] - xs[-2]) * np.maximum(x - xs[-1], 0)
    elif kind in ("nearest", "nearest-up"):
        y = step_function(x, table.x_bds, ys, "left" if kind == "nearest" else "right")
    elif kind == "next":
        y = step_function(x, xs[:-1], ys, "left")
    else:
        y = step_function(x, xs[1:], ys, "right")
    if table._extrapolate:
        return y
    if table.bounds_error:
        raise_if_handled((x < xs[0]) | (x > xs[-1]), ValueError("x is outside the table"))
    fills = table._fill_value_below.item(), table._fill_value_above.item()
    below, above = (np.nan, np.nan) if table.bounds_error else fills
    return np.where(x < xs[0], below, np.where(x > xs[-1], above, y))


def call_raster(raster: Any, xi: Any, method: Any = None) -> Any:
    """`RegularGridInterpolator`, linear or nearest."""
    method, values = method or raster.method, _one_real_curve(raster.values, len(raster.grid))
    if method not in ("linear", "nearest"):
        raise Untraceable(f"a raster with method={method!r} (use 'linear' or 'nearest')")
    if isinstance(xi, tuple) and len(xi) > 1:
        xs = np.broadcast_arrays(*map(as_tracer, xi))
    else:
        points = as_array(xi[0] if isinstance(xi, tuple) else xi)
        xs = np.moveaxis(points.reshape(-1, values.ndim) if points.ndim == 1 else points, -1, 0)
    axes = [(x, np.array(grid, dtype=float)) for x, grid in zip(xs, raster.grid, strict=True)]
    outside = reduce(np.logical_or, [(x < grid[0]) | (x > grid[-1]) for x, grid in axes])
    if method == "nearest":
        y = beyond = _look_up([(x, g[:-1] + np.diff(g) / 2) for x, g in axes], "left")(values)
    else:
        y, beyond = _multilinear(axes, values)
    if raster.bounds_error:
        raise_if_handled(outside, ValueError("x is outside the table"))
    fill = np.nan if raster.bounds_error else raster.fill_value
    return np.where(outside, beyond if fill is None else fill, y)


def _multilinear(axes: list[tuple[Any, FloatArray]], values: FloatArray) -> tuple[Any, Any]:
    """The value inside the grid, and beyond. Inside, a cell's corners bound it on a wide box."""
    in_cell = _look_up([(x, grid[1:-1]) for x, grid in axes], "right")
    parts = itertools.product([slice(-1), slice(1, None)], repeat=values.ndim)
    corners = np.array([values[part] for part in parts])
    ys = [in_cell(corner) for corner in corners]
    for x, grid in reversed(axes):
        start, width = (step_function(x, grid[1:-1], a) for a in (grid[:-1], np.diff(grid)))
        share = (x - start) / width
        ys = [a * (1 - share) + b * share for a, b in zip(ys[::2], ys[1::2], strict=True)]
    least, most = in_cell(corners.min(axis=0)), in_cell(corners.max(axis=0))
    return np.maximum(np.minimum(ys[0], most), least), ys[0]


def _look_up(axes: list[tuple[Any, FloatArray]], side: Side) -> Callable[[FloatArray], Any]:
    """For several variables, each with its edges: from a table, the value in their cell.

    The cells are numbered in Morton's order, by interleaving the bits of their indices. Those in
    a small box then have a short run of numbers, where by rows they would span a whole row.
    """
    codes, weight = [np.zeros(len(edges) + 1) for _, edges in axes], 1
    for bit, code in itertools.product(range(max(map(len, codes)).bit_length()), codes):
        if len(code) > 2**bit:
            code += weight * (np.arange(len(code)) >> bit & 1)
            weight *= 2
    parts = [
        step_function(x, edges, code, side) for (x, edges), code in zip(axes, codes, strict=True)
    ]
    numbers = reduce(np.add.outer, codes).ravel()
    order = numbers.argsort()
    number, halves = reduce(np.add, parts), numbers[order][1:] - 0.5
    return lambda values: step_function(number, halves, values.ravel()[order])


def _one_real_curve(values: Any, ndim: int = 1) -> FloatArray:
    if np.ndim(values) != ndim or np.iscomplexobj(values):
        raise Untraceable("an interpolator of complex values, or of several curves at once")
    return np.array(values, dtype=float)


def _control_points(powers: Any, widths: FloatArray) -> FloatArray:
    """The Bernstein form, less the noise that would make it dip below zero or jump at a knot."""
    degree, orders = len(powers) - 1, range(len(powers))
    terms = powers * widths ** np.array(orders)[:, None]
    weights = np.array([[math.comb(j, k) / math.comb(degree, k) for k in orders] for j in orders])
    controls, noise = weights @ terms, NOISE * weights @ np.abs(terms)
    controls[np.abs(controls) < noise] = 0
    if degree:
        ends, starts = controls[-1, :-1], controls[0, 1:]
        controls[-1, :-1] = np.where(np.abs(ends - starts) <= noise[-1, :-1], starts, ends)
    return controls


STAND_INS: dict[Any, Any] = {
    (PPoly, "__call__"): call_ppoly,
    (BSpline, "__call__"): call_bspline,
    (interpolate.UnivariateSpline, "__call__"): call_univariate_spline,
    (getattr(interpolate, "interp1d", None), "__call__"): call_interp1d,  # SciPy may drop it
    (interpolate.RegularGridInterpolator, "__call__"): call_raster,
    interpolate.splev: splev,
    interpolate.pchip_interpolate: as_written(interpolate.pchip_interpolate),
}
