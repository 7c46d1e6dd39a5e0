"""The manifest's columns, and the values that a person can have in them."""

from itertools import combinations_with_replacement

from keras_ad.cohorts.tables.cells import Choice, Kind, Quantity, Rating

CLINICAL = ("age", "sex", "mmse")
PAPER_VOLUMES = (
    "gray_matter",
    "white_matter",
    "csf",
    "whole_brain",
    "hippocampus_left",
    "hippocampus_right",
    "amygdala_left",
    "amygdala_right",
    "ventricle_left",
    "ventricle_right",
    "entorhinal_left",
    "entorhinal_right",
)
VOLUMES = ("icv", *PAPER_VOLUMES)
# Days from the scan to the visit that a value was taken from.
GAPS = ("mmse_gap", "cdr_gap", "cdr_sb_gap", "faq_gap", "diagnosis_gap", "volumes_gap")
PATHS = ("image", "image_affine", "labels")

# In the order in which a manifest is written.
COLUMNS = (
    *("subject", "cohort", "scan", "day", "image", "space"),
    *CLINICAL,
    *("cdr", "cdr_sb", "faq", "apoe", "diagnosis", "other_dementia"),
    *("site", "phase", "field_strength", "manufacturer", "image_id", "education"),
    *VOLUMES,
    *("volumes_source", *GAPS, "slice_of", "image_affine", "labels", "qc", "qc_reason"),
)
DEFAULTS = {"cohort": "unnamed", "space": "native"}

AGE = Quantity(0, 120, "years")
# Wide enough for a small head and for severe atrophy, yet any volume in cm3 falls below them.
_STRUCTURES = {
    "icv": Quantity(400_000, 3_500_000, "mm3"),
    "gray_matter": Quantity(50_000, 1_800_000, "mm3"),
    "white_matter": Quantity(50_000, 1_500_000, "mm3"),
    "csf": Quantity(2_000, 1_800_000, "mm3, all CSF in the skull"),
    "whole_brain": Quantity(200_000, 3_000_000, "mm3"),
    "hippocampus": Quantity(100, 15_000, "mm3"),
    "amygdala": Quantity(20, 8_000, "mm3"),
    "ventricle": Quantity(300, 400_000, "mm3"),
    "entorhinal": Quantity(20, 15_000, "mm3"),
}
VOLUME_LIMITS = {
    name: _STRUCTURES[name.removesuffix("_left").removesuffix("_right")] for name in VOLUMES
}

_GENOTYPES = {
    f"{a}/{b}": (f"{b}/{a}", f"e{a}/e{b}", f"e{b}/e{a}", f"ε{a}/ε{b}", f"ε{b}/ε{a}")
    for a, b in combinations_with_replacement("234", 2)
}

# A column that is not listed here holds any text.
KINDS: dict[str, Kind] = {
    "day": Quantity(-100_000, 100_000, "days from any fixed date", whole=True),
    "space": Choice({"native": (), "mni": ("mni152",), "aligned": ()}),
    "age": AGE,
    "sex": Choice({"F": ("female", "woman"), "M": ("male", "man")}),
    "mmse": Quantity(0, 30, "points"),
    "cdr": Rating((0, 0.5, 1, 2, 3)),
    "cdr_sb": Quantity(0, 18, "points"),
    "faq": Quantity(0, 30, "points"),
    "apoe": Choice(_GENOTYPES),
    "diagnosis": Choice(
        {
            "CN": ("NC", "NL", "HC", "control", "normal", "cognitively normal"),
            "MCI": ("EMCI", "LMCI"),
            "AD": ("Alzheimer", "Alzheimer's", "Alzheimer's disease"),
        }
    ),
    "other_dementia": Choice({"yes": ("y", "true", "1"), "no": ("n", "false", "0")}),
    **dict.fromkeys(GAPS, Quantity(-100_000, 100_000, "days")),
    **VOLUME_LIMITS,
    "qc": Choice({"pass": (), "fail": ()}),
}
