"""The stand-in for x. It behaves like an array of one point, and records what is done to it."""

import numbers
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np
from scipy import special

from rejlib.arrays import PLAIN_NUMBERS, refuse_units_and_masks
from rejlib.intervals.primitives import python_round
from rejlib.intervals.rewriting.decompositions import DECOMPOSITIONS
from rejlib.intervals.rewriting.logs import SIGNED_LOGS
from rejlib.intervals.tape import Node, Operation, Operators
from rejlib.intervals.tracing.complex_pairs import ANY_ZERO, ON_PAIRS, ZERO, Pair
from rejlib.intervals.tracing.inspection import is_about_to_raise
from rejlib.intervals.tracing.recording import (
    OTHER_POINTS,
    RECORDING,
    ROUNDINGS,
    Mistake,
    Recording,
    Untraceable,
    current,
    imitating,
)

BOOL, INT, FLOAT, COMPLEX = map(np.dtype, (bool, int, float, complex))
DTYPES = {"b": BOOL, "i": INT, "u": INT, "f": FLOAT, "O": FLOAT, "c": COMPLEX}
# Arrays from elsewhere (np.ma, np.matrix, xarray, polars) have their own arithmetic.
PLAIN_DATA = (numbers.Number, np.ndarray, np.generic, Sequence)
# Pickle finds a ufunc by searching modules for its name, and NumPy's has the same one.
NAMESAKES: dict[Operation, Operation] = {special.expm1: np.expm1, special.log1p: np.log1p}
BITWISE = {np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert}
ON_TRUTHS: dict[Operation, Operation] = {np.add: np.logical_or, np.multiply: np.logical_and}
JUMP_AT_WHOLE = {np.floor, np.ceil, np.trunc, np.floor_divide, np.remainder}
SELECTION = "a selection of data that depends on x (use np.where)"


