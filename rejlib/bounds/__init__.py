"""Branch and bound: on the target's mass in each box, and on the supremum of f/g.

`cells` has the one splitting loop. `mass`, `constant` and `slabs` each give it a plan, which
follows the strategy for a `line` or for `boxes`. The bounds come from the `prover` or the
`searcher`, as `choice` decides, and `gaps` judges the poles and tails that no box can cover.
"""
