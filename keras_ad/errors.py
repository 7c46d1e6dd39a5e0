"""The errors that a user sees."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Self

MOST_PROBLEMS_SHOWN = 50
MOST_ROWS_SHOWN = 200
_ROW = re.compile(r", row (\d+)")


class InputError(ValueError):
    """Bad input. Each problem is a sentence that names the file, the place and the remedy."""

    def __init__(self, *problems: str, advice: str = "") -> None:
        super().__init__(*problems)
        self.advice = advice
        self.problems = tuple(line for problem in problems for line in problem.split("\n"))

    def after(self, *problems: str) -> Self:
        """The same error and advice, below problems that may have led to it."""
        return type(self)(*problems, *self.problems, advice=self.advice)

    def __str__(self) -> str:
        lines = list(self.problems)
        if len(lines) > MOST_PROBLEMS_SHOWN:
            lines = _without_repeats(lines)
        if (more := len(lines) - MOST_PROBLEMS_SHOWN) > 0:
            lines[MOST_PROBLEMS_SHOWN:] = [f"... and {more} more problems."]
        return "\n".join([*lines, self.advice]).rstrip()


class JobsFailed(InputError):
    """Some jobs failed, and the work of the others is written."""


class ClusterError(OSError):
    """The cluster is unfit for the work. No `InputError`, for which a new folder is removed."""


def _without_repeats(problems: Iterable[str]) -> list[str]:
    """One mistake in hundreds of rows must not push the others out of sight."""
    alike = defaultdict(list)
    for problem in problems:
        alike[_ROW.sub("", problem, count=1)].append(problem)
    lines = []
    for first, *others in alike.values():
        rows = [row[1] for row in map(_ROW.search, others) if row]
        listed = ", ".join(rows[:MOST_ROWS_SHOWN]) + ", ..." * (len(rows) > MOST_ROWS_SHOWN)
        lines.append(f"{first} The same in {len(rows) + 1} rows: also {listed}." if rows else first)
    return lines
