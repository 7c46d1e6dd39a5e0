"""OASIS-3's tables, found by their columns and read into the manifest's."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.problems import Problems
from keras_ad.cohorts.sources.copies import merged_copies
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.oasis3 import diagnosis, volumes
from keras_ad.cohorts.sources.oasis3.names import PERSON
from keras_ad.cohorts.tables.cells import Choice, Kind, Quantity, Rating
from keras_ad.cohorts.tables.dates import DAYS_PER_YEAR
from keras_ad.cohorts.tables.faults import FAULTS
from keras_ad.cohorts.tables.table import Table, read_table
from keras_ad.errors import InputError

# Labels such as OAS30001_UDSb4_d0129, which give both person and day.
LABELS = ["oasis_session_label", "adrc_adrcclinicaldata_id"]
LABELS += ["mr_session", "label", "mr_id", "session", "fs_fsdata_id"]
PEOPLE = ("oasisid", "subject", "subject_id")
OWN_FILE = re.compile(r"/OASIS3_data_files[^/]*/|/OASIS3_[^/]*\.csv$")
FAQ_ITEMS = ["bills", "taxes", "shopping", "games", "stove"]
FAQ_ITEMS += ["mealprep", "events", "payattn", "remdates", "travel"]
FAQ_POINTS, FAQ_UNSCORED = (0, 1, 2, 3), (8, 9)
SEX = Choice({"F": ("female", "2"), "M": ("male", "1")})


@dataclass(frozen=True, eq=False)
class Form:
    file: str
    signature: tuple[str, ...]
    kinds: Mapping[str, Kind]
    convert: Callable[[pd.DataFrame], pd.DataFrame]
    """From the checked columns to the manifest's."""
    texts: tuple[str, ...] = ()
    is_dated: bool = True


Tables = dict[Form, pd.DataFrame]


def _picked(rows: pd.DataFrame, **names: str) -> pd.DataFrame:
    return rows.reindex(columns=list(names.values())).set_axis(list(names), axis="columns")


def _demographics(rows: pd.DataFrame) -> pd.DataFrame:
    return _picked(rows, age_at_entry="ageatentry", sex="gender", apoe="apoe", education="educ")


def _subjects(rows: pd.DataFrame) -> pd.DataFrame:
    return _picked(rows, sex="m/f", education="education")


def _ratings(rows: pd.DataFrame) -> pd.DataFrame:
    scores = _picked(rows, mmse="mmse", cdr="cdrtot", cdr_sb="cdrsum", age="age_at_visit")
    age_at_entry = scores.pop("age") - rows["day"] / DAYS_PER_YEAR
    return scores.assign(age_at_entry=age_at_entry, **diagnosis.from_text(rows["dx1"]))


def _adrc(rows: pd.DataFrame) -> pd.DataFrame:
    scores = _picked(
        rows, mmse="mmse", cdr="cdr", cdr_sb="sumbox", apoe="apoe", age_at_entry="ageatentry"
    )
    return scores.assign(**diagnosis.from_text(rows["dx1"]))


def _faq(rows: pd.DataFrame) -> pd.DataFrame:
    items = rows.reindex(columns=FAQ_ITEMS)
    return items.where(items.isin(FAQ_POINTS)).sum(axis=1, skipna=False).to_frame("faq")


def _scanners(rows: pd.DataFrame) -> pd.DataFrame:
    """The list has a row for every series, and sessions without a T1w."""
    scanners = _picked(rows, field_strength="magneticfieldstrength", manufacturer="manufacturer")
    scanners["field_strength"] = scanners["field_strength"].round(1)
    return scanners[rows["scan_category"].fillna("T1w").str.lower() == "t1w"]


_EDUCATION = Quantity(0, 99, "years")
DEMOGRAPHICS = Form(
    "OASIS3_demographics.csv",
    ("oasisid", "ageatentry"),
    {"ageatentry": KINDS["age"], "gender": SEX, "apoe": KINDS["apoe"], "educ": _EDUCATION},
    _demographics,
    is_dated=False,
)
RATINGS = Form(
    "OASIS3_UDSb4_cdr.csv",
    ("cdrtot",),
    {
        "mmse": KINDS["mmse"],
        "cdrtot": KINDS["cdr"],
        "cdrsum": KINDS["cdr_sb"],
        "age_at_visit": KINDS["age"],
    },
    _ratings,
    texts=("dx1",),
)
FAQ = Form(
    "OASIS3_UDSb7_faq_fas.csv",
    ("bills", "taxes", "remdates"),
    dict.fromkeys(FAQ_ITEMS, Rating(FAQ_POINTS + FAQ_UNSCORED)),
    _faq,
)
DIAGNOSES = Form(
    "OASIS3_UDSd1_diagnoses.csv",
    ("normcog", "demented"),
    # 7, 8 and 9 are the forms' codes for a question that was skipped.
    dict.fromkeys(
        ("normcog", "demented", *diagnosis.MCI_FLAGS, *diagnosis.AD_FLAGS), Rating((0, 1, 7, 8, 9))
    )
    | dict.fromkeys(diagnosis.AD_FLAGS.values(), Rating((0, 1, 2, 3, 7, 8, 9))),
    diagnosis.from_flags,
)
VOLUMES = Form(
    "OASIS3_Freesurfer_output.csv",
    ("intracranialvol", "totalgrayvol"),
    volumes.KINDS,
    volumes.volumes,
    texts=volumes.TEXTS,
)
SCANNERS = Form(
    "OASIS3_MR_json.csv",
    ("label", "magneticfieldstrength"),
    {"magneticfieldstrength": Quantity(0, 12, "tesla")},
    _scanners,
    texts=("manufacturer", "scan_category"),
)
# Before OASIS3_data_files, these two were exported from XNAT, under any name.
ADRC = Form(
    "the ADRC clinical export",
    ("adrc_adrcclinicaldata_id",),
    {name: KINDS[name] for name in ("mmse", "cdr", "apoe")}
    | {"sumbox": KINDS["cdr_sb"], "ageatentry": KINDS["age"]},
    _adrc,
    texts=("dx1",),
)
SUBJECTS = Form(
    "the subject export",
    ("subject", "m/f"),
    {"m/f": SEX, "education": _EDUCATION},
    _subjects,
    is_dated=False,
)
# Without a list of MR sessions, the first of these that is there gives the rows.
FORMS = (RATINGS, ADRC, DIAGNOSES, FAQ, DEMOGRAPHICS, SUBJECTS, VOLUMES, SCANNERS)
_OLDER = {DEMOGRAPHICS: SUBJECTS, RATINGS: ADRC}


