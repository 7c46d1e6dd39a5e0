"""Progress and notices, on stderr."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bars

SECONDS_BETWEEN_LOG_LINES = 20

# Users' paths and IDs pass through here, so nothing in them is read as markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


class Progress:
    """A bar with the time left in a terminal; a line now and then in a log."""

    def __init__(self, title: str, total: int, unit: str) -> None:
        self.title, self.total, self.unit = title, total, unit
        self.done = 0
        self._started = self._logged = time.monotonic()
        self._steps: list[tuple[float, int]] = []
        self._bars = Bars(
            TextColumn(title, markup=False),
            BarColumn(),
            TextColumn("{task.description}"),
            console=console,
            disable=not console.is_terminal,
        )
        self._bar = self._bars.add_task(f"0/{total} {unit}", total=total)

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if console.is_terminal:
            self._bars.stop()

    def advance(self) -> None:
        self.update(self.done + 1, self.total)

    def update(self, done: int, total: int) -> None:
        if (done, total) == (self.done, self.total):
            return
        self.done, self.total = done, total
        now = time.monotonic()
        self._steps.append((now, done))
        status = f"{done}/{total} {self.unit}"
        if done >= total:
            status += f" in {duration(now - self._started)}"
        elif pace := self._pace():
            status += f", about {duration(pace * (total - done))} left"
        self._bars.update(self._bar, completed=done, total=total, description=status)
        line_is_due = done >= total or now - self._logged > SECONDS_BETWEEN_LOG_LINES
        if line_is_due and not console.is_terminal:
            self._logged = now
            say(f"{self.title}: {status}")

    def _pace(self) -> float | None:
        """Seconds a unit, without the first quarter of the steps, which pay for starting up."""
        (then, done_then), (now, done) = self._steps[len(self._steps) // 4], self._steps[-1]
        return (
            (now - then) / (done - done_then) if len(self._steps) > 3 and done > done_then else None
        )
