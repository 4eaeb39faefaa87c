"""Stand-ins for NumPy's functions of arrays.

They make, reshape or join them, work on each element, or work along an axis, as a sum does.
"""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from scipy import special

from rejlib.intervals.rewriting.sums import MAX_PREDICTORS
from rejlib.intervals.tracing.branches import every_branch
from rejlib.intervals.tracing.containers import imitated
from rejlib.intervals.tracing.following import Always, as_written, follow
from rejlib.intervals.tracing.inspection import handler_waits
from rejlib.intervals.tracing.recording import Untraceable, imitating
from rejlib.intervals.tracing.stand_ins.lookups import interp
from rejlib.intervals.tracing.stand_ins.python import number
from rejlib.intervals.tracing.tracer import (
    BOOL,
    COMPLEX,
    FLOAT,
    Tracer,
    as_array,
    as_arrays,
    as_tracer,
    elementwise,
    is_traced,
    joined,
    types_of,
)

POLYNOMIALS = np.polynomial
AS_WRITTEN: list[Any] = [
    *(np.atleast_1d, np.atleast_2d, np.polyval),
    *(POLYNOMIALS.polynomial.polyval, POLYNOMIALS.chebyshev.chebval, POLYNOMIALS.legendre.legval),
    *(POLYNOMIALS.laguerre.lagval, POLYNOMIALS.hermite.hermval, POLYNOMIALS.hermite_e.hermeval),
    POLYNOMIALS.polyutils.mapdomain,
    *(np.diff, np.trapezoid, np.outer),
]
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


def _array(a: Any, dtype: Any = None, *, copy: bool | None = True, ndmin: int = 0) -> Tracer:
    a = as_tracer(a)
    a = a.astype(
        a.dtype if dtype is None else dtype, copy=bool(copy) or not isinstance(a, np.ndarray)
    )
    return a.holding(np.array(a.places, copy=None, ndmin=ndmin)).posing(np.ndarray)


def _asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: bool | None = None) -> Tracer:
    return _array(a, dtype, copy=copy)


def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Tracer:
    if not is_traced(fill_value):
        return _array(np.full(shape, fill_value, dtype))
    return _array(as_tracer(fill_value).rearranged(np.broadcast_to, shape), dtype)


def _full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Tracer:
    a = as_tracer(a)
    full = _full(a.places.shape if shape is None else shape, fill_value, dtype or a.dtype)
    return a.holding(full.places, full.dtype) if shape is None else full


def _empty(shape: Any, dtype: Any = float, order: Any = "C") -> Any:
    """Its elements are NaN, so that they cannot be used by mistake."""
    return imitated(np.full(shape, np.nan if np.dtype(dtype).kind in "fc" else 0, dtype, order))


def _rearranging(function: Callable[..., Any], a: Any, /, *args: Any, **options: Any) -> Tracer:
    if is_traced([args, list(options.values())]):
        raise Untraceable(f"{function.__name__} with a later argument that depends on x")
    return as_tracer(a).rearranged(function, *args, **options)


def _joining(function: Callable[..., Any], arrays: Any, /, axis: Any = ...) -> Tracer:
    return joined(function, arrays, **{} if axis is ... else {"axis": axis})


def _broadcast_arrays(*arrays: Any, subok: bool = False) -> tuple[Any, ...]:
    shape = np.broadcast_shapes(*map(np.shape, map(as_array, arrays)))
    return tuple(np.broadcast_to(as_tracer(a) if is_traced(a) else a, shape) for a in arrays)


def _linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, *, axis: int = 0) -> Any:
    start, stop = as_arrays(start, stop)
    points = start[..., None] + (stop - start)[..., None] * np.linspace(0, 1, num, endpoint)
    return np.moveaxis(points, -1, axis)


def _item(a: Tracer) -> Tracer:
    return number(a, type(a.dtype.type(0).item()))


def _where(condition: Any, *choices: Any) -> Any:
    return elementwise(np.where, condition, *choices) if choices else np.nonzero(condition)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = np.where(*as_arrays(condition, choice, default))
    return default


def _piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **options: Any) -> Any:
    x = as_tracer(x)
    one = type(condlist) is Tracer and condlist.ndim <= x.ndim
    conditions = [as_tracer(c).astype(bool) for c in ([condlist] if one else condlist)]

    def piece(f: Any, condition: Tracer) -> Any:
        if not callable(f):
            return f
        chosen = x[np.broadcast_to(condition, x.shape)] if x.places.size > 1 else x.copy()
        value = as_tracer(follow(f)(chosen, *args, **options))
        return value.unmasked.reshape(x.shape) if x.places.size > 1 and value.ndim else value

    pieces = list(map(piece, funclist, [*conditions, ~reduce(np.logical_or, conditions)]))
    default = pieces.pop() if len(pieces) > len(conditions) else 0
    result = _select(conditions[::-1], pieces[::-1], default)  # here the last condition wins
    return as_tracer(result).astype(x.dtype)


