"""What a reader hands back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from keras_ad.cohorts.manifest import no_exclusions


@dataclass(frozen=True)
class Found:
    """What the sources hold of one kind.

    `rows` have the manifest's columns, among them `subject`, `cohort` and `scan`, and perhaps
    `FAULTS`. They are indexed by their place in the source, for use in messages. A visit whose
    image is not there keeps its row. `images` still have to be matched to rows, by ID.
    """

    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    images: tuple[str, ...] = ()
    excluded: pd.DataFrame = field(default_factory=no_exclusions)
    notes: tuple[str, ...] = ()
    """Sentences for the user: what was read, and which table is missing."""

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        tables = [part.rows for part in parts if not part.rows.empty]
        return cls(
            pd.concat(tables) if tables else pd.DataFrame(),
            tuple(image for part in parts for image in part.images),
            pd.concat([no_exclusions(), *(part.excluded for part in parts)], ignore_index=True),
            tuple(note for part in parts for note in part.notes),
        )
