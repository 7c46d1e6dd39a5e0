"""AIBL: the tables of its data extract, and the tree that its zips unpack to."""

from dataclasses import replace

import pandas as pd

from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.sources.ida.choice import choose_t1s
from keras_ad.cohorts.sources.ida.codes import numbers_in
from keras_ad.cohorts.sources.ida.delivery import Delivery, take_delivery
from keras_ad.cohorts.sources.ida.forms import APOERES, CDR, MMSE, MRIMETA, PTDEMOG, REGISTRY, Form
from keras_ad.cohorts.sources.ida.people import age_from_birth, demographics, genotypes
from keras_ad.cohorts.sources.ida.result import as_found, visits_without_images
from keras_ad.cohorts.sources.ida.scanners import with_scanner
from keras_ad.cohorts.sources.ida.scores import cdr_scores, mmse_scores
from keras_ad.cohorts.sources.ida.studies import AIBL
from keras_ad.cohorts.sources.ida.visits import visit_keys, with_visit_dates
from keras_ad.cohorts.tables.nearest import with_nearest, with_person

PDXCONV = Form("PDXCONV", ("dxcurren",), text=("dxcurren", "dxothdem"))
NEUROBAT = Form("NEUROBAT", ("limmtotal examdate",))
# The tables that date a visit at the clinic, which may be months from its scan.
CLINIC = (CDR, MMSE, NEUROBAT, REGISTRY)
FORMS = (*CLINIC, MRIMETA, PDXCONV, PTDEMOG, APOERES)
DIAGNOSES = {1: "CN", 2: "MCI", 3: "AD"}
VISIT_CODE = r"bl|m\d+"
LOST_WITHOUT = {
    PDXCONV: "no diagnosis",
    CDR: "no CDR",
    MMSE: "no MMSE",
    PTDEMOG: "age and sex only from an image list",
    APOERES: "no APOE",
}
LOST_FOR_IMAGES = {MRIMETA: "no field strength, and scans go to the visit that is nearest in time"}


def read(download: Download) -> Found | None:
    if not (delivery := take_delivery(download, AIBL, FORMS)):
        return None
    delivery = _with_mended_codes(delivery)
    tables = delivery.tables
    if delivery.series.empty:
        rows = visits_without_images(delivery, [_one_row_per_visit(delivery)])
        left_out, losses = delivery.series.assign(reason=""), LOST_WITHOUT
    else:
        rows, left_out = choose_t1s(with_scanner(delivery.series, tables[MRIMETA]), _ranking)
        rows, losses = _with_visit_code(rows, delivery), LOST_WITHOUT | LOST_FOR_IMAGES
    calendars = [tables[form] for form in (*CLINIC, MRIMETA)]
    visits = {form: with_visit_dates(tables[form], calendars) for form in (MMSE, CDR, PDXCONV)}
    rows = _with_scores(rows, visits, delivery.max_gap_days)
    # A visit that was missed has neither a date nor a score, so only the diagnoses are counted.
    notes = delivery.missing_notes(losses) + delivery.undated_notes([visits[PDXCONV]], MRIMETA)
    return as_found(delivery, _with_people(rows, delivery), left_out, _subjects, notes)


def _subjects(rids: pd.Series) -> pd.Series:
    return "AIBL_" + rids


def _ranking(scans: pd.DataFrame) -> list[pd.Series]:
    other_protocol = scans["words"].str.contains("sag_?iso")
    return [other_protocol, scans["repeat"], scans["uncorrected"]]


