"""The table of stand-ins: what is called in place of a function when an argument depends on x.

Each module here adds a dict, `STAND_INS`, whose entries are of four kinds:

- ``function: stand_in``, for a function, a ufunc or a class. Wrap the stand-in in `Always` if it
  is needed whatever the arguments, or give ``as_written(function)`` to trace its own source.
- ``(cls, "method"): stand_in``, for the instances of a class. It is given the instance first.
- ``(follow, cls): copier``, to say how the instances of a class are copied.
- ``"module": as_written``, to trace everything in a library's module as if it were the user's.

Every call that has a tracer among its arguments arrives in `call`, which looks in that table.
"""

import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from traceback import walk_tb
from typing import Any

import numpy as np

from rejlib.intervals.tracing.branches import raise_if_handled
from rejlib.intervals.tracing.containers import Array, Labelled, with_labels
from rejlib.intervals.tracing.following import Proxy, original
from rejlib.intervals.tracing.inspection import COPIED, handler_waits
from rejlib.intervals.tracing.recording import COMPARISONS, Untraceable, current
from rejlib.intervals.tracing.tracer import (
    BITWISE,
    FLOAT,
    Tracer,
    as_arrays,
    as_tracer,
    elementwise,
    held,
    types_of,
)

# Each module, and the package that it serves. It is loaded only once someone has imported that.
MODULES = {
    ".python": "builtins",
    ".arrays": "numpy",
    ".lookups": "numpy",
    ".special": "scipy.special",
    ".distributions": "scipy.stats",
    ".splines": "scipy.interpolate",
    ".series": "pandas",
}
# NumPy hands these to a Series' own method, so they too skip NaN.
HANDED_TO_PANDAS = {np.sum, np.prod, np.mean, np.max, np.min, np.amax, np.amin}
HANDED_TO_PANDAS |= {np.var, np.std, np.cumsum, np.cumprod, np.transpose, np.squeeze, np.take}
PYTHONS = {bool, int, float}
DIVISIONS = {np.divide, np.floor_divide, np.remainder}
ARITHMETIC = {np.add, np.subtract, np.multiply, np.power, np.absolute, np.negative, np.positive}
ARITHMETIC |= {*DIVISIONS, np.invert}
OPERATORS = ARITHMETIC | COMPARISONS | BITWISE


def stand_ins() -> dict[Any, Any]:
    return _merged(*[module for module, package in MODULES.items() if package in sys.modules])


@cache
def _merged(*modules: str) -> dict[Any, Any]:
    table: dict[Any, Any] = {}
    for module in modules:
        # If a library has moved a name, calls into it are refused, as any compiled code is.
        with suppress(ImportError, AttributeError):
            table |= import_module(module, __name__).STAND_INS
    return table | {Proxy: {key[0] for key in table if type(key) is tuple}}


def call(key: Any, /, *args: Any, **options: Any) -> Any:
    """Call what has this key in the table, by its stand-in. A ufunc that has none is one step.

    A stand-in's failure is ours. It must not reach a handler, or count as the function's.
    """
    try:
        return _call(key, *args, **options)
    except Exception as error:
        is_theirs = any(COPIED in frame.f_globals for frame, _ in walk_tb(error.__traceback__))
        if is_theirs or error in current().imitated:
            raise
        raise Untraceable(f"a call with these arguments ({error!r})") from error


def _call(function: Any, /, *args: Any, by_operator: bool = False, **options: Any) -> Any:
    table = current().stand_ins
    if type(function) is np.ufunc:
        return _call_ufunc(function, table.get(function), args, options, by_operator)
    name, key = getattr(function, "__name__", ""), function
    if type(owner := getattr(function, "__self__", None)) is np.ufunc:  # as in np.add.reduce
        name, key, args = f"{owner.__name__}.{name}", getattr(np.ufunc, name), (owner, *args)
    args = tuple([held(a) if type(a) is Array else a for a in args])
    if args and type(args[0]) is Labelled and function in HANDED_TO_PANDAS:
        return getattr(args[0], name.removeprefix("a"))(*args[1:], **options)  # amax is max
    if key not in table:
        raise Untraceable(f"the function {name}")
    return table[key](*args, **options)


def _call_ufunc(
    ufunc: np.ufunc, stand_in: Any, args: Any, options: dict[str, Any], by_operator: bool
) -> Any:
    inputs, outputs = args[: ufunc.nin], args[ufunc.nin :] or options.pop("out", None)
    out = outputs[0] if type(outputs) is tuple else outputs
    where, dtype = options.pop("where", True), original(options.pop("dtype", None))
    if by_operator and ufunc is np.multiply and _repeats(*inputs):
        raise Untraceable("a list that is repeated x times", "index")
    if stand_in:
        result = stand_in(*inputs)
    elif by_operator and ufunc in OPERATORS and all(PYTHONS & {*types_of(a)} for a in inputs):
        result = _on_python_numbers(ufunc, inputs)
    elif where is True:
        result = elementwise(ufunc, *inputs)
    else:
        result = elementwise(ufunc, as_tracer(inputs[0]), *inputs[1:])
    if options or (dtype is not None and (result.boolean or dtype != FLOAT)):
        raise Untraceable(f"{ufunc.__name__} with {', '.join(options) or 'dtype'}=")
    if where is not True:
        result = np.where(where, result, np.nan if out is None else out)
    if ufunc is not np.matmul:
        result = with_labels(result, inputs)
    return result if out is None else _written(result, out, in_place=out is inputs[0])


def _repeats(*factors: Any) -> bool:
    """Whether their product is a list or a tuple times a whole number."""
    return any(type(a) in (list, tuple) for a in factors) and any(
        type(a) is Tracer and not a.ndim and int in types_of(a) for a in factors
    )


def _on_python_numbers(ufunc: np.ufunc, inputs: Any) -> Any:
    """They differ from NumPy's scalars: True + True is 2, and 1 / 0 raises."""
    operands, may_be_numpys = as_arrays(*inputs), not PYTHONS.issuperset(types_of(*inputs))
    is_logical = ufunc not in ARITHMETIC or (may_be_numpys and ufunc is np.multiply)
    if not is_logical and all(a.dtype == bool for a in operands):
        if may_be_numpys or ufunc is np.invert:
            raise Untraceable("~ or a sum of truth values that may be Python's own", "truths")
        operands = [a.astype(int) for a in operands]
    result = elementwise(ufunc, *operands)
    if ufunc in DIVISIONS and handler_waits():
        raise_if_handled(operands[1] == 0, ZeroDivisionError())
    if ufunc is np.power and handler_waits():
        raise_if_handled((operands[0] == 0) & (operands[1] < 0), ZeroDivisionError())
        raise_if_handled(np.isinf(result), OverflowError())
    numpys = result.dtype.type
    return result.posing(type(numpys().item()), *[numpys] * may_be_numpys)


def _written(result: Any, out: Any, in_place: bool) -> Any:
    if in_place and not (np.ndim(out) or isinstance(out, np.ndarray)):  # a scalar is made anew
        return result
    if type(out) not in (Tracer, Array, Labelled):
        raise Untraceable("a change in place to an array that a library made", "writing")
    (out.values if type(out) is Labelled else out)[...] = result
    return out
