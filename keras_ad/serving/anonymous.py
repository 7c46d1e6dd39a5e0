"""A description fit to leave the machine that holds the data."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from keras_ad.runs.description import Description, Usual
from keras_ad.settings.people import People

RANGE_DIGITS = 2
LABEL_COLUMN = "label"


def anonymous(description: Description, people: int) -> Description:
    usual = {name: _widened(each) for name, each in description.usual.items()}
    labelling = _without_names(description.labelling, people)
    return description.model_copy(update={"usual": usual, "labelling": labelling})


def _widened(usual: Usual) -> Usual:
    """Each end of a range is one person's value."""
    lowest = Context(RANGE_DIGITS, ROUND_FLOOR).create_decimal(str(usual.lowest))
    highest = Context(RANGE_DIGITS, ROUND_CEILING).create_decimal(str(usual.highest))
    return usual.model_copy(update={"lowest": float(lowest), "highest": float(highest)})


def _without_names(labelling: People, people: int) -> People:
    """Groups that list a value for each person list IDs, whatever their column is called."""
    listed = sum(len(rule.values) for rule in labelling.class_conditions.values())
    if listed < people:
        return labelling
    groups = {name: [name] for name in labelling.classes}
    return labelling.model_copy(update={"label_from": LABEL_COLUMN, "groups": groups})
