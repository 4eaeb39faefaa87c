"""A trace does what the function does to real arrays, or else tracing refuses."""

import copy
import pickle
import queue
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from intervals.checking import on_cells
from intervals.tracing.matching import DATA, GRID, ROWS, X, assert_matches, each, table
from numpy import polynomial
from scipy import special

from rejlib import ProofError
from rejlib.intervals import Formula, trace
from rejlib.intervals.tracing import recording
from rejlib.intervals.tracing.trace import WAYS_OUT

COVARIANCE = np.array([[2.0, 0.6], [0.6, 1.0]])
QUADRATIC = polynomial.Polynomial([1, -2, 3], domain=[0, 4])
CUBIC = np.poly1d([1, 0, -2, 5])


def in_place(x):
    y = x * 2
    alias = y
    y += 1
    y *= y
    np.clip(y, 0.5, 9, out=y)
    return alias


def masked(x):
    y = np.empty_like(x)
    y[:] = 3
    y[x > 0] = np.log(x[x > 0])
    y[x > 1] += (table(x[x > 1]) ** 2).sum(axis=1)
    return y


def masked_data(x):
    t = table(x)
    t[t < 0] = t[t < 0] ** 2
    t[x > 1] = 5
    return t.sum(axis=1)


def assigned_types(x):
    truth, number = x > 0, np.zeros_like(x)
    truth[x > 1] = 0
    np.greater(x, 0.5, out=number)
    return (truth & (x < 3)) + (number + number)


def accumulated(x):
    total = np.zeros(len(x))
    for datum in DATA:
        total += np.cos(datum * x)
    return total


def changed_data(x):
    data = DATA.copy()
    y = (data * x[:, None]).sum(axis=1)
    data[:] = 0
    return y


def by_type(x):
    return x**2 if isinstance(x, np.ndarray) and not np.isscalar(x) else x


def changing_piece(x):
    x += 1
    return x


def through_a_view(x):
    t = table(x)
    first = t[:, 0]
    first *= 2
    return t.sum(axis=1)


def under_a_view(x):
    y = x * 2
    column = y[:, None]
    y += 1
    return column[:, 0]


def into_a_buffer(x):
    buffer = np.zeros(len(x))
    np.exp(x, out=buffer)
    return buffer


def through_an_alias(x):
    total = alias = np.zeros(len(x))
    alias += x
    return total


def point_by_point(x):
    y = np.empty(x.shape)
    for i in range(len(x)):
        y[i] = x[i] ** 2 if x[i] > 0 else 1
    return y * x


def column_by_column(x):
    t = np.zeros((len(x), 3))
    for j, datum in enumerate(DATA[:2]):
        t[:, j] += np.exp(-((x - datum) ** 2))
    t[x > 1, 2] = 5
    return t @ [1, 2, 3]


def over_a_default(x):
    y = np.ones(x.size) * -7
    inside = np.where((x > 0) & (x < 2))
    y[inside] = np.log(x[inside])
    beyond = np.flatnonzero(x > 3)
    if len(beyond):
        y[beyond] = x[beyond]
    return y


def into_integers(x):
    y = np.full(len(x), 0)
    y[x > 0] = 2.5 * x[x > 0]
    return y


def put_under_a_mask(x):
    y = np.full_like(x, 2)
    np.putmask(y, x < 0, x * x)
    t = table(x)
    t[:, 1:].fill(1)
    return y + t.sum(axis=1)


def over_data_in_place(x):
    weights = np.empty(len(DATA))
    weights.fill(2)
    weights[0] = 3
    weights /= weights.sum()
    residuals = DATA.copy()
    residuals -= x
    return residuals**2 @ weights


def scalar_or_array(x):
    scalar = np.isscalar(x) or not hasattr(x, "__len__")
    x = np.atleast_1d(np.asarray(x, dtype=float))
    y = np.zeros(x.shape, dtype=x.dtype)
    y[x > 0] = x[x > 0] ** 0.5
    return y[0] if scalar else y