def take_forms(download: Download) -> tuple[Tables, list[str]]:
    """Each form's rows with `subject`, `day` and `FAULTS`; and notes on what was read."""
    tables: Tables = {}
    used: list[Path] = []
    problems = Problems()
    for form in FORMS:
        with problems.caught():
            if copies := _latest(_copies(form, download)):
                used += copies
                tables[form] = _converted(form, list(copies.values()))
    problems.raise_any()
    if not tables:
        return {}, []
    # One table may hold several forms, so none is taken until all are read.
    named = set(map(str, download.named_files()))
    unused = [file for file in download.files() if OWN_FILE.search(file) and file not in named]
    download.take([*used, *unused])
    return tables, [f"Read as OASIS-3: {', '.join(dict.fromkeys(path.name for path in used))}."]


def missing_files(tables: Tables) -> list[str]:
    current = [form for form in FORMS if form not in _OLDER.values()]
    return [form.file for form in current if not tables.keys() & {form, _OLDER.get(form)}]


def _copies(form: Form, download: Download) -> dict[Path, pd.DataFrame]:
    wanted = (*PEOPLE, *LABELS, "days_to_visit", *form.kinds, *form.texts)
    copies = {}
    for path in download.tables_with(*form.signature):
        table = read_table(path, *form.signature, only=wanted)
        if table and (rows := _values(form, table)) is not None:
            copies[path] = rows
    return copies


def _values(form: Form, table: Table) -> pd.DataFrame | None:
    """None for another study's table: OASIS-4 and NACC have many of the same columns."""
    ids = [name for name in (*PEOPLE, *LABELS) if name in table.cells]
    subject = _first_match(table.cells, ids, rf"^({PERSON})(?:_|$)").str.upper()
    if subject.isna().all():
        return None
    # pandas writes a column of codes that has a gap as 34.0.
    codes = [name for name in table.cells if isinstance(form.kinds.get(name), Choice)]
    cells = table.cells.assign(**{name: table.cells[name].str.removesuffix(".0") for name in codes})
    rows = Table(cells, table.headings).checked({**form.kinds, "days_to_visit": KINDS["day"]})
    day = _first_match(rows, [name for name in LABELS if name in rows], r"_d(-?\d+)$").astype(float)
    day = rows.get("days_to_visit", day).fillna(day) if form.is_dated else 0.0
    rows = rows.assign(subject=subject, day=day)

    problems = [
        f"{place}, column {table.headings[ids[0]]}: cannot be {text!r}. "
        "Write an ID such as OAS30001, or remove the row."
        for place, text in table.cells.loc[subject.isna(), ids[0]].fillna("").items()
    ]
    if rows["day"].isna().all():
        problems.append(
            f"{rows.index[0]}: nothing tells the day of this visit or of any other. "
            "Restore the column days_to_visit, or the session's label."
        )
    if problems:
        raise InputError(*problems)
    return rows


def _first_match(cells: pd.DataFrame, names: list[str], pattern: str) -> pd.Series:
    found = pd.Series(index=cells.index, dtype="str")
    for name in names:
        if found.hasnans:
            found = found.fillna(cells[name].str.extract(pattern, re.IGNORECASE, expand=False))
    return found


def _latest(copies: dict[Path, pd.DataFrame]) -> dict[Path, pd.DataFrame]:
    """A corrected table has a suffix such as _v1.1, and replaces those before it."""
    versions = {}
    for path in copies:
        suffix = re.search(r"_v(\d+(?:\.\d+)*)$", path.stem)
        versions[path] = tuple(map(int, suffix[1].split("."))) if suffix else ()
    return {path: rows for path, rows in copies.items() if versions[path] == max(versions.values())}


def _converted(form: Form, copies: list[pd.DataFrame]) -> pd.DataFrame:
    rows = copies[0]
    if len(copies) > 1:
        rows = merged_copies([*map(_with_key, copies)], "key", [*form.kinds, *form.texts])
    rows = rows.assign(**rows.reindex(columns=list(form.texts)).astype("str"))
    converted = form.convert(rows)
    carried = [name for name in ("subject", "day", FAULTS) if name not in converted]
    return converted.join(rows[carried])


def _with_key(rows: pd.DataFrame) -> pd.DataFrame:
    visit = rows["subject"] + "/" + rows["day"].map(str)
    return rows.assign(key=visit + "/" + visit.groupby(visit).cumcount().astype("str"))
