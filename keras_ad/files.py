"""Files that are whole or absent, and the hashes that say whether work is already done."""

import errno
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from keras_ad.errors import InputError

LOCK = ".lock"
_DRAFT = re.compile(r"\.draft-(\d{1,9})-.+")
_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.ESTALE, errno.ENOMEM)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a name to write to; the file takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A prefix, because writers choose their format by the ending.
    draft = path.with_name(f".draft-{os.getpid()}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Those of killed processes. A folder inside with a lock of its own is another command's."""
    for parent, folders, files in os.walk(folder):
        if LOCK in files and parent != str(folder):
            folders.clear()
            continue
        for draft in filter(None, map(_DRAFT.fullmatch, files)):
            if not psutil.pid_exists(int(draft[1])):
                Path(parent, draft[0]).unlink(missing_ok=True)


def is_machine_fault(error: BaseException | None) -> bool:
    """A full or failing disk must not be held against the file that was being read."""
    if error is None:
        return False
    return getattr(error, "errno", None) in _FAULTS or is_machine_fault(error.__cause__)


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--out {path}: {error.strerror}. Name a folder to write to.") from error


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other commands out. After bad input, a new folder goes again unless it holds work."""
    is_new = not folder.exists()
    make_folder(folder)
    try:
        held = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout as error:
        raise InputError(
            f"Another command is working in {folder}. Wait, or choose another --out."
        ) from error
    with held:
        remove_drafts(folder)
        try:
            yield
        except InputError:
            # Scans, crops, folds and trials all lie in folders of their own.
            if is_new and not any(path.is_file() for path in folder.glob("*/**/*")):
                shutil.rmtree(folder, ignore_errors=True)
            raise


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def require_format(file: Path, latest: int) -> None:
    """Refuse a record from a later version. Whether it is whole is for its reader to say."""
    try:
        is_later = (found := read_json(file)["format_version"]) > latest
    except (OSError, ValueError, TypeError, KeyError):
        return
    if is_later:
        raise InputError(
            f"{file} is from a later keras-ad: it has format {found}, and this one reads up to "
            f"{latest}. Upgrade keras-ad."
        )


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*parts: Any) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]