def into_data(x):
    data = DATA * 2
    data[0] = x[0]
    return data.sum()


def under_a_transpose(x):
    y = np.zeros((len(x), 2))
    first = y.T[0]
    y[:, 0] = x
    return first + x


FOLLOWED = [
    *(into_data, under_a_transpose, lambda x: np.exp(x, out=np.array([0.0]))),
    *(through_a_view, under_a_view, into_a_buffer, through_an_alias, point_by_point),
    *(column_by_column, over_a_default, into_integers, put_under_a_mask, scalar_or_array),
    *(in_place, masked, masked_data, assigned_types, accumulated, changed_data, by_type),
    lambda x: np.where(x > 0, np.sqrt(x), 0),
    lambda x: np.select([x < 0, x < 1], [-x, x * x], 7),
    lambda x: np.piecewise(x, [x < 1, x < 0], [changing_piece, 2, np.sin]),
    lambda x: np.clip(x, 0, 1) + x.clip(min=0.5) + np.clip(x, None, 0) + np.clip(1, x, 3),
    lambda x: (
        np.nan_to_num(np.log(x), nan=4) + np.nan_to_num(np.log(x > 0.5 * x * x), neginf=-3) * 1.0
    ),
    lambda x: np.round(x) + np.around(x * np.pi, 2) + (40 * x).round(-1),
    lambda x: np.polyval([1, -2, 3], x) + np.poly1d([2, 1])(x),
    lambda x: np.polynomial.polynomial.polyval(x, [1, 2]) + np.polynomial.legendre.legval(x, DATA),
    lambda x: np.interp(x, [0, 1, 2], [3, 1, 2], left=9, right=8),
    lambda x: np.sinc(x) + np.i0(x),
    lambda x: np.full_like(x, 2) + np.ones_like(x) + np.zeros_like(x > 0, dtype=float),
    lambda x: (np.full_like(table(x), DATA) * table(x)).sum(axis=1),
    lambda x: np.copy(x) + x.copy() + copy.copy(x) + copy.deepcopy(x) + x.astype(float),
    lambda x: np.divide(1, x, out=np.zeros_like(x), where=x > 0),
    lambda x: np.exp(x, dtype=float),
    lambda x: (x > 0) + (x > 1),
    lambda x: np.abs(x > 0) + np.maximum(x > 1, x < -1),
    lambda x: (x > 0).astype(int) + (x > 1) + np.floor(x).astype(bool),
    lambda x: np.sum(table(x), axis=1) + np.prod(table(x), -1) + np.mean(table(x), axis=1),
    lambda x: (
        np.max(table(x), 1) * np.min(table(x), 1) + np.amax(table(x), 1) / np.amin(table(x), 1)
    ),
    lambda x: np.all(table(x) > -1, axis=1) * 2 + np.any(table(x) > 6, axis=1),
    lambda x: np.any(x[:, None], axis=1) + (table(x) > 0).sum(axis=1),
    lambda x: (table(x) > -1).prod(axis=1) + (table(x) > -2).prod(axis=1),
    lambda x: np.logaddexp.reduce(table(x), axis=1) + np.add.reduce(table(x).T),
    lambda x: (table(x) - table(x).max(axis=1, keepdims=True)).sum(axis=1),
    lambda x: np.sin(GRID * x[:, None, None]).sum(axis=(1, 2)),
    lambda x: np.sin(GRID[..., None] * x).prod(axis=0).mean(axis=0),
    lambda x: np.subtract.outer([1, 2], x).prod(axis=0) + np.outer(x, DATA).max(axis=1),
    lambda x: table(x) @ DATA + np.dot(DATA, table(x).T) + np.dot(2, x),
    lambda x: np.cos(table(x)[:, :3] @ GRID).sum(axis=1) + ((table(x) > 0) @ (DATA > 0)),
    lambda x: table(x)[:, 1] * table(x)[:, [4, 0]].sum(1) * table(x)[:, DATA > 0][:, ::-1][:, 0],
    lambda x: np.ravel(np.reshape(x, (-1, 1))) + x.reshape(-1, 1).flatten(),
    lambda x: np.squeeze(np.expand_dims(x, 1), 1) + np.transpose(table(x))[2],
    lambda x: np.atleast_2d(x)[0] + np.atleast_1d(x) + table(x).transpose(1, 0)[3],
    lambda x: np.tile(x, (3, 1)).sum(0) + np.repeat(table(x), 2, axis=1)[:, 3],
    lambda x: np.broadcast_to(x, (np.ndim(x) + 1, np.size(x))).sum(0) + np.ones(np.shape(x)),
    lambda x: np.stack([x, x * x, np.ones(len(x))], axis=1) @ [1, 2, 3],
    lambda x: np.concatenate([table(x), x[:, None]], axis=1) @ np.arange(6),
    lambda x: np.vstack([x, -x]).max(0) + np.hstack([table(x), table(-x)])[:, 3:7].prod(1),
    lambda x: np.column_stack([x > 0, x < 1]).all(axis=1),
    lambda x: x * Fraction(1, 4) + np.float32(0.1) * x + x / 10**20,
    lambda x: 3,
    # Conversions and lists
    lambda x: np.asarray(x) + np.array(x, dtype=float) * np.asanyarray(x) + np.float64(x),
    lambda x: np.array(x, ndmin=2)[0] + np.ascontiguousarray(x) + x.astype(int) + np.int64(2 * x),
    lambda x: np.sum([np.cos(d * x) for d in DATA], axis=0) + np.prod([x, x + 1], axis=0),
    lambda x: np.exp([x, -x]).mean(0) + np.maximum.reduce([x, -x, 0 * x + 1]),
    lambda x: np.array([x, x * x]).T @ [1, 2] + np.average([x, 2 * x], axis=0, weights=[1, 3]),
    lambda x: np.array([t if t > 0 else -2 * t for t in x]) * x,
    lambda x: np.array([[np.hypot(t, d) for t in x] for d in DATA]).sum(axis=0),
    lambda x: np.piecewise(x, x > 0, [2, 3]) + np.piecewise(x, [x > 1], [lambda t: t * t]),
    lambda x: x.reshape(len(x), -1).sum(axis=1) + np.full(x.shape, x) + np.zeros_like(DATA)[0],
    lambda x: np.broadcast_arrays(x[:, None], DATA)[0].sum(1) + np.dstack([x, x])[0, :, 1],
    lambda x: np.moveaxis(table(x), 0, 1)[1] + np.swapaxes(table(x), 0, 1)[0],
    lambda x: (np.flip(table(x), 1) * np.roll(table(x), 1, axis=1)).sum(axis=1),
    lambda x: np.append(table(x), x[:, None], axis=1).prod(axis=1),
    lambda x: np.isclose(x, 0.3001, atol=0.01) + np.divmod(x, 0.7)[1],
    lambda x: np.isneginf(np.log(x > 0.5 * x * x)) * 2 + np.isposinf(1 / np.maximum(x, 0)),
    # Along the data
    lambda x: np.var(table(x) ** 2, axis=1) + np.std(np.sin(table(x)), axis=1, ddof=1),
    lambda x: np.cumsum(table(x), axis=1).prod(axis=1) + table(x).cumprod(1)[:, 3],
    lambda x: np.add.accumulate(-abs(table(x)), axis=1).sum(1) + np.average(table(x), 1),
    lambda x: np.diff(np.exp(table(x)), axis=1).sum(1) + np.trapezoid(table(x) ** 2, DATA),
    lambda x: np.c_[x, -x, 2 * x] @ DATA[:3] + np.count_nonzero(table(x) > 0, axis=1),
    lambda x: np.nansum(np.sqrt(table(x)), axis=1),
    lambda x: special.logsumexp(table(x), axis=1) + special.logsumexp([x, -x], axis=0),
    lambda x: special.logsumexp(table(x), 1, b=DATA + 2) + special.logsumexp(table(x), 1, b=DATA),
    lambda x: np.trapezoid(np.exp(z := np.linspace(0, x, 9)), z, axis=0) + np.copysign(2, x),
    # Polynomials
    lambda x: QUADRATIC(x) + CUBIC(x) + QUADRATIC.deriv()(x) + np.polyval(CUBIC, x),
    lambda x: polynomial.Chebyshev([1, 2, 3, 4])(x) + polynomial.Legendre.basis(3)(x),
    lambda x: polynomial.Laguerre([1, 2, 3])(x) + polynomial.Hermite([0, 0, 1])(x),
    lambda x: polynomial.hermite_e.hermeval(x, DATA) + polynomial.polynomial.polyval([x], DATA)[0],
    # Look-ups
    lambda x: DATA[np.searchsorted([-1, 0, 1, 2], x)] + GRID[1, DATA[1:4].searchsorted(x)],
    lambda x: np.diff(DATA)[np.searchsorted(DATA, x, side="right") - 1],
    lambda x: DATA[np.digitize(x, [0, 1])] + np.take(DATA, np.digitize(x, [1, 0], right=True)),
    lambda x: GRID[x.astype(int)].sum(axis=1),
    lambda x: (DATA > 0)[np.clip(np.floor(x).astype(int), 0, 4)],
]
ONE_POINT = [
    *(scalar_or_array, over_data_in_place),
    lambda x: np.sum((DATA - x) ** 2) + np.sum([abs(d - x) for d in DATA]) + np.mean([x, 1]),
    lambda x: DATA[x + 3 > DATA].sum() + (DATA - x)[x < DATA].mean() + (DATA + x)[x < DATA].max(),
    lambda x: np.array([x, 1 - x, 2])[int(x > 0) + int(x > 1)] + np.atleast_1d(x).item(),
    lambda x: np.average([0.2, 0.7], weights=[x, 5 - x]),
    lambda x: np.polyval([x, 1, 2], DATA).sum() + np.linalg.norm(DATA - x),
]
OF_ROWS = [
    lambda x: x[:, 0] * x[..., 1] + x.T[0] + np.prod(x, axis=-1),
    lambda x: np.linalg.norm(x, axis=1) + np.linalg.norm(x, 1, -1) + np.linalg.norm(x, np.inf, 1),
    lambda x: np.sum(x @ COVARIANCE * x, axis=1) + np.einsum("ni,ij,nj->n", x, COVARIANCE, x),
    lambda x: np.einsum("...i,...i", x, x) + np.einsum("ij,kj->ik", x, GRID[:, :2])[:, 2],
    lambda x: np.einsum("ii, nj -> n", COVARIANCE, x) + np.einsum("ni,nj->jin", x, x)[0, 1],
    lambda x: (x.T * np.linalg.solve(COVARIANCE, x.T)).sum(axis=0),
    lambda x: (x[:, None, :] @ np.linalg.inv(COVARIANCE) @ x[:, :, None])[:, 0, 0],
    lambda x: np.where(np.all(x > 0, axis=1), 1, np.max(x, axis=1)),
    lambda x: 0.0 if np.all(x > 0) else x[:, 0],
]