def _with_mended_codes(delivery: Delivery) -> Delivery:
    """Tables are joined by visit code, so a row with a mistyped one takes its nearest visit's."""
    tables, notes = dict(delivery.tables), list(delivery.notes)
    dated = pd.concat(tables[form][["subject", "day", "viscode"]] for form in (*CLINIC, MRIMETA))
    known = dated[dated["viscode"].str.fullmatch(VISIT_CODE)]
    visits = {
        form: pd.MultiIndex.from_frame(tables[form][["subject", "viscode"]])
        for form in (*CLINIC, MRIMETA, PDXCONV)
    }
    for form, own in visits.items():
        rows = tables[form]
        codes = rows["viscode"]
        # An unusual code that another table has too is no slip.
        elsewhere = [visit for other in visits if other != form for visit in visits[other].dropna()]
        is_odd = ~codes.str.fullmatch(VISIT_CODE) & ~own.isin(elsewhere)
        if codes.notna().any() and is_odd.any():
            near = with_nearest(rows[["subject", "day"]], known, ["viscode"], delivery.max_gap_days)
            mended = codes.mask(is_odd & near["viscode"].notna(), near["viscode"].array)
            tables[form] = rows.assign(viscode=mended)
            notes.append(
                f"{rows.index[is_odd][0]}: VISCODE is not bl, m18 or the like. Such rows, of which "
                f"{form.name} has {is_odd.sum()}, go by their date, and are not used without one."
            )
    return replace(delivery, tables=tables, notes=tuple(notes))


def _one_row_per_visit(delivery: Delivery) -> pd.DataFrame:
    dated = pd.concat(delivery.tables[form] for form in (*CLINIC, MRIMETA)).dropna(subset="day")
    return dated[~visit_keys(dated).duplicated()]


def _with_visit_code(scans: pd.DataFrame, delivery: Delivery) -> pd.DataFrame:
    """That of the MRI session on the scan's day, or else of the nearest visit to the clinic."""
    columns, when = ["subject", "day", "viscode"], scans[["subject", "day"]]
    clinic = pd.concat(delivery.tables[form][columns] for form in CLINIC)
    recorded = with_nearest(when, delivery.tables[MRIMETA][columns], ["viscode"], 0)
    nearest = with_nearest(when, clinic, ["viscode"], delivery.max_gap_days)
    return scans.assign(viscode=recorded["viscode"].fillna(nearest["viscode"]))


def _with_scores(
    scans: pd.DataFrame, tables: dict[Form, pd.DataFrame], max_gap_days: int
) -> pd.DataFrame:
    """From the scan's own visit, if near enough; by date if the table has no row with its code."""
    cdr = cdr_scores(tables[CDR])
    rids = scans["subject"]
    for columns, visits in (
        (["mmse"], mmse_scores(tables[MMSE])),
        (["cdr"], cdr),
        (["cdr_sb"], cdr),
        (["diagnosis", "other_dementia"], _diagnoses(tables[PDXCONV])),
    ):
        keys, by_code = visit_keys(scans), visits.assign(subject=visit_keys(visits))
        scans = scans.assign(subject=keys.where(keys.isin(by_code["subject"].dropna()), rids))
        scans = with_nearest(scans, pd.concat([by_code, visits]), columns, max_gap_days)
        scans = scans.assign(subject=rids)
    return scans


def _with_people(scans: pd.DataFrame, delivery: Delivery) -> pd.DataFrame:
    tables = delivery.tables
    sites = pd.concat(table[["subject", "siteid"]] for table in (tables[PTDEMOG], *tables.values()))
    scans = with_person(scans, demographics(tables[PTDEMOG]))
    scans = with_person(scans, genotypes(tables[APOERES]))
    return scans.assign(
        site=scans["subject"].map(sites.groupby("subject")["siteid"].first()),
        age=age_from_birth(scans).fillna(scans["age"]),
    )


def _diagnoses(pdxconv: pd.DataFrame) -> pd.DataFrame:
    """Any other code than 1, 2 or 3 is unknown."""
    diagnosis = numbers_in(pdxconv["dxcurren"]).map(DIAGNOSES).astype("str")
    other = diagnosis.isna() & (numbers_in(pdxconv["dxothdem"]) == 1)
    return pdxconv.assign(
        diagnosis=diagnosis, other_dementia=other.map({True: "yes"}).astype("str")
    )
