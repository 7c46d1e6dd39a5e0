"""Other software's tables: their columns under our names, their people, and their folds."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.identity import folded, natural_order
from keras_ad.cohorts.sources.roster import Roster
from keras_ad.cohorts.tables.cells import Choice, letters_and_digits
from keras_ad.cohorts.tables.table import Table, read_table
from keras_ad.errors import InputError

# The likeliest first.
PERSON_IDS = (
    *("subject", "subject_id", "participant_id", "participant", "ptid", "patient_id", "patient"),
    *("person", "person_id", "id"),
)
SCAN_IDS = ("scan", "image_id", "image", "filename", "file")
HEADINGS = {
    "role": ("role", "split", "set", "subset", "partition"),
    "fold": ("fold", "cv_fold", "kfold", "fold_id", "test_fold"),
    "repeat": ("repeat", "repetition"),
    "label": ("label", "true_label", "y_true", "y", "target", "class", "truth", "ground_truth"),
}
ROLES = Choice(
    {
        "train": ("training", "trn"),
        "validation": ("val", "valid", "validate", "dev"),
        "test": ("testing", "tst", "holdout", "held out"),
    }
)


def read_any(path: Path, is_manifest: bool) -> Table:
    """With its columns of IDs, roles, folds, repeats and labels under our names."""
    if not path.is_file():
        raise InputError(f"{path} does not exist, or is no file. Correct the path.")
    tables = ((name, read_table(path, name)) for name in PERSON_IDS + SCAN_IDS * (not is_manifest))
    name, table = next(((name, table) for name, table in tables if table), ("", None))
    if table is None:
        raise InputError(f"{path}: no column says whose each row is. Call that column subject.")
    if table.cells.empty:
        raise InputError(f"{path}: no rows under the header. Add them, or name another file.")
    table = table.renamed({name: "subject"})
    present = {letters_and_digits(column): column for column in table.headings}
    for ours, others in HEADINGS.items():
        found = [present[name] for name in map(letters_and_digits, others) if name in present]
        table = table.renamed(dict.fromkeys(found[:1], ours))
    cells = table.cells
    if "role" in cells and "fold" not in cells and cells["role"].str.contains(r"\d").all():
        return table.renamed({"role": "fold"})
    return table


def subjects_of(table: Table, roster: Roster, manifest: Path) -> pd.Series:
    """Each row's person, as the manifest spells them."""
    ids = table.cells["subject"]
    files = _file_names(ids)
    names = roster.names({*ids.dropna(), *files.dropna()})
    spelled = dict(zip(roster.people, roster.rows["subject"], strict=True))
    people = {text: spelled[name.person] for text, name in names.items()}
    if "image" in roster.rows:
        pictured = roster.rows.assign(file=_file_names(roster.rows["image"]))
        owners = pictured[["file", "subject"]].dropna().drop_duplicates()
        people |= dict(owners.drop_duplicates("file", keep=False).to_numpy())
    subjects = ids.map(people).fillna(files.map(people)).astype("str")
    # One that is passed over could be the very person who is on both sides.
    if problems := [
        f"{place}, column {table.headings['subject']}: "
        + (f"{text} is not in {manifest}" if pd.notna(text) else "no ID")
        + ". Correct the ID, or add that person to the manifest."
        for place, text in ids[subjects.isna()].drop_duplicates().items()
    ]:
        raise InputError(*problems)
    return subjects


def _file_names(paths: pd.Series) -> pd.Series:
    return paths.str.replace(r".*[/\\]", "", regex=True)


def placed(table: Table, subjects: pd.Series) -> pd.DataFrame:
    """Each row's `subject`, `role`, and the names of its `repeat` and `fold`; NaN if not given."""
    cells = table.values({"role": ROLES}).reindex(columns=["role", "repeat", "fold"]).astype("str")
    names = {
        name: folded(cells[name]).str.replace(
            r"^(?:fold|repeat)?[_-]?0*(?=\d)|\.0$", "", regex=True
        )
        for name in ("repeat", "fold")
    }
    return cells.assign(subject=subjects, **names)


def as_splits(rows: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Every role in every fold, from a table that may name only the tested, or only their fold."""
    if rows["role"].isna().all():
        rows = rows.assign(role="test").dropna(subset="fold")
    rows = rows.dropna(subset="role").fillna({"repeat": ""}).drop_duplicates()
    if not (rows["role"] == "test").any():
        rows = rows.replace({"role": {"validation": "test"}})
    if (tested := rows[rows["role"] == "test"]).empty:
        raise InputError(
            f"{path}: nobody is tested. Give it a column role with train, validation or test, or "
            "a column fold with the fold that tested each row."
        )
    if tested["fold"].isna().all():
        return rows.assign(fold="")  # Any folds are those of a search among the training people.
    folds = tested[["repeat", "fold"]].dropna().drop_duplicates()
    is_listed = pd.MultiIndex.from_frame(rows[["repeat", "fold"]]).isin(folds.to_numpy().tolist())
    # A row outside the tested folds, such as fold -1, has its role in all of them.
    everywhere = rows[~is_listed].drop(columns="fold").merge(folds, on="repeat")
    own, others = rows[is_listed], []
    if not (own["role"] == "train").any():
        pairs = own.merge(folds, on="repeat", suffixes=("_own", ""))
        others = [pairs[pairs["fold"] != pairs["fold_own"]].assign(role="train")[list(rows)]]
    return pd.concat([own, everywhere, *others], ignore_index=True)


def fold_numbers(splits: pd.DataFrame) -> Mapping[tuple[str, str], tuple[int, int]]:
    """From the names of a repeat and a fold to our numbers, in which folds run on."""
    names = splits[["repeat", "fold"]].drop_duplicates()
    names = names.sort_values(["repeat", "fold"], key=natural_order)
    repeats, _ = pd.factorize(names["repeat"])
    return {
        (repeat, fold): (int(repeats[place]) + 1, place + 1)
        for place, (repeat, fold) in enumerate(names.to_numpy())
    }


def numbered(
    rows: pd.DataFrame, numbers: Mapping[tuple[str, str], tuple[int, int]]
) -> pd.DataFrame:
    pairs = [numbers[repeat, fold] for repeat, fold in rows[["repeat", "fold"]].to_numpy()]
    return rows.assign(**pd.DataFrame(pairs, rows.index, ["repeat", "fold"]))
