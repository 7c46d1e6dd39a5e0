"""How much of a map falls in each atlas region, for slices in MNI space."""

from collections.abc import Iterable

import nibabel as nib
import numpy as np
import pandas as pd

from keras_ad.data.crops import cut_scan
from keras_ad.data.layout import Layout
from keras_ad.explanations.highlights import head_of
from keras_ad.explanations.maps import METHODS, ExplainedSlices
from keras_ad.imaging.regions import region_mask
from keras_ad.imaging.template import template
from keras_ad.settings.regions import ATLAS_REGIONS

REGIONS = sorted(ATLAS_REGIONS)
AREA, OUTSIDE = "area", "outside_the_head"


def atlas_shares(found: ExplainedSlices) -> dict[str, pd.DataFrame]:
    """For each class: a row for each region, and a column for the area and each method.

    A region's share is of the head, and that of the row `OUTSIDE` of the whole slice. The maps are
    for the person's own class, and SHAP counts only where it speaks for that class.
    """
    regions = regions_on_slices(found.layout, found.rows["place"].unique())
    return {
        label: pd.concat(
            _of_person(found, slices, regions) for _, slices in rows.groupby("subject")
        )
        .groupby(level=0, sort=False)
        .mean()
        for label, rows in found.by_class().items()
    }


def regions_on_slices(layout: Layout, places: Iterable[int]) -> dict[int, np.ndarray]:
    """For each place, `(regions, rows, columns)`: how much of each pixel a region fills."""
    places = list(places)
    chosen = layout.only([layout.names[place] for place in places])
    # Cut as the scans were, so that the two cannot lie differently.
    masks = (
        nib.Nifti1Image(region_mask(name).view(np.uint8), template().affine) for name in REGIONS
    )
    cut = np.concatenate([cut_scan(mask, chosen) for mask in masks], axis=1)
    return dict(zip(places, cut.astype(np.float32), strict=True))


def _of_person(
    found: ExplainedSlices, slices: pd.DataFrame, regions: dict[int, np.ndarray]
) -> pd.DataFrame:
    totals = []
    for row, label, place in slices[["label", "place"]].itertuples():
        maps = found.maps[row]
        head = head_of(maps.pixels)
        weights = [np.ones(head.shape), *maps.of_output(found.classes.index(label)).clip(0)]
        totals.append(np.einsum("prc,wrc->pw", [*regions[place] * head, ~head, head], weights))
    sums = pd.DataFrame(sum(totals), [*REGIONS, OUTSIDE, "head"], [AREA, *METHODS])
    shares = sums.loc[REGIONS] / sums.loc["head"]
    shares.loc[OUTSIDE] = sums.loc[OUTSIDE] / sums.loc[[OUTSIDE, "head"]].sum()
    return shares
