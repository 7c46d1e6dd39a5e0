"""A folder that belongs to one study or one search, and so to one set of settings and data."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from keras_ad.errors import InputError
from keras_ad.files import LOCK, fingerprint, read_json, require_format, write_json
from keras_ad.runs.folder import RunFolder
from keras_ad.runs.records import OTHER_DATA, read_record
from keras_ad.settings.study import Settings, differences

FORMAT_VERSION = 1


class Identity(BaseModel):
    format_version: int = FORMAT_VERSION
    purpose: str
    settings: Settings
    data_fingerprint: str | None = None
    """None until the data have been read."""


def require_identity(file: Path, now: Identity, has_results: bool) -> None:
    """Record what the folder of `file` is for. Refuse it if it holds anything else."""
    folder = file.parent
    require_format(file, FORMAT_VERSION)
    if not file.exists():
        if any(path.name != LOCK for path in folder.iterdir()):
            raise InputError(f"--out {folder} holds other files. Name a new or empty folder.")
    elif has_results:
        before = read_record(Identity, file, "Upgrade, or choose another --out.")
        if changes := _changes(before, now):
            raise InputError(f"{folder} holds other results: {changes}. Choose another --out.")
        return
    write_json(file, now.model_dump(mode="json"))


def _changes(before: Identity, now: Identity) -> str:
    if before.purpose != now.purpose:
        return f"they are for {before.purpose}, not {now.purpose}"
    if changed := differences(before.settings, now.settings):
        return "; ".join(changed)
    if now.data_fingerprint not in (None, before.data_fingerprint):
        return OTHER_DATA
    return ""


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.identity = path / "study.json"
        self.splits = path / "splits.csv"
        self.excluded = path / "excluded.csv"
        self.page = path / "report.html"
        self.crops = path / "crops"
        self.search = path / "search"
        self._runs = path / "runs"
        self._sections = path / "sections"
        self._named: dict[str, Path] = {}

    @property
    def has_results(self) -> bool:
        return any(path.exists() for path in (self._runs, self._sections, self.search))

    def run(self, title: str, settings: Settings) -> RunFolder:
        """Found by its settings, so that two tables share it whatever they call it."""
        deciding = {name: each for name, each in settings.not_default().items() if name != "energy"}
        key = fingerprint(deciding)[:8]
        name = "-".join([*re.findall("[a-z0-9]+", title.lower()), key])
        path = next(self._runs.glob(f"*-{key}"), self._runs / name)
        return RunFolder(self._named.setdefault(key, path))

    def section(self, experiment: str) -> Path:
        return self._sections / f"{experiment}.json"

    def write_section(self, experiment: str, entries: list[dict[str, Any]]) -> None:
        write_json(self.section(experiment), entries)

    def entries(self) -> list[dict[str, Any]]:
        """Of every script that has been run here: the paper's tables first, in its order."""
        sections = sorted(
            self._sections.glob("*.json"),
            key=lambda file: (not file.name.startswith("table"), "figure" not in file.name, file),
        )
        return [entry for file in sections for entry in read_json(file)]
