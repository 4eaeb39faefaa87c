"""Trace a function: run a copy of it on a `Tracer` and keep the record, or say why not."""

import linecache
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from rejlib.arrays import BoolArray, FloatArray
from rejlib.errors import OTHER_WAYS, ProofError
from rejlib.intervals.enclosing.ranges import EXACT_WHOLE
from rejlib.intervals.primitives import columns, piecewise_polynomial, python_round
from rejlib.intervals.tape import (
    Interpreter,
    Program,
    Step,
    ancestors,
    constant,
    on_floats,
    variable,
)
from rejlib.intervals.tracing.branches import every_branch
from rejlib.intervals.tracing.following import follow
from rejlib.intervals.tracing.inspection import COPIED, is_assignment, is_installed, is_ours
from rejlib.intervals.tracing.recording import (
    COMPARISONS,
    FREE,
    OTHER_POINTS,
    RECORDING,
    ROUNDINGS,
    Mistake,
    Recording,
    Untraceable,
    current,
)
from rejlib.intervals.tracing.stand_ins import call, stand_ins
from rejlib.intervals.tracing.stand_ins.python import number
from rejlib.intervals.tracing.tracer import COMPLEX, FLOAT, Tracer, as_tracer

RANGE = 1e290  # a step whose size is beyond this, or its reciprocal, may have left float64's range
CANCELLED = 1e-8  # a sum or a term this much smaller than a term has lost half its digits
WAYS_OUT = {
    "branch": "Write np.where(test, a, b) for `a if test else b`, or move the `if` into a function "
    "of one datum. Give each loop a fixed number of turns, and leave out any `try` round a loop.",
    "handler": "Test for the bad case with `if` or np.where, in place of `try`.",
    "writing": "Write x only into an array of floats that np.array or np.zeros made. Or make a new "
    "one: `a = a + x`, and not `a += x`.",
    "index": "To look x up, keep the table in a NumPy array, and index it with x.astype(int) or "
    "np.searchsorted. For a sum up to k, add all the terms that there could be, each times "
    "a test, such as (i < k) for y[:k].",
    "exact": "Divide with / and leave the result as it is, or use math.comb.",
    "compiled": "That is compiled or library code, which a proof cannot see into. Write it out as "
    "a formula, or tabulate it once",
    "jit": "Use its .py_func, which is the same function in plain Python.",
    "text": "Work with the number itself, as in 6.35 <= x < 6.45. To show it, write print('x', x).",
    "identity": "Use `if` with == or isinstance.",
    "truths": "Write int(a) + int(b) to count truth values, and `not a` to negate one.",
    "cut": "Add 0j to it first, which puts it on the upper side.",
    "state": "Pass the value to where it is needed as an argument.",
    "data": "Make the data plain numbers first: .dropna().to_numpy() in pandas, or .to_value(unit) "
    "and .m_as(unit) for quantities.",
    "columns": "Keep what depends on x in NumPy, and take each column out with .to_numpy().",
    "units": "Convert every value to one unit, and use plain numbers: .to_value(unit) in astropy, "
    ".m_as(unit) in pint.",
    "masks": "Leave masked data out with .compressed(). To cut the density, use np.where.",
    "size": "Reduce the data to sufficient statistics, or bin them.",
    "operation": "See 'Guarantees and limits' in the book for what it can follow.",
}
# Each operation that jumps, and one that says which side of the jump its operands are on.
JUMPS: dict[Any, Any] = {
    **{f: f for f in (*COMPARISONS, *ROUNDINGS, np.sign, np.heaviside, python_round)},
    **dict.fromkeys([np.equal, np.not_equal], np.less),
    **dict.fromkeys([np.floor_divide, np.remainder, np.fmod], np.floor_divide),
    np.copysign: lambda _, b: b < 0,
    piecewise_polynomial: lambda a, table: table.piece(a),
}
# Every library rounds these alike. A sum is not among them, since its order may differ.
EXACT = {
    *(variable, columns, np.subtract, np.multiply, np.divide, np.remainder),
    *(np.negative, np.absolute, np.maximum, np.minimum, np.where),
}
SIGNED: dict[Any, int] = {np.arctan2: 0, np.copysign: 1}  # these tell -0 from 0 in that operand
GROWING = {np.multiply, np.square, np.power}  # whole numbers can become vast by these
# Two ways of working out a result differ by less than these shares of it. They are unequal, or the
# two sides of a test would move together.
SWAYS = np.random.default_rng(0).uniform(1e-13, 2e-13, 101)
# Libraries that ask for x as a plain array or number, and what that says of the cause.
CAUSES = {"numpy.ma": "masks", "astropy.units": "units", "pint": "units", "pandas": "data"}


