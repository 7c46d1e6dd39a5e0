"""What every group of settings shares."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A group of settings that cannot change and refuses names it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def in_words(names: object) -> object:
    """A list may be written as "age,sex"."""
    return names.lower().replace(",", " ").split() if isinstance(names, str) else names
