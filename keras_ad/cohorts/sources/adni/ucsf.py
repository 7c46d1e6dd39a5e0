"""UCSF's FreeSurfer tables, and ADNIMERGE's excerpt of them, as the manifest's volumes."""

import re
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.columns import VOLUME_LIMITS, VOLUMES
from keras_ad.cohorts.sources.derived import without_impossible
from keras_ad.cohorts.sources.ida.codes import numbers_in
from keras_ad.cohorts.sources.ida.forms import Form
from keras_ad.cohorts.tables.cells import Quantity
from keras_ad.cohorts.tables.faults import FAULTS

_COLUMNS = {
    "icv": "st10cv",
    "gray_matter": "st154sv",
    "white_matter": "st152sv",
    "hippocampus_left": "st29sv",
    "hippocampus_right": "st88sv",
    "amygdala_left": "st12sv",
    "amygdala_right": "st71sv",
    "ventricle_left": "st37sv",
    "ventricle_right": "st96sv",
    "entorhinal_left": "st24cv",
    "entorhinal_right": "st83cv",
}
_HORNS = {"ventricle_left": "st30sv", "ventricle_right": "st89sv"}
# Version 4.3 has no totals. Grey matter is then the cortex, the cerebellum's cortex, the thalamus,
# caudate, putamen, pallidum, accumbens and ventral diencephalon, the hippocampus and the amygdala.
_CORTEX = ["st19sv", "st78sv"]
_OTHER_GRAY = [
    f"st{number}sv" for number in (17, 76, 61, 120, 16, 75, 53, 112, 42, 101, 11, 70, 65, 124)
]
_LIMBIC = ["st29sv", "st88sv", "st12sv", "st71sv"]
_WHITE = ["st20sv", "st79sv"]
# The regional verdicts that condemn a structure.
_VERDICTS = {
    "hippocampus_left": ["hippoqc", "lhipqc"],
    "hippocampus_right": ["hippoqc", "rhipqc"],
    **{
        f"{name}_{side}": ["tempqc"]
        for name in ("amygdala", "entorhinal")
        for side in ("left", "right")
    },
    **{name: ["ventqc"] for name in _HORNS},
}
_VERSIONS = {"": "4.3", "51": "5.1", "6": "6", "7": "7"}

UCSFFSX = Form(
    "UCSFFSX",
    ("st29sv", "st10cv"),
    {
        **dict.fromkeys([*_HORNS.values(), *_OTHER_GRAY], Quantity(0, 200_000, "mm3")),
        **dict.fromkeys([*_CORTEX, *_WHITE], Quantity(25_000, 750_000, "mm3")),
        **{column: VOLUME_LIMITS[name] for name, column in _COLUMNS.items()},
    },
    text=("imageuid", "fsver", "overallqc", "hippoqc", "lhipqc", "rhipqc", "tempqc", "ventqc"),
)
ADNIMERGE_VOLUMES = Form(
    "ADNIMERGE",
    ("wholebrain examdate_bl", "wholebrain dx_bl"),
    {"icv": VOLUME_LIMITS["icv"], "wholebrain": VOLUME_LIMITS["whole_brain"]},
    text=("imageuid", "fsversion"),
)


def ucsf_volumes(table: pd.DataFrame) -> pd.DataFrame:
    """From the rows of one file. A row that failed stays, empty, so that no other stands in."""
    volumes = pd.DataFrame({name: table[column] for name, column in _COLUMNS.items()})
    for name, horn in _HORNS.items():
        volumes[name] += _sum(table, [horn])
    if has_no_totals := volumes["gray_matter"].isna().all():
        deep = _sum(table, _OTHER_GRAY + _LIMBIC) if _present(table, _OTHER_GRAY) else 0
        volumes["gray_matter"] = table[_CORTEX].sum(axis=1, skipna=False) + deep
        volumes["white_matter"] = volumes["white_matter"].fillna(
            table[_WHITE].sum(axis=1, skipna=False)
        )
    volumes["whole_brain"] = volumes["gray_matter"] + volumes["white_matter"]

    overall = table["overallqc"].str.lower()
    for name in volumes:
        condemned = overall == "fail"
        if not name.startswith("hippocampus"):
            condemned |= overall == "hippocampus only"
        for verdict in _VERDICTS.get(name, []):
            condemned |= table[verdict].str.lower() == "fail"
        volumes[name] = volumes[name].mask(condemned)
    table = table.assign(**{FAULTS: table[FAULTS].mask(overall == "fail")})
    version = _version(table, has_no_totals and _present(table, _CORTEX))
    return _measured(table, volumes, f"UCSF FreeSurfer {version}").assign(checked=overall.notna())


def adnimerge_volumes(table: pd.DataFrame) -> pd.DataFrame:
    """It does not tell left from right, so only the totals are of use."""
    table = table.dropna(subset=["icv", "wholebrain", FAULTS], how="all")
    version = table["fsversion"].str.extract(r"(\d\.\d)", expand=False)
    source = ("ADNIMERGE FreeSurfer " + version).fillna("ADNIMERGE")
    volumes = table[["icv"]].assign(whole_brain=table["wholebrain"])
    return _measured(table, volumes, source).assign(checked=True)


def _measured(table: pd.DataFrame, volumes: pd.DataFrame, source: str | pd.Series) -> pd.DataFrame:
    # The table's own CSF, ST7SV, is a label of a few millilitres.
    volumes = volumes.assign(csf=volumes["icv"] - volumes["whole_brain"])
    rows = table[["subject", "day", FAULTS]].assign(
        **volumes.reindex(columns=list(VOLUMES)).round(1),
        image_number=numbers_in(table["imageuid"]),
        volumes_source=source,
    )
    return without_impossible(rows, "the row's volumes")


def _present(table: pd.DataFrame, columns: list[str]) -> bool:
    return bool(table[columns].notna().any(axis=None))


def _sum(table: pd.DataFrame, columns: list[str]) -> pd.Series:
    """Of those columns that the file has. One empty cell leaves the sum empty."""
    return table[columns].dropna(axis=1, how="all").sum(axis=1, skipna=False)


def _version(table: pd.DataFrame, has_parts_only: bool) -> str:
    """The columns of 5.1, 6 and 7 are alike, so tables of unknown version are kept apart."""
    name = Path(table["file"].iloc[0]).name
    if named := re.search(r"(?i)UCSFFSX(51|6|7|)(?!\d)", name):
        return _VERSIONS[named[1]]
    if not (stated := table["fsver"].dropna()).empty:
        return stated.mode().iloc[0]
    return "4.3" if has_parts_only else f"of {name}"
