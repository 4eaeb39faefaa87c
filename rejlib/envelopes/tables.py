"""Tables that choose a step quickly: slots that need no test, and guides to the rest."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rejlib.arrays import FloatArray, IndexArray
from rejlib.envelopes.steps import Steps
from rejlib.loop import CHUNK
from rejlib.space import Boxes, Space

SLOTS_PER_STEP = 32  # each step wastes half a slot; more slots would not stay in the cache
LEAST_SLOTS, MAX_SLOTS = 4_096, 131_072
WORTH_SLOTS = 1e-5  # a step with a smaller share of the area gets none to speak of
GUIDES_PER_EDGE, LEAST_GUIDES, MAX_GUIDES = 4, 4_096, 2**18
FEW_PAIRS = 2**15  # of points and boxes, which can all be compared at once
FEW = 100  # points, for which a binary search is quicker than the guide


class Guide:
    """``edges.searchsorted(x, "right")``, by a table of where to start (Chen and Asau 1974)."""

    def __init__(self, edges: FloatArray, start: float) -> None:
        size = min(GUIDES_PER_EDGE * len(edges) + LEAST_GUIDES, MAX_GUIDES)
        self.edges, self._start, self._scale = edges, start, size / (edges[-1] - start or 1)
        self._table = np.bincount(self._bin(edges) + 1, minlength=size + 2).cumsum()[:-1]
        self._next = np.append(edges, np.inf)

    def __call__(self, x: FloatArray) -> IndexArray:
        if len(x) < FEW:
            return self.edges.searchsorted(x, side="right")
        found = self._table.take(self._bin(x), mode="clip")
        found += self._next.take(found) <= x
        further = (self._next.take(found) <= x).nonzero()[0]
        found[further] = self.edges.searchsorted(x.take(further), side="right")
        return found

    def _bin(self, x: FloatArray) -> IndexArray:
        return ((x - self._start if self._start else x) * self._scale).astype(np.intp)


def chooser(weights: FloatArray) -> Guide:
    """What turns uniforms into choices, in proportion to the weights."""
    ends = np.cumsum(weights)
    return Guide(ends / ends[-1], 0)


class BoxFinder:
    """Which of some boxes, that fill a space, holds each point: by a grid of all their edges."""

    def __init__(self, boxes: Boxes, space: Space) -> None:
        self._guides = [Guide(np.unique(edges), edges.min()) for edges in boxes.lower]
        self._grid = np.zeros([len(guide.edges) + 1 for guide in self._guides], np.intp)
        ends = boxes.upper + space.discrete[:, None]
        starts = [guide(a) for guide, a in zip(self._guides, boxes.lower, strict=True)]
        stops = [g.edges.searchsorted(b) + 1 for g, b in zip(self._guides, ends, strict=True)]
        for i, ranges in enumerate(np.transpose([starts, stops], (2, 0, 1)).tolist()):
            self._grid[tuple(map(slice, *ranges))] = i

    def __call__(self, columns: list[FloatArray]) -> IndexArray:
        return self._grid[tuple(guide(x) for guide, x in zip(self._guides, columns, strict=True))]


def containing(boxes: Boxes, x: FloatArray, axis: int = 0) -> IndexArray:
    """For each column of x, the last box that holds it; or -1 if none does."""
    least = np.fmin.reduce(x, axis=1, dtype=float, keepdims=True, initial=np.inf)
    most = np.fmax.reduce(x, axis=1, dtype=float, keepdims=True, initial=-np.inf)
    near = np.flatnonzero(((boxes.lower <= most) & (boxes.upper >= least)).all(axis=0))
    boxes, n = boxes.chosen(near), x.shape[1]
    if n == 1 or n * len(near) <= FEW_PAIRS:
        inside = (boxes.lower[:, None] <= x[..., None]) & (x[..., None] <= boxes.upper[:, None])
        return np.where(inside.all(axis=0), near, -1).max(axis=1, initial=-1)
    found = np.empty(n, np.intp)
    for half in np.array_split(np.argpartition(x[axis], n // 2), 2):  # which fewer boxes reach
        found[half] = containing(boxes, x[:, half], (axis + 1) % len(x))
    return np.append(near, -1)[found]


class Slots:
    """Along the floor of each step, a row of as many equal-area slots as fit under the squeeze.

    A draw from a slot costs one uniform and no test. The idea is the ziggurat's (Marsaglia and
    Tsang 2000), turned on its side as by Chopin (2011). It serves level steps of one variable, and
    among integers those that hold just one. With parameters, each slab has slots of its own.
    """

    def __init__(self, steps: Steps, space: Space, area: FloatArray, slab: IndexArray) -> None:
        """`area` is each step's share of its slab's, and `slab` is in order."""
        lower, upper = steps.boxes.lower[0], steps.boxes.upper[0]
        usable = area * steps.squeezed * (space.d == 1 and steps.tilt is None)
        # Rounding must not carry a draw off the integers, or out of the domain.
        is_inner = (space.lower[0] < lower) & (upper < space.upper[0])
        usable *= lower == upper if space.has_integers else is_inner
        useful, self._slabs = int(np.count_nonzero(usable > WORTH_SLOTS)), int(slab[-1]) + 1
        self.any, wanted = useful > 0, min(SLOTS_PER_STEP * useful + LEAST_SLOTS, MAX_SLOTS)
        self._row = self.any * wanted // self._slabs + 1
        self._fineness = self._row - 0.5  # the half leaves some area above the slots, always
        counts = (usable * self._fineness).astype(np.intp)
        self._floor = counts / np.maximum(area * self._fineness, 1)
        self._firsts = slab.searchsorted(np.arange(self._slabs + 1))
        above = area * (1 - self._floor)
        self.above = float(above.sum()) / self._slabs  # the share of the darts that miss the slots
        self._weights, self._choosers = (area, above / np.bincount(slab, above)[slab]), [None, None]

        # Slot j takes the numbers from j to j + 1, and maps them onto itself by a line. A slab's
        # row of the table ends in NaN, which stands for all that is above the slots.
        before = counts.cumsum() - counts
        before -= before[self._firsts[slab]]
        width = (upper - lower) / np.maximum(counts, 1)
        lines = np.insert([width, lower - width * before], self._firsts[1:], np.nan, axis=1)
        spare = self._row - np.bincount(slab, counts).astype(np.intp)
        self._lines = np.repeat(lines.T, np.insert(counts, self._firsts[1:], spare), axis=0)

    def one(self, slab: int, rng: np.random.Generator) -> float | None:
        """One draw, without the cost of arrays; None if the dart fell above the slots."""
        position = rng.random() * self._fineness
        width, intercept = self._lines[slab * self._row + int(position)].tolist()
        return None if math.isnan(width) else position * width + intercept

    def fill(self, out: NDArray[Any], slab: Any, rng: np.random.Generator) -> IndexArray:
        """Draw into `out`. Returns the places that are still owed, as the dart was too high."""
        if not self.any:
            return np.arange(len(out))
        x = out.reshape(-1) if out.dtype == float else np.empty(len(out))
        is_owed = np.empty(len(out), bool)
        for start in range(0, len(out), CHUNK):
            part = slice(start, start + CHUNK)
            position = rng.random(out=x[part])
            position *= self._fineness
            slot = position.astype(np.intp)
            if slab is not None:
                slot += slab[part] * self._row
            lines = self._lines.take(slot, axis=0, mode="wrap")
            position *= lines[:, 0]
            position += lines[:, 1]
            np.isnan(position, out=is_owed[part])
        owed = is_owed.nonzero()[0]
        if out.dtype != float:
            x[owed] = 0
            out.reshape(-1)[:] = x
        return owed

    def darts(self, n: int, slab: Any, rng: np.random.Generator, above: bool) -> tuple[Any, Any]:
        """A step for each, and a height under it: anywhere, or only `above` the slots."""
        choose: Any = self._choosers[above] or chooser(self._weights[above])
        self._choosers[above] = choose
        if slab is None:
            step = choose(rng.random(n))
        else:  # rounding must not carry a dart into the next slab
            step = choose((slab + rng.random(n)) / self._slabs)
            step = np.minimum(np.maximum(step, self._firsts[slab]), self._firsts[slab + 1] - 1)
        uniforms = rng.random(n)
        return step, uniforms + self._floor.take(step) * (1 - uniforms) if above else uniforms
