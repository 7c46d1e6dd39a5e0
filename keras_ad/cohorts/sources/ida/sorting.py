"""Which table is whose. The studies' RIDs overlap, so a table of doubtful origin is refused."""

import re
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from keras_ad.cohorts.sources.download import Download
from keras_ad.cohorts.sources.ida.forms import COMMON, IDS, REGISTRY, Form
from keras_ad.cohorts.sources.ida.studies import ADNI, AIBL, Study

_KEYS = (*IDS, "loniuid", "loni_image", "series_id")
_ONLY_ADNI = {"ptid", "phase", "colprot", "origprot", "viscode2"}
# AIBL's extract has none of these either, but a table that is named as AIBL's may gain them.
_USUALLY_ADNI = {
    *("userdate", "update_stamp", "visdate", "examdate_bl", "dx_bl", "dxchange", "faqtotal"),
    *("ptdobyy", "genotype", "overallqc", "imageuid", "loniuid", "loni_image", "series_id"),
}
_AIBL_LAYOUT = {"rid", "siteid", "viscode"}
_BOOKKEEPING = {"", "id", "origprot", "userdate", "userdate2", "update_stamp"}
# The online registry, the remote cohort, longitudinal FreeSurfer and PET reuse the columns' names.
_LOOK_ALIKE = re.compile(r"(?i)(^|_)(BHR_|RMT_|UCSFFSL|(flute|pib|av45|nav)meta)")
_DOWNLOAD_DATE = re.compile(r"_(\d\d)-?([A-Za-z]{3})-?(\d{4})")


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: Set[str]
    forms: tuple[Form, ...]  # Empty for a table of the study that is of no use here.


def sheets_of(
    study: Study, download: Download, forms: Sequence[Form], lists: Set[Path]
) -> tuple[list[Sheet], list[Sheet]]:
    """The study's tables other than `lists`, and those that could be either study's."""
    paths = dict.fromkeys(path for key in _KEYS for path in download.tables_with(key))
    sheets = [
        sheet for path in paths if path not in lists and (sheet := _sheet(path, download, forms))
    ]
    known = {sheet.path: owner for sheet in sheets if (owner := _owner(sheet))}
    owners = [known.get(sheet.path) or _owner_by_company(sheet.path, known) for sheet in sheets]
    return (
        [sheet for sheet, owner in zip(sheets, owners, strict=True) if owner is study],
        [sheet for sheet, owner in zip(sheets, owners, strict=True) if not owner and sheet.forms],
    )


def newest_first(sheets: Sequence[Sheet]) -> list[Sheet]:
    """Without those that were downloaded again later, under the same name."""
    latest: dict[str, date] = {}
    kept = []
    for sheet in sorted(sheets, key=lambda sheet: download_date(sheet.path), reverse=True):
        name, day = _DOWNLOAD_DATE.sub("", sheet.path.stem).lower(), download_date(sheet.path)
        if latest.setdefault(name, day) == day:
            kept.append(sheet)
    return kept


def download_date(path: Path) -> date:
    for parts in reversed(_DOWNLOAD_DATE.findall(path.stem)):
        with suppress(ValueError):
            return datetime.strptime("".join(parts), "%d%b%Y").date()
    return date.min


def _sheet(path: Path, download: Download, forms: Sequence[Form]) -> Sheet | None:
    header = max((names for names in download.headers(path) if names & set(_KEYS)), key=len)
    if "subject" in header:  # A manifest.
        return None
    if _LOOK_ALIKE.search(path.stem):
        return Sheet(path, header, ())
    fitting = tuple(form for form in forms if form.fits(path, header))
    if not fitting and header - _BOOKKEEPING <= set(COMMON) and "examdate" in header:
        fitting = (REGISTRY,)
    return Sheet(path, header, fitting) if fitting or header & {"viscode", "viscode2"} else None


def _owner(sheet: Sheet) -> Study | None:
    name = sheet.path.stem
    if sheet.header & _ONLY_ADNI:
        return ADNI
    if "aibl" in name.lower():
        return AIBL
    if sheet.header & _USUALLY_ADNI or "adni" in name.lower():
        return ADNI
    named_as_adni_does = any(re.match(form.name, name) for form in sheet.forms)
    return AIBL if sheet.header >= _AIBL_LAYOUT and not named_as_adni_does else None


def _owner_by_company(path: Path, known: dict[Path, Study]) -> Study | None:
    """The study of all the other tables in its folder, or else in the download."""
    beside = {owner for other, owner in known.items() if other.parent == path.parent}
    owners = beside or set(known.values())
    return owners.pop() if len(owners) == 1 else None
