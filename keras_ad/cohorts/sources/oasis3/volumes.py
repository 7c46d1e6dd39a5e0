"""The volumes in OASIS-3's FreeSurfer table."""

import pandas as pd

from keras_ad.cohorts.columns import VOLUME_LIMITS
from keras_ad.cohorts.sources.derived import without_impossible
from keras_ad.cohorts.sources.freesurfer.volumes import SIDES
from keras_ad.cohorts.tables.cells import Kind, Quantity
from keras_ad.cohorts.tables.faults import FAULTS

HEADINGS = {
    "intracranialvol": "icv",
    "totalgrayvol": "gray_matter",
    "corticalwhitemattervol": "white_matter",
    **{f"{side}_hippocampus_volume": f"hippocampus_{side}" for side in SIDES},
    **{f"{side}_amygdala_volume": f"amygdala_{side}" for side in SIDES},
    **{f"{side}_lateral_ventricle_volume": f"ventricle_{side}" for side in SIDES},
    **{f"{half}_entorhinal_volume": f"entorhinal_{side}" for side, half in SIDES.items()},
}
HORNS = {f"ventricle_{side}": f"{side}_inf_lat_vent_volume" for side in SIDES}
KINDS: dict[str, Kind] = {
    **{heading: VOLUME_LIMITS[name] for heading, name in HEADINGS.items()},
    **dict.fromkeys(HORNS.values(), Quantity(0, 50_000, "mm3")),
}
TEXTS = ("fs_qc_status", "version", "fs_fsdata_id")


def volumes(rows: pd.DataFrame) -> pd.DataFrame:
    """Of a session that was processed twice, the newer version comes first."""
    measured = rows.reindex(columns=list(HEADINGS)).rename(columns=HEADINGS)
    for ventricle, horn in HORNS.items():
        measured[ventricle] += rows.get(horn, 0)
    brain = measured["gray_matter"] + measured["white_matter"]
    # The table's own CSF is a label of a few mL.
    measured = measured.assign(whole_brain=brain.round(3), csf=(measured["icv"] - brain).round(3))
    has_volumes = measured.notna().any(axis=1)
    measured[FAULTS] = rows[FAULTS]
    measured = without_impossible(measured, "the row's volumes")

    in_id = rows["fs_fsdata_id"].str.extract(r"(?i)freesurfer(\d)(\d)")
    version = rows["version"].str.extract(r"(?<![\d.])(\d\.\d)", expand=False)
    version = version.fillna(in_id[0] + "." + in_id[1])
    source = "FreeSurfer " + (version + " ").fillna("") + "(OASIS-3 table)"
    measured["volumes_source"] = source.where(has_volumes)

    failed = rows["fs_qc_status"].str.contains("quarantine|fail", case=False)
    result = measured.mask(failed, axis=0)
    return result.loc[version.sort_values(ascending=False, kind="stable").index]
