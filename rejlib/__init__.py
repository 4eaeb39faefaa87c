"""Exact draws from a plain NumPy formula, under a bound that has been proved."""

from importlib import import_module
from types import ModuleType

from rejlib.bounds.constant import Bound, find_bound
from rejlib.densities.traceable import traceable
from rejlib.errors import BoundError, BudgetError, ProofError, RejectionError
from rejlib.loop import Trials
from rejlib.sampler import Sampler
from rejlib.truncnorm import truncated_normal, truncated_normal_acceptance

__all__ = [
    "Bound",
    "BoundError",
    "BudgetError",
    "ProofError",
    "RejectionError",
    "Sampler",
    "Trials",
    "find_bound",
    "traceable",
    "truncated_normal",
    "truncated_normal_acceptance",
]


def __getattr__(name: str) -> ModuleType:
    """Import these on demand: the first two load matplotlib."""
    if name in ("plots", "explore", "puzzles"):
        return import_module(f"rejlib.{name}")
    raise AttributeError(f"module 'rejlib' has no attribute {name!r}")
