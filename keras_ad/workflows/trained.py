"""What `train`, `run` and `demo` return."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Trained:
    report: Path
    metrics: dict[str, Any] | None
    """The content of `metrics.json`, or None if the run is unfinished."""
    failures: list[str]
    """A sentence for each scan or fold that failed."""
    summary: str = ""
    """The scores, as the command prints them."""
