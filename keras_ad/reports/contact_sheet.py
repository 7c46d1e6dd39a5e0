"""The QC contact sheet: every scan's picture and verdict, on pages that open offline."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from keras_ad.files import write_text

SCANS_PER_PAGE = 100


@dataclass(frozen=True)
class Entry:
    scan: str
    problem: str | None
    preview: Path | None
    correlation: float | None

    def picture(self) -> str:
        return base64.b64encode(self.preview.read_bytes()).decode() if self.preview else ""


def write_contact_sheet(entries: Sequence[Entry], folder: Path, synthetic: bool = False) -> Path:
    """Failures first, then the worst fits. Returns the first page."""
    ordered = sorted(entries, key=lambda entry: (not entry.problem, entry.correlation or 0))
    starts = range(0, max(len(ordered), 1), SCANS_PER_PAGE)
    names = ["qc.html", *(f"qc-{number}.html" for number in range(2, len(starts) + 1))]
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    for name, start in zip(names, starts, strict=True):
        html = page.render(
            entries=ordered[start : start + SCANS_PER_PAGE],
            total=len(entries),
            failed=sum(bool(entry.problem) for entry in entries),
            pages=names,
            this_page=name,
            synthetic=synthetic,
        )
        write_text(folder / name, html)
    for earlier in folder.glob("qc-*.html"):
        if earlier.stem.removeprefix("qc-").isdigit() and earlier.name not in names:
            earlier.unlink()
    return folder / names[0]
