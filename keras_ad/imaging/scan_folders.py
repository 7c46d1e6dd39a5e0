"""The folder that holds the work done on one scan. Its name says what went in."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from keras_ad.files import fingerprint, read_json, write_json
from keras_ad.imaging.scans import scan_hash
from keras_ad.settings.preprocessing import Preprocessing

# Raise this when the files change, or when the same scan would give other values.
FORMAT_VERSION = 1

VOLUME_FILES = {"image": "brain.nii.gz", "image_affine": "affine.nii.gz", "labels": "labels.nii.gz"}
PREVIEW = "preview.jpg"
RESULT = "result.json"


@dataclass(frozen=True)
class ScanResult:
    problem: str | None = None
    """Why the scan fails QC, if it does."""
    files: list[str] = field(default_factory=list)
    grid: str | None = None
    """In words. Aligned scans must agree on it."""
    volumes: dict[str, float] = field(default_factory=dict)
    icv_source: str | None = None
    fit: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class ScanFolder:
    path: Path
    image: Path
    space: str
    settings: Preprocessing

    @classmethod
    def under(cls, out: Path, scan: str, image: Path, space: str, settings: Preprocessing) -> Self:
        # The file's name counts too, as it orients OASIS-1's scans.
        source = (scan, image.name, scan_hash(image), space)
        key = fingerprint(FORMAT_VERSION, source, settings.model_dump())
        readable = re.sub(r"[^A-Za-z0-9_]+", "-", scan)[:60].lstrip("-")
        return cls(out / "scans" / f"{readable}_{key}", image, space, settings)

    def finish(self, result: ScanResult) -> None:
        """The last file to be written, so that a folder without it counts as not begun."""
        write_json(self.path / RESULT, asdict(result))

    def finished_result(self) -> ScanResult | None:
        if not (self.path / RESULT).is_file():
            return None
        result = ScanResult(**read_json(self.path / RESULT))
        return result if all((self.path / name).is_file() for name in result.files) else None