class Trace(NamedTuple):
    """What a function does to one point. Unlike a lambda, it can be pickled."""

    program: Program  # its step 0 has a row for each point and a column for each variable
    width: int  # the most elements in any one array
    cost: int  # the elements in all of them
    forked: bool  # whether it branches on all its points at once, so that each must be given alone
    counts: bool  # whether it applies a factorial or a pmf to x, as if x were an integer
    minds_type: bool  # whether it asks for a plain number, may catch one's errors, or needs an int
    inexact: set[int]  # the steps before a jump whose last digits may not be the function's
    grows: bool  # whether it multiplies whole numbers, which may then outgrow floats

    @property
    def variables(self) -> int:
        return self.program.variables

    @property
    def numbers(self) -> list[float]:
        """Its single constants, among which are the places that it tests x against."""
        fixed = [step.fixed[0] for step in self.program.steps if step.operation is constant]
        return [number for number in fixed if type(number) is float]

    def uses(self, *operations: Any) -> bool:
        return any(step.operation in operations for step in self.program.steps)

    @property
    def jumps(self) -> bool:
        """Whether it compares or rounds, so that a last digit can decide its value."""
        return self.uses(*JUMPS)

    @property
    def can_crawl(self) -> bool:
        """Whether Python's own integers may grow without limit in it, as in k! or 3**k."""
        steps, varies = self.program.steps, self.program.varies
        return self.counts or any(op is np.power and varies[a[1]] for op, a, _ in steps)

    @np.errstate(all="ignore")
    def replay(self, x: FloatArray, interpreter: Interpreter = on_floats) -> FloatArray:
        """Repeat the recorded calls on floats, just as they were made. x is (n,) or (n, d)."""
        table = np.asarray(x, dtype=float).reshape(len(x), self.variables)
        (result,) = self.program.run(table, interpreter)
        return np.broadcast_to(result, (len(x), 1))[:, 0].astype(float)

    def strained(self, x: FloatArray) -> BoolArray:
        """Whether any step of the `replay` overflows, underflows or cancels, at each point."""
        return self._in_any_step(_is_strained, x)

    def loses_units(self, x: FloatArray) -> BoolArray:
        """Whether terms cancel that Python's ints would hold and floats do not, at each point."""
        return self._in_any_step(_cancels_vast_terms, x) if self.grows else np.zeros(len(x), bool)

    def meets_zero(self, x: FloatArray) -> BoolArray:
        """Whether a step takes the sign of a zero, which a proof does not know, at each point."""
        if not self.takes_signs:
            return np.zeros(len(x), bool)
        return self._in_any_step(_takes_sign_of_zero, x)

    def divides_by_minus_zero(self, x: FloatArray) -> BoolArray:
        """Whether a step is at a pole from the side that a proof leaves out, at each point."""
        return self._in_any_step(_is_pole_of_minus_zero, x)

    def _in_any_step(self, test: Callable[..., Any], x: FloatArray) -> BoolArray:
        found = np.zeros(len(x), dtype=bool)

        def watch(i: int, step: Step, operands: list[Any]) -> Any:
            result = on_floats(i, step, operands)
            if step.operation not in FREE and np.result_type(result).kind == "f":
                found[:] |= np.atleast_2d(test(step, operands, result)).any(axis=1)
            return result

        self.replay(x, watch)
        return found

    @property
    def takes_signs(self) -> bool:
        return self.uses(*SIGNED)

    def tied(self, x: FloatArray) -> BoolArray:
        """Whether some jump is passed when the `inexact` steps are swayed, at each point."""
        found, ways = np.zeros(len(x), dtype=bool), np.repeat([[-1], [1]], len(x), axis=0)

        def watch(i: int, step: Step, operands: list[Any]) -> Any:
            result = on_floats(i, step, operands)
            if step.operation in JUMPS and self.program.varies[i]:
                down, up = np.split(JUMPS[step.operation](*operands, *step.fixed), 2)
                found[:] |= ((down < up) | (up < down)).any(axis=1)
            if i not in self.inexact:
                return result
            return _swayed(step, operands, result, SWAYS[i % len(SWAYS)] * ways)

        if self.inexact:
            self.replay(np.concatenate([x, x]), watch)
        return found

    def then(self, ufunc: np.ufunc) -> "Trace":
        """The trace of ``ufunc(function(x))``."""
        (result,) = self.program.onto()
        return self._replace(program=Program([ufunc(result)]), cost=self.cost + 1)