@dataclass(eq=False, repr=False)
class Tracer(Operators):
    """An array whose elements depend on x. It holds their `places` on the tape."""

    tape: Recording
    places: Any  # a complex element has a complex place
    dtype: Any
    mask: Node | None = None  # ``x[mask]`` keeps all its elements, for the assignment that follows
    types: tuple[type, ...] = ()  # if not NumPy's own: ``max(0, x)`` is an int only at some x

    __pandas_priority__ = __array_priority__ = 10_000  # so that `series * x` comes here

    # A library's `isinstance` must take the branch that a real x would.
    __class__ = property(lambda self: self.posed[-1])
    posed = property(lambda self: self.types or (np.ndarray if self.ndim else self.dtype.type,))
    node = property(lambda self: self.tape.gathered(self.places))
    boolean = property(lambda self: self.dtype is BOOL)
    unmasked = property(lambda self: Tracer(self.tape, self.places, self.dtype))
    ndim = property(lambda self: self.places.ndim)
    size = property(lambda self: len(self) if self.ndim == 1 else self.places.size)
    T = property(np.transpose)
    real = property(lambda self: self._part(self.places.real))
    imag = property(lambda self: self._part(np.array(self.places.imag)))

    def _part(self, places: Any) -> "Tracer":
        return self.holding(places, FLOAT if self.dtype is COMPLEX else None)

    def holding(self, places: Any, dtype: Any = None) -> "Tracer":
        """A tracer with the same mask."""
        return Tracer(self.tape, places, dtype or self.dtype, self.mask)

    def posing(self, *types: type) -> Any:
        """The same values, as one of these types."""
        if types == (bool,) and not self.tape.may_merge:
            return bool(self)
        if len(types) > 1:  # the most derived comes last, as np.float64 after float
            types = tuple(sorted(set(types), key=lambda kind: (len(kind.__mro__), kind.__name__)))
        return Tracer(self.tape, self.places, self.dtype, self.mask, types)

    @property
    def whole(self) -> bool:
        """Whether every element is known to be a whole number."""
        if self.dtype is not FLOAT:
            return self.dtype is not COMPLEX
        return self.tape.is_whole[self.node.index]

    @property
    def chosen(self) -> "Tracer":
        """The mask, as truth values that broadcast against the elements."""
        assert self.mask is not None
        shape = self.places.shape if self.mask.is_wide else ()
        return Tracer(self.tape, self.tape.places(self.mask, shape), BOOL)

    @property
    def shape(self) -> tuple[int, ...]:
        if self.mask is not None and self.mask.is_wide:
            raise Untraceable(SELECTION)
        return self.places.shape

    def __len__(self) -> int:
        if not self.ndim:
            raise imitating(TypeError("len() of unsized object"))
        return self.shape[0] if self.shape and (self.mask is None or self.chosen) else 0

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return current().call(function, *inputs, by_operator=True, **options)

    def __array_function__(self, function: Operation, _types: Any, args: Any, options: Any) -> Any:
        return current().call(function, *args, **options)

    def __getattr__(self, name: str) -> Any:
        """Methods such as ``x.sum(axis=1)`` are NumPy's functions of the same name."""
        if name.startswith("_") or not hasattr(self.__class__, name):
            raise AttributeError(f"{self.__class__.__name__!r} object has no attribute {name!r}")
        if (np.ndarray, name) in self.tape.stand_ins:  # it differs from the function
            return partial(self.tape.call, (np.ndarray, name), self)
        if getattr(np, name, None) not in self.tape.stand_ins:
            raise Untraceable(f"the array attribute .{name}")
        return partial(self.tape.call, getattr(np, name), self)

    def rearranged(self, move: Callable[..., Any], *args: Any, **options: Any) -> "Tracer":
        """``move(self, ...)``, for a function that only moves, repeats or drops elements."""
        return joined(lambda parts: move(*parts, *args, **options), [self])

    def __getitem__(self, key: Any) -> Any:
        if is_traced(key):
            return self.tape.call(operator.getitem, self, key)
        return self.rearranged(operator.getitem, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.tape.call(operator.setitem, self, key, value)

    def __iter__(self) -> Any:
        return (self[i] for i in range(len(self)))

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        dtype = np.dtype(dtype)
        if dtype == self.dtype:
            return self.copy() if copy else self
        if dtype == BOOL:
            return elementwise(np.not_equal, self, 0)
        if dtype == COMPLEX:
            return self.holding(self.astype(FLOAT).places.astype(complex), COMPLEX)
        if dtype not in (INT, FLOAT, np.int32) and not (self.boolean and dtype.kind in "iuf"):
            raise Untraceable(f"conversion to {dtype}")
        number = elementwise(np.multiply, self, 1) if self.boolean else self.real.copy()
        places = number.places if dtype.kind == "f" else elementwise(np.trunc, number).places
        return self.holding(places, DTYPES[dtype.kind])

    def copy(self, order: Any = None) -> "Tracer":
        return self.holding(self.places.copy())

    __copy__ = __deepcopy__ = copy

    def __bool__(self) -> bool:
        if self.places.size > 1:
            raise ValueError("The truth value of an array with more than one element is ambiguous.")
        if self.mask is not None:
            raise Untraceable("a Python test of values chosen by a mask")
        return bool(self.tape.path.decide(self.astype(BOOL, copy=False).node))

    def __round__(self, digits: Any = None) -> Any:
        rounded: Any = np.round(self.copy(), digits or 0)
        if digits and self.dtype is FLOAT:
            rounded = elementwise(python_round, self, digits)
        return rounded.posing(*((int,) if digits is None else self.types))

    # Each of these would need x to have one value, and would let the trace go on without it.
    def __repr__(self, _format: str = "") -> str:
        if RECORDING.get(None) and not is_about_to_raise():
            raise Untraceable("a string made from x, outside a `raise`", "text")
        return "x"

    def __float__(self) -> float:
        if not is_about_to_raise():  # as in "%g" % x
            raise Untraceable("a step that wants x as one plain number", "plain")
        return np.nan

    __format__, __int__, __complex__, __trunc__ = __repr__, __float__, __float__, __float__

    def __hash__(self) -> NoReturn:
        raise Untraceable("the use of x as a length, a key or an index", "index")

    def __index__(self) -> int:
        return int(bool(self)) if bool in self.types else hash(self)  # as in (a, b)[k > 0]

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("the conversion of x to a plain array", "plain")


def held(value: Any) -> Any:
    """The tracer that a container holds, if it has one; or else the value itself."""
    return type(value).__tracer__(value) if hasattr(type(value), "__tracer__") else value


def types_of(*values: Any) -> list[type]:
    """The types that any of these values may have."""
    return [kind for a in values for kind in (a.posed if type(a) is Tracer else [a.__class__])]


def is_traced(value: Any) -> bool:
    """Whether a value depends on x, or is a list or tuple that holds one that does."""
    if (kind := type(value)) in PLAIN_NUMBERS or kind is Tracer or type(held(value)) is Tracer:
        return kind not in PLAIN_NUMBERS
    is_mixed = isinstance(value, list | tuple) and not PLAIN_NUMBERS.issuperset(map(type, value))
    return is_mixed and any(map(is_traced, value))


def as_array(value: Any) -> Any:
    """A tracer as it is, a list that holds tracers stacked, and anything else as a constant."""
    if (kind := type(value)) in (int, float, np.float64):
        return np.int64(value) if kind is int and abs(value) < 2**31 else np.float64(value)
    if kind is not Tracer and type(value := held(value)) is not Tracer:
        return joined(np.stack, value) if is_traced(value) else _as_constant(value)
    if value.tape is not current():
        raise Untraceable("a value kept from an earlier call of the function")
    return value


def as_arrays(*values: Any) -> list[Any]:
    return [as_array(value) for value in values]


def _as_constant(value: Any) -> Any:
    """A private copy in a usual dtype, so that later changes to it change nothing."""
    if type(value) is np.ma.MaskedArray:  # it would go on to mask each NaN that it meets
        raise Untraceable("a masked array", "masks")
    try:
        refuse_units_and_masks(value, "A value")
    except (TypeError, ValueError) as error:
        cause = "units" if type(error) is TypeError else "masks"
        raise Untraceable(f"a value with {cause}", cause) from None
    array = np.asarray(value)
    if array.dtype.kind not in DTYPES or (array.dtype == object and None in [*array.flat]):
        raise Untraceable(f"the use of {value!r:.60} where a number is needed")
    is_plain = isinstance(value, PLAIN_DATA) or hasattr(value, "__pandas_priority__")
    if type(value) is np.matrix or not is_plain:
        raise Untraceable(f"arithmetic with a {value.__class__.__name__}", "data")
    return array.astype(DTYPES[array.dtype.kind])[()]


def as_tracer(value: Any) -> Tracer:
    """The same as `as_array`, but a constant is put on the tape too."""
    tape, array = current(), as_array(value)
    if type(array) is Tracer:
        return array
    if array.dtype == COMPLEX:
        return _from_pair(Pair(array.real, array.imag))
    alike = array.size and (array == array.flat[0]).all()
    node = tape.row(array.flat[0] if alike else array)
    return Tracer(tape, tape.places(node, array.shape), DTYPES[array.dtype.kind])


def joined(move: Callable[..., Any], arrays: Any, *args: Any, **options: Any) -> Tracer:
    """``move(arrays, ...)``, for a function that only moves, repeats or drops elements."""
    first, *_ = parts = [as_tracer(a) for a in arrays]
    if any(part.mask is not first.mask for part in parts):
        raise Mistake(OTHER_POINTS)  # as in np.concatenate([x[x < 1], 2 - x[x >= 1]])
    if first.mask is not None and first.mask.is_wide:
        raise Untraceable(SELECTION)
    dtype = max((part.dtype for part in parts), key=[BOOL, INT, FLOAT, COMPLEX].index)
    places = move([part.astype(dtype, copy=False).places for part in parts], *args, **options)
    return first.holding(np.asarray(places), dtype)


def elementwise(operation: Operation, *inputs: Any, fixed: tuple[Any, ...] = ()) -> Tracer:
    """Record one operation on tracers and constants, broadcast against each other."""
    tape, operation = current(), NAMESAKES.get(operation, operation)
    arrays = as_arrays(*inputs)
    kinds, shapes = "".join([a.dtype.kind for a in arrays]), {_elements(a).shape for a in arrays}
    shape = np.broadcast_shapes(*shapes) if len(shapes - {()}) > 1 else max(shapes)
    if "c" in kinds:
        return _on_pairs(operation, arrays, shape)
    if operation in (np.positive, np.conjugate) or (operation in ROUNDINGS and arrays[0].whole):
        return arrays[0].copy()
    if operation not in DECOMPOSITIONS and operation not in SIGNED_LOGS:
        raise Untraceable(f"the function {operation.__name__}", "compiled")
    if not kinds.strip("b"):
        operation = ON_TRUTHS.get(operation, operation)
    elif operation in BITWISE or (operation is np.reciprocal and kinds == "i"):
        raise Untraceable(f"{operation.__name__} of whole numbers (&, | and ~ need brackets)")
    masks = {a.mask.index: a.mask for a in arrays if type(a) is Tracer and a.mask is not None}
    if len(masks) > 1:
        raise Untraceable("arithmetic on values chosen by different masks")

    node = tape.record(operation, *[_operand(a, shape, tape) for a in arrays], fixed=fixed)
    if operation in JUMP_AT_WHOLE and "counts" in tape.notes and tape.has(special.gammaln, node):
        raise Untraceable("//, % or int of a factorial, which is known only to rounding", "exact")
    dtype = FLOAT if fixed else _dtype_of(operation, kinds)
    is_inexact = dtype is INT and operation is np.power and not tape.is_whole[node.index]
    return Tracer(tape, tape.places(node, shape), FLOAT if is_inexact else dtype, *masks.values())


def _elements(a: Any) -> Any:
    return a.places if type(a) is Tracer else a


def _operand(a: Any, shape: tuple[int, ...], tape: Recording) -> Node:
    """An array as the tape holds it: one column for each element of `shape`, or one for all."""
    array = _elements(a)
    if 0 in shape or (array.size > 1 and array.shape != shape):
        array = np.broadcast_to(array, shape)
    return tape.gathered(array) if type(a) is Tracer else tape.row(array)


@cache
def _dtype_of(operation: Operation, kinds: str) -> Any:
    """That of the result, for operands of these kinds. NumPy knows."""
    return DTYPES[operation(*[np.ones(1, DTYPES[kind]) for kind in kinds]).dtype.kind]


def _on_pairs(operation: Operation, arrays: list[Any], shape: tuple[int, ...]) -> Tracer:
    if operation not in ON_PAIRS:
        raise Untraceable(f"{operation.__name__} of a complex number")
    pairs = [
        Pair(_or_zero(a.real), _or_zero(a.imag))
        if a.dtype == COMPLEX
        else Pair(a.astype(FLOAT) if a.dtype == INT else a, ZERO)
        for a in arrays
    ]
    result = ON_PAIRS[operation](*pairs)
    return _from_pair(result, shape) if type(result) is Pair else as_tracer(result)


def _or_zero(part: Any) -> Any:
    """One of the two zeros, if the part vanishes."""
    if type(part) is not Tracer:
        return part if part.any() else ANY_ZERO if np.signbit(part).any() else ZERO
    if (part.places == as_tracer(ANY_ZERO).places).all():
        return ANY_ZERO
    return part if part.places.any() else ZERO


def _from_pair(pair: Pair, shape: tuple[int, ...] = ()) -> Tracer:
    real, imag = (as_tracer(part).astype(FLOAT, copy=False) for part in pair)
    places = np.asarray(real.places + 1j * imag.places + np.zeros(shape))
    return (imag if real.mask is None else real).holding(places, COMPLEX)
