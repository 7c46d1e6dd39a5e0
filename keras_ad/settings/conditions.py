"""A condition on a column, as a user writes it: `age >= 65`, or `phase = ADNI1, ADNI2`."""

import re
from dataclasses import dataclass
from typing import Self

_CONDITION = re.compile(r"\s*([^<>=!]*[^<>=!\s])\s*(<=|>=|==|!=|<|>|=)\s*([^<>=!\s].*?)\s*")


@dataclass(frozen=True)
class Condition:
    column: str
    sign: str
    values: tuple[str, ...]
    """One limit; or, for = and !=, any number of alternatives."""

    @classmethod
    def read(cls, text: str) -> Self:
        parts = _CONDITION.fullmatch(text)
        if not parts or re.search("[<>=]", parts[3]):
            raise ValueError(
                f"{text!r} is not one condition. Write a column, one of = != < <= > >=, and a "
                "value, such as 'age >= 65' or 'phase = ADNI1, ADNI2'"
            )
        values = tuple(value.strip(" '\"") for value in parts[3].split(","))
        condition = cls(parts[1], parts[2].replace("==", "="), values)
        if condition.is_a_limit and not re.fullmatch(r"-?\d+(\.\d+)?", parts[3]):
            raise ValueError(f"{text!r} needs one number after {parts[2]}, such as 65 or 0.5")
        return condition

    @property
    def is_a_limit(self) -> bool:
        return self.sign not in ("=", "!=")

    def __str__(self) -> str:
        return f"{self.column} {self.sign} {', '.join(self.values)}"
