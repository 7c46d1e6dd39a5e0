"""All the files of the sources, listed once. Each reader takes those that it recognises."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from keras_ad.cohorts.disk.images import only_scans
from keras_ad.cohorts.disk.listing import list_files
from keras_ad.cohorts.tables.table import is_table, possible_headers
from keras_ad.errors import InputError


class Download:
    """Paths are text here, because a download may have a million of them.

    Archives are unpacked into `unpack_to`, and readers see only their files. In `sources`, an
    archive that was named gives way to the folders that came out of it.
    """

    def __init__(
        self, sources: tuple[Path, ...], *, aligned: bool, max_gap_days: int, unpack_to: Path
    ) -> None:
        if missing := [path for path in sources if not path.exists()]:
            raise InputError(
                *(f"{path}: no such file or folder. Check the path." for path in missing)
            )
        self.aligned, self.max_gap_days, self.unpack_to = aligned, max_gap_days, unpack_to
        listing = list_files(sources, unpack_to)
        tops = {part.archive: part.top_folders() for part in listing.unpacked}
        self.sources = tuple(dict.fromkeys(top for at in sources for top in tops.get(at, [at])))
        self.taken: set[str] = set()
        self._by_source = listing.files
        self._files = dict.fromkeys(file for files in listing.files.values() for file in files)
        self._tables = [Path(file) for file in self._files if is_table(file)]
        self.headers = cache(possible_headers)

    def files(self, *endings: str) -> list[str]:
        """Those that nobody has taken yet. A folder of DICOM files shows only its first."""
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
            and any(header.issuperset(columns) for header in self.headers(table))
        ]

    def named_files(self) -> list[Path]:
        """Those among them that are sources themselves, rather than lying in a folder."""
        return [path for path in self.sources if str(path) in self._files]

    def unclaimed(self) -> list[str]:
        """Those in the sources from which nothing was taken, or only tables."""
        claimed = {
            file
            for files in self._by_source.values()
            if not all(map(is_table, self.taken.intersection(files)))
            for file in files
        }
        return [file for file in self._files if file not in claimed]

    def take(self, files: Iterable[str | Path]) -> None:
        for file in map(str, files):
            self._files.pop(file, None)
            self.taken.add(file)

    def unrecognised(self) -> list[Path]:
        """The sources from which nothing was taken."""
        return [path for path, files in self._by_source.items() if self.taken.isdisjoint(files)]
