"""What every command prints last, and its exit status."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from keras_ad.errors import InputError

if TYPE_CHECKING:
    from keras_ad.reports.exhibits import Exhibit

SOME_FAILED, BAD_INPUT = 1, 2


def run_app(app: typer.Typer) -> None:
    try:
        app()
    except InputError as error:
        typer.echo(error, err=True)
        sys.exit(BAD_INPUT)
    except OSError as error:
        typer.echo(f"{error}. Mend that and run again: finished work is kept.", err=True)
        sys.exit(BAD_INPUT)


def show_exhibits(exhibits: Iterable["Exhibit"], page: Path) -> None:
    typer.echo("\n\n".join([*(exhibit.as_text() for exhibit in exhibits), f"Report: {page}"]))


def end(failures: list[str]) -> None:
    for failure in failures:
        typer.echo(failure, err=True)
    raise typer.Exit(SOME_FAILED if failures else 0)
