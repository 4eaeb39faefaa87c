"""Stand-ins for indexing and assignment when x decides: masks, ``w[k]`` and `np.interp`.

A table is recorded as a piecewise polynomial of a traced value.
"""

import math
import operator
from typing import Any

import numpy as np

from rejlib.arrays import FloatArray
from rejlib.intervals.enclosing.tables import PiecewisePolynomial, Side
from rejlib.intervals.primitives import piecewise_polynomial
from rejlib.intervals.tracing.branches import fail_where
from rejlib.intervals.tracing.following import as_written
from rejlib.intervals.tracing.recording import Mistake, Untraceable, current
from rejlib.intervals.tracing.tracer import (
    DTYPES,
    INT,
    Tracer,
    as_array,
    as_arrays,
    as_tracer,
    elementwise,
    is_traced,
    types_of,
)


def step_function(x: Any, edges: Any, values: Any, side: Side = "right") -> Any:
    """``values[np.searchsorted(edges, x, side)]``, as floats. Values may be infinite or NaN."""
    edges, values = np.array(edges, dtype=float), np.array(values, dtype=float)
    if np.isnan(edges).any() or (edges[1:] < edges[:-1]).any():
        raise Mistake("The edges of a table must increase. Sort the table first.")
    missing = np.isnan(values)
    y = _record(x, PiecewisePolynomial(edges, np.where(missing, 0.0, values)[None], side))
    return np.where(step_function(x, edges, missing, side) > 0, np.nan, y) if missing.any() else y


def curve(x: Any, edges: FloatArray, controls: FloatArray) -> Any:
    """Polynomials between the edges, each a column of control points. It is level beyond them."""
    if not (np.isfinite(edges).all() and np.isfinite(controls).all()):
        raise Mistake("The table to interpolate holds NaN or infinity. Drop those rows.")
    widths = np.diff(edges)
    if (widths < 0).any():
        raise Mistake("The points of a table to interpolate must increase. Sort it first.")
    used = widths > 0  # a point that is given twice makes a jump
    if not np.isfinite([widths[used], np.ptp(controls[:, used], axis=0) / widths[used]]).all():
        raise Mistake("The table to interpolate is too steep or wide for float64. Rescale it.")
    before, after = (np.full(len(controls), end) for end in (controls[0, 0], controls[-1, -1]))
    pieces = np.column_stack([before, controls[:, used], after])
    return _record(x, PiecewisePolynomial(np.unique(edges), pieces))


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    """`np.interp`."""
    x, xs, ys = as_arrays(x, xp, fp)
    xs, ys = np.asarray(xs, dtype=float), np.asarray(ys, dtype=float)
    np.interp(0, xs, ys)  # NumPy's own complaints about shapes
    xs, ys = np.append(xs, xs[-1]), np.append(ys, ys[-1])  # so that one row makes a piece too
    y = curve(x, xs, np.array([ys[:-1], ys[1:]]))
    y = y if left is None else np.where(x < xs[0], left, y)
    return y if right is None else np.where(x > xs[-1], right, y)


def _record(x: Any, table: PiecewisePolynomial) -> Any:
    return elementwise(piecewise_polynomial, x, fixed=(table,))


def _as_mask(index: Any) -> Tracer | None:
    """The mask that an index amounts to. `np.nonzero` gives the index 0, under a mask."""
    if not is_traced(index):
        return None
    index = as_tracer(index)
    if index.mask is not None and not index.places.any():
        return index.chosen.reshape(1)
    return index if index.boolean else None


def _unmasked(a: Tracer, key: Any) -> tuple[Any, Tracer | None]:
    """The key that would choose everything that its mask might, and that mask."""
    indices = list(key) if isinstance(key, tuple) else [key]
    traced = [i for i, index in enumerate(indices) if is_traced(index)]
    mask = _as_mask(indices[traced[0]]) if len(traced) == 1 else None
    if mask is None:
        return key, None
    shape = mask.places.shape
    alone = len(indices) == 1 and shape == a.places.shape
    if a.mask is not None or mask.mask is not None or not (alone or mask.places.size == 1):
        raise Untraceable("a mask within a mask, or one of another shape")
    np.empty(a.places.shape)[tuple(np.ones(shape, bool) if is_traced(i) else i for i in indices)]
    indices[traced[0]] = slice(None) if shape == (1,) else np.ones(shape, bool)
    return tuple(indices), mask


