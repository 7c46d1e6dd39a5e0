"""`predict`: from a raw scan or a manifest to probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.people.selection import visit_names
from keras_ad.cohorts.tables.table import is_table, write_table
from keras_ad.errors import InputError
from keras_ad.evaluation.predictions import probability_columns
from keras_ad.files import claimed
from keras_ad.serving.cases import Cases, prepare_cases
from keras_ad.serving.model import StoredModel
from keras_ad.serving.predictor import Predictor
from keras_ad.serving.validation import Validation, validate
from keras_ad.serving.values import scan_row
from keras_ad.workflows.pending import Listing

MOST_ROWS_PRINTED = 10
NOT_NUMBERS = "The model's answer is not a number. Look for extreme values, or export it again."


@dataclass(frozen=True)
class Predicted:
    file: Path
    table: pd.DataFrame
    """What the file holds."""
    warnings: list[str]
    validation: Validation | None
    """If the manifest has labels."""

    @property
    def failures(self) -> list[str]:
        refused = self.table.dropna(subset="reason")
        return (refused["scan"] + ": " + refused["reason"]).tolist()

    def as_text(self) -> str:
        scored = self.table[self.table["reason"].isna()]
        shown = scored[:MOST_ROWS_PRINTED].set_index("scan")
        lines = [shown.filter(regex="^p_").round(3).to_string(index_names=False)] * (len(shown) > 0)
        lines += [f"{scan}: {notes}" for scan, notes in shown["notes"].items() if notes]
        lines += [self.validation.as_text()] if self.validation else []
        counted = f"{len(scored)} of {len(self.table)} scans have probabilities: {self.file}"
        return "\n".join([*lines, *self.warnings, counted])


def predict(
    model: str | Path,
    source: str | Path,
    out: str | Path,
    *,
    values: Mapping[str, object] | None = None,
    fold: int | None = None,
    jobs: int | None = None,
) -> Predicted:
    """Prepare scans as a model's own were prepared, and write a row of probabilities for each.

    A scan that fails QC gets a `reason` and no probabilities. The folder `P-details` beside `P.csv`
    gets the QC pictures and, if a manifest has labels, `validation.html`.

    Args:
        model: From `export`; or a run folder.
        source: A NIfTI, MGZ or Analyze file, a DICOM series, or a manifest.
        out: The CSV to write.
        values: For one scan, what is known of the manifest's columns, such as `{"age": 74}`.
        fold: One fold's model, in place of the mean of all.
        jobs: Scans at a time; by default one a core, as far as memory allows.

    Raises:
        InputError: If the model, the manifest or a value is bad, or `out` is another kind of file.
    """
    stored, source, out = StoredModel.open(model, fold), Path(source), Path(out)
    _check_paths(source, out)
    if not is_table(str(source)):
        rows = scan_row(source, values or {}, stored.description)
    elif values:
        raise InputError(f"{source} is a manifest, so write the values in its columns.")
    else:
        rows = Listing.read(source).rows
    details = out.with_name(f"{out.stem}-details")
    with claimed(details), Predictor(stored) as predictor:
        cases = prepare_cases(rows, stored.description, details, jobs)
        table = answers(cases, predictor)
        write_table(table.assign(model_warning=" ".join(stored.warnings)), out)
        validation = validate(cases, table, stored, details)
    return Predicted(out, table, stored.warnings, validation)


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


def _check_paths(source: Path, out: Path) -> None:
    if not source.exists():
        raise InputError(f"{source} does not exist. Name a scan, a DICOM folder or a manifest.")
    if out.is_dir():
        raise InputError(f"--out {out} is a folder. Name a file, such as {out / 'P.csv'}.")
    if out.exists() and out.stat().st_size:
        with out.open("rb") as file:
            if not file.readline(4096).rstrip().endswith(b",reason,notes,model_warning"):
                raise InputError(f"--out {out} is not from `predict`, and is kept. Name another.")
