"""All that a download holds of one study: its tables by form, and its images, listed or on disk."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.disk.matching import listed
from keras_ad.cohorts.problems import Problems
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.ida.forms import Form
from keras_ad.cohorts.sources.ida.lists import find_lists, no_list, read_list
from keras_ad.cohorts.sources.ida.series import merged_series
from keras_ad.cohorts.sources.ida.sorting import Sheet, newest_first, sheets_of
from keras_ad.cohorts.sources.ida.studies import AIBL, Study
from keras_ad.cohorts.sources.ida.tree import read_tree
from keras_ad.cohorts.tables.table import is_table
from keras_ad.errors import InputError


@dataclass(frozen=True)
class Delivery:
    study: Study
    tables: Mapping[Form, pd.DataFrame]  # Newest download on top. Empty if it is missing.
    series: pd.DataFrame
    max_gap_days: int
    notes: tuple[str, ...]

    def missing_notes(self, losses: Mapping[Form, str]) -> list[str]:
        return [
            f"{self.study.name} has no table {form.name}: {loss}."
            for form, loss in losses.items()
            if self.tables[form].empty
        ]

    def undated_notes(self, visits: Iterable[pd.DataFrame], remedy: Form) -> list[str]:
        if not (count := sum(rows["day"].isna().sum() for rows in visits)):
            return []
        hint = f" The table {remedy.name} may have it." if self.tables[remedy].empty else ""
        return [f"{self.study.name}: {count} rows are not used, as their visit has no date.{hint}"]


def take_delivery(download: Download, study: Study, forms: Sequence[Form]) -> Delivery | None:
    """Take the study's files from the download, and read those that are of use."""
    all_lists = find_lists(download)
    sheets, doubtful = sheets_of(study, download, forms, {sheet.path for sheet in all_lists})
    has_tables = any(form.by_person for sheet in sheets for form in sheet.forms)
    problems = Problems(
        f"{sheet.path}: could be ADNI's table or AIBL's, whose RIDs overlap. "
        "Put ADNI or AIBL in the file's name."
        for sheet in doubtful
    )
    download.take(sheet.path for sheet in doubtful)
    on_disk, tree_files = read_tree(download, study)
    # Other studies of the archive also number their folders.
    if study is AIBL and not has_tables and not any("AIBL" in file for file in tree_files):
        tree_files = []
    lists = _take_lists(download, all_lists, study, problems)
    if not (has_tables or tree_files or lists or problems):
        return None
    download.take([*tree_files, *(sheet.path for sheet in sheets)])

    used = newest_first([sheet for sheet in sheets if sheet.forms])
    parts: dict[Form, list[pd.DataFrame]] = defaultdict(list)
    for sheet in used:
        for form in sheet.forms:
            with problems.caught():
                parts[form].append(form.read(sheet.path, sheet.header, study))
    problems.raise_any()
    if not has_tables:
        raise InputError(_no_tables(study, [*tree_files, *lists]))

    tables = {form: pd.concat(parts[form] or [form.no_rows(study)]) for form in forms}
    series = merged_series(on_disk, pd.concat([*lists.values()] or [no_list()]), study)
    unused = [sheet for sheet in sheets if sheet not in used]
    notes = _notes(study, [*(sheet.path for sheet in used), *lists], unused, len(on_disk))
    return Delivery(study, tables, series, download.max_gap_days, notes)


def _take_lists(
    download: Download, sheets: Sequence[Sheet], study: Study, problems: Problems
) -> dict[Path, pd.DataFrame]:
    """The study's rows of each list. One that also has AIBL's rows is left for that reader."""
    lists = {}
    for sheet in sheets:
        with problems.caught():
            rows = read_list(sheet.path, sheet.header)
            own = rows["id"].str.fullmatch(study.any_id)
            if own.any():
                lists[sheet.path] = rows[own]
                if AIBL.rids(rows.loc[~own, "id"]).isna().all():
                    download.take([sheet.path])
    return lists


def _no_tables(study: Study, files: Sequence[str | Path]) -> str:
    kind = "a list of images" if is_table(str(files[0])) else "images"
    return (
        f"{files[0]}: {kind} from {study.name}, but none of its clinical tables. Download those "
        "from the archive's Study Data (at least the diagnoses or CDR, and the demographics), "
        "and give their folder as another source. With a table of your own, use --images."
    )


def _notes(
    study: Study, used: Sequence[Path], unused: Sequence[Sheet], images: int
) -> tuple[str, ...]:
    names = ", ".join(path.name for path in used)
    notes = [f"{study.name}: read {names}, and found {images} images on disk."]
    if unused:
        names = listed([sheet.path.name for sheet in unused])
        notes.append(f"{study.name}: not needed, or replaced by a later download: {names}.")
    return tuple(notes)