def _getitem(a: Any, key: Any) -> Any:
    if isinstance(a, list | tuple):
        return _item_of_list(a, key)
    indices = key if isinstance(key, tuple) else (key,)
    if not any(_as_mask(index) is not None for index in indices):
        return _look_up(a, indices)
    a = as_tracer(a)
    everything, mask = _unmasked(a, key)
    if mask is None:
        raise Untraceable("an index with a mask and more that depends on x")
    return Tracer(a.tape, a[everything].places.copy(), a.dtype, mask.node)


def _item_of_list(items: Any, index: Tracer) -> Any:
    """Unlike an array, a list holds objects, and takes True for 1."""
    if not current().may_merge and any(item is np.nan for item in items):
        raise Untraceable("`is` in code that looks x up in a list", "identity")
    item = _look_up(items, (index.astype(int) if index.boolean else index,))
    return item if item.ndim else item.posing(*types_of(*items))


def _setitem(a: Tracer, key: Any, value: Any) -> None:
    everything, mask = _unmasked(a, key)
    if is_traced(everything):
        raise Untraceable("an assignment at an index that depends on x", "index")
    value = as_tracer(value)
    if value.mask is not None and value.mask is not (a.mask if mask is None else mask.node):
        raise Untraceable("an assignment under one mask of values chosen by another")
    if not value.places.size and mask is not None:  # on a branch where the mask chooses nothing
        return
    new = value.unmasked.astype(a.dtype, copy=False)
    if mask is not None:
        old = Tracer(a.tape, a.places[everything], a.dtype)
        new = np.where(Tracer(a.tape, mask.places.ravel(), mask.dtype), new, old).astype(a.dtype)
    a.places[everything] = new.places


def _look_up(a: Any, indices: tuple[Any, ...]) -> Any:
    """``a[i, j]``, as a step function of the element's number in the flattened array."""
    table = as_array(a)
    while indices[-1] is ... or (type(indices[-1]) is slice and indices[-1] == slice(None)):
        indices = indices[:-1]
    if len(indices) > table.ndim or any(i is None or i is ... or type(i) is slice for i in indices):
        raise Untraceable("a slice before an index that depends on x", "index")
    number: Any = None
    for index, length in zip(as_arrays(*indices), table.shape, strict=False):
        if type(index) is Tracer and not index.whole:
            raise Untraceable("an index that is not known to be a whole number", "index")
        outside = (index < -length) | (index >= length)
        if np.size(outside) == 1 and getattr(outside, "mask", None) is None:
            fail_where(outside, IndexError("index out of range"))
        if table.ndim > 1:
            index = np.where(outside, np.nan, np.where(index < 0, index + length, index))
        number = index if number is None else number * length + index
    if rest := table.shape[len(indices) :]:
        number = number[(..., *[None] * len(rest))] * math.prod(rest)
        number = number + np.arange(math.prod(rest)).reshape(rest)
    return _element(table.ravel(), number)


def _element(row: Any, k: Any) -> Any:
    """``row[k]``, or NaN. The steps are at the halves, since intervals are rounded outward."""
    n = len(row)
    if type(row) is Tracer:
        k = np.where(k < 0, k + n, k)
        return np.select([abs(k - i) < 0.5 for i in range(n)], list(row.unmasked), np.nan)
    if row.dtype == complex:
        return _element(row.real, k) + 1j * _element(row.imag, k)
    result = step_function(k, np.arange(-n, n + 1) - 0.5, np.r_[np.nan, row, row, np.nan])
    if row.dtype == bool:
        return result > 0
    return result.holding(result.places, DTYPES[row.dtype.kind])


def _nonzero(a: Any) -> tuple[Tracer]:
    a = as_tracer(a)
    if a.places.shape != (1,):
        raise Untraceable("np.nonzero or np.where of data (give np.where three arguments)")
    return (np.zeros_like(a, int)[a.astype(bool)],)


def _searchsorted(a: Any, v: Any, side: Any = "left") -> Tracer:
    edges, x = as_arrays(a, v)
    if type(edges) is Tracer:
        raise Untraceable("a search among values that depend on x")
    rank = step_function(x, edges, np.arange(len(edges) + 1), side)
    rank = as_tracer(np.where(np.isnan(x), len(edges), rank))  # NaN sorts last
    return rank.holding(rank.places, INT)


STAND_INS: dict[Any, Any] = {
    operator.getitem: _getitem,
    operator.setitem: _setitem,
    np.take: lambda a, indices: (
        np.ravel(a)[indices] if type(a) is Tracer else _getitem(np.ravel(a), indices)
    ),
    np.nonzero: _nonzero,
    np.flatnonzero: lambda a: _nonzero(np.ravel(a))[0],
    np.searchsorted: _searchsorted,
    np.digitize: as_written(np.digitize),
    np.putmask: lambda a, mask, values: a.__setitem__(..., np.where(mask, values, a)),
}
