"""The cases that are flagged or reviewed, as a CSV."""

import pandas as pd

from keras_ad.cohorts.tables.table import write_table
from keras_ad.evaluation.predictions import probability_columns
from keras_ad.serving.app.records import Review
from keras_ad.serving.app.store import Store


def reviews_csv(store: Store, classes: tuple[str, ...]) -> bytes:
    probabilities = dict(zip(probability_columns(classes), classes, strict=True))
    columns = ["id", "subject", "created", *probabilities, "threshold", "flagged"]
    columns += [*Review.model_fields, "model", "notes", "model_warning"]
    rows = [
        case.model_dump(mode="json")
        | {column: case.answer.probabilities[name].mean for column, name in probabilities.items()}
        | case.answer.model_dump()
        | (case.review.model_dump(mode="json") if case.review else {})
        | {"notes": " ".join(case.notes), "model_warning": " ".join(case.warnings)}
        for case in reversed(store.newest())
        if case.answer and (case.answer.flagged or case.review)
    ]
    with store.new_folder() as scratch:
        file = scratch.path / "reviews.csv"
        write_table(pd.DataFrame(rows, columns=columns), file)
        return file.read_bytes()
