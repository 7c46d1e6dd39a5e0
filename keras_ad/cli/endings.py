"""What every command prints last, and its exit status."""

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from keras_ad.collector import collect_less_often
from keras_ad.errors import ClusterError, InputError, JobsFailed

if TYPE_CHECKING:
    from keras_ad.reports.exhibits import Exhibit

SOME_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def run_app(app: typer.Typer) -> None:
    collect_less_often()
    try:
        with _calm_at_ctrl_c():
            app()
    except InputError as error:
        _exit(SOME_FAILED if isinstance(error, JobsFailed) else BAD_INPUT, str(error))
    except ClusterError as error:
        _exit(BAD_INPUT, f"{error} Finished work is kept.")
    except OSError as error:
        _exit(BAD_INPUT, f"{error}. Mend that and run again: finished work is kept.")


def show_exhibits(exhibits: Iterable["Exhibit"], page: Path) -> None:
    typer.echo("\n\n".join([*(exhibit.as_text() for exhibit in exhibits), f"Report: {page}"]))


def end(failures: list[str]) -> None:
    for failure in failures:
        typer.echo(failure, err=True)
    raise typer.Exit(SOME_FAILED if failures else 0)


@contextmanager
def _calm_at_ctrl_c() -> Iterator[None]:
    """A library may turn the interrupt into any error. A second Ctrl-C does not wait to tidy up."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException as error:
        was_pressed = signal.getsignal(signal.SIGINT) == signal.SIG_DFL
        # For `serve` and `dashboard`, it is the way to end well.
        if was_pressed and not (isinstance(error, SystemExit) and not error.code):
            _exit(
                INTERRUPTED, "Stopped. Run the same command again to go on: finished work is kept."
            )
        raise
    finally:
        if signal.getsignal(signal.SIGINT) is interrupt:
            signal.signal(signal.SIGINT, before)


def _exit(status: int, message: str) -> NoReturn:
    typer.echo(message, err=True)
    sys.exit(status)
