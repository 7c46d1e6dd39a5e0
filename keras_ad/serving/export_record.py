"""`export.json`: which models a folder holds, and which of its files `export` wrote."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from keras_ad.files import file_hash, require_format

FORMAT_VERSION = 1
RECORD, CARD, SAVED_MODEL, LITERT = "export.json", "model_card.md", "saved_model", "model.tflite"


class Quantised(BaseModel):
    """The LiteRT model against the float SavedModel. Sizes are in bytes."""

    size: int
    float_size: int
    seconds: float
    float_seconds: float
    cores: int
    examples: int
    is_real: bool
    """Whether the examples are the run's own, or invented."""
    mean_change: float
    largest_change: float
    other_class: int

    def sentences(self) -> list[str]:
        source = (
            "of the run's own examples, which include training people"
            if self.is_real
            else "invented inputs, as the run's data were not at hand; real ones may change more"
        )
        return [
            f"Size: {self.size / 1e6:.2f} MB, against {self.float_size / 1e6:.2f} as a SavedModel.",
            f"Median time for one example: {self.seconds * 1e3:.1f} ms, against "
            f"{self.float_seconds * 1e3:.1f} (cores: {self.cores}).",
            f"Change in an example's probabilities: {self.mean_change:.2g} on average, "
            f"{self.largest_change:.2g} at most. The likeliest class changes for "
            f"{self.other_class} of {self.examples}.",
            f"Measured on {self.examples} {source}.",
        ]


class ExportRecord(BaseModel):
    format_version: int = FORMAT_VERSION
    models: str
    """A hash of the folds' files and their description."""
    files: dict[str, str]
    quantised: Quantised | None

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        require_format(folder / RECORD, FORMAT_VERSION)
        try:
            return cls.model_validate_json((folder / RECORD).read_bytes())
        except (OSError, ValidationError):
            return None

    def is_whole(self, present: dict[str, str]) -> bool:
        """A user may add to the card, or put files beside it."""
        return CARD in present and all(
            present.get(name) == digest for name, digest in self.files.items() if name != CARD
        )


def file_hashes(folder: Path) -> dict[str, str]:
    files = sorted(file for file in folder.rglob("*") if file.is_file() and file != folder / RECORD)
    return {file.relative_to(folder).as_posix(): file_hash(file) for file in files}
