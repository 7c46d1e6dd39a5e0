"""The QC contact sheet: every scan's picture and verdict, on pages that open offline."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from keras_ad.reports.pages import write_page

SCANS_PER_PAGE = 100


@dataclass(frozen=True)
class Entry:
    scan: str
    problem: str | None
    preview: Path | None
    correlation: float | None
    passed_despite: str | None = None
    """The problem that the user has overruled."""


def write_contact_sheet(entries: Sequence[Entry], folder: Path, synthetic: bool = False) -> Path:
    """Failures first, then the worst fits. Returns the first page."""
    ordered = sorted(entries, key=lambda entry: (not entry.problem, entry.correlation or 0))
    starts = range(0, max(len(ordered), 1), SCANS_PER_PAGE)
    names = ["qc.html", *(f"qc-{number}.html" for number in range(2, len(starts) + 1))]
    for name, start in zip(names, starts, strict=True):
        write_page(
            folder / name,
            "contact_sheet.html",
            entries=ordered[start : start + SCANS_PER_PAGE],
            total=len(entries),
            failed=sum(bool(entry.problem) for entry in entries),
            pages=names,
            this_page=name,
            synthetic=synthetic,
        )
    for earlier in folder.glob("qc-*.html"):
        if earlier.stem.removeprefix("qc-").isdigit() and earlier.name not in names:
            earlier.unlink()
    return folder / names[0]