def _swayed(step: Step, operands: list[Any], result: Any, sway: FloatArray) -> Any:
    """Arithmetic on whole numbers is exact, until Python's ints outgrow floats."""
    if step.operation in (np.add, *GROWING):
        are_whole = reduce(np.logical_and, [a % 1 == 0 for a in (*operands, result)])
        sway = sway * ~(are_whole & (np.abs(result) < EXACT_WHOLE))
    return np.clip(result, -RANGE, RANGE) * (1 + sway)


def _takes_sign_of_zero(step: Step, operands: list[Any], _result: Any) -> Any:
    operand = operands[SIGNED[step.operation]] if step.operation in SIGNED else 1
    return np.ndim(operand) > 1 and operand == 0  # not a constant, such as a real number's imag


def _is_pole_of_minus_zero(step: Step, operands: list[Any], result: Any) -> Any:
    return np.isinf(result) & (result == -on_floats(0, step, [a + 0 for a in operands]))


def _cancels_vast_terms(step: Step, operands: list[Any], result: Any) -> Any:
    """Any fall in size counts, since an alternating sum may lose its digits a few at a time."""
    if step.operation not in (np.add, np.subtract):
        return False
    return np.maximum(*map(np.abs, operands)) > np.maximum(np.abs(result), EXACT_WHOLE)


def _is_strained(step: Step, operands: list[Any], result: Any) -> Any:
    size, sizes = np.abs(result), [np.abs(a * 1.0) for a in operands]
    ordinary = reduce(np.logical_and, [(operand > 0) & (operand < np.inf) for operand in sizes])
    strained = (size > RANGE) | (size < 1 / RANGE)
    if step.operation in (np.add, np.subtract):
        least, most = np.minimum(*sizes), np.maximum(*sizes)
        strained |= np.minimum(size, least) < CANCELLED * most
    return ordinary & strained


@np.errstate(all="ignore")
def trace(
    function: Callable[..., Any],
    event_shape: tuple[int, ...] = (),
    *,
    batch: bool = True,
    unpack: bool = False,
    integer: bool | Sequence[bool] = False,
    plain: bool = False,
) -> Trace:
    """Record what a function of x does. Raises `ProofError` if it cannot be done.

    `event_shape` is () for one variable and (d,) for several. With `batch` the function takes an
    array of points, and otherwise one point. With `unpack` each variable is an argument of its
    own. `integer` says which variables take only whole values. With `plain`, a single number is
    one of Python's own, as a whole one always is.
    """
    whole = np.broadcast_to(integer, event_shape[:1] or 1).tolist()
    tape = Recording(whole, batch, stand_ins(), call)
    run = partial(_value, function, (1,) * batch + event_shape, unpack and event_shape != (), plain)
    token = RECORDING.set(tape)
    try:
        if len(event_shape) > 1:
            raise Untraceable("a function of matrices")
        result = every_branch(run)
        result = result if tape.may_merge else every_branch(run)  # it may have been found out late
        node = tape.rolled_up(result.node)
    except Mistake as mistake:  # under a name that users know
        raise ValueError(*mistake.args).with_traceback(mistake.__traceback__) from None
    except (Untraceable, Exception) as error:  # the function itself works on real numbers
        cause = error.__cause__ if isinstance(error, Untraceable) else error
        raise tracing_error(error, whole) from cause
    finally:
        RECORDING.reset(token)
    used = [tape.nodes[i] for i in ancestors([node])]
    width, forked = max(a.width for a in used), tape.is_pooled(result.node)
    cost = sum(a.width for a in used if a.step.operation not in FREE)
    minds_type = bool(tape.notes & {"asks if plain", "is, of a number", "handler"})
    program = Program([node])
    inexact = _inexact(program, [tape.is_whole[a.index] for a in used])
    minds_type |= any(whole) and any(program.steps[i].operation in GROWING for i in inexact)
    factors = [a.step.operands for a in used if a.varies and a.step.operation in GROWING]
    grows = any(all(tape.is_whole[i] for i in each) for each in factors)
    return Trace(program, width, cost, forked, "counts" in tape.notes, minds_type, inexact, grows)


