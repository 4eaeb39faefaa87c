"""Stage two: put the record in a small vocabulary, in which nothing overflows.

`decompositions` makes the vocabulary small. `logs` gives each value a sign and a logarithm. Then
`sums` are regrouped.
"""

from scipy import special

from rejlib.intervals.primitives import total
from rejlib.intervals.rewriting.decompositions import decomposed
from rejlib.intervals.rewriting.logs import SignedLog, signed_log_of
from rejlib.intervals.rewriting.sums import (
    improved,
    in_short_rows,
    with_factors_outside,
    with_gammas_paired,
)
from rejlib.intervals.tape import Node, Program

# Each pass, and the operation that gives it work. Regrouping a sum brings more gammas together.
PASSES = [
    (with_gammas_paired, special.gammaln),
    (with_factors_outside, total),
    (with_gammas_paired, special.gammaln),
    (in_short_rows, total),
]


def rewrite(program: Program, x: SignedLog) -> list[Node]:
    """A program's value, and whether it is undefined, as primitive steps on the tape of x."""
    tape, result = x.value.tape, signed_log_of(decomposed(program), x)
    nodes = [result.value, tape.node_for(result.undefined)]
    operations = {node.operation for node in tape.nodes}
    for improve, operation in PASSES:
        if operation in operations:
            nodes = improved(nodes, improve)
    return nodes
