"""The kinds of table that both studies have, and the reading of any such kind."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.sources.ida.codes import MISSING, Birth, Code, Genotype, phases_in
from keras_ad.cohorts.sources.ida.studies import ADNI, Study
from keras_ad.cohorts.tables.cells import Kind, Quantity
from keras_ad.cohorts.tables.table import Table, read_table
from keras_ad.errors import InputError

IDS = ("rid", "ptid")
DATES = ("examdate", "visdate")
COMMON = (*IDS, *DATES, "viscode", "viscode2", "phase", "colprot", "siteid")


@dataclass(frozen=True, eq=False)
class Form:
    name: str
    marks: tuple[str, ...]
    """Any of these tells the form. Columns that tell it only together are joined by spaces."""
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    text: tuple[str, ...] = ()
    by_person: bool = True

    def fits(self, path: Path, header: Set[str]) -> bool:
        """By its marks; if it was cut down to a few columns, by its name and one of those."""
        if self.by_person and header.isdisjoint(IDS):
            return False
        if any(header >= set(mark.split()) for mark in self.marks):
            return True
        named = re.search(rf"(?i)(^|_)({self.name.replace(' or ', '|')})(_|$)", path.stem)
        return bool(named) and not header.isdisjoint([*self.kinds, *self.text] or DATES)

    def read(self, path: Path, header: Set[str], study: Study) -> pd.DataFrame:
        """The form's own columns, with `subject`, `day`, `phase`, `file` and the common ones."""
        columns = [name for name in self._columns if name in header]
        table = read_table(path, *columns, only=())
        if table is None:
            raise InputError(f"{path}: the header cannot be read. Download the table again.")
        rows = self._rows(table, study).assign(file=str(path))
        if not self.by_person:
            return rows
        if problems := _unreadable_ids(rows, table):
            raise InputError(*problems)
        return rows.dropna(subset="subject")

    @cache  # noqa: B019 (forms are constants)
    def no_rows(self, study: Study) -> pd.DataFrame:
        return self._rows(Table(pd.DataFrame(), {}), study).assign(file="")

    @property
    def _columns(self) -> list[str]:
        return [*COMMON, *self.kinds, *self.text]

    def _rows(self, table: Table, study: Study) -> pd.DataFrame:
        cells = table.cells.reindex(columns=self._columns).astype("str")
        # A date that nothing is joined by cannot spoil a row.
        dates = dict.fromkeys(DATES if self not in UNDATED else (), study.date)
        rows = Table(cells, table.headings).checked({**self.kinds, **dates}, MISSING)
        by_ptid = ADNI.rids(rows["ptid"])
        codes = {name: _visit_codes(rows[name]) for name in ("viscode", "viscode2")}
        return rows.assign(
            subject=rows["rid"].str.extract(r"^0*(\d+)(?:\.0)?$", expand=False).fillna(by_ptid),
            ptid=rows["ptid"].str.upper().where(by_ptid.notna()),
            day=rows["examdate"].fillna(rows["visdate"]) if dates else float("nan"),
            phase=phases_in(rows["phase"].fillna(rows["colprot"])),
            viscode=codes["viscode"],
            # ADNIMERGE's only code is the one that other tables have second.
            viscode2=codes["viscode2" if "viscode2" in table.headings else "viscode"],
        )


def _visit_codes(text: pd.Series) -> pd.Series:
    codes = text.str.lower()
    return codes.mask(codes.isin([*MISSING, "nv"]))


def _unreadable_ids(rows: pd.DataFrame, table: Table) -> list[str]:
    unreadable = rows["subject"].isna() & ~rows["rid"].isin(MISSING)
    return [
        f"{place}, column {table.headings['rid']}: cannot be {rid!r}. "
        "Write the participant's number, or remove the row."
        for place, rid in rows.loc[unreadable, "rid"].dropna().items()
    ]


SEX = Code({"M": ("1", "Male", "M"), "F": ("2", "Female", "F")})
EDUCATION = Quantity(0, 40, "years")
_ALLELE = Code({allele: (allele,) for allele in "234"})

MMSE = Form("MMSE", ("mmscore",), {"mmscore": KINDS["mmse"]})
CDR_BOXES = ("cdmemory", "cdorient", "cdjudge", "cdcommun", "cdhome", "cdcare")
CDR = Form(
    "CDR",
    ("cdglobal", "cdmemory"),
    {"cdglobal": KINDS["cdr"], "cdrsb": KINDS["cdr_sb"], **dict.fromkeys(CDR_BOXES, KINDS["cdr"])},
)
PTDEMOG = Form(
    "PTDEMOG",
    ("ptdob", "ptdobyy"),
    {
        "ptgender": SEX,
        "ptdob": Birth(),
        "ptdobyy": Birth(),
        "ptdobmm": Quantity(1, 12, "a month", whole=True),
        "pteducat": EDUCATION,
    },
)
APOERES = Form(
    "APOERES",
    ("genotype", "apgen1 apgen2"),
    {"genotype": Genotype(), "apgen1": _ALLELE, "apgen2": _ALLELE},
)
REGISTRY = Form("REGISTRY", ("rgcondct examdate", "rgstatus examdate", "ptstatus examdate"))
# The 1.5 T and 3 T tables have the same columns: only the file's name tells them apart.
MRIMETA = Form("MRIMETA or MRI3META", ("mmsmprage examdate", "mmcondct examdate"))
UNDATED = (PTDEMOG, APOERES)
