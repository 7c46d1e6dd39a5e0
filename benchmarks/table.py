"""The table of docs/performance.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BEGIN, END = "<!-- make bench: begin -->", "<!-- make bench: end -->"
HEADER = [
    "| Group | What | Input | Ours | Peer | Ratio | Target | Met |",
    "|---|---|---|---|---|--:|---|---|",
]


@dataclass(frozen=True)
class Cost:
    seconds: float
    gib: float | None = None
    """Peak resident memory, of all the processes together."""

    def __str__(self) -> str:
        time = f"{self.seconds:.3g} s" if self.seconds < 100 else f"{self.seconds:.0f} s"
        return f"{time}, {self.gib:.2f} GiB" if self.gib else time


@dataclass(frozen=True)
class Row:
    what: str
    input: str
    ours: str
    peer: str = ""
    ratio: float | None = None
    """The peer's time over ours."""
    target: str = ""
    met: bool | None = None

    def line(self, group: str) -> str:
        ratio = "" if self.ratio is None else f"{self.ratio:.2f}x"
        met = "" if self.met is None else "yes" if self.met else "**no**"
        cells = (group, self.what, self.input, self.ours, self.peer, ratio, self.target, met)
        return f"| {' | '.join(cells)} |"


def replace_rows(page: Path, group: str, rows: Sequence[Row], order: Sequence[str]) -> None:
    """Other groups keep their rows. Those of a group that is not in `order` go."""
    before, _, rest = page.read_text().partition(BEGIN)
    table, _, after = rest.partition(END)
    lines = [line for line in table.splitlines() if not line.startswith(f"| {group} |")]
    lines += [row.line(group) for row in rows]
    kept = [line for name in order for line in lines if line.startswith(f"| {name} |")]
    page.write_text("\n".join([before + BEGIN, "", *HEADER, *kept, "", END + after]))
