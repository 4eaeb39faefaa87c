"""What can be told of code without running it: whose it is, and what habits it has.

`is`, `match` and `except` cannot be intercepted, but they can be seen in the bytecode.
"""

import dis
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from types import CodeType, FrameType

HERE = Path(__file__).parents[2]
STANDARD = Path(sysconfig.get_path("stdlib"))
COPIED = "__traced__"  # a name that is only in the globals of a function's copy
ODD_NUMBERS = {"nan", "inf", "True_", "False_"}  # named objects that a value of x may be
TRAPS = {"FloatingPointError", "RuntimeWarning", "Warning", "raise"}  # names or strings in the code
SIDE_EFFECTS = {"STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "IMPORT_NAME"}


def is_ours(code: CodeType) -> bool:
    """Whether it is part of rejlib."""
    return Path(code.co_filename).is_relative_to(HERE)


def is_standard(module: str) -> bool:
    """Whether it came with Python. A user's own `signal.py` did not."""
    package = module.partition(".")[0]
    return package in sys.stdlib_module_names and _file(package, STANDARD).is_relative_to(STANDARD)


@cache
def is_installed(module: str) -> bool:
    """Whether it came with Python or from pip, or is rejlib."""
    file = _file(package := module.partition(".")[0], Path())
    if package == "__main__":
        return False
    folders = {"site-packages", "dist-packages"} & set(file.parts)
    if folders or is_standard(package) or file.is_relative_to(HERE):
        return True
    top = file.parent if file.stem == "__init__" else file  # pip lists what it puts in any folder
    return bool(top.name) and any(
        f"\n{file.relative_to(top.parent).as_posix()}," in "\n" + record.read_text("utf-8")
        for record in top.parent.glob("*.dist-info/RECORD")
    )


def _file(module: str, default: Path) -> Path:
    return Path(getattr(sys.modules.get(module), "__file__", None) or default)


remembered = lru_cache(maxsize=1024)


@remembered
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


@remembered
def names_in(code: CodeType) -> set[str]:
    """The globals and attributes that it uses, with those of the functions that it defines."""
    inner = [names_in(item) for item in code.co_consts if type(item) is CodeType]
    return set(code.co_names).union(*inner)


@remembered
def habits(code: CodeType) -> set[str]:
    """Which of the things that need care are in the code, or in the functions that it defines."""
    steps = _instructions(code)
    opcodes = {step.opname for step in steps}
    # What each `is` compares with. `__eq__` may compare its two objects, and their classes.
    is_eq = code.co_name == "__eq__"
    compared = [
        right
        for right, step in pairwise(steps)
        if step.opname == "IS_OP" and right.argrepr != "None"
        if not is_eq or right.opname == "LOAD_GLOBAL"
    ]
    found = {
        "branch": any("JUMP" in name and "IF" in name for name in opcodes),
        "side effect": opcodes & SIDE_EFFECTS,
        "pattern": any(name.startswith("MATCH_") for name in opcodes),
        "handler": has_handler(code),
        "trap": has_handler(code) and any(step.argval in [*TRAPS] for step in steps),
        "__class__": "__class__" in code.co_names and (compared or not is_eq),
        "is": compared,
        "is, of a number": any(
            right.opname not in ("LOAD_GLOBAL", "LOAD_ATTR") or right.argval in ODD_NUMBERS
            for right in compared
        ),
    }
    inner = [habits(item) for item in code.co_consts if type(item) is CodeType]
    return {habit for habit, is_found in found.items() if is_found}.union(*inner)


@remembered
def has_handler(code: CodeType) -> bool:
    """Whether the code has an `except`. The handler that ends a `with` does not count."""
    count = [step.opname for step in _instructions(code)].count
    suppresses = count("WITH_EXCEPT_START") and "suppress" in code.co_names
    return bool(count("PUSH_EXC_INFO") > count("WITH_EXCEPT_START") or suppresses)


def _running_copies() -> Iterator[FrameType]:
    frame = sys._getframe()
    while frame.f_back:
        if COPIED in (frame := frame.f_back).f_globals:
            yield frame


def handler_waits() -> bool:
    """Whether any function between the trace and this call has a handler."""
    return any(has_handler(frame.f_code) for frame in _running_copies())


def is_about_to_raise() -> bool:
    """Whether, in some function of the user's, every way on from here meets a `raise`."""
    return any(map(_must_raise, _running_copies()))


def _must_raise(frame: FrameType) -> bool:
    furthest = 0  # that a jump may lead
    for step in (step for step in _instructions(frame.f_code) if step.offset > frame.f_lasti):
        if step.opname.startswith(("RAISE", "RETURN", "YIELD", "JUMP_BACK")):
            return step.opname == "RAISE_VARARGS" and furthest <= step.offset
        furthest = max(furthest, step.argval if step.opcode in dis.hasjrel else 0)
    return False


def is_assignment(code: CodeType, offset: int) -> bool:
    """Whether the instruction there is ``a[i] = ...``."""
    return dis.opname[code.co_code[offset]] in ("STORE_SUBSCR", "STORE_SLICE")
