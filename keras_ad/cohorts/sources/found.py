"""What a reader hands back."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from keras_ad.cohorts.manifest import no_exclusions


@dataclass(frozen=True)
class Found:
    """The content of one source.

    `rows` have the manifest's columns, among them `subject`, `cohort` and `scan`, and are indexed
    by their place in the source. `images` still have to be matched to rows, by ID.
    """

    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    tables: tuple[Path, ...] = ()
    images: tuple[Path, ...] = ()
    excluded: pd.DataFrame = field(default_factory=no_exclusions)


@dataclass(frozen=True)
class Request:
    """What the user asked for, as far as it bears on how a source is read."""

    sources: tuple[Path, ...]
    aligned: bool
