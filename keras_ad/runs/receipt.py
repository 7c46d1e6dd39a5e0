"""What a finished command returned, so that the same call is answered without reading a scan."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

import pandas as pd
from pydantic import BaseModel, TypeAdapter, ValidationError

from keras_ad.cohorts.columns import PATHS
from keras_ad.files import fingerprint, write_text
from keras_ad.imaging.scans import files_behind
from keras_ad.progress import say

Result = TypeVar("Result")


class _Record(BaseModel):
    asked: str
    outputs: list[str]
    stamps: str
    result: Any


class Receipt(Generic[Result]):
    """It holds while the call, the code, and each file that was read or written are unchanged.

    Make it before the work, so that an input that changes meanwhile voids it.
    """

    def __init__(
        self, folder: Path, kind: type[Result], arguments: Sequence[Any], inputs: Iterable[Path]
    ) -> None:
        self._folder, self._kind = folder, TypeAdapter(kind)
        self._file = folder / f".{kind.__name__.lower()}"
        place = folder, folder.resolve()
        self._asked = fingerprint(_code(), place, [*map(_plain, arguments)], _stamps(inputs))

    def result(self) -> Result | None:
        try:
            record = _Record.model_validate_json(self._file.read_bytes())
        except (OSError, ValidationError):
            return None
        outputs = (self._folder / name for name in record.outputs)
        if record.asked != self._asked or record.stamps != _stamps(outputs):
            return None
        say(f"{self._folder} holds this result already.")
        return self._kind.validate_python(record.result)

    def keep(self, result: Result, patterns: Iterable[str], *elsewhere: Path) -> None:
        """`patterns` find the command's outputs in its folder."""
        found = (file for each in patterns for file in self._folder.glob(each) if file.is_file())
        outputs = [file.relative_to(self._folder) for file in found]
        outputs += map(Path.resolve, elsewhere)
        record = _Record(
            asked=self._asked,
            outputs=list(map(str, outputs)),
            stamps=_stamps(self._folder / file for file in outputs),
            result=self._kind.dump_python(result, mode="json"),
        )
        # Without a receipt the next call is only slower. A name that is not UTF-8 is a ValueError.
        with suppress(OSError, ValueError):
            write_text(self._file, record.model_dump_json())


def images_of(rows: pd.DataFrame, *others: Path | None) -> list[Path]:
    """Every file behind the paths in a manifest's rows, and behind some other scans."""
    paths = rows[rows.columns.intersection(PATHS)].to_numpy().ravel()
    return files_behind(map(Path, [*paths[pd.notna(paths)], *filter(None, others)]))


def _plain(argument: Any) -> Any:
    if isinstance(argument, pd.DataFrame):
        return argument.to_dict("split")
    return argument.model_dump(mode="json") if isinstance(argument, BaseModel) else argument


def _stamps(files: Iterable[Path]) -> str:
    return fingerprint([(file, _stamp(file)) for file in files])


def _stamp(file: Path) -> tuple[int, ...] | None:
    """A program can set the time of modification back, but not the time of change."""
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@cache
def _code() -> str:
    """The version alone stays the same in a checkout that is being edited."""
    files = Path(__file__).parents[1].rglob("*.*")
    return _stamps(sorted(file for file in files if file.suffix != ".pyc"))