def correlated(theta):
    sigma, rho = theta
    matrix = np.array([[sigma**2, rho, 0], [rho, 2, 0.5], [0, 0.5, 1]])
    data = DATA[:3]
    volume = np.linalg.det(matrix) + np.linalg.slogdet(matrix)[1]
    return data @ np.linalg.solve(matrix, data) + np.linalg.inv(matrix)[0, 1] + volume


def completed(theta):
    p = np.zeros(3)
    p[:2] = theta
    p[2] = 1 - theta.sum()
    return p @ DATA[2:]


def off_the_diagonal(theta):
    matrix = np.eye(2)
    assert isinstance(matrix, np.ndarray)
    matrix[0][1], matrix[1, 0] = theta
    return (matrix @ matrix).sum()


OF_ONE_ROW = [
    *(correlated, completed, off_the_diagonal),
    lambda x: (COVARIANCE @ [x[0], 1] - DATA[:2] * [1, x[1]]).sum() + DATA[:2].dot([x[1], x[0]]),
    lambda x: (
        x @ COVARIANCE @ x + COVARIANCE.dot(x).dot(x) + np.inner(x, x) + np.r_[x, 1, x] @ DATA
    ),
    lambda x: np.linalg.norm(x) + max(x) - min(x) + sum(x) + len(x) + np.diag(x).sum(axis=0)[1],
    lambda x: np.diagonal(np.outer(x, x))[1] + np.cumsum(x)[1] + np.hstack([x, 1.0]) @ DATA[:3],
    lambda x: x[0] if all(0 < t < 1 for t in x) else np.append(x, 2).prod(),
]


