"""What `predict` returns, and prints."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import PlainSerializer, PlainValidator

from keras_ad.reports.tables import ResultTable

MOST_ROWS_PRINTED = 10
MOST_NAMES_PRINTED = 10


def _from_columns(columns: dict[str, list[Any]]) -> pd.DataFrame:
    return pd.DataFrame(columns).astype({"reason": "str"})


# As a receipt stores it.
Answers = Annotated[
    pd.DataFrame,
    PlainValidator(_from_columns),
    PlainSerializer(lambda table: table.to_dict("list")),
]


@dataclass(frozen=True)
class Validation:
    page: Path
    scores: ResultTable | None
    """None if too few people are left."""
    trained_on: list[str]
    """The people who are left out because the model has seen them."""

    def as_text(self) -> str:
        lines = [
            "",
            self.scores.as_text() if self.scores else "No scores: a class has nobody left.",
        ]
        if names := self.trained_on:
            shown = ", ".join(names[:MOST_NAMES_PRINTED]) + ", ..." * (
                len(names) > MOST_NAMES_PRINTED
            )
            lines.append(f"Left out, as the model was trained on them: {len(names)} ({shown}).")
        return "\n".join([*lines, f"Validation: {self.page}", ""])


@dataclass(frozen=True)
class Predicted:
    file: Path
    table: Answers
    """What the file holds."""
    warnings: list[str]
    validation: Validation | None
    """If the manifest has labels."""

    @property
    def failures(self) -> list[str]:
        refused = self.table.dropna(subset="reason")
        return (refused["scan"] + ": " + refused["reason"]).tolist()

    def as_text(self) -> str:
        scored = self.table[self.table["reason"].isna()]
        shown = scored[:MOST_ROWS_PRINTED].set_index("scan")
        lines = [shown.filter(regex="^p_").round(3).to_string(index_names=False)] * (len(shown) > 0)
        lines += [f"{scan}: {notes}" for scan, notes in shown["notes"].items() if notes]
        lines += [self.validation.as_text()] if self.validation else []
        counted = f"{len(scored)} of {len(self.table)} scans have probabilities: {self.file}"
        return "\n".join([*lines, *self.warnings, counted])
