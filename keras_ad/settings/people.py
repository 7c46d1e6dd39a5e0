"""Who takes part in a run, and in which class."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from keras_ad.settings.base import Section, in_words
from keras_ad.settings.conditions import Condition

Task = Literal["ad-vs-cn", "impaired-vs-cn", "three-class"]
RATINGS = ("auto", "cdr", "diagnosis")

# Each task's class for a diagnosis. People with a diagnosis that is not listed are left out.
CLASS_OF_DIAGNOSIS: dict[Task, dict[str, str]] = {
    "ad-vs-cn": {"CN": "CN", "AD": "AD"},
    "impaired-vs-cn": {"CN": "CN", "MCI": "impaired", "AD": "impaired"},
    "three-class": {"CN": "CN", "MCI": "MCI", "AD": "AD"},
}


class People(Section):
    task: Task = "ad-vs-cn"
    """CDR 0 against 1 and above; 0 against 0.5 and above; or all three."""
    label_from: str = "auto"
    """Any column. `auto` is CDR, or the diagnosis in a cohort that has no CDR."""
    groups: dict[str, list[str | float] | str] | None = Field(default=None, min_length=2)
    """In place of the task: each class with its values in `label_from`, or a limit like "< 24"."""
    where: tuple[str, ...] = ()
    """Conditions that a scan must meet."""
    visits: Literal["first", "latest", "all"] = "latest"
    with_image: bool = False
    """Keep only people with a usable image even where MRI is no input, to have the same folds."""
    balance: bool = False
    """Draw each cohort's classes down to its smallest."""
    per_class: int | None = Field(default=None, ge=1)
    """Draw this many people for each class of each cohort."""
    match: Annotated[tuple[Literal["age", "sex"], ...], BeforeValidator(in_words)] = ()
    """Draw people in sets, one from each class, who are alike in these."""
    match_years: float = Field(default=3, ge=0)
    max_gap_days: int = Field(default=180, ge=0)
    """The most days between a scan and a value joined to it."""
    oasis1_min_age: float = Field(default=60, ge=0)
    """OASIS-1's young controls would let age predict the label."""
    pool_oasis: bool = False
    """Allow several OASIS releases, although they share people under different IDs."""
    blank_impossible: bool = False
    """Blank and list impossible values, which are otherwise an error."""

    @property
    def has_own_classes(self) -> bool:
        return self.groups is not None or self.label_from not in RATINGS

    @property
    def classes(self) -> tuple[str, ...]:
        """The last one counts as positive."""
        if self.has_own_classes:
            return tuple(self.groups or ())
        return tuple(dict.fromkeys(CLASS_OF_DIAGNOSIS[self.task].values()))

    @property
    def question(self) -> str:
        return f"the label {self.label_from}" if self.has_own_classes else self.task

    @property
    def conditions(self) -> list[Condition]:
        return [Condition.read(text) for text in self.where]

    @property
    def class_conditions(self) -> dict[str, Condition]:
        return {
            name: Condition.read(f"{self.label_from} {'' if rule[:1] in '<>=!' else '='}{rule}")
            if isinstance(rule, str)
            else Condition(self.label_from, "=", tuple(map(_as_text, rule)))
            for name, rule in (self.groups or {}).items()
        }

    @property
    def draws_a_sample(self) -> bool:
        return self.balance or self.per_class is not None or bool(self.match)

    def without_sampling(self) -> Self:
        return self.model_copy(update={"balance": False, "per_class": None, "match": ()})

    @field_validator("where", mode="before")
    @classmethod
    def _one_or_several(cls, where: object) -> object:
        return [where] if isinstance(where, str) else where

    @field_validator("label_from")
    @classmethod
    def _in_any_case(cls, column: str) -> str:
        return column.lower() if column.lower() in RATINGS else column

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if self.groups and self.label_from == "auto":
            raise ValueError("groups needs its column in label_from")
        _ = self.conditions, self.class_conditions
        return self


def _as_text(value: str | float) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else value
