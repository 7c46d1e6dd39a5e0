"""Tables and figures, as files for a paper and gathered on one page."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from keras_ad.files import atomic
from keras_ad.reports.pages import write_page
from keras_ad.reports.tables import ResultTable

DOTS_PER_INCH_IN_PRINT = 300
LETTERS_PER_INCH = 17
# Journals refuse matplotlib's default, Type 3 fonts.
TRUETYPE: Any = {"pdf.fonttype": 42}


@dataclass(frozen=True)
class ResultFigure:
    name: str
    """Of its files."""
    title: str
    figure: Figure
    note: str
    stamp: str = ""
    """What must go wherever the result goes: its scale, or that it leaks."""

    def as_text(self) -> str:
        return f"{self.title}: {self.name}.png\n{self.note} {self.stamp}".strip()

    def write(self, folder: Path) -> None:
        if self.stamp:
            lines = textwrap.fill(self.stamp, int(self.figure.get_figwidth() * LETTERS_PER_INCH))
            self.figure.supxlabel(lines, fontsize=7, color="dimgrey", parse_math=False)
        for ending in ("png", "pdf"):
            with atomic(folder / f"{self.name}.{ending}") as draft, rc_context(TRUETYPE):
                self.figure.savefig(draft, dpi=DOTS_PER_INCH_IN_PRINT)


Exhibit = ResultTable | ResultFigure


def written(exhibits: Iterable[Exhibit], folder: Path, stamp: str) -> list[dict[str, Any]]:
    """Write each one's files, and return what a page needs of it."""
    entries = []
    for exhibit in exhibits:
        replace(exhibit, stamp=stamp).write(folder)
        entry: dict[str, Any] = {"name": exhibit.name, "title": exhibit.title, "note": exhibit.note}
        if isinstance(exhibit, ResultTable):
            entries.append(entry | {"rows": exhibit.rows})
        else:
            entries.append(entry | {"inches": exhibit.figure.get_figwidth()})
    return entries


def write_gathered(
    page: Path,
    title: str,
    entries: Sequence[dict[str, Any]],
    warnings: Sequence[str],
    cohorts: Sequence[str],
    remarks: Sequence[str] = (),
) -> None:
    """The figures are read from their files beside the page."""
    files = {e["name"]: page.with_name(f"{e['name']}.png") for e in entries if "inches" in e}
    write_page(
        page,
        "exhibits.html",
        heading=title,
        entries=entries,
        pictures={name: file.read_bytes() for name, file in files.items() if file.exists()},
        warnings=warnings,
        remarks=remarks,
        cohorts=cohorts,
    )


def write_exhibits(
    page: Path,
    title: str,
    exhibits: Iterable[Exhibit],
    warnings: Sequence[str],
    cohorts: Sequence[str],
) -> None:
    entries = written(exhibits, page.parent, " ".join(warnings))
    write_gathered(page, title, entries, warnings, cohorts)
