"""Who takes part in a run, and in which class."""

from typing import Literal

from pydantic import Field

from keras_ad.settings.base import Section

Task = Literal["ad-vs-cn", "impaired-vs-cn", "three-class"]

# Each task's class for a diagnosis. People with a diagnosis that is not listed are left out.
CLASS_OF_DIAGNOSIS: dict[Task, dict[str, str]] = {
    "ad-vs-cn": {"CN": "CN", "AD": "AD"},
    "impaired-vs-cn": {"CN": "CN", "MCI": "impaired", "AD": "impaired"},
    "three-class": {"CN": "CN", "MCI": "MCI", "AD": "AD"},
}


class People(Section):
    task: Task = Field(
        default="ad-vs-cn",
        description="CDR 0 against 1 and above; 0 against 0.5 and above; or all three",
    )
    label_from: Literal["auto", "cdr", "diagnosis"] = Field(
        default="auto", description="auto: CDR, or the diagnosis in a cohort that has no CDR"
    )
    visits: Literal["latest", "all"] = Field(
        default="latest", description="Which scans of a person to use"
    )
    balance: bool = Field(
        default=False, description="Draw each cohort's classes down to its smallest"
    )
    per_class: int | None = Field(
        default=None, ge=1, description="Draw this many people for each class of each cohort"
    )
    max_gap_days: int = Field(
        default=180, ge=0, description="The most days between a scan and a value joined to it"
    )
    oasis1_min_age: float = Field(
        default=60, ge=0, description="OASIS-1's young controls would let age predict the label"
    )

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(CLASS_OF_DIAGNOSIS[self.task].values()))

    @property
    def draws_a_sample(self) -> bool:
        return self.balance or self.per_class is not None
