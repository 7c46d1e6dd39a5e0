"""What a split by slice would add, shown on a 3D run's crops without training a network."""

import math

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from keras_ad.data.plan import Plan
from keras_ad.evaluation.auc import paired_difference
from keras_ad.evaluation.checks.findings import Answer, CannotCheck
from keras_ad.evaluation.checks.rivals import GAIN
from keras_ad.evaluation.predictions import by_person, probability_columns

MOST_SLICES = 3000
MOST_PIXELS = 1024
FOLDS = 5


def nearest_neighbour_gain(plan: Plan) -> Answer:
    assert plan.crops
    classes, seed, levels = plan.selection.classes, plan.settings.seed, plan.crops.layout.shape[0]
    people = plan.selection.rows.drop_duplicates("subject").sample(frac=1, random_state=seed)
    people = people.groupby("label").head(max(FOLDS, MOST_SLICES // levels // len(classes)))
    if len(people) < FOLDS:
        raise CannotCheck(f"There are fewer than {FOLDS} people.")
    stored = np.load(plan.crops.path, mmap_mode="r")
    regions = list(map(plan.crops.stored.index, plan.regions(1)))
    step = math.ceil(math.sqrt(len(regions) * math.prod(stored.shape[3:]) / MOST_PIXELS))
    crops = np.stack([stored[row, regions, :, ::step, ::step] for row in people["crop_row"]])
    pixels = crops.swapaxes(1, 2).reshape(len(people) * levels, -1).astype(np.float32)
    slices = people.loc[people.index.repeat(levels), ["subject", "label"]].assign(repeat=1, fold=1)
    labels = slices["label"].map(classes.index).to_numpy(int)

    def votes(splitter: KFold | GroupKFold, groups: pd.Series | None = None) -> pd.DataFrame:
        nearest = KNeighborsClassifier(1, algorithm="brute")
        called = cross_val_predict(nearest, pixels, labels, groups=groups, cv=splitter)
        given = dict(zip(probability_columns(classes), np.eye(len(classes))[called].T, strict=True))
        return by_person(slices.assign(**given), classes)

    by_slice = votes(KFold(FOLDS, shuffle=True, random_state=seed))
    gain = paired_difference(by_slice, votes(GroupKFold(FOLDS), slices["subject"]), classes)
    sentence = (
        "A 3D network cannot be split by slice. On the slices of its crops, nearest neighbour has "
        f"an AUC of {gain.second:.2f} split by person, and {gain.first:.2f} split by slice "
        f"({len(people)} people)."
    )
    return Answer("pass", sentence, GAIN, gain, p=gain.p)
