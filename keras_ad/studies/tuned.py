"""What a search returns."""

from dataclasses import dataclass

from keras_ad.reports.tables import ResultTable
from keras_ad.settings.study import Settings


@dataclass(frozen=True)
class Tuned:
    best: Settings | None
    """With the people whom the search saw in `split.never_test`. None if every trial failed."""
    table: ResultTable | None
    command: str
    """That trains and tests with the best settings."""
    failures: list[str]
