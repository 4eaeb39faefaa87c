"""Branch and bound: on the target's mass in each box, and on the supremum of f/g.

`cells` has the one splitting loop. `mass`, `constant`, `slabs` and `gaps` each give it a plan. The
strategy is that for a `line` or for `boxes`, and the bounds come from the `prover` or the
`searcher`, as `choice` decides. `gaps` judges the poles and tails that no box can cover. A target
and its proposal are joined in `pairs`, and checked in `vetting`.
"""
