"""From ADNI's files to one row for each visit."""

import pandas as pd

from keras_ad.cohorts.sources.adni import clinical, quality
from keras_ad.cohorts.sources.adni.forms import ADNIMERGE, DXSUM, FAQ
from keras_ad.cohorts.sources.adni.people import naming, with_people
from keras_ad.cohorts.sources.adni.ranking import ranking
from keras_ad.cohorts.sources.adni.ucsf import ADNIMERGE_VOLUMES, UCSFFSX
from keras_ad.cohorts.sources.adni.volumes import with_volumes
from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.found import Found
from keras_ad.cohorts.sources.ida.choice import choose_t1s
from keras_ad.cohorts.sources.ida.delivery import Delivery, take_delivery
from keras_ad.cohorts.sources.ida.forms import APOERES, CDR, MMSE, MRIMETA, PTDEMOG, REGISTRY
from keras_ad.cohorts.sources.ida.result import as_found, visits_without_images
from keras_ad.cohorts.sources.ida.scanners import with_scanner
from keras_ad.cohorts.sources.ida.studies import ADNI

FORMS = (
    *(*clinical.VISIT_FORMS, REGISTRY, PTDEMOG, APOERES, UCSFFSX, ADNIMERGE_VOLUMES),
    *(MRIMETA, quality.MRIPROT, quality.MAYO, quality.IDA_MANIFEST),
)
LOST_WITHOUT = {
    DXSUM: "no diagnosis, and no way to tell AD from another dementia",
    CDR: "no CDR",
    MMSE: "no MMSE",
    FAQ: "no FAQ",
    PTDEMOG: "no education, and age and sex only from an image list",
    APOERES: "no APOE",
    UCSFFSX: "no FreeSurfer volumes",
}
_ONLY_MERGED = "only ADNIMERGE's values, which end with ADNI3"
LOST_BESIDE_ADNIMERGE = {
    **dict.fromkeys(LOST_WITHOUT, _ONLY_MERGED),
    DXSUM: "ADNIMERGE's diagnoses are used, and every dementia counts as AD",
    CDR: "no global CDR",
    APOERES: "no APOE genotype but 4/4",
    UCSFFSX: "no volumes but ICV, whole brain and CSF",
}
LOST_FOR_IMAGES = {
    quality.MRIPROT: "series that failed ADNI's check of the protocol may be chosen",
    quality.MAYO: "series are chosen without their quality grades",
}


def read(download: Download) -> Found | None:
    if not (delivery := take_delivery(download, ADNI, FORMS)):
        return None
    visits, max_gap_days = clinical.dated_visits(delivery), delivery.max_gap_days
    if delivery.series.empty:
        rows = visits_without_images(delivery, visits.values())
        rows = clinical.with_phase(rows, visits, max_gap_days)
        left_out = delivery.series.assign(reason="")
    else:
        rows, left_out = _one_t1_per_visit(delivery, visits)
    rows = with_people(clinical.with_scores(rows, visits, max_gap_days), delivery)
    rows, on_volumes = with_volumes(rows, delivery)
    named = naming(delivery)
    rows["site"] = named(rows["subject"]).str.extract(r"^(\d{3})_S_", expand=False)
    return as_found(delivery, rows, left_out, named, [*on_volumes, *_losses(delivery, visits)])


def _one_t1_per_visit(
    delivery: Delivery, visits: clinical.Visits
) -> tuple[pd.DataFrame, pd.DataFrame]:
    series = quality.with_series_numbers(delivery.series, delivery)
    series = with_scanner(series, delivery.tables[MRIMETA])
    series = clinical.with_phase(series, visits, delivery.max_gap_days)
    series = quality.with_quality(series, delivery)
    return choose_t1s(series, ranking, series["failed"])


def _losses(delivery: Delivery, visits: clinical.Visits) -> list[str]:
    losses = dict(LOST_WITHOUT if visits[ADNIMERGE].empty else LOST_BESIDE_ADNIMERGE)
    if not delivery.series.empty:
        losses |= LOST_FOR_IMAGES
    return delivery.missing_notes(losses) + delivery.undated_notes(visits.values(), REGISTRY)
