"""Stand-ins for the function's own data, which x may be looked up in or written into."""

import operator
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from rejlib.intervals.tape import Operators
from rejlib.intervals.tracing.recording import RECORDING, Untraceable, current
from rejlib.intervals.tracing.tracer import Tracer, as_tracer, held, is_traced

LARGEST_SHARED = 100_000  # elements: more are data and not a work area, and are slow to copy
SKIP_NAN = ("sum", "prod", "max", "min", "mean")
ELEMENTWISE: dict[str, Any] = {
    "abs": np.absolute,
    "pow": np.power,
    "clip": np.clip,
    "round": np.round,
}
ON_VALUES = ("shape", "size", "ndim", "dtype")


class Imitation:
    """Marks a subclass that passes for its last base."""


class TracedIndex(Imitation):
    """Lets an index depend on x, as in ``counts[np.searchsorted(edges, x)]``."""

    def __getitem__(self, key: Any) -> Any:
        if type(key) is not int and is_traced(key):
            return current().call(operator.getitem, self, key)
        return super().__getitem__(key)  # type: ignore[misc]


class List(TracedIndex, list[Any]):
    pass


class Tuple(TracedIndex, tuple[Any, ...]):
    pass


class Array(TracedIndex, np.ndarray):
    """A plain array, until x is written into it.

    From then on its memory has a *shadow* of places, laid out in the same way, and every view of
    that memory passes what is asked of it to the same view of the shadow.
    """

    def __tracer__(self) -> Any:
        tape = RECORDING.get(None)
        if not (tape and tape.shadows) or id(_owner(self)) not in tape.shadows:
            return self
        view, (memory, shadow) = np.asarray(self), tape.shadows[id(_owner(self))]
        if view.dtype != memory.dtype:
            raise Untraceable("a view, of another dtype, of an array that x went into", "writing")
        return shadow.holding(_same_view(view, memory, shadow.places))

    def writable(self) -> Tracer:
        """Its view of the shadow, which is made if there is none yet."""
        if type(held(self)) is not Tracer:
            memory = np.asarray(owner := _owner(self))
            shadow = as_tracer(memory).astype(memory.dtype)
            places = np.full_like(memory, shadow.places, shadow.places.dtype)
            current().shadows[id(owner)] = memory, shadow.holding(places)
            if memory.dtype.kind in "fc":  # compiled code that reads it must not find stale numbers
                memory.fill(np.nan)
            elif memory.size > 1:
                current().note("stale memory")
        return held(self)

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("__") or name in ("base", "writable"):
            return super().__getattribute__(name)
        if (tracer := held(self)) is not self:
            # pandas would go on to read its memory, and skip the NaNs that are left there.
            if str(sys._getframe(1).f_globals.get("__name__")).startswith("pandas."):
                raise Untraceable("an array that x went into, inside pandas", "columns")
            return getattr(tracer, name)
        if name in ("dot", "searchsorted", "take"):  # which would miss a tracer in their arguments
            return lambda *args, **options: _either(getattr(np, name), self, *args, **options)
        if name == "fill":
            return lambda value: self.__setitem__(..., value)
        return super().__getattribute__(name)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(key) if (tracer := held(self)) is self else tracer[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        (self.writable() if is_traced([self, key, value]) else np.asarray(self))[key] = value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _either(
            ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **options
        )

    def __bool__(self) -> bool:
        return bool(_plain(held(self)))

    def __copy__(self, _memo: Any = None) -> Any:
        return self.copy()

    __deepcopy__ = __copy__


def imitated(array: Any, sources: Any = ()) -> Array:
    """An array as an `Array`. It is copied, unless it is a view of one among the `sources`."""
    is_view = any(type(a) is Array and _owner(a) is _owner(array) for a in sources)
    return (array if is_view else array.copy("K")).view(Array)


def copied(array: Any, follow: Callable[[Any], Any]) -> Array:
    """A copy of the user's array. Views of one small array stay views of one copy."""
    owner = _owner(array)
    is_view = owner is not array and type(owner) is np.ndarray and owner.dtype == array.dtype
    if is_view and owner.flags.forc and array.size > 0 and owner.size <= LARGEST_SHARED:
        return _same_view(array, owner, np.asarray(follow(owner))).view(Array)
    return imitated(array)


def _same_view(view: Any, memory: Any, other: Any) -> Any:
    """The part of `other` that `view` is of `memory`, which is laid out in the same way."""
    distances = [view.ctypes.data - memory.ctypes.data, *view.strides]
    start, *strides = [n // memory.itemsize * other.itemsize for n in distances]
    return np.ndarray(view.shape, other.dtype, other.ravel("K"), start, strides)


def _owner(array: Any) -> Any:
    """The array whose memory this one uses."""
    return _owner(array.base) if isinstance(array.base, np.ndarray) else array


def _either(function: Any, /, *args: Any, **options: Any) -> Any:
    """Call a function of NumPy's: by its stand-in if anything depends on x, or else as it is."""
    if is_traced([*args, *options.values()]):
        return current().call(function, *args, **options)
    result = function(*map(_plain, args), **{name: _plain(a) for name, a in options.items()})
    if "out" in options and type(options["out"]) is tuple and type(result) is np.ndarray:
        return options["out"][0]
    return result.view(Array) if type(result) is np.ndarray else result


def _plain(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_plain, value))
    return np.asarray(value) if type(value) is Array else value


def with_labels(result: Tracer, operands: Any) -> Any:
    """The result of an elementwise operation, labelled as pandas would label it."""
    labelled = [a for a in operands if type(a) is Labelled or hasattr(type(a), "axes")]
    for data in labelled:
        if data.ndim > 1:
            raise Untraceable("arithmetic with a whole DataFrame", "data")
        if not isinstance(data.dtype, np.dtype) and data.hasnans:
            raise Untraceable("pandas' NA, which is neither true nor false", "data")
        if not data.index.equals(labelled[0].index):
            raise Untraceable("arithmetic that aligns Series with different labels", "data")
    fits = labelled and result.places.shape == labelled[0].shape
    return Labelled(result, labelled[0].index) if fits else result


class Labelled(Operators):
    """A Series whose values depend on x. Unlike an array, it has labels, and its sum skips NaN."""

    __pandas_priority__ = Tracer.__pandas_priority__

    def __init__(self, values: Tracer, index: Any) -> None:
        self.values, self.index = values, index

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in SKIP_NAN:
            return partial(self._reduced, name)
        if name in ELEMENTWISE:
            return partial(ELEMENTWISE[name], self)
        if name in ON_VALUES:
            return getattr(self.values, name)
        raise Untraceable(f"the pandas attribute .{name}", "data")

    def __finalize__(self, *_: Any, **__: Any) -> "Labelled":
        return self  # pandas calls it on what `apply` gives

    def to_numpy(self) -> Tracer:
        return self.values

    def __getitem__(self, *_: Any) -> NoReturn:
        raise Untraceable("an index into a Series that depends on x", "data")

    __tracer__, __setitem__ = to_numpy, __getitem__
    __array_ufunc__, __array_function__ = Tracer.__array_ufunc__, Tracer.__array_function__
    __array__, __bool__ = Tracer.__array__, __getitem__

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Any:
        return iter(self.values)

    def _reduced(self, name: str, axis: Any = None, **others: Any) -> Any:
        if others or axis:
            raise Untraceable(f"pandas' .{name} with these arguments", "data")
        present = ~np.isnan(self.values)
        result = getattr(self.values[present], name)()
        return np.where(present.any(), result, np.nan) if name in ("max", "min") else result
