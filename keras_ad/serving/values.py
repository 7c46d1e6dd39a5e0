"""New people's clinical values and volumes, as a model had them in training."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import COLUMNS, PATHS, VOLUMES
from keras_ad.cohorts.manifest import checked_manifest
from keras_ad.cohorts.people.filters import columns_called
from keras_ad.cohorts.tables.headings import column_name
from keras_ad.cohorts.tables.table import as_table
from keras_ad.cohorts.volumes import GIVEN, MEASURED, UNKNOWN, methods
from keras_ad.data.features import features_named
from keras_ad.errors import InputError
from keras_ad.runs.description import Description

# Beyond the training people's range by this share of it, a value is flagged.
FAR = 0.25
NO_ICV = "Its volumes are not used, as they need an icv that was measured as the model's were."
UNNAMED_METHOD = "Neither its volumes nor the model's name their method. Check that it is the same."


def scan_row(scan: Path, values: Mapping[str, object], description: Description) -> pd.DataFrame:
    """A manifest of one row, checked as a file would be. The ID is the scan's name unless given."""
    given = {column_name(name): str(v).strip() for name, v in values.items() if v is not None}
    own = {column_name(name.partition("=")[0]) for name in description.usual}
    if unknown := [name for name in given if name in PATHS or name not in {*COLUMNS, *own}]:
        raise InputError(
            *(f"There is no value called {name}." for name in unknown),
            advice=f"This model takes: {', '.join(sorted(own)) or 'only the scan'}.",
        )
    record = {"subject": scan.absolute().name.partition(".")[0] or "scan"}
    record |= {name: text for name, text in given.items() if text}
    table = as_table({"The values given": {**record}}, {name: name for name in record})
    return checked_manifest(table, scan).assign(image=str(scan.absolute()))


def comparable_volumes(rows: pd.DataFrame, description: Description) -> pd.DataFrame:
    """In mm3, those that the model's own method measured, in whichever columns they stand."""
    volumes = pd.DataFrame(index=rows.index)
    for candidates in _volumes_by_method(rows):
        if description.icv_source:
            is_alike = candidates["icv_source"] == description.icv_source
            candidates["icv"] = candidates["icv"].where(is_alike)
        is_ours = methods(candidates) == description.volumes_source
        values = features_named(candidates, _volume_names(description), description.encoding)
        volumes = volumes.combine_first(values.where(is_ours, axis=0))
    return volumes


def model_features(rows: pd.DataFrame, description: Description) -> dict[str, pd.DataFrame]:
    volumes, encoding = comparable_volumes(rows, description), description.encoding
    rows = rows.assign(**volumes[list(VOLUMES)])  # They may be among the clinical values too.
    if encoding.divide_by_icv:
        volumes = volumes.div(volumes["icv"], axis=0)
    return {
        name: volumes[columns] if name == "volumes" else features_named(rows, columns, encoding)
        for name, columns in description.features.items()
    }


def remarks(
    rows: pd.DataFrame, features: Mapping[str, pd.DataFrame], description: Description
) -> list[list[str]]:
    """For each row, what a reader of its probabilities must know about its values."""
    values = pd.concat([rows[[]], *features.values()], axis=1)
    found = [[*_far(row, description), *_unknown(row, description)] for _, row in values.iterrows()]
    if not (names := description.volume_features):
        return found
    source, is_used = description.volumes_source or "", values[names].notna().any(axis=1)

    def add(which: pd.Series, notes: pd.Series | str) -> None:
        notes = pd.Series(notes, rows.index)
        for row in which.to_numpy().nonzero()[0]:
            found[row].append(notes.iloc[row])

    for candidates in _volumes_by_method(rows):
        method = methods(candidates)
        is_unused = columns_called(names, candidates).notna().any(axis=1) & ~is_used
        other = f") are not used, as the model's are from another method ({source})."
        add(is_unused & (method != source), "Its volumes (" + method + other)
        add(is_unused & (method == source), NO_ICV)
    add(is_used & source.startswith(UNKNOWN), UNNAMED_METHOD)
    return found


def _volume_names(description: Description) -> list[str]:
    return list(dict.fromkeys([*VOLUMES, *description.volume_features]))


def _volumes_by_method(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """`preprocess` keeps one method's volumes in their columns, and the other's under a prefix."""
    names = [*VOLUMES, "volumes_source", "icv_source"]
    return [
        rows.assign(**{name: rows.get(prefix + name, float("nan")) for name in names})
        for prefix in ("", GIVEN, MEASURED)
    ]


def _far(values: pd.Series, description: Description) -> list[str]:
    far = []
    for name, value in values.items():
        lowest, highest = description.usual[name].lowest, description.usual[name].highest
        if value < lowest - FAR * (highest - lowest) or value > highest + FAR * (highest - lowest):
            far.append(
                f"Its {name} of {value:g} is far outside the training range, {lowest:g} to "
                f"{highest:g}."
            )
    return far


def _unknown(values: pd.Series, description: Description) -> list[str]:
    names = [
        name for name in values.index[values.isna()] if not description.usual[name].ever_missing
    ]
    note = f"It lacks {', '.join(names)}, which nobody in training lacked, so it is less certain."
    return [note] * bool(names)
