"""The kinds of array and argument that the package passes around, and the checks on them."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator, RandomState, SeedSequence
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.float64]
BoolArray: TypeAlias = NDArray[np.bool_]
IndexArray: TypeAlias = NDArray[np.intp]
Seed: TypeAlias = int | Sequence[int] | SeedSequence | Generator | RandomState | None
Domain: TypeAlias = tuple[float, float]
Size: TypeAlias = int | Sequence[int] | None
Report: TypeAlias = Callable[[int], object] | None  # told of each bit of progress

PLAIN_NUMBERS = {int, float, bool, np.float64, np.float32, np.int64}


def as_generator(rng: Seed) -> Generator:
    """A generator from a seed. One that is given, old style or new, is used and moves on."""
    if isinstance(rng, RandomState):  # default_rng does this itself from NumPy 2.2
        return Generator(rng._bit_generator)
    return np.random.default_rng(rng)


def refuse_units_and_masks(value: Any, name: str) -> None:
    """Raise if turning `value` into plain floats would drop a unit or uncover a masked entry."""
    if type(value) in PLAIN_NUMBERS or (type(value) is np.ndarray and value.dtype != object):
        return
    dtype = getattr(value, "dtype", None)  # where a pandas column keeps its unit
    if unit := _unit_of(value) or _unit_of(dtype):
        raise TypeError(
            f"{name} has units ({unit}), which would be lost. Convert every value to one unit and "
            "pass plain numbers: `.to_value(unit)` in astropy, `.m_as(unit)` in pint."
        )
    if np.ma.is_masked(value):
        raise ValueError(
            f"{name} has masked entries, whose hidden values would be used. Leave them out with "
            "`.compressed()`, or replace them with `.filled(value)`."
        )
    if isinstance(value, list | tuple):
        items = value
    else:
        items = list(np.asarray(value).flat) if dtype == np.dtype(object) else []
    if not PLAIN_NUMBERS.issuperset(map(type, items)):
        for item in items:
            refuse_units_and_masks(item, name)


def _unit_of(value: Any) -> str:
    """The unit that astropy, pint and their like attach, or "" if there is none."""
    for attribute in ("unit", "units"):
        # Not `hasattr(value, ...)`, since pandas offers a row or column as an attribute.
        if hasattr(type(value), attribute) or attribute in getattr(value, "__dict__", ()):
            unit = getattr(value, attribute)
            return "" if unit is None else str(unit)
    return ""


def as_count(value: Any, name: str, least: int = 0) -> int:
    """A whole number, `least` or more. A float such as ``1e6`` counts if it is whole."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}.") from None
    if count < least:
        raise ValueError(f"{name} must be {least} or more, not {count}.")
    return count


def as_shape(size: Size) -> tuple[int, ...]:
    """The shape that NumPy's ``size`` argument asks for."""
    if size is None:
        return ()
    if type(size) is int and size >= 0:  # the usual case, which small calls cannot wait for
        return (size,)
    lengths: Any = size if np.iterable(size) and not isinstance(size, str) else [size]
    return tuple(as_count(length, "size") for length in lengths)


def from_log(log: float) -> float:
    """The exponential, where a result of 0 or infinity is an answer and not a cause for warning."""
    with np.errstate(over="ignore", under="ignore"):
        return float(np.exp(log))
