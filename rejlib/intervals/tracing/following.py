"""Make a copy of a function in which everything that it can reach is ready for a tracer.

``math.exp(x)`` cannot be intercepted without changing `math`, which other threads are using.
So the copy has its own globals, in which `math` is a stand-in; and so on, through its closure,
its helpers and its objects. Each is made when first asked for, and the originals are only read.
"""

import builtins
import copy
import dataclasses
import enum
import numbers
import operator
from argparse import Namespace
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, lru_cache, partial
from queue import Queue
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NoReturn

import numpy as np

from rejlib.intervals.tracing.branches import merging_branches
from rejlib.intervals.tracing.containers import Array, List, Tuple, copied, imitated
from rejlib.intervals.tracing.inspection import (
    COPIED,
    habits,
    is_installed,
    is_ours,
    is_standard,
    names_in,
)
from rejlib.intervals.tracing.recording import RECORDING, Untraceable, current
from rejlib.intervals.tracing.tracer import Tracer, is_traced

INERT = {int, float, complex, bool, str, type(None), np.float64, np.int64, Tracer, Array}
NEVER_PROXIED = (np.ndarray, numbers.Number, str, enum.Enum, BaseException)
HOLDERS = (ModuleType, SimpleNamespace, Namespace, UserDict, UserList, ChainMap, Queue)
NOT_INSTANCES = (ModuleType, np.ufunc, type, type(None))  # that a built-in function may belong to
COLLECTIONS = {list: List, tuple: Tuple, frozenset: frozenset}
NUMERICAL = ("numpy", "scipy", "pandas")  # what their functions return is followed too
SEE_ALL_GLOBALS = {"eval", "exec", "globals", "__qualname__"}  # the last is in a class body
OPERATORS = [name for name, value in vars(operator).items() if name[:2] == "__" and callable(value)]
SPECIAL_METHODS = {
    *("__call__", "__len__", "__iter__", "__next__", "__reversed__", "__enter__", "__exit__"),
    *("__bool__", "__float__", "__int__", "__array__", "__hash__", "__str__", "__repr__"),
    *OPERATORS,
    *(f"__r{name[2:]}" for name in OPERATORS),
} - {"__eq__", "__ne__"}


def follow(value: Any) -> Any:
    """What stands in for a value during the trace. For plain data, that is the value itself."""
    if type(value) in INERT or (tape := RECORDING.get(None)) is None:
        return value
    if id(value) not in tape.copies:
        _remember(value, value)  # in case it holds itself
        _remember(value, _stand_in(value, tape.stand_ins))
    return tape.copies[id(value)][1]


def as_written(function: Any) -> Callable[..., Any]:
    """A stand-in that traces a library function's own source, as if it were the user's."""
    source = getattr(function, "_implementation", function)  # NumPy wraps its functions
    return lambda *args, **options: _copy_of(source)(*args, **options)


class Always(partial[Any]):
    """Marks a stand-in that is needed even when no argument depends on x."""


def original(value: Any) -> Any:
    """The object or class that a stand-in stands for."""
    return value._original if issubclass(type(value), Proxy) else value


def _remember(value: Any, stand_in: Any) -> Any:
    copies = current().copies
    copies[id(value)] = copies[id(stand_in)] = value, stand_in
    return stand_in


def _stand_in(value: Any, table: dict[Any, Any]) -> Any:
    kind: Any = type(value)
    if kind is np.ndarray:
        if value.dtype == object and value.ndim:
            return imitated(np.frompyfunc(follow, 1, 1)(value))
        return copied(value, follow)
    if (follow, kind) in table:
        return table[follow, kind](value)
    if kind in COLLECTIONS:
        return COLLECTIONS[kind](_each(value))
    if issubclass(kind, dict | set | deque | list):
        return _filled_copy(value)
    if kind is CellType:
        cell = _remember(value, CellType())
        with suppress(ValueError):  # it is empty
            cell.cell_contents = follow(value.cell_contents)
        return cell
    if kind is partial:
        return partial(follow(value.func), *_each(value.args), **follow(value.keywords))
    is_bound = kind is BuiltinFunctionType and not isinstance(value.__self__, NOT_INSTANCES)
    if is_bound or kind in (MethodType, MethodWrapperType):
        return _method(value, table)
    if issubclass(kind, type):
        return _class(value, table)
    if kind in (FunctionType, BuiltinFunctionType, np.ufunc, type(np.sum)):
        return _function(value, table)
    if callable(value) and is_installed(str(kind.__module__)) and hasattr(value, "py_func"):
        return _library_function(value, _refuse_jit)
    if issubclass(kind, HOLDERS) or _needs_proxy(kind, table):
        return _proxy(_proxy_class(kind), value)
    return value


def _each(values: Any) -> Any:
    return values if INERT.issuperset(map(type, values)) else [follow(item) for item in values]


def _filled_copy(container: Any) -> Any:
    duplicate = _remember(container, copy.copy(container))
    duplicate.clear()
    if type(container).__dictoffset__:  # a subclass, with attributes of its own
        object.__setattr__(duplicate, "__dict__", follow(vars(container)))
    if isinstance(container, dict):
        for key, item in container.items():
            duplicate[follow(key)] = follow(item)
    else:
        (duplicate.update if isinstance(container, set) else duplicate.extend)(_each(container))
    return duplicate


