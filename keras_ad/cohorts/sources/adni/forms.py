"""The tables of ADNI's clinics."""

from keras_ad.cohorts.columns import KINDS
from keras_ad.cohorts.sources.ida.codes import Code
from keras_ad.cohorts.sources.ida.forms import EDUCATION, SEX, Form
from keras_ad.cohorts.tables.dates import Date

_STAGE = Code(
    {
        "CN": ("1", "CN", "NL", "MCI to NL", "Dementia to NL"),
        "MCI": ("2", "MCI", "NL to MCI", "Dementia to MCI"),
        "Dementia": ("3", "Dementia", "AD", "NL to Dementia", "MCI to Dementia"),
        "unclear": ("10",),
    }
)
# 1 to 3 are stable, 4 to 6 converted and 7 to 9 reverted.
_CHANGE = Code({"CN": ("1", "7", "9"), "MCI": ("2", "4", "8"), "Dementia": ("3", "5", "6")})
_CAUSE = Code(
    {
        "AD": ("1", "Dementia due to Alzheimer's Disease"),
        "other": ("2", "Dementia due to other etiology"),
    }
)
_FLAG = Code({"yes": ("1", "Yes"), "no": ("0", "No")})

DXSUM = Form(
    "DXSUM",
    ("dxchange", "dxcurren", "diagnosis viscode", "diagnosis viscode2", "diagnosis examdate"),
    {
        "diagnosis": _STAGE,
        "dxcurren": _STAGE,
        "dxchange": _CHANGE,
        "dxddue": _CAUSE,
        "dxad": _FLAG,
        "dxothdem": _FLAG,
    },
)
FAQ = Form("FAQ", ("faqtotal",), {"faqtotal": KINDS["faq"]})
ADNIMERGE = Form(
    "ADNIMERGE",
    ("examdate_bl", "dx_bl"),
    {
        "examdate_bl": Date(),
        "age": KINDS["age"],
        "ptgender": SEX,
        "pteducat": EDUCATION,
        "apoe4": Code({count: (count,) for count in "012"}),
        "mmse": KINDS["mmse"],
        "cdrsb": KINDS["cdr_sb"],
        "faq": KINDS["faq"],
        "dx": _STAGE,
    },
)
