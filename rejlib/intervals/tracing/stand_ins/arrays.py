"""Stand-ins for NumPy's functions that make, reshape or join arrays, or work on each element."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from rejlib.intervals.tracing.branches import every_branch
from rejlib.intervals.tracing.containers import imitated
from rejlib.intervals.tracing.following import Always, as_written, follow
from rejlib.intervals.tracing.inspection import handler_waits
from rejlib.intervals.tracing.recording import Untraceable, imitating
from rejlib.intervals.tracing.stand_ins.lookups import interp
from rejlib.intervals.tracing.stand_ins.python import number
from rejlib.intervals.tracing.tracer import (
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
AS_WRITTEN = [
    *(np.isclose, np.allclose, np.atleast_1d, np.atleast_2d, np.polyval),
    *(POLYNOMIALS.polynomial.polyval, POLYNOMIALS.chebyshev.chebval, POLYNOMIALS.legendre.legval),
    *(POLYNOMIALS.laguerre.lagval, POLYNOMIALS.hermite.hermval, POLYNOMIALS.hermite_e.hermeval),
    POLYNOMIALS.polyutils.mapdomain,
]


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


def _angle(z: Any, deg: bool = False) -> Any:
    angle = elementwise(np.angle, as_tracer(z).astype(COMPLEX))
    return np.degrees(angle) if deg else angle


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
    np.result_type: lambda *args: np.result_type(*[a.dtype if is_traced(a) else a for a in args]),
    np.isposinf: lambda x: np.isinf(x) & (x > 0),
    np.isneginf: lambda x: np.isinf(x) & (x < 0),
    np.copysign: lambda a, b: np.where(b < 0, -abs(a), abs(a)),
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
}
