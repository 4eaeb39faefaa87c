"""Interval arithmetic on ordinary NumPy functions. It knows nothing of sampling.

A function goes through three stages, and comes out as a `Formula` that can bound it on any box:

1. `tracing` calls it on a stand-in for x, and records what it was asked to do.
2. `rewriting` puts that record in a small vocabulary, gives each value a logarithm and a sign so
   that nothing overflows, and regroups its sums. Its `__init__` lists the passes.
3. `enclosing` runs the result on intervals, by the table in `rules`.

All three work on a `tape` of NumPy's ufuncs and a few more `primitives`.
A stage imports only from those after it, and the rest of the package only the names below.

To follow one more function, write it in terms of those that are followed already: a ufunc as a line
of `rewriting/decompositions.py`, and any other as an entry that `tracing/stand_ins/__init__.py`
describes. Only a ufunc that cannot be so written needs a rule: see `enclosing/rules.py`.

What is enclosed is the value that the function would have if nothing were rounded and nothing
overflowed. Zero has no sign, 0 times infinity is 0 unless the function looks for NaN, and a size
beyond float64 counts as infinite for `np.isinf`. The chapter "Proving a bound" teaches the method.
"""

from rejlib.intervals.enclosing.interval import LOG_ZERO, Interval
from rejlib.intervals.enclosing.mean_value import Enclosure
from rejlib.intervals.formula import Formula, by_field
from rejlib.intervals.tracing.following import follow
from rejlib.intervals.tracing.stand_ins.families import Member
from rejlib.intervals.tracing.trace import Trace, trace

__all__ = [
    "LOG_ZERO",
    "Enclosure",
    "Formula",
    "Interval",
    "Member",
    "Trace",
    "by_field",
    "follow",
    "trace",
]