def _refuse_jit(*_: Any, **__: Any) -> NoReturn:
    raise Untraceable("a function that is compiled as it runs", "jit")


def _is_followed(thing: Any) -> bool:
    """Whether a function or class is the user's, or is to be traced as if it were."""
    names = getattr(thing, "__globals__", {})  # `functools.wraps` changes only its `__module__`
    modules = {str(thing.__module__), str(names.get("__name__", thing.__module__))}
    return any(module in current().stand_ins or not is_installed(module) for module in modules)


def _needs_proxy(kind: type, table: dict[Any, Any]) -> bool:
    if issubclass(kind, NEVER_PROXIED):
        return False
    return any(base in table[Proxy] or _is_followed(base) for base in kind.__mro__)


def _function(function: Any, table: dict[Any, Any]) -> Any:
    if function in table or isinstance(getattr(function, "__self__", function), np.ufunc):
        return _library_function(function, partial(current().call, function), table.get(function))
    if COPIED in getattr(function, "__globals__", ()):  # a copy has just made it
        return function
    if type(function) is FunctionType and _is_followed(function):
        duplicate = cache(lambda: merging_branches(_copy_of(function), function))
        return _proxy(Routine, function, lambda *args, **options: duplicate()(*args, **options))
    module = str(function.__module__)
    if module.partition(".")[0] in NUMERICAL:
        return _library_function(function, function)
    if type(function) is not FunctionType or is_ours(function.__code__):
        return function
    if is_standard(module):
        return _proxy(Routine, function, partial(_giving_followed_functions, function))
    return _library_function(function, as_written(function))  # from some installed package


def _giving_followed_functions(function: FunctionType, /, *args: Any, **options: Any) -> Any:
    """Python's own library may hand back a function of the user's, as `singledispatch` does."""
    result = function(*args, **options)
    return follow(result) if type(result) is FunctionType else result


def _copy_of(function: FunctionType) -> FunctionType:
    code = function.__code__
    current().note(*habits(code), where=code.co_name)
    namespace = _globals_for(function.__globals__)
    if not SEE_ALL_GLOBALS.isdisjoint(names_in(code)):
        namespace.fill()
    duplicate = FunctionType(code, namespace, closure=tuple(_each(function.__closure__ or ())))
    duplicate.__defaults__ = tuple(_each(function.__defaults__ or ()))
    duplicate.__kwdefaults__ = follow(function.__kwdefaults__)
    return duplicate


def _globals_for(source: dict[str, Any]) -> "Globals":
    copies = current().copies
    return copies[id(source)][1] if id(source) in copies else _remember(source, Globals(source))


def _import(*args: Any, **options: Any) -> Any:
    return follow(__import__(*args, **options))


class Globals(dict[str, Any]):
    """The globals of a copy, which follow each name when it is first used."""

    def __init__(self, source: dict[str, Any]) -> None:
        super().__init__({k: source[k] for k in ("__name__", "__package__") if k in source})
        built_in = source.get("__builtins__", builtins)
        built_in = vars(built_in) if type(built_in) is ModuleType else built_in
        self.update({"__builtins__": built_in | {"__import__": _import}, COPIED: True})
        self._source, self._built_in = source, built_in

    def __missing__(self, name: str) -> Any:
        self[name] = follow((self._source if name in self._source else self._built_in)[name])
        return self[name]

    def fill(self) -> None:
        self.update({name: self[name] for name in list(self._source)})


def _library_function(function: Any, traced: Callable[..., Any], entry: Any = None) -> Any:
    """A function that is called as it is, unless an argument depends on x."""

    def call(*args: Any, **options: Any) -> Any:
        if type(entry) is Always or is_traced(args) or (options and is_traced([*options.values()])):
            return traced(*args, **options)
        options = {name: _for_a_library(value) for name, value in options.items()}
        return _result(function(*map(_for_a_library, args), **options), args)

    return _proxy(Routine, function, call)


def _for_a_library(value: Any) -> Any:
    if issubclass(type(value), Proxy) and not issubclass(type(value), Routine):
        is_plain = is_installed(value.__class__.__module__) and not isinstance(value, HOLDERS)
        return value._original if is_plain else value
    if type(value) in (list, List) and not INERT.issuperset(map(type, value)):
        return [_for_a_library(item) for item in value]
    return value


def _result(value: Any, args: Any) -> Any:
    """What a library has just made, made ready for x."""
    if type(value) is tuple:
        return tuple(_result(item, args) for item in value)
    return imitated(value, args) if type(value) is np.ndarray else follow(value)


def _method(method: Any, table: dict[Any, Any]) -> Any:
    owner, function = original(method.__self__), getattr(method, "__func__", None)
    name = getattr(method, "__name__", "")
    if function is None or is_installed(str(function.__module__)):
        for base in type(owner).__mro__:
            if (base, name) in table:
                return _library_function(method, partial(current().call, (base, name), owner))
    followed = follow(owner)
    if function is not None and _is_followed(function):
        return MethodType(follow(function), followed)
    if followed is not owner and not issubclass(type(followed), Proxy):
        return getattr(followed, name)  # as in `record = seen.append`: it is the copy's
    if str((function or type(owner)).__module__).partition(".")[0] in NUMERICAL:
        return _library_function(method, method)
    return method if function is None else MethodType(function, followed)


