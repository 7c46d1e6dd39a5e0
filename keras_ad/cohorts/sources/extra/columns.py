"""The manifest's columns under the plain spellings that other tables have for them."""

import re

from keras_ad.cohorts.columns import COLUMNS
from keras_ad.cohorts.tables.cells import letters_and_digits
from keras_ad.cohorts.tables.table import Table

_VOLUME = "(vol|volume)"
_SIDES = {"left": "(left|lh|l)", "right": "(right|rh|r)"}
# A "lateral ventricle" is left out, as it usually lacks the inferior horn.
_PAIRED = {
    "hippocampus": "(hippocampus|hippocampal|hippo|hipp)",
    "amygdala": "(amygdala|amyg)",
    "ventricle": "(ventricle|ventricular)",
    "entorhinal": "entorhinal(cortex)?",
}
_STRUCTURES = {
    "icv": "icv|e?tiv|(estimated)?(total)?intracranial",
    "whole_brain": f"wholebrain|totalbrain|brain{_VOLUME}",
    # GM and WM alone are also scores of general and working memory.
    "gray_matter": f"(total)?gr[ae]ymatter|(totalgr[ae]y|gm){_VOLUME}",
    "white_matter": f"(total)?whitematter|wm{_VOLUME}",
    "csf": "(total)?csf",
    **{
        f"{name}_{side}": f"{on_side}{structure}|{structure}{_VOLUME}?{on_side}"
        for name, structure in _PAIRED.items()
        for side, on_side in _SIDES.items()
    },
}
SPELLINGS = {
    "sex": "gender",
    "mmse": "mmscore|mmse(score|total)",
    "cdr": "cdr?global|globalcdr",
    "cdr_sb": "cdr(sum|sob|sumofboxes)",
    "faq": "faq(score|total)",
    "apoe": "apoegenotype",
    "day": "days",
    **{name: f"{_VOLUME}?({words}){_VOLUME}?(mm3|mm³)?" for name, words in _STRUCTURES.items()},
}


def with_our_names(table: Table) -> Table:
    """Of two columns that could be one of ours, the one with our own name is, or else the first."""
    table, new = table.named(COLUMNS), {}
    others = {name: letters_and_digits(name) for name in table.headings if name not in COLUMNS}
    for ours, spelling in SPELLINGS.items():
        fitting = [name for name, plain in others.items() if re.fullmatch(spelling, plain)]
        if fitting and ours not in table.headings:
            new[fitting[0]] = ours
    return table.renamed(new)
