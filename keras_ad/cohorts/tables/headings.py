"""Finding a column however its heading is spelled: `Subject ID`, `subject_id`, R's `Subject.ID`."""

import re
from collections.abc import Iterable, Iterator, Set

from keras_ad.cohorts.tables.cells import letters_and_digits
from keras_ad.cohorts.tables.formulas import unguarded

# What pandas and R call the column of row numbers when they save a table for the second time.
NO_NAME = re.compile(r"Unnamed: \d+|\.\.\.\d+")


def column_name(heading: str) -> str:
    """In lower case, with underscores between the words. Empty for a column without a name."""
    text = unguarded(heading)
    return "" if NO_NAME.fullmatch(text) else re.sub(r"[\s_.-]+", "_", text.lower())


def respelled(present: Iterable[str], wanted: Iterable[str]) -> dict[str, str]:
    """For each name present, a wanted one that differs only in punctuation, or else itself."""
    names = dict.fromkeys(present)
    absent = {letters_and_digits(name): name for name in wanted if name not in names}
    return {name: absent.pop(letters_and_digits(name), name) for name in names}


class Header(Set[str]):
    """The names in a row. It contains every name that `respelled` would find there."""

    def __init__(self, headings: Iterable[str]) -> None:
        self._names = {letters_and_digits(heading): heading for heading in headings}

    def __contains__(self, name: object) -> bool:
        return letters_and_digits(str(name)) in self._names

    def __iter__(self) -> Iterator[str]:
        return map(column_name, self._names.values())

    def __len__(self) -> int:
        return len(self._names)

    def issuperset(self, names: Iterable[str]) -> bool:
        return all(name in self for name in names)
