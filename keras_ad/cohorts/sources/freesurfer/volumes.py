"""From FreeSurfer's measures, whose names change with the version, to the manifest's volumes."""

from collections.abc import Collection
from functools import cache

import pandas as pd

from keras_ad.cohorts.columns import VOLUMES
from keras_ad.cohorts.sources.derived import without_impossible
from keras_ad.cohorts.tables.cells import letters_and_digits

SIDES = {"left": "lh", "right": "rh"}
DKT = "DKT atlas"
# With the cerebral cortex, these make up FreeSurfer's own TotalGrayVol.
OTHER_GRAY = (
    *("cerebellumcortex", "thalamus", "caudate", "putamen", "pallidum"),
    *("hippocampus", "amygdala", "accumbensarea", "ventraldc"),
)
# A measure that is new in a release, the latest first.
RELEASE_SIGNS = {
    "7 or later": {"leftthalamus"},
    "6": {"cerebralwhitemattervol"},
    "5.2 or 5.3": {"etiv", "estimatedtotalintracranialvol"},
    "5.0 or 5.1": {"totalgrayvol"},
    "4": {"leftcerebralcortex"},
}

measure_key = cache(letters_and_digits)


def release(measures: Collection[str]) -> str:
    """Tables name no version, and neither do the files of FreeSurfer 6 and before."""
    shown = (name for name, signs in RELEASE_SIGNS.items() if not signs.isdisjoint(measures))
    return f"FreeSurfer {next(shown, 'of unknown version')}"


def method(tool: str, *remarks: str) -> str:
    return f"{tool} ({said})" if (said := ", ".join(filter(None, remarks))) else tool


def with_volumes(runs: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
    """Both have a row for each run, indexed by its place. Impossible volumes go to `FAULTS`."""
    return without_impossible(runs.assign(**_volumes(measures).round(6)), "the run's measures")


def _volumes(measures: pd.DataFrame) -> pd.DataFrame:
    def first(*names: str) -> pd.Series:
        return measures.reindex(columns=names).astype(float).bfill(axis="columns")[names[0]]

    def both_sides(name: str) -> pd.Series:
        return sum(first(f"{side}{name}", f"{side}{name}proper") for side in SIDES)

    # FreeSurfer 4 and FastSurfer's segmentation give no totals, and 5.1 no whole brain.
    parcels = measures.filter(regex="^ctx[lr]h").sum(axis="columns", min_count=1)
    cortex = both_sides("cerebralcortex").fillna(parcels)
    gray = first("totalgrayvol").fillna(cortex + sum(map(both_sides, OTHER_GRAY)))
    white = first("cerebralwhitemattervol", "corticalwhitemattervol")
    white = white.fillna(both_sides("cerebralwhitematter"))
    brain = first("brainsegvolnotvent", "brainsegnotvent").fillna(gray + white)
    icv = first("etiv", "estimatedtotalintracranialvol", "icv", "intracranialvol")
    volumes = {"icv": icv, "gray_matter": gray, "white_matter": white, "whole_brain": brain}
    volumes["csf"] = icv - brain  # FreeSurfer's own label CSF is a few mL.
    for side, hemisphere in SIDES.items():
        volumes |= {
            f"hippocampus_{side}": first(f"{side}hippocampus"),
            f"amygdala_{side}": first(f"{side}amygdala"),
            f"ventricle_{side}": first(f"{side}lateralventricle") + first(f"{side}inflatvent"),
            f"entorhinal_{side}": first(
                f"{hemisphere}entorhinalvolume", f"ctx{hemisphere}entorhinal"
            ),
        }
    return pd.DataFrame(volumes)[list(VOLUMES)]
