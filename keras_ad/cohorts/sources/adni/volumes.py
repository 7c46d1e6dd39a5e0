"""Volumes for the scans, all from the one version of FreeSurfer that has measured most of them."""

import pandas as pd

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.sources.adni.ucsf import (
    ADNIMERGE_VOLUMES,
    UCSFFSX,
    adnimerge_volumes,
    ucsf_volumes,
)
from keras_ad.cohorts.sources.ida.delivery import Delivery
from keras_ad.cohorts.tables.nearest import with_nearest


def with_volumes(scans: pd.DataFrame, delivery: Delivery) -> tuple[pd.DataFrame, list[str]]:
    """The scans, and a note on the version."""
    files = delivery.tables[UCSFFSX].groupby("file", sort=False)
    parts = [ucsf_volumes(rows) for _, rows in files]
    measured = pd.concat(parts or [adnimerge_volumes(delivery.tables[ADNIMERGE_VOLUMES])])
    joined = {
        source: _joined(scans, rows, delivery.max_gap_days)
        for source, rows in measured.groupby("volumes_source")
    }
    if not joined:
        return scans, []
    # Images that are there count first. Of two versions that are level, the later wins.
    wanted = scans["image"].notna() | scans["image"].isna().all()
    counts = {source: rows["volumes_source"][wanted].count() for source, rows in joined.items()}
    best = max(counts, key=lambda source: (counts[source], source))
    unchecked = (joined[best]["checked"].eq(False) & joined[best]["volumes_source"].notna())[wanted]
    note = f"ADNI: volumes are from {best}, for {counts.pop(best)} of {wanted.sum()} visits."
    if unchecked.any():
        note += f" {unchecked.sum()} of them have no OVERALLQC."
    if counts:
        others = ", ".join(f"{source} ({count})" for source, count in counts.items())
        note += f" Not used, as versions measure differently: {others}."
    return joined[best], [note]


def _joined(scans: pd.DataFrame, measured: pd.DataFrame, max_gap_days: int) -> pd.DataFrame:
    """By image ID, and otherwise by date: UCSF may have measured another copy of the scan."""
    keys = ["subject", "image_number"]
    own_day = (
        measured[keys]
        .merge(scans[[*keys, "day"]].dropna().drop_duplicates(keys), how="left")["day"]
        .to_numpy()
    )
    other_image = pd.isna(own_day)
    # A scan's own row moves to the scan's day, and there comes before the most complete other.
    measured = measured.assign(
        day=measured["day"].where(other_image, own_day),
        other_image=other_image,
        volumes=measured[list(VOLUMES)].count(axis=1),
    ).sort_values(["other_image", "volumes"], ascending=[True, False])
    columns = ["volumes", *VOLUMES, "volumes_source", "checked"]
    rows = with_nearest(scans, measured, columns, max_gap_days)
    has_any = rows["volumes"] > 0
    return rows.assign(
        volumes_source=rows["volumes_source"].where(has_any),
        volumes_gap=rows["volumes_gap"].where(has_any),
    )
