"""The ways in which a job can be refused, and what their messages share."""

from typing import Any

import numpy as np

MARKOV_CHAIN = "A Markov chain can do the job instead, as in emcee, PyMC or Stan."
OTHER_WAYS = (
    "Or give a proposal and your own c. Or pass prove=False to estimate the bound by search, "
    "which can lose a narrow peak or a far mode without a sign."
)


class RejectionError(Exception):
    """Base of the errors that rejlib raises when it cannot give exact draws."""

    def __init__(self, message: str, x: Any = None) -> None:
        super().__init__(message)
        self.x = x


class BoundError(RejectionError):
    """The constant c is too small, or no envelope exists.

    Attributes
    ----------
    x
        A point that shows it.
    """


class ProofError(RejectionError):
    """A bound may exist, but interval arithmetic could not prove one."""


class Unfaithful(ProofError):
    """The trace is not what the function gives, so nothing that was proved of it counts."""


class DensityError(ValueError):
    """The function's values are not those of a density."""


class BudgetError(RejectionError):
    """So few candidates are accepted that sampling would not end in reasonable time."""


def show(x: Any, digits: int = 6) -> str:
    """A point, for a message."""
    return f"{x:.{digits}g}" if np.ndim(x) == 0 else f"({', '.join(show(a, digits) for a in x)})"
