"""A folder of cases: their records in SQLite, and a subfolder of files for each."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
from pydantic_core import to_json

from keras_ad.errors import InputError
from keras_ad.files import LOCK
from keras_ad.serving.app.folder import CaseFolder
from keras_ad.serving.app.records import Case

FORMAT_VERSION = 1
DATABASE = "cases.sqlite"
ADVICE = "Name another folder as --cases."

_UNFINISHED = "json_extract(record, '$.stage') NOT IN ('done', 'failed')"
_AWAITS_REVIEW = (
    "json_extract(record, '$.answer.flagged') AND json_extract(record, '$.review') IS NULL"
)
_SCHEMA = (
    "CREATE TABLE model (fingerprint TEXT NOT NULL)",
    "CREATE TABLE cases (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT)",
    f"CREATE INDEX unfinished ON cases (number) WHERE {_UNFINISHED}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def default_folder(model: str) -> Path:
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(data, "keras-ad", "cases", model)


class Store:
    """It belongs to the model with this fingerprint, and within `with` to this process."""

    def __init__(self, path: Path, model: str) -> None:
        self.path, self.model = path.resolve(), model
        self._files = self.path / "cases"
        self._lock = FileLock(self.path / LOCK, timeout=0, thread_local=False)

    def __enter__(self) -> Self:
        self._make_private()
        try:
            self._lock.acquire()
        except Timeout as error:
            raise InputError(f"Another server is using {self.path}. Stop it first.") from error
        try:
            self._check_database()
        except BaseException:
            self._lock.release()
            raise
        self._files.mkdir(exist_ok=True)
        # What a killed server was receiving or deleting.
        kept = {name for (name,) in self._run("SELECT id FROM cases")}
        for name in {folder.name for folder in self._files.iterdir()} - kept:
            self.folder(name).remove()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def folder(self, case_id: str) -> CaseFolder:
        return CaseFolder(self._files / case_id)

    @contextmanager
    def new_folder(self) -> Iterator[CaseFolder]:
        """It stays only if a case of its name has been added meanwhile."""
        folder = self.folder(secrets.token_hex(8))
        try:
            folder.upload.mkdir(parents=True)
            yield folder
        finally:
            if not self.has(folder.path.name):
                folder.remove()

    def add(self, case: Case) -> None:
        self._run("INSERT INTO cases (id, record) VALUES (?, ?)", case.id, case.model_dump_json())

    def update(self, case_id: str, **fields: object) -> None:
        """Only these fields, so that a review and a heat map cannot overwrite each other.

        `json_patch` drops a key that is null, so whatever can be None needs that as its default.
        """
        patch = to_json(fields).decode()
        self._run("UPDATE cases SET record = json_patch(record, ?) WHERE id = ?", patch, case_id)

    def delete(self, case_id: str) -> None:
        self._run("DELETE FROM cases WHERE id = ?", case_id)
        self.folder(case_id).remove()
        # Even with secure_delete, pages that were rearranged can hold old copies of a row.
        self._run("VACUUM")

    def has(self, case_id: str) -> bool:
        return bool(self._run("SELECT 1 FROM cases WHERE id = ?", case_id))

    def get(self, case_id: str) -> Case | None:
        return next(iter(self._cases("WHERE id = ?", case_id)), None)

    def newest(self, limit: int = -1) -> list[Case]:
        return self._cases("ORDER BY number DESC LIMIT ?", limit)

    def awaiting_review(self) -> list[Case]:
        return self._cases(f"WHERE {_AWAITS_REVIEW} ORDER BY number")

    def unfinished(self) -> list[str]:
        """Their IDs, in order of arrival."""
        rows = self._run(f"SELECT id FROM cases WHERE {_UNFINISHED} ORDER BY number")
        return [case_id for (case_id,) in rows]

    def _cases(self, clauses: str, *parameters: object) -> list[Case]:
        places = {case_id: place for place, case_id in enumerate(self.unfinished())}
        rows = self._run(f"SELECT record FROM cases {clauses}", *parameters)
        cases = [Case.model_validate_json(record) for (record,) in rows]
        for case in cases:
            case.ahead = places.get(case.id) if case.stage == "waiting" else None
        return cases

    def _make_private(self) -> None:
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            names = {file.name for file in self.path.iterdir()} - {LOCK}
            if names and DATABASE not in names:
                raise InputError(f"{self.path} holds other things than cases. {ADVICE}")
            self.path.chmod(0o700)
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}. {ADVICE}") from error

    def _check_database(self) -> None:
        try:
            with self._connected() as database:
                database.execute("BEGIN")
                if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
                    for statement in _SCHEMA:
                        database.execute(statement)
                    database.execute("INSERT INTO model VALUES (?)", [self.model])
            if self._run("PRAGMA user_version") != [(FORMAT_VERSION,)]:
                raise InputError(f"{self.path} is from another version of keras-ad. {ADVICE}")
            if self._run("SELECT fingerprint FROM model") != [(self.model,)]:
                raise InputError(
                    f"The cases in {self.path} are from another model, or other folds. {ADVICE}"
                )
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path / DATABASE}: {error}. {ADVICE}") from error

    def _run(self, statement: str, *parameters: object) -> list[Any]:
        with self._connected() as database:
            return database.execute(statement, parameters).fetchall()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path / DATABASE, timeout=30)) as database, database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("PRAGMA temp_store = MEMORY")
            yield database
