"""What `audit` returns, and prints."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

from keras_ad.evaluation.checks.findings import Check, Findings, NotChecked

LINE_WIDTH = 100


@dataclass(frozen=True)
class Audited:
    page: Path
    checks: list[Check]
    """As in `audit.json`, the worst first."""
    not_checked: list[NotChecked]
    notes: list[str]
    """That the data are synthetic, and how other software's files were understood."""
    failures: list[str]
    """A sentence for each job that failed. A failed check is a finding, and not among them."""

    def as_text(self) -> str:
        lines = [*self.notes]
        for check in self.checks:
            interval = f" ({check.interval_in_words})" * bool(check.interval)
            figure = f"{check.measure}: {check.figure_in_words}{interval}"
            lines.append(f"{check.verdict.upper()}  {check.question} {figure}")
            lines.append(_indented(check.sentence))
        lines += ["", "Not checked:"] * bool(self.not_checked)
        lines += [_indented(f"{each.question} {each.reason}") for each in self.not_checked]
        return "\n".join([*lines, "", Findings(self.checks, self.not_checked).tally()])


def _indented(text: str) -> str:
    lines = textwrap.wrap(text, LINE_WIDTH - 6, break_long_words=False, break_on_hyphens=False)
    return textwrap.indent("\n".join(lines), " " * 6)
