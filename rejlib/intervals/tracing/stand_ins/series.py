"""Stand-ins for pandas' objects, which notice when `apply` and its kin put x into one.

pandas would hold each tracer as an object, and so could not tell which of them are NaN.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rejlib.intervals.tracing.containers import Imitation, Labelled
from rejlib.intervals.tracing.following import Always, follow
from rejlib.intervals.tracing.recording import Untraceable, current
from rejlib.intervals.tracing.tracer import as_tracer, is_traced


class Watching(Imitation):
    """pandas lets a subclass choose the class of every result, and see it last."""

    _constructor = property(type)
    _constructor_sliced = property(lambda _: Series)
    _constructor_expanddim = property(lambda _: DataFrame)

    def __finalize__(self: Any, *args: Any, **options: Any) -> Any:
        return _labelled(super().__finalize__(*args, **options))  # type: ignore[misc]


class Series(Watching, pd.Series):
    pass


class DataFrame(Watching, pd.DataFrame):
    pass


def _labelled(data: Any) -> Any:
    if np.any(data.dtypes == np.dtype(object)) and is_traced(items := data.values.tolist()):
        if data.ndim > 1:
            raise Untraceable("a whole DataFrame that depends on x", "data")
        return Labelled(as_tracer(items), data.index)
    return data


def _made(kind: type, *args: Any, **options: Any) -> Any:
    current().note("pandas")
    return _labelled(kind(*args, **options))


STAND_INS: dict[Any, Any] = {
    (follow, pd.Series): partial(_made, Series, copy=True),
    (follow, pd.DataFrame): partial(_made, DataFrame, copy=True),  # the function may add a column
    pd.Series: Always(_made, Series),
    pd.DataFrame: Always(_made, DataFrame),
    pd.isna: np.isnan,
    pd.notna: lambda a: ~np.isnan(a),
}
