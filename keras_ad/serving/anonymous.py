"""A description fit to leave the machine that holds the data."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import pandas as pd

from keras_ad.cohorts.columns import PATHS
from keras_ad.runs.description import Description, Usual
from keras_ad.settings.people import People

RANGE_DIGITS = 2
LABEL_COLUMN = "label"
NAMING = ("subject", "scan", "image_id", "slice_of", *PATHS)


def anonymous(description: Description, people: int) -> Description:
    usual = {name: _widened(each) for name, each in description.usual.items()}
    labelling = _without_names(description, people)
    return description.model_copy(update={"usual": usual, "labelling": labelling})


def _widened(usual: Usual) -> Usual:
    """Each end of a range is one person's value."""
    lowest = Context(RANGE_DIGITS, ROUND_FLOOR).create_decimal(str(usual.lowest))
    highest = Context(RANGE_DIGITS, ROUND_CEILING).create_decimal(str(usual.highest))
    return usual.model_copy(update={"lowest": float(lowest), "highest": float(highest)})


def _without_names(description: Description, people: int) -> People:
    """Groups that list a value for each person list IDs, whatever their column is called."""
    labelling = description.labelling
    values = [value for rule in labelling.class_conditions.values() for value in rule.values]
    # People may be numbered, as classes often are.
    words = pd.DataFrame({"subject": [v for v in values if not v.isdigit()]}, dtype="str")
    names_someone = labelling.label_from.lower() in NAMING or description.has_seen(words).any()
    if len(values) < people and not names_someone:
        return labelling
    groups = {name: [name] for name in labelling.classes}
    return labelling.model_copy(update={"label_from": LABEL_COLUMN, "groups": groups})
