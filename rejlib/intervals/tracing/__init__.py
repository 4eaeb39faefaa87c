"""Stage one: call a function on a stand-in for x, and record what it does. Start at `trace`.

The stand-in for x
    `tracer` behaves like an array, and puts each step into a `recording`. `complex_pairs` adds
    complex numbers.
The copy of the function
    `following` makes a copy in which `math`, SciPy and the user's objects are stand-ins too, and
    its data are `containers` that x can go into. `inspection` reads what cannot be intercepted.
Python's own control flow
    `branches` runs the copy once for each way through it.
What each call does
    Every call on a tracer arrives in `stand_ins`, which has a table for each library.
"""
