"""Follow Python's `if`: run the function once for each way through it, and merge with np.where.

A helper's branches are merged as it returns, so that calling it on N data does not make 2^N paths.
That runs it more often than its caller, so it must be one that can change nothing: it is given only
numbers, and can reach only numbers, mathematics, and other such helpers.

An `except` is a branch too. Python's own numbers raise where NumPy's give NaN or infinity, and a
stand-in says where. If a handler may be waiting, the trace forks there, and really raises.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from types import FunctionType
from typing import Any

import numpy as np
from scipy import special

from rejlib.intervals.primitives import columns
from rejlib.intervals.tape import Node, apply, constant
from rejlib.intervals.tracing.inspection import habits, handler_waits, names_in
from rejlib.intervals.tracing.recording import COMPARISONS, Untraceable, current, imitating
from rejlib.intervals.tracing.tracer import BOOL, Tracer, as_tracer, elementwise, types_of

MAX_PATHS = 200  # so a loop such as `while x > 1` ends too, in about a second
# What a function raises where it has no value. A branch may also leave its result unset.
UNDEFINED = (ValueError, ArithmeticError, AssertionError, IndexError, KeyError, UnboundLocalError)
NUMBERS = (int, float, np.number, np.bool_)


class Path:
    """One way through a function. It gives the `answers` in turn, and then True to each new test.

    A test that the earlier ones settle is not a new one, so ten `if`s on x make eleven paths.
    """

    def __init__(self, answers: list[bool], outer: "Path | None") -> None:
        self.answers = answers
        self.tests: list[Node] = []
        self.failures: list[Node] = []  # where a call that raises no error here really would
        self._decided: dict[int, bool] = dict(outer._decided) if outer else {}
        self._ranges: dict[int, tuple[float, float]] = dict(outer._ranges) if outer else {}

    def decide(self, test: Node) -> bool:
        """The test's answer on this path."""
        if test.index in self._decided:
            return self._decided[test.index]
        if test.step.operation is constant:
            return bool(test.step.fixed[0])
        if not (found := _compared(test)):
            return self._fork(test)
        value, limit, passes = found
        about = [-np.inf, *np.nextafter(limit, [-np.inf, limit, np.inf]), np.inf]
        ends = np.clip(about, *self._ranges.get(value.index, (-np.inf, np.inf)))
        answer = passes(ends[0])
        if (passes(ends) == answer).all():  # then only NaN could give the other answer
            is_certain = answer == passes(np.nan) or _is_variable(value)
            return bool(answer if is_certain else answer ^ self.decide(apply(np.isnan, value)))
        left = ends[passes(ends) == self._fork(test)]
        self._ranges[value.index] = left[0], left[-1]
        return self._decided[test.index]

    def _fork(self, test: Node) -> bool:
        if len(self.tests) == len(self.answers):
            self.answers.append(True)
        _refuse_too_many(len(self.tests) + 1)
        self._decided[test.index] = self.answers[len(self.tests)]
        self.tests.append(test)
        return self._decided[test.index]


def _compared(test: Node) -> tuple[Node, float, Callable[[Any], Any]] | None:
    """The value that a test compares with a constant, that constant, and the test on floats."""
    if (compare := test.step.operation) not in COMPARISONS:
        return None
    a, b = test.operands
    if b.number == 0 and a.step.operation is np.subtract:  # x - d > 0 is x > d, even in floats
        a, b = a.operands
    value, limit = (a, b.number) if a.number is None else (b, a.number)
    if limit is None or not math.isfinite(limit):
        return None
    return value, limit, lambda t: compare(t, limit) if value is a else compare(limit, t)


def _is_variable(node: Node) -> bool:
    return node.index == 0 or (node.step.operation is columns and node.step.operands == (0,))


def _refuse_too_many(paths: int) -> None:
    if paths > MAX_PATHS:
        raise Untraceable(f"more than {MAX_PATHS} ways through `if`, `while` and `try`", "branch")