def _proxy(kind: type, target: Any, call: Any = None) -> Any:
    proxy: Any = object.__new__(kind)  # its `__init__` is the original's, like all else
    object.__setattr__(proxy, "_original", target)
    if call:
        object.__setattr__(proxy, "_call", call)
    if type(target) is ModuleType:  # its attributes are the globals of its functions
        vars(Proxy)["__dict__"].__set__(proxy, _globals_for(vars(target)))
    return proxy


def _forward(name: str) -> Callable[..., Any]:
    return lambda self, /, *args, **options: self.__getattr__(name)(*args, **options)


class Proxy:
    """An object or a module whose attributes are followed. What is written to it stays here."""

    __slots__ = ("__dict__", "_original")
    __init__ = _forward("__init__")

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._original)

    def _vars(self) -> dict[str, Any]:
        """What ``vars(self)`` gives: the attributes written here, and all the others."""
        written: dict[str, Any] = vars(Proxy)["__dict__"].__get__(self)
        written |= {k: follow(v) for k, v in vars(self._original).items() if k not in written}
        return written

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.__class__, name, None)
        if type(member) is property and type(member.fget) is FunctionType:
            if _is_followed(member.fget):
                return follow(member.fget)(self)
        elif type(member) is cached_property and name not in vars(self._original):
            return vars(self).setdefault(name, follow(member.func)(self))
        return follow(getattr(self._original, name))

    def __setattr__(self, name: str, value: Any) -> None:
        kind = self.__class__
        member = getattr(kind, name, None)
        hooks = kind.__setattr__, getattr(type(member), "__set__", None)
        is_scipys = is_traced(value) and not current().stand_ins[Proxy].isdisjoint(kind.__mro__)
        if type(member) is property:
            follow(member.fset)(self, value)
        elif is_scipys or FunctionType in map(type, hooks):
            raise Untraceable(f"an assignment to .{name} of a {kind.__name__}", "state")
        else:
            object.__setattr__(self, name, value)

    def __eq__(self, other: Any) -> Any:
        """A stand-in equals its original, so either finds the other in a dict or a set."""
        if type(equal := self.__class__.__eq__) is FunctionType and _is_followed(equal):
            return follow(equal)(self, other)
        return self._original == original(other)

    def __hash__(self) -> int:
        return hash(self._original)

    def __repr__(self) -> str:
        return repr(self._original)

    def __reduce_ex__(self, _protocol: Any) -> NoReturn:
        raise Untraceable(f"a copy of a {self.__class__.__name__}")


class Routine(Proxy):
    # A function, which is as the original in all but what happens when it is called.
    __slots__ = ("_call",)
    __doc__ = property(lambda self: self._original.__doc__)

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        return self._call(*args, **options)

    def __deepcopy__(self, _memo: Any = None) -> "Routine":
        return self

    __dict__ = property(Proxy._vars)


@lru_cache(maxsize=256)
def _proxy_class(kind: type) -> type:
    """Python looks for special methods on the class, so each kind of object needs its own."""
    members: dict[str, Any] = {name: _forward(name) for name in SPECIAL_METHODS & {*dir(kind)}}
    members["__dict__"] = property(Proxy._vars)
    if dataclasses.is_dataclass(kind):  # dataclasses.replace looks on the real class
        members["__dataclass_fields__"] = kind.__dataclass_fields__
    return type(kind.__name__, (Proxy,), members)


class Class(Routine):
    # A class, such as `float`: in a call, in `isinstance`, and as a dtype.
    __slots__ = ()
    dtype = property(lambda self: np.dtype(self._original))

    def __setattr__(self, name: str, value: Any) -> None:
        raise Untraceable(f"an assignment to .{name} of the class {self.__name__}", "state")

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self._original)

    def __subclasscheck__(self, other: Any) -> bool:
        return issubclass(original(other), self._original)

    def __or__(self, other: Any) -> Any:
        return self._original | original(other)

    __ror__ = __or__


def _class(kind: type, table: dict[Any, Any]) -> Any:
    if kind in table:
        return _proxy(Class, kind, _function(kind, table))
    return _proxy(Class, kind, partial(_instance, kind)) if _needs_proxy(kind, table) else kind


def _instance(kind: Any, /, *args: Any, **options: Any) -> Any:
    plain = kind.__new__ is object.__new__ and type(kind).__call__ is type.__call__
    is_all_theirs = all(map(_is_followed, kind.__mro__[:-1]))
    if plain and _is_followed(kind) and (is_all_theirs or is_traced([args, [*options.values()]])):
        instance = follow(object.__new__(kind))
        follow(kind.__init__)(instance, *args, **options)
        return instance
    return _library_function(kind, lambda *a, **k: follow(kind(*a, **k)))(*args, **options)
