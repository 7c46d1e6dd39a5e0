"""Bad input is reported all at once, so one file's problem must not stop the reading of others."""

from collections.abc import Iterator
from contextlib import contextmanager

from keras_ad.errors import InputError


class Problems(list[str]):
    @contextmanager
    def caught(self) -> Iterator[None]:
        """An `InputError` ends the block, and its problems are added."""
        try:
            yield
        except InputError as error:
            self.extend(error.problems)

    def raise_any(self) -> None:
        if self:
            raise InputError(*self)