def every_branch(run: Callable[[], Tracer]) -> Tracer:
    """The scalar that `run` gives, whichever way its tests go. It is NaN where it raises."""
    tape = current()
    outer, paths, may_raise = tape.path, 0, False

    def outcome(answers: list[bool]) -> Tracer | Exception:
        """The result on all the paths that begin with these answers."""
        nonlocal paths, may_raise
        paths += 1
        _refuse_too_many(paths)
        tape.path = path = Path(answers.copy(), outer)
        result = _walk(path, run)
        may_raise |= bool(path.failures) or isinstance(result, Exception)
        for depth in reversed(range(len(answers), len(path.tests))):
            result = _choice(path.tests[depth], result, outcome([*path.answers[:depth], False]))
        return result

    try:
        result = outcome([])
    finally:
        tape.path = outer
    if isinstance(result, Exception):
        raise result
    if outer and may_raise:  # the caller must not mend a NaN that is really an error
        outer.failures.append(np.isnan(result).node)
    return result


def _walk(path: Path, run: Callable[[], Tracer]) -> Tracer | Exception:
    obstacles = current().obstacles
    try:
        result = run()
    except UNDEFINED as error:
        if error.__cause__ in obstacles:  # NumPy has put an error of its own in its place
            error.__cause__.with_traceback(error.__traceback__)
        return error
    finally:
        if obstacles:
            raise obstacles[0]
    if not path.failures:
        return result
    return _choice(reduce(partial(apply, np.logical_or), path.failures), ValueError(), result)


def _choice(test: Node, a: Any, b: Any) -> Any:
    if isinstance(a, OverflowError):  # no handler took it, so the exact value stands
        return b
    if isinstance(a, Exception) and isinstance(b, Exception):
        return a
    if type(a) is type(b) and (a.places, a.types) == (b.places, b.types):
        return a
    tape = current()
    sides = [np.nan if isinstance(side, Exception) else side for side in (a, b)]
    choice = elementwise(np.where, Tracer(tape, tape.places(test, ()), BOOL), *sides)
    return choice.posing(*types_of(*sides))


class NotOneNumber(Exception):
    """On some branch the helper raised, or returned something else."""


def merging_branches(duplicate: FunctionType, source: FunctionType) -> Callable[..., Any]:
    """The copy of a function, wrapped if it has branches that can be merged."""
    if not ("branch" in habits(source.__code__) and _changes_nothing(source, frozenset())):
        return duplicate

    def helper(*args: Any, **options: Any) -> Any:
        arguments = [*args, *options.values()]
        traced = any(type(a) is Tracer for a in arguments) and current().may_merge
        if traced and all(isinstance(a, NUMBERS) for a in arguments) and not handler_waits():
            try:
                return every_branch(lambda: _one_number(duplicate, args, options))
            except NotOneNumber:
                pass
        return duplicate(*args, **options)

    return helper


def _one_number(function: FunctionType, args: Any, options: Any) -> Tracer:
    try:
        result = function(*args, **options)
    except UNDEFINED:
        raise NotOneNumber from None
    # A plain int may be meant as an index or a count, unless it is the 0 of `return 0`.
    if type(result) not in (Tracer, float, np.float64) and not (type(result) is int and not result):
        raise NotOneNumber
    if np.ndim(result) or (type(result) is Tracer and result.mask is not None):
        raise NotOneNumber
    return as_tracer(result).posing(*types_of(result))


def _changes_nothing(value: Any, callers: frozenset[int]) -> bool:
    if type(value) is not FunctionType:
        mathematics = any(value is module for module in (math, np, special))
        of_math = value is getattr(math, str(getattr(value, "__name__", "")), math)
        return mathematics or of_math or isinstance(value, (*NUMBERS, np.ufunc))
    if id(value) in callers or "side effect" in habits(value.__code__):
        return False
    reached = [value.__globals__.get(name, 0) for name in names_in(value.__code__)]
    reached += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    try:
        reached += [cell.cell_contents for cell in value.__closure__ or ()]
    except ValueError:  # a cell is empty
        return False
    return all(_changes_nothing(item, callers | {id(value)}) for item in reached)


def raise_if_handled(condition: Any, error: Exception) -> None:
    """Where the condition holds for any element, reach a handler if one may be waiting."""
    if handler_waits() and np.any(condition):
        raise imitating(error)


def fail_where(condition: Any, error: Exception) -> None:
    """The same for one element, and if there is no handler the function has no value there."""
    raise_if_handled(condition, error)
    if type(condition) is Tracer or condition:
        current().path.failures.append(as_tracer(condition).node)