@each(FOLLOWED)
def test_a_function_of_a_batch_is_followed(function):
    assert_matches(function)


@each(ONE_POINT)
def test_a_function_of_one_point_is_followed(function):
    assert_matches(function, batch=False)


@each(OF_ROWS)
def test_a_function_of_rows_is_followed(function):
    assert_matches(function, ROWS)


@each(OF_ONE_ROW)
def test_a_function_of_one_row_is_followed(function):
    assert_matches(function, ROWS, batch=False)


@pytest.mark.parametrize("batch", [True, False])
def test_each_variable_can_be_an_argument(batch):
    traced = assert_matches(lambda a, b: a * np.exp(b), ROWS, batch=batch, unpack=True)
    assert traced.variables == 2


@pytest.mark.parametrize(
    "data",
    [
        [1, 2, 5],
        (1, 2, 5),
        np.float32([1, 2, 5]),
        np.uint8([1, 2, 5]),
        pd.Series([1, 2, 5], [7, 8, 9]),
    ],
    ids=lambda data: str(getattr(data, "dtype", type(data).__name__)),
)
def test_data_of_any_type_give_the_same(data):
    def function(x, data):
        terms = (data - x[:, None]) * np.multiply(data, x[:, None]) + np.outer(x, data)
        return terms @ data + np.interp(x, data, data)

    assert (Formula(trace(lambda x: function(x, data)))(X)) == pytest.approx(
        function(X, np.array([1.0, 2, 5])), rel=1e-14
    )


