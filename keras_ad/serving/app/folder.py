"""One case's files."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

QC_PICTURE = "qc.jpg"
PICTURE_NAME = r"^(qc\.jpg|(scan|heat)-\d{1,3}\.png)$"
_FOLDERS_OF_A_PATH = re.compile(r"(?<![\w/])/(?:[^\s/]+/)+")


@dataclass(frozen=True)
class CaseFolder:
    path: Path

    @property
    def upload(self) -> Path:
        return self.path / "upload"

    @property
    def work(self) -> Path:
        """Needed only until the case is done."""
        return self.path / "work"

    @property
    def pictures(self) -> Path:
        return self.path / "pictures"

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def without_paths(self, message: str) -> str:
        """The library's messages name files in full, and the sender knows only their own names."""
        message = message.replace(f"{self.upload}/", "").replace(str(self.upload), "The upload")
        return _FOLDERS_OF_A_PATH.sub("", message.replace(f"{self.path}/", ""))
