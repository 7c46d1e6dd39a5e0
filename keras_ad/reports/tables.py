"""A table of results, as text, Markdown, CSV and LaTeX. Names in it stay text in each."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from keras_ad.cohorts.tables.table import write_table
from keras_ad.files import write_text

Published = Mapping[str, Mapping[str, str]]

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "[": "{[}"}
)


@dataclass(frozen=True)
class ResultTable:
    name: str
    """Of its files."""
    title: str
    rows: list[dict[str, str]]
    note: str
    stamp: str = ""
    """What must go wherever the result goes: its scale, or that it leaks."""

    @classmethod
    def of_published(cls, name: str, title: str, key: str, rows: Published, note: str) -> Self:
        """A paper's own table. `key` heads the column that names its rows."""
        return cls(name, title, [{key: row} for row in rows], note).beside(rows)

    def beside(self, published: Published, note: str = "") -> Self:
        """With a paper's columns. Its rows are found by our first cell, or our first two."""
        titles = dict.fromkeys(title for cells in published.values() for title in cells)
        rows = []
        for row in self.rows:
            own = list(row.values())
            cells = published.get(own[0]) or published.get(", ".join(own[:2]), {})
            rows.append(row | {f"Paper: {title}": cells.get(title, "") for title in titles})
        return replace(self, rows=rows, note=f"{self.note} {note}".strip())

    @property
    def caption(self) -> str:
        return f"{self.note} {self.stamp}".strip()

    def as_text(self) -> str:
        return f"{self.title}\n{pd.DataFrame(self.rows).to_string(index=False)}\n{self.caption}"

    def as_markdown(self) -> str:
        header, *body = (f"| {line} |" for line in self._lines(" | ", markdown_text))
        rule = "|---" * len(self.rows[0]) + "|"
        title, note = markdown_text(self.title), markdown_text(self.caption)
        return "\n".join([f"**{title}**", "", header, rule, *body, "", note, ""])

    def as_latex(self) -> str:
        """Needs the package booktabs."""
        header, *body = (rf"{line} \\" for line in self._lines(" & ", _latex))
        return "\n".join(
            [
                r"\begin{table}",
                rf"\caption{{{_latex(self.title)}. {_latex(self.caption)}}}",
                rf"\begin{{tabular}}{{{'l' * len(self.rows[0])}}}",
                *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
                r"\end{tabular}",
                r"\end{table}",
                "",
            ]
        )

    def write(self, folder: Path) -> None:
        cells = pd.DataFrame(self.rows)
        write_table(
            cells.assign(Note=self.stamp) if self.stamp else cells, folder / f"{self.name}.csv"
        )
        write_text(folder / f"{self.name}.md", self.as_markdown())
        write_text(folder / f"{self.name}.tex", self.as_latex())

    def _lines(self, separator: str, escaped: Callable[[str], str]) -> list[str]:
        lines: list[Iterable[str]] = [self.rows[0], *(row.values() for row in self.rows)]
        return [separator.join(map(escaped, line)) for line in lines]


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_<>\[\]|$&~])", r"\\\1", text)


def _latex(text: str) -> str:
    return text.translate(_LATEX)
