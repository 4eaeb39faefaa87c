"""Stand-ins for sums and all else that works along an axis: products, norms and small matrices."""

import math
import operator
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from scipy import special

from rejlib.intervals.rewriting.sums import MAX_PREDICTORS
from rejlib.intervals.tracing.following import as_written
from rejlib.intervals.tracing.recording import Untraceable
from rejlib.intervals.tracing.tracer import (
    BOOL,
    COMPLEX,
    Tracer,
    as_array,
    as_arrays,
    as_tracer,
    elementwise,
    is_traced,
)

# What each can be reduced with, and the value that changes nothing.
NEUTRAL: dict[Any, Any] = {
    np.add: 0.0,
    np.multiply: 1.0,
    np.maximum: -np.inf,
    np.minimum: np.inf,
    np.logaddexp: -np.inf,
    np.logical_and: True,
    np.logical_or: False,
}
LARGEST_MATRIX = 4  # that depends on x: its determinant has n! terms


def _reduce(ufunc: np.ufunc, a: Any, axis: Any = None, *, keepdims: bool = False) -> Tracer:
    if ufunc not in NEUTRAL:
        raise Untraceable(f"{ufunc.__name__}.reduce")
    a = as_tracer(a)
    axes = normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim) if a.ndim else ()
    if ufunc in (np.logical_and, np.logical_or):
        a = a.astype(BOOL, copy=False)
    elif a.boolean and ufunc not in (np.maximum, np.minimum):
        a = a.astype(int)
    if a.mask is not None and len(axes) == a.ndim:  # what the mask leaves out changes nothing
        a = np.where(a.chosen, a.unmasked, NEUTRAL[ufunc])
    kept = [i for i in range(a.ndim) if keepdims or i not in axes]
    shape = [1 if i in axes else a.places.shape[i] for i in kept]
    rows = np.moveaxis(a.places, axes, range(len(axes))).reshape(-1, math.prod(shape))
    total = _combined(ufunc, Tracer(a.tape, rows, a.dtype))
    result = a.holding(total.places.reshape(shape).copy(), total.dtype)
    # A batch has one point here, so ``L / L.sum()`` would be recorded as 1.
    if a.tape.batch and len(axes) == a.ndim and 1 in a.places.shape:
        return np.where(Tracer(a.tape, a.tape.places(a.tape.pooling, ()), BOOL), result, result)
    return result


def _combined(ufunc: np.ufunc, rows: Tracer) -> Any:
    if not len(rows):
        return as_tracer(np.full(rows.shape[1], ufunc.reduce(np.empty(0))))
    if rows.dtype is COMPLEX and ufunc is np.add:
        return _combined(ufunc, rows.real) + 1j * _combined(ufunc, rows.imag)
    if rows.dtype is COMPLEX or len(rows.tape.steps_at(rows.places)) >= len(rows):
        return reduce(partial(elementwise, ufunc), map(rows.holding, rows.places))  # a stack
    node = rows.tape.reduction(ufunc, rows.node, *rows.shape)
    return rows.holding(rows.tape.places(node, rows.shape[1:]))


def _count(a: Tracer, total: Tracer) -> Any:
    """The number of terms in each element of a sum."""
    if a.mask is not total.mask:
        return np.ones_like(a, float).sum()
    return a.places.size // total.places.size


def _mean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    a = as_tracer(a)
    total = a.sum(axis, keepdims=keepdims)
    return total / _count(a, total)