def _vectorized(vectorize: np.vectorize, *args: Any, **options: Any) -> Any:
    """Each element's branches are merged before the next is begun, so they do not multiply."""
    if vectorize.signature:
        raise Untraceable("np.vectorize with a signature")
    given: dict[Any, Any] = dict(enumerate(args)) | options
    arrays = {
        key: as_tracer(a) if is_traced(a) else np.asarray(a, dtype=object)
        for key, a in given.items()
        if key not in vectorize.excluded
    }
    model: Any = sum(np.zeros_like(a, float) for a in arrays.values())  # the shape and the mask
    columns = {key: np.broadcast_to(a, model.places.shape) for key, a in arrays.items()}

    def at(index: tuple[int, ...]) -> Tracer:
        values = given | {key: _element(a, index) for key, a in columns.items()}
        positional = [values.pop(i) for i in range(len(args))]
        result = follow(vectorize.pyfunc)(*positional, **values)
        if result is None:
            raise imitating(ValueError("The function given to np.vectorize returned None."))
        return as_tracer(result).rearranged(np.reshape, ()).unmasked.posing(*types_of(result))

    inline = handler_waits()  # an error must be able to reach that handler
    indices = np.ndindex(model.places.shape)
    first, *rest = [at(i) if inline else every_branch(partial(at, i)) for i in indices]
    if rest and not vectorize.otypes and first.dtype is FLOAT and {int, bool} & {*first.types}:
        raise Untraceable("np.vectorize of a function that may give an int (set otypes=[float])")
    results = as_tracer([first, *rest]).astype((vectorize.otypes or [first.dtype])[0])
    return model.holding(results.places.reshape(model.places.shape), results.dtype)


def _element(a: Any, index: tuple[int, ...]) -> Any:
    if type(a) is not Tracer:
        return follow(a[index])
    return Tracer(a.tape, np.asarray(a.places[index]), a.dtype).item()


def _clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **names: Any) -> Any:
    lower, upper = names.pop("min", a_min), names.pop("max", a_max)
    a = a if lower is None else follow(np.maximum)(a, lower, out=out, **names)
    return a if upper is None else follow(np.minimum)(a, upper, out=out, **names)


def _nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    x = as_tracer(x)
    y = np.where(np.isnan(x), nan, elementwise(np.nan_to_num, x))
    y = y if posinf is None else np.where(np.isposinf(x), posinf, y)
    return y if neginf is None else np.where(np.isneginf(x), neginf, y)


def _round(a: Any, decimals: int = 0) -> Any:
    return np.rint(a * 10.0**decimals) / 10.0**decimals if decimals else np.rint(a)


def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    a, b = as_arrays(a, b)
    return ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)


def _angle(z: Any, deg: bool = False) -> Any:
    angle = elementwise(np.angle, as_tracer(z).astype(COMPLEX))
    return np.degrees(angle) if deg else angle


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