def _inexact(program: Program, is_whole: list[bool]) -> set[int]:
    tested = [a for step in program.steps if step.operation in JUMPS for a in step.operands]
    steps = {i: program.steps[i].operation for i in program.leading_to(tested) if program.varies[i]}
    return {i for i, op in steps.items() if (op in GROWING if is_whole[i] else op not in EXACT)}


def _value(function: Any, shape: tuple[int, ...], unpack: bool, plain: bool) -> Tracer:
    """The result of one run, as a scalar. What an earlier run changed must not reach this one."""
    tape = current()
    tape.copies.clear()
    tape.shadows.clear()
    x = Tracer(tape, tape.places(tape.nodes[0], shape), FLOAT)
    variables = [x[..., i] for i in range(shape[-1])] if unpack else [x]
    for i, a in enumerate(variables):
        if not a.ndim and (plain or a.whole):
            variables[i] = number(a, int if a.whole else float)
    result = follow(function)(*variables)
    if result is None:
        raise ValueError("The function returned None. Is a `return` missing?")
    result = as_tracer(result)
    if result.dtype is COMPLEX:
        raise Mistake("The density must return real numbers. Take abs(z)**2, or z.real.")
    if result.mask is not None:
        raise Untraceable("a result for only some x (use np.where)")
    if result.size != 1:
        raise Mistake(
            f"The function must return one value for each x, but for one x it returned shape "
            f"{result.shape}. To sum over data, write (data - x[:, None]) and .sum(axis=1). "
            "For a parameter that differs from draw to draw, pass given=."
        )
    if tape.is_pooled(result.node):
        raise Mistake(OTHER_POINTS)
    return Tracer(tape, result.places.reshape(()), result.dtype)


def tracing_error(error: BaseException, whole: list[bool]) -> ProofError:
    """The error that names the obstacle, the user's line that met it, and the way out.

    `whole` says which of the variables are integers.
    """
    what, kind = f"a step that raises {error!r} when it is traced", "operation"
    if isinstance(error, Untraceable):
        what, kind = str(error), error.kind
    place, writes = "", False
    callee = module = ""  # the first function of a library that the user's line led to
    step: Any = error.__traceback__
    while step:
        code, names = step.tb_frame.f_code, step.tb_frame.f_globals
        name = str(names.get("__name__"))
        if COPIED in names and not is_installed(name):
            line = linecache.getline(code.co_filename, step.tb_lineno).strip()
            place, callee = line and f", in `{line}`", ""
            writes = is_assignment(code, step.tb_lasti)
        elif not (callee or is_ours(code) or name == "numpy.lib.mixins"):
            callee, module = code.co_qualname.removesuffix(".__call__"), name
        step = step.tb_next
    if callee and kind in ("plain", "index"):
        what = f"what {callee} does with x"
        kind = next((cause for key, cause in CAUSES.items() if module.startswith(key)), "compiled")
    elif kind == "plain":
        kind = "writing" if writes else "compiled"
    return ProofError(
        f"The proof cannot follow {what}{place}.\n{_way_out(kind, whole)}\n{OTHER_WAYS}"
    )


def _way_out(kind: str, whole: list[bool]) -> str:
    way = WAYS_OUT[kind]
    if kind == "compiled" and len(whole) == 1:
        way += " and use np.interp."
    elif kind == "compiled":
        way += " on a grid, and use RegularGridInterpolator."
    if all(whole):
        return f"{way} Or give a finite range of up to 100,000 points, which can be listed."
    if kind == "index" and not any(whole):
        return f"{way} If x takes only whole values, pass discrete=True."
    return way
