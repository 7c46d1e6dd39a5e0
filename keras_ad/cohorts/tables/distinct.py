"""A long column has few distinct values, so slow work on text is done on those."""

from collections.abc import Callable
from typing import TypeVar

import pandas as pd

Result = TypeVar("Result", pd.Series, pd.DataFrame)


def on_distinct(work: Callable[[pd.Series], Result], column: pd.Series) -> Result:
    """`work(column)`, where `work` sees each value once. Missing values stay missing."""
    positions, distinct = pd.factorize(column)
    return work(pd.Series(distinct, name=column.name)).reindex(positions).set_axis(column.index)
