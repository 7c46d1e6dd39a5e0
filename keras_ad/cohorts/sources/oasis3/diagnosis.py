"""The diagnosis at a visit, as `diagnosis` and `other_dementia`."""

import pandas as pd

DIAGNOSIS = ["diagnosis", "other_dementia"]
MCI_FLAGS = ("mciamem", "mciaplus", "mcinon1", "mcinon2")
# Form D1 has the first two up to its version 2. Each has a column that says if it is primary.
AD_FLAGS = {"probad": "probadif", "possad": "possadif", "alzdis": "alzdisif"}
NOT_PRIMARY = (2, 3)

NORMAL = r"cognitively normal|no dementia"
ALZHEIMERS = r"(?:ad dem|dat\b)(?!.*cannot be primary)"
UNCERTAIN = r"unc|incipient|0[.,]5|.*w/o dement"
ANY_DEMENTIA = r"dem|dlbd|prim"


def from_text(dx1: pd.Series) -> pd.DataFrame:
    """From the clinician's words. They have no MCI: an uncertain case has no diagnosis."""
    text = dx1.str.lower().str.replace(r"\s+", " ", regex=True)
    normal, ad = text.str.match(NORMAL), text.str.match(ALZHEIMERS)
    uncertain = text.str.match(UNCERTAIN)
    other = text.str.contains(ANY_DEMENTIA) & ~(normal | ad | uncertain)
    return _diagnosis({"CN": normal, "AD": ad}, other, assessed=normal | ad | uncertain | other)


def from_flags(flags: pd.DataFrame) -> pd.DataFrame:
    """From form D1. Dementia whose cause was left blank is neither AD nor another."""
    flags = flags.reindex(
        columns=["normcog", "demented", *MCI_FLAGS, *AD_FLAGS, *AD_FLAGS.values()]
    )
    demented = flags["demented"] == 1
    primary = [(flags[ad] == 1) & ~flags[role].isin(NOT_PRIMARY) for ad, role in AD_FLAGS.items()]
    ad = demented & pd.concat(primary, axis=1).any(axis=1)
    other = demented & ~ad & flags[list(AD_FLAGS)].notna().any(axis=1)
    normal = ~demented & (flags["normcog"] == 1)
    mci = ~demented & ~normal & flags[list(MCI_FLAGS)].eq(1).any(axis=1)
    classes = {"CN": normal, "MCI": mci, "AD": ad}
    return _diagnosis(classes, other, assessed=normal | mci | ad | other)


def _diagnosis(
    classes: dict[str, pd.Series], other: pd.Series, assessed: pd.Series
) -> pd.DataFrame:
    diagnosis = pd.Series(index=other.index, dtype="str")
    for name, applies in classes.items():
        diagnosis = diagnosis.mask(applies, name)
    other_dementia = other.map({True: "yes", False: "no"}).astype("str").where(assessed)
    return pd.DataFrame({"diagnosis": diagnosis, "other_dementia": other_dementia})