def _average(a: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return _mean(a, axis)
    a, weights = as_arrays(a, weights)
    if weights.ndim != a.ndim:
        a, axis = np.moveaxis(a, axis, -1), -1
    return np.sum(a * weights, axis) / np.sum(weights, axis)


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


def _accumulate(ufunc: np.ufunc, a: Any, axis: Any = 0) -> Any:
    a = as_tracer(a) * 1
    rows = a.ravel() if axis is None else np.moveaxis(a, axis, 0)
    return np.moveaxis(joined(np.stack, accumulate(rows, ufunc)), 0, axis or 0)


def _contracted(terms: Any, axis: Any) -> Any:
    return terms.any(axis) if terms.boolean else terms.sum(axis)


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
    return _contracted(a * b, -1)


def _dot(a: Any, b: Any) -> Any:
    a, b = as_arrays(a, b)
    if b.ndim > 2:
        raise Untraceable("np.dot of arrays with more than two dimensions")
    return _matmul(a, b) if a.ndim and b.ndim else a * b


def _einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    """Spread each operand over all the axes, multiply them, and sum over those not wanted."""
    if type(subscripts) is not str:
        raise Untraceable("np.einsum without a string of subscripts")
    left, arrow, output = subscripts.partition("->")
    if not arrow:
        output = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    summed = "".join(sorted({c for c in left if c.isalpha() and c not in output}))
    arrays = [as_tracer(a) for a in operands]
    ones = [np.ones(a.shape) for a in arrays]

    def spread(places: Any, i: int) -> Any:
        return np.einsum(f"{left}->{output}{summed}", *ones[:i], places, *ones[i + 1 :])

    factors = [a.rearranged(spread, i) for i, a in enumerate(arrays)]
    return _contracted(reduce(operator.mul, factors), tuple(range(-len(summed), 0)))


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
    np.array: _array,
    np.copy: _array,
    **dict.fromkeys([np.asarray, np.asanyarray, np.ascontiguousarray], _asarray),
    np.linspace: _linspace,
    np.empty: Always(_empty),
    np.empty_like: lambda a, *args, **options: _full_like(a, np.nan, *args, **options),
    np.zeros_like: lambda a, *args, **options: _full_like(a, 0, *args, **options),
    np.ones_like: lambda a, *args, **options: _full_like(a, 1, *args, **options),
    np.full: _full,
    np.full_like: _full_like,
    np.shape: lambda a: as_tracer(a).shape,
    np.ndim: lambda a: as_tracer(a).ndim,
    np.size: lambda a, axis=None: as_tracer(a).size if axis is None else as_tracer(a).shape[axis],
    np.isscalar: lambda a: type(a) is Tracer and not isinstance(a, np.ndarray),
    **{
        function: partial(_rearranging, function)
        for function in (
            *(np.reshape, np.ravel, np.squeeze, np.expand_dims, np.transpose, np.moveaxis),
            *(np.swapaxes, np.broadcast_to, np.tile, np.repeat, np.flip, np.roll, np.diagonal),
        )
    },
    np.append: lambda arr, values, axis=None: joined(np.concatenate, [arr, values], axis),
    **{
        function: partial(_joining, function)
        for function in (np.stack, np.concatenate, np.vstack, np.hstack, np.dstack, np.column_stack)
    },
    (type(np.r_), "__getitem__"): lambda _, parts: joined(np.hstack, parts),
    (type(np.c_), "__getitem__"): lambda _, parts: joined(np.column_stack, parts),
    np.broadcast_arrays: _broadcast_arrays,
    **{
        (np.ndarray, name): partial(_rearranging, getattr(np.ndarray, name))
        for name in ("reshape", "transpose", "flatten")
    },
    (np.ndarray, "item"): _item,
    (np.ndarray, "fill"): lambda a, value: a.__setitem__(..., value),
    np.where: _where,
    np.select: _select,
    np.piecewise: _piecewise,
    (np.vectorize, "__call__"): _vectorized,
    np.clip: _clip,
    np.nan_to_num: _nan_to_num,
    np.round: _round,
    np.around: _round,
    np.isclose: _isclose,
    np.allclose: lambda a, b, rtol=1e-5, atol=1e-8: _isclose(a, b, rtol, atol).all(),
    np.isposinf: lambda x: np.isinf(x) & (x > 0),
    np.isneginf: lambda x: np.isinf(x) & (x < 0),
    np.divmod: lambda a, b: (a // b, a % b),
    np.interp: interp,
    np.sinc: lambda x: elementwise(np.sinc, x),
    np.i0: lambda x: elementwise(np.i0, x),
    np.float64: lambda a: as_tracer(a).astype(FLOAT),
    np.int64: lambda a: as_tracer(a).astype(int),
    # Complex numbers
    np.real: lambda val: as_tracer(val).real,
    np.imag: lambda val: as_tracer(val).imag,
    np.angle: _angle,
    np.iscomplexobj: lambda x: as_tracer(x).dtype is COMPLEX,
    (np.ndarray, "conj"): np.conjugate,
    (np.ndarray, "conjugate"): np.conjugate,
    (POLYNOMIALS.Polynomial.__base__, "__call__"): as_written(POLYNOMIALS.Polynomial.__call__),
    **{function: as_written(function) for function in AS_WRITTEN},
    # Along an axis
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
    np.average: _average,
    np.var: _var,
    np.std: lambda a, axis=None, *, ddof=0, keepdims=False: np.sqrt(
        _var(a, axis, ddof=ddof, keepdims=keepdims)
    ),
    special.logsumexp: _logsumexp,
    np.ufunc.accumulate: _accumulate,
    np.cumsum: lambda a, axis=None: _accumulate(np.add, a, axis),
    np.cumprod: lambda a, axis=None: _accumulate(np.multiply, a, axis),
    np.inner: lambda a, b: _dot(a, np.transpose(as_array(b))),
    np.einsum: _einsum,
    np.diag: lambda v: as_tracer(as_tracer(v) * 1).rearranged(np.diag),  # place 0 holds zero
    np.ufunc.outer: _outer,
    np.matmul: _matmul,
    np.dot: _dot,
    np.linalg.norm: _norm,
    np.linalg.det: _det,
    np.linalg.slogdet: lambda a: (np.sign(_det(a)), np.log(abs(_det(a)))),
    np.linalg.inv: _inv,
    np.linalg.solve: lambda a, b: _matmul(_inv(a), b),
}