def assigning(key, value):
    def function(x):
        y = x.copy()
        y[key(x)] = value(x)
        return y

    return function


REFUSED = {
    "compiled": [
        *(np.modf, lambda x: np.ones(x.astype(int)[0])),
        lambda x: np.interp(1, [0, 2], np.hstack([x, x])),
    ],
    "index": [
        lambda x: DATA[x],
        lambda x: table(x)[:, x.astype(int)],
        assigning(lambda x: x.astype(int), lambda x: 1),
    ],
    "operation": [
        *(np.subtract.reduce, np.median),
        lambda x: x.argmax(),
        lambda x: x[x > 0][x[x > 0] > 1],
        lambda x: x.astype(np.uint8),
        lambda x: np.sort(np.arange(20) * x[:, None]),
        lambda x: np.where(table(x) > 0),
        lambda x: np.searchsorted(table(x)[0], 1),
        lambda x: np.linalg.det(np.eye(5) * x),
        lambda x: np.exp(x, dtype=np.float32),
        lambda x: np.add(x > 0, x > 1, dtype=float),
        lambda x: np.nan_to_num(x, False),
        lambda x: np.interp(x, [0, 1], [0, 1], period=1),
        lambda x: table(x).sum(axis=1, where=DATA > 0),
        lambda x: table(x).sum(1, float),
        lambda x: np.max(table(x), axis=1, initial=0),
        lambda x: np.add.reduce(table(x), axis=1, initial=1),
        lambda x: np.stack([x, x], dtype=int),
        lambda x: x[x > 0],
        lambda x: x[x > 0] + x[x > 1],
        assigning(lambda x: x > 0, lambda x: x[x < 0]),
    ],
}


