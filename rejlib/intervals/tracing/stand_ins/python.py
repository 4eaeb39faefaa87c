"""Stand-ins for Python's built-in functions, `math` and `cmath`, which want one number."""

import cmath
import functools
import math
import sys
import warnings
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import special

from rejlib.intervals.tracing.branches import fail_where, raise_if_handled
from rejlib.intervals.tracing.containers import Imitation, Labelled
from rejlib.intervals.tracing.following import Always, as_written, follow, original
from rejlib.intervals.tracing.inspection import handler_waits
from rejlib.intervals.tracing.recording import Untraceable, current, imitating
from rejlib.intervals.tracing.tracer import (
    Tracer,
    as_arrays,
    as_tracer,
    is_traced,
    types_of,
)

SAME_NAME = [
    *("sin", "cos", "tan", "tanh", "erf", "erfc", "fabs", "cbrt", "degrees", "radians"),
    *("isnan", "isinf", "isfinite", "exp", "exp2", "expm1", "sinh", "cosh", "gamma"),
    *("sqrt", "log1p", "log2", "log10", "fmod", "floor", "ceil", "trunc"),
]
INVERSES = ["sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"]
UFUNCS: dict[str, Any] = {
    **{name: getattr(np, name, None) or getattr(special, name) for name in SAME_NAME},
    **{f"a{name}": getattr(np, f"arc{name}") for name in INVERSES},
    "log": np.log,
    "pow": np.power,
    "lgamma": special.gammaln,
}
TO_INTEGERS = {"floor", "ceil", "trunc"}
# Where `math` raises, as NumPy would not.
MAY_OVERFLOW = {"exp", "exp2", "expm1", "sinh", "cosh", "gamma", "pow"}
HAVE_DOMAINS = {"sqrt", "log", "log1p", "log2", "log10", "pow", "asin", "acos", "acosh", "atanh"}


def number(value: Any, kind: type = float) -> Any:
    """A value of one element, as one of Python's own numbers."""
    a = as_tracer(value)
    if a.places.size != 1:
        raise imitating(TypeError("only length-1 arrays can be converted to Python scalars"))
    if a.mask is not None:
        raise Untraceable("a Python number made from values chosen by a mask")
    if kind is int and handler_waits():
        raise_if_handled(np.isnan(a), ValueError("cannot convert float NaN to integer"))
    a = a.astype(kind, copy=False)
    return Tracer(a.tape, a.places.reshape(()).copy(), a.dtype).posing(kind)


def _from_math(name: str, *values: Any) -> Tracer:
    operands = [number(value).posing(np.float64) for value in values]
    result = UFUNCS[name](*operands)
    if name in HAVE_DOMAINS:
        fail_where(np.isnan(result), ValueError("math domain error"))
    if name in MAY_OVERFLOW | HAVE_DOMAINS and handler_waits():  # else the exact value is better
        error = OverflowError if name in MAY_OVERFLOW else ValueError
        raise_if_handled(np.isinf(result), error("math range error"))
    return number(result, bool if result.boolean else int if name in TO_INTEGERS else float)


def _log(a: Any, base: Any = None) -> Any:
    return _from_math("log", a) if base is None else _log(a) / _log(base)


def _from_cmath(ufunc: np.ufunc, z: Any) -> Any:
    if handler_waits():
        raise Untraceable("cmath inside `try`", "handler")
    return ufunc(number(z, complex))


def _extreme(builtin: Any, ufunc: np.ufunc, *args: Any, **options: Any) -> Any:
    """`max` or `min` with no fork. Python keeps the earlier of two values if either is NaN."""
    items = list(args[0]) if len(args) == 1 else args
    if not items and "default" not in options:
        raise imitating(ValueError(f"{builtin.__name__}() of nothing"))
    scalars = is_traced(items) and not any(isinstance(item, tuple | list) for item in items)
    if not (scalars and current().may_merge) or options.get("key") or max(map(np.size, items)) > 1:
        return builtin(items, **options)
    result = reduce(lambda a, b: np.where(np.isnan(b), a, ufunc(a, b)), as_arrays(*items))
    return result if result.ndim else result.posing(*types_of(*items))


def _isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Any:
    allowed = np.maximum(rel_tol * np.maximum(abs(a), abs(b)), abs_tol)
    return number((a == b) | ((abs(a - b) <= allowed) & np.isfinite(a - b)), bool)


def _fsum(terms: Any) -> Any:
    terms = list(terms)
    return number(sum(terms)) if is_traced(terms) else math.fsum(terms)


def _hypot(*sides: Any) -> Any:
    return number(np.sqrt(sum(side**2 for side in sides)))


def _hasattr(a: Any, name: str) -> bool:
    return hasattr(a.__class__ if type(a) is Tracer else a, name)


def _getattr(a: Any, name: str, *default: Any) -> Any:
    return default[0] if default and not _hasattr(a, name) else getattr(a, name)


def _the_one(answers: set[Any]) -> Any:
    if len(answers) > 1:
        raise Untraceable("the type of a value that changes with x (make it a float)")
    return answers.pop()


def _type(*args: Any) -> Any:
    if len(args) > 1:
        return type(*args)
    kind = _the_one({*types_of(args[0])})
    return follow(kind.__bases__[-1] if issubclass(kind, Imitation) else kind)


def _isinstance(a: Any, kind: Any) -> bool:
    if type(a) is Labelled:
        return isinstance(a.index.to_series(), kind)
    if issubclass(bool, kind) or issubclass(float, kind):
        current().note("asks if plain")
    return _the_one({issubclass(each, kind) for each in types_of(a)})


def _id(a: Any) -> int:
    if type(a) is Tracer:
        raise Untraceable("the id of a value that depends on x", "identity")
    return id(current().copies.get(id(a), [a])[0])


class Super:
    """`super()`, whose methods are followed too."""

    def __init__(self, *args: Any) -> None:
        if not args:  # find the method that called, as the built-in does
            frame: Any = sys._getframe(1)
            while "__class__" not in frame.f_code.co_freevars:
                frame = frame.f_back
            args = frame.f_locals["__class__"], frame.f_locals[frame.f_code.co_varnames[0]]
        self.arguments = args

    def __getattribute__(self, name: str) -> Any:
        kind, instance = object.__getattribute__(self, "arguments")
        return follow(getattr(super(original(kind), original(instance)), name))


def _uncached(function: Any, *args: Any, **options: Any) -> Any:
    return follow(function.__wrapped__)(*args, **options)


STAND_INS: dict[Any, Any] = {
    **{getattr(math, name): partial(_from_math, name) for name in UFUNCS},
    math.log: _log,
    math.hypot: _hypot,
    math.copysign: lambda a, b: number(np.copysign(a, b)),
    math.isclose: _isclose,
    math.fsum: Always(_fsum),
    **{
        getattr(cmath, name): partial(_from_cmath, getattr(np, name))
        for name in ("exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh")
    },
    cmath.phase: lambda z: np.angle(z),
    float: number,
    int: lambda a: number(a, int),
    complex: lambda real, imag=0: number(real + 1j * imag, complex),
    max: Always(_extreme, max, np.maximum),
    min: Always(_extreme, min, np.minimum),
    hasattr: _hasattr,
    getattr: _getattr,
    isinstance: _isinstance,
    id: Always(_id),
    type: Always(_type),
    # A path may be one that no real x takes, so nothing is said on it.
    **dict.fromkeys([print, warnings.warn], Always(lambda *_, **__: None)),
    super: Always(Super),
    (type(functools.cache(len)), "__call__"): _uncached,
    "statistics": as_written,  # for NormalDist
}
