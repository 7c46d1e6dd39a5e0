"""All the files of the sources, listed once. Each reader takes those that it recognises."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from keras_ad.cohorts.images import files_under, only_scans
from keras_ad.cohorts.tables import is_table, possible_headers
from keras_ad.errors import InputError


class Download:
    """Paths are text here, because a download may have a million of them."""

    def __init__(self, sources: tuple[Path, ...], *, aligned: bool, max_gap_days: int) -> None:
        if missing := [path for path in sources if not path.exists()]:
            raise InputError(
                *(f"{path}: no such file or folder. Check the path." for path in missing)
            )
        self.sources, self.aligned, self.max_gap_days = sources, aligned, max_gap_days
        self.taken: set[str] = set()
        self._files = dict.fromkeys(
            file
            for path in sources
            for file in (files_under(path) if path.is_dir() else [str(path)])
        )
        self._tables = [Path(file) for file in self._files if is_table(file)]
        self._headers = cache(possible_headers)

    def files(self, *endings: str) -> list[str]:
        """Those that nobody has taken yet. A folder of `.dcm` files shows only its first."""
        return [file for file in self._files if not endings or file.lower().endswith(endings)]

    def scans(self) -> list[str]:
        """The NIfTI, MGZ and Analyze files among them."""
        return only_scans(self._files)

    def tables_with(self, *columns: str) -> list[Path]:
        """The tables among them that have these columns, judged by their first rows alone."""
        return [
            table
            for table in self._tables
            if str(table) in self._files
            and any(header.issuperset(columns) for header in self._headers(table))
        ]

    def named_files(self) -> list[Path]:
        """Those among them that are sources themselves, rather than lying in a folder."""
        return [path for path in self.sources if str(path) in self._files]

    def take(self, files: Iterable[str | Path]) -> None:
        for file in map(str, files):
            self._files.pop(file, None)
            self.taken.add(file)

    def take_under(self, folder: str | Path) -> None:
        self.take([file for file in self._files if file.startswith(f"{folder}{os.sep}")])

    def unrecognised(self) -> list[Path]:
        """The sources from which nothing was taken."""
        return [
            path
            for path in self.sources
            if str(path) not in self.taken
            and not any(file.startswith(f"{path}{os.sep}") for file in self.taken)
        ]
