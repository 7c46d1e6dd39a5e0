"""Copies of one table, such as the workbook and a CSV made from it, count once."""

from collections.abc import Collection, Iterator, Sequence

import pandas as pd

from keras_ad.errors import InputError


def merged_copies(
    copies: Sequence[pd.DataFrame], key: str, compared: Collection[str]
) -> pd.DataFrame:
    """Every row and column that any copy has. Rows with one `key` must agree in `compared`."""
    merged = copies[0]
    problems: list[str] = []
    for copy in copies[1:]:
        is_known = copy[key].isin(merged[key])
        problems += _disagreements(merged, copy[is_known], key, compared)
        lookup = copy.drop_duplicates(key).set_index(key)
        added = {name: merged[key].map(lookup[name]) for name in lookup if name not in merged}
        merged = pd.concat([merged.assign(**added), copy[~is_known]])
    if problems:
        raise InputError(*problems)
    return merged


def _disagreements(
    first: pd.DataFrame, second: pd.DataFrame, key: str, compared: Collection[str]
) -> Iterator[str]:
    first, second = first.drop_duplicates(key), second.drop_duplicates(key)
    first = first.iloc[pd.Index(first[key]).get_indexer(second[key])]
    for name in first.columns.intersection(second.columns).intersection(list(compared)):
        ours, theirs = second[name], first[name].set_axis(second.index)
        differs = (ours != theirs) & (ours.notna() | theirs.notna())
        for row in differs.to_numpy().nonzero()[0]:
            yield (
                f"{second.index[row]}: {name} is {_shown(ours.iloc[row])}, but "
                f"{_shown(theirs.iloc[row])} in {first.index[row]}. "
                "Keep one copy of the table, or name the right one as the source."
            )


def _shown(value: object) -> str:
    return "empty" if pd.isna(value) else str(value).removesuffix(".0")