@pytest.mark.parametrize(
    ("kind", "function"),
    [(kind, each) for kind, functions in REFUSED.items() for each in functions],
)
def test_what_cannot_be_followed_is_refused(kind, function):
    with pytest.raises(ProofError) as refusal:
        trace(function)
    assert WAYS_OUT[kind] in str(refusal.value)


def test_a_value_kept_from_another_trace_is_refused():
    kept = queue.SimpleQueue()
    trace(lambda x: kept.put(np.exp(x)) or x)
    with pytest.raises(ProofError, match="earlier call"):
        trace(lambda x: x + kept.get())


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: None, ProofError, "return"),
        (lambda x: x + None, ProofError, "number is needed"),
        (lambda x: x * "2", ProofError, "number is needed"),
        (lambda x: x & 1, ProofError, "brackets"),
        (lambda x: (x > 0) - (x > 1), ProofError, "boolean subtract"),
        (lambda x: DATA - x, ValueError, "one value for each x"),
        (lambda x: (DATA[:0] - x[:, None]).sum(axis=1), ValueError, "empty"),
        (lambda x: np.exp(1j * x), ValueError, "real numbers"),
        (lambda x: x[:, None] @ DATA, ProofError, "matrix product"),
        (lambda x: np.interp(x, [1, 0], [0, 1]), ValueError, "increase"),
        (lambda x: np.interp(x, [0, 1], [0, np.nan]), ValueError, "NaN"),
        (lambda x: np.interp(x, [0, 1e-300], [0, 1e300]), ValueError, "steep"),
    ],
)
def test_mistakes_get_a_plain_error(function, error, message):
    with pytest.raises(error, match=message):
        trace(function)


def test_missing_data_make_the_function_undefined():
    data = np.array([1, np.nan])
    formula = Formula(trace(lambda x: (data * x[:, None]).sum(axis=1)))
    assert np.isnan(formula(X)).all()
    assert on_cells(formula, X).undefined.lo.all()


def test_a_long_python_loop_needs_no_recursion():
    data = np.linspace(0, 1, 1500)
    formula = pickle.loads(pickle.dumps(Formula(trace(lambda x: sum(abs(x - d) for d in data)))))
    expected = np.abs(X[:, None] - data).sum(axis=1)
    assert formula(X) == pytest.approx(expected)
    assert on_cells(formula, X).at.hi[0] == pytest.approx(expected)


def test_a_sum_over_data_takes_few_steps():
    traced = trace(lambda x: (np.arange(100_000) * x[:, None]).sum(axis=1))
    assert len(traced.program.steps) < 100
    assert (traced.width, traced.cost) == (100_000, 199_999)


def test_the_cost_of_a_stack_grows_about_linearly():
    def cost(components):
        return trace(lambda x: np.exp(np.stack([x * k for k in range(components)])).sum(0)).cost

    assert cost(1024) < 2.5 * cost(512)


def endless(x):
    while True:
        x = x + 1


@pytest.mark.parametrize(
    "function", [endless, lambda x: (np.ones(recording.MAX_COST) * x[:, None]).sum(axis=1)]
)
def test_too_large_a_function_is_refused(function):
    with pytest.raises(ProofError, match="50,000 steps, or 2,000,000 operations") as refusal:
        trace(function)
    assert WAYS_OUT["size"] in str(refusal.value)
