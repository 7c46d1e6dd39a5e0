"""A case as it is stored, and as the API gives it."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from keras_ad.runs.description import Norm

Stage = Literal["waiting", "preparing", "predicting", "explaining", "done", "failed"]
UNDECIDED = "undecided"


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, extra="ignore")


class Probability(Record):
    mean: FiniteFloat
    """Over the folds and, for a 2D network, the slices."""
    sd: FiniteFloat | None = None
    """Over the folds; null if there is one."""
    by_fold: dict[int, FiniteFloat]


class Answer(Record):
    likeliest: str
    probabilities: dict[str, Probability]
    """By class."""
    threshold: float
    """The one in force when the answer was made."""
    flagged: bool
    """Whether the classes after the first together reach the threshold."""


class Volume(Record):
    name: str
    label: str
    mm3: float
    controls: Norm | None
    """Null unless the same method measured them."""
    z: float | None
    """Standard deviations from the controls' mean."""


class Volumes(Record):
    note: str
    """What measured them, and whom they are compared with or why with nobody."""
    rows: list[Volume]


class HeatMap(Record):
    title: str
    caption: str
    slices: list[str]
    """A label for each slice, from bottom to top. Slice N is in scan-N.png and heat-N.png."""
    strongest: int
    """The slice to look at first, counting from 0."""
    left_is_left: bool
    """Whether the person's left is known to be on the left of the pictures."""
    colours: list[str]
    """The scale, from low to high."""
    ticks: list[str]
    """The values at the scale's start, middle and end."""


class Decision(Record):
    decision: str
    """One of the model's classes, or `undecided`."""
    note: Annotated[str, Field(max_length=4000)] = ""
    reviewer: Annotated[str, Field(max_length=200)] = ""


class Review(Decision):
    reviewed: datetime


class Summary(Record):
    id: str
    subject: str
    created: datetime
    stage: Stage = "waiting"
    """waiting, preparing, predicting, explaining (the answer is there by now), done or failed."""
    ahead: int | None = None
    """While it waits, how many cases come first."""
    answer: Answer | None = None
    review: Review | None = None


class Case(Summary):
    model: str
    """The fingerprint of the model that answers it."""
    warnings: list[str]
    """About that model."""
    scan: str | None
    """The scan's place within the upload; `.` for DICOM files."""
    values: dict[str, str]
    reason: str | None = None
    """Why it has no answer."""
    notes: list[str] = []
    """About this scan and its values."""
    has_qc_picture: bool = False
    """If so, it is qc.jpg."""
    volumes: Volumes | None = None
    heat_map: HeatMap | None = None
    no_heat_map: str | None = None
    """Why a case with an answer has none."""
