"""A case's numbers: the probabilities, and the volumes beside the controls'."""

import numpy as np
import pandas as pd

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.volumes import MEASURED
from keras_ad.reports.cells import spelled
from keras_ad.runs.description import Description, Norm
from keras_ad.serving.app.records import Answer, Probability, Volume, Volumes
from keras_ad.serving.values import comparable_volumes


def answer_of(probabilities: np.ndarray, model: Description, threshold: float) -> Answer:
    """From `(folds, examples, classes)`."""
    by_fold = probabilities.mean(axis=1)
    means = by_fold.mean(axis=0)
    return Answer(
        likeliest=model.classes[means.argmax()],
        probabilities={
            name: Probability(
                mean=values.mean(),
                sd=values.std(ddof=1) if len(values) > 1 else None,
                by_fold=dict(zip(model.folds, values.tolist(), strict=True)),
            )
            for name, values in zip(model.classes, by_fold.T, strict=True)
        },
        threshold=threshold,
        # Together: a model that is torn between MCI and AD is still sure that it is not CN.
        flagged=bool(means[1:].sum() >= threshold),
    )


def volumes_of(rows: pd.DataFrame, model: Description) -> Volumes:
    """Of a manifest of one row."""
    comparable = comparable_volumes(rows, model).reindex(columns=list(VOLUMES)).iloc[0].dropna()
    if len(comparable) and model.controls:
        people = max(norm.people for norm in model.controls.values())
        note = (
            f"Measured by {model.volumes_source}, as were the {people} {model.classes[0]} people "
            "of the model's run. Not adjusted for age, sex or head size."
        )
        return _volumes(comparable, model.controls, note)

    row = rows.iloc[0]
    prefix = MEASURED if f"{MEASURED}volumes_source" in row else ""
    own = row.reindex([prefix + name for name in VOLUMES]).set_axis(list(VOLUMES)).dropna()
    if own.empty:
        return _volumes(own, {}, "There are none: only a scan in native space is measured.")
    why = (
        f"the controls were measured by another method ({model.volumes_source})"
        if model.controls
        else "the model's run had no volumes of controls, or too few"
    )
    method = row[f"{prefix}volumes_source"]
    return _volumes(own, {}, f"Measured by {method}. There is no comparison, as {why}.")


def _volumes(mm3: pd.Series, controls: dict[str, Norm], note: str) -> Volumes:
    rows = []
    for name, value in mm3.astype(float).items():
        norm = controls.get(name)
        z = (value - norm.mean) / norm.sd if norm and norm.sd else None
        rows.append(Volume(name=name, label=spelled(name), mm3=value, controls=norm, z=z))
    return Volumes(note=note, rows=rows)
