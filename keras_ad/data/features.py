"""The manifest's columns as numbers that a network or a baseline may see."""

from collections.abc import Sequence

import pandas as pd

from keras_ad.cohorts.columns import CLINICAL, PAPER_VOLUMES
from keras_ad.errors import InputError
from keras_ad.settings.training import Features

SEX_CODES = {"F": 0.0, "M": 1.0}
MISSING = "Missing for everyone"
MIXED = "Measured by several methods (see the _source columns), which would give away the cohort"


def feature_tables(
    rows: pd.DataFrame, settings: Features, inputs: Sequence[str] = ()
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The usable `clinical` and `volumes` columns, and notes on those that `inputs` loses."""
    clinical = _numbers(rows, settings.clinical, CLINICAL, "features.clinical")
    volumes = _numbers(rows, settings.volumes, PAPER_VOLUMES, "features.volumes")
    if settings.divide_by_icv:
        volumes = volumes.div(_numbers(rows, ["icv"], (), "features.divide_by_icv")["icv"], axis=0)
    tables = {"clinical": clinical, "volumes": volumes}

    mixed = [
        name
        for name in volumes
        if _count_methods(rows[volumes[name].notna()], name == "icv" or settings.divide_by_icv) > 1
    ]
    empty = [name for table in tables.values() for name in table if table[name].isna().all()]
    wanted = [name for modality, table in tables.items() if modality in inputs for name in table]
    notes = [
        f"{why}, and so left out: {', '.join(lost)}."
        for why, columns in [(MISSING, empty), (MIXED, mixed)]
        if (lost := [name for name in columns if name in wanted])
    ]
    return {
        k: table.drop(columns=empty + mixed, errors="ignore") for k, table in tables.items()
    }, notes


def _count_methods(rows: pd.DataFrame, involves_icv: bool) -> int:
    sources = ["volumes_source", "icv_source"] if involves_icv else ["volumes_source"]
    return len(rows.reindex(columns=sources).drop_duplicates())


def _numbers(
    rows: pd.DataFrame, asked: Sequence[str] | None, default: Sequence[str], setting: str
) -> pd.DataFrame:
    problems = [
        f"{setting} needs the column {name}, which the manifest lacks. Add it, or change that."
        for name in asked or ()
        if name not in rows
    ]
    cells = rows.reindex(columns=list(dict.fromkeys(default if asked is None else asked)))
    if "sex" in cells:
        cells["sex"] = cells["sex"].map(SEX_CODES)
    numbers = cells.apply(pd.to_numeric, errors="coerce").astype(float)
    for name in cells:
        unreadable = cells[name].notna() & ~(numbers[name].abs() < float("inf"))
        if unreadable.any():
            first = unreadable.idxmax()
            problems.append(
                f"{setting} names the column {name}, where {rows.at[first, 'subject']} has "
                f"{cells.at[first, name]!r}. Write numbers there, or change the setting."
            )
    if problems:
        raise InputError(*problems)
    return numbers
