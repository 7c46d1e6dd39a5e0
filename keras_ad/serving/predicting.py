"""The work behind `predict`, in a folder that is claimed. Its libraries take seconds to load."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.people.selection import visit_names
from keras_ad.cohorts.tables.table import is_table, write_table
from keras_ad.evaluation.predictions import probability_columns
from keras_ad.serving.cases import Cases, prepare_cases
from keras_ad.serving.model import StoredModel
from keras_ad.serving.predicted import Predicted
from keras_ad.serving.predictor import Predictor
from keras_ad.serving.validation import validate
from keras_ad.serving.values import scan_row
from keras_ad.workflows.pending import Listing

NOT_NUMBERS = "The model's answer is not a number. Look for extreme values, or export it again."


def write_answers(
    model: StoredModel,
    source: Path,
    values: Mapping[str, object],
    out: Path,
    details: Path,
    jobs: int | None,
) -> tuple[Predicted, bool]:
    """With whether no scan failed, nor one of a scan's files."""
    description = model.description
    is_listed = is_table(str(source))
    rows = Listing.read(source).rows if is_listed else scan_row(source, values, description)
    with Predictor(model) as predictor:
        cases = prepare_cases(rows, description, details, jobs)
        table = answers(cases, predictor)
    write_table(table.assign(model_warning=" ".join(model.warnings)), out)
    predicted = Predicted(out, table, model.warnings, validate(cases, table, model, details))
    return predicted, not predicted.failures and not cases.rows["reason"].count()


def answers(cases: Cases, predictor: Predictor) -> pd.DataFrame:
    """A row for each scan: the mean over the folds and its slices, or the `reason` for none."""
    rows, columns = cases.rows, probability_columns(cases.description.classes)
    given = predictor.probabilities(cases).mean(0) if len(cases.items) else None
    names = visit_names(rows).rename("scan")
    of_items = cases.items["scan"].map(names.set_axis(rows["scan"]))
    means = pd.DataFrame(given, cases.items.index, columns, float).groupby(of_items)
    visits = rows.groupby(names, sort=False)
    table = visits[["subject"]].first().join(means.mean(skipna=False))
    is_scored = table[columns[0]].notna()
    table["reason"] = visits["reason"].first().astype("str").fillna(NOT_NUMBERS).mask(is_scored)
    # Of a scan in several 2D files, one may fail while the others give the answer.
    notes = (
        rows["notes"] + rows["reason"].map(lambda why: [] if pd.isna(why) else [why])
    ).explode()
    joined = notes.dropna().groupby(names).agg(lambda each: " ".join(each.unique()))
    table["notes"] = joined.reindex(table.index).where(is_scored).fillna("")
    return table.reset_index()[["subject", "scan", *columns, "reason", "notes"]]