def _var(a: Any, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    a = as_tracer(a)
    total = (abs(a - a.mean(axis, keepdims=True)) ** 2).sum(axis, keepdims=keepdims)
    return total / (_count(a, total) - ddof)


def _nansum(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    a = as_tracer(a)
    return _reduce(np.add, np.where(np.isnan(a), 0, a), axis, keepdims=keepdims)


def _logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False) -> Any:
    if b is None:
        return _reduce(np.logaddexp, a, axis, keepdims=keepdims)
    a, b = as_arrays(a, b)
    if type(b) is not Tracer and (b > 0).all():
        return _reduce(np.logaddexp, a + np.log(b), axis, keepdims=keepdims)
    return np.log(_reduce(np.add, b * np.exp(a), axis, keepdims=keepdims))


def _outer(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    a, b = as_arrays(a, b)
    return ufunc(a[(..., *[None] * b.ndim)], b)


def _matmul(a: Any, b: Any) -> Any:
    a, b = as_arrays(a, b)
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"Shapes {a.shape} and {b.shape} do not fit a matrix product.")
    inner = a.shape[-1]
    if b.ndim > 1:
        a, b = a[..., None, :], np.swapaxes(b if a.ndim == 1 else b[..., None, :, :], -1, -2)
    if 1 < inner <= MAX_PREDICTORS and max(a.size, b.size) > inner**2:  # a model's design matrix
        return reduce(operator.add, [a[..., j] * b[..., j] for j in range(inner)])
    terms = a * b
    return terms.any(-1) if terms.boolean else terms.sum(-1)


def _dot(a: Any, b: Any) -> Any:
    a, b = as_arrays(a, b)
    if b.ndim > 2:
        raise Untraceable("np.dot of arrays with more than two dimensions")
    return _matmul(a, b) if a.ndim and b.ndim else a * b


def _on_objects(function: Any, /, *args: Any, **options: Any) -> Tracer:
    """A rarer function runs as it is, on arrays of objects that each stand for one element."""

    def scattered(a: Any) -> Any:
        elements = (a[index] for index in np.ndindex(a.shape))
        return np.fromiter(elements, object).reshape(a.shape)

    args = tuple(as_tracer(a) if is_traced(a) else a for a in args)
    model = function(*[np.ones(a.shape, a.dtype) if is_traced(a) else a for a in args], **options)
    result = function(*[scattered(a * 1) if is_traced(a) else a for a in args], **options)
    return as_tracer(result.tolist() if model.ndim else result).astype(model.dtype)


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    size = abs(as_tracer(x))
    if (ord is not None and not (type(axis) is int or size.ndim == 1)) or ord == 0:
        raise Untraceable("this kind of np.linalg.norm")
    if ord in (np.inf, -np.inf):
        return (np.max if ord > 0 else np.min)(size, axis, keepdims=keepdims)
    return (size ** (ord or 2)).sum(axis, keepdims=keepdims) ** (1 / (ord or 2))


def _cofactor(a: Tracer, row: int, column: int) -> Any:
    n = a.shape[-1]
    minor = a[..., np.arange(n) != row, :][..., np.arange(n) != column]
    return np.ones_like(a[..., 0, 0]) if n == 1 else _det(minor) * (-1) ** (row + column)


def _det(a: Any) -> Any:
    a = as_tracer(a)
    if (n := a.shape[-1]) > LARGEST_MATRIX or a.shape[-2] != n:
        raise Untraceable(f"a matrix of x that is not square, or has over {LARGEST_MATRIX} rows")
    return a[..., 0, 0] if n == 1 else sum(a[..., 0, j] * _cofactor(a, 0, j) for j in range(n))


def _inv(a: Any) -> Any:
    a = as_array(a)
    if type(a) is not Tracer:
        return np.linalg.inv(a)
    determinant, n = _det(a), a.shape[-1]
    rows = [np.stack([_cofactor(a, j, i) for j in range(n)], axis=-1) for i in range(n)]
    return np.stack(rows, axis=-2) / determinant[..., None, None]


STAND_INS: dict[Any, Any] = {
    np.ufunc.reduce: lambda ufunc, a, axis=0, **options: _reduce(ufunc, a, axis, **options),
    np.sum: partial(_reduce, np.add),
    np.prod: partial(_reduce, np.multiply),
    **dict.fromkeys([np.max, np.amax], partial(_reduce, np.maximum)),
    **dict.fromkeys([np.min, np.amin], partial(_reduce, np.minimum)),
    np.all: partial(_reduce, np.logical_and),
    np.any: partial(_reduce, np.logical_or),
    np.count_nonzero: lambda a, axis=None: as_tracer(a).astype(bool).sum(axis),
    np.nansum: _nansum,
    np.mean: _mean,
    np.var: _var,
    np.std: lambda a, axis=None, *, ddof=0, keepdims=False: np.sqrt(
        _var(a, axis, ddof=ddof, keepdims=keepdims)
    ),
    special.logsumexp: _logsumexp,
    **{f: partial(_on_objects, f) for f in (np.cumsum, np.cumprod, np.einsum, np.diag, np.inner)},
    **{f: as_written(f) for f in (np.diff, np.trapezoid, np.average, np.outer)},
    np.ufunc.outer: _outer,
    np.matmul: _matmul,
    np.dot: _dot,
    np.linalg.norm: _norm,
    np.linalg.det: _det,
    np.linalg.slogdet: lambda a: (np.sign(_det(a)), np.log(abs(_det(a)))),
    np.linalg.inv: _inv,
    np.linalg.solve: lambda a, b: _matmul(_inv(a), b),
}
