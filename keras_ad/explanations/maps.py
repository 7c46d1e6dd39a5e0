"""What is known of an explained slice, and of all that were explained in a run. No Keras here."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from keras_ad.data.layout import Layout
from keras_ad.files import atomic

Predict = Callable[[np.ndarray], np.ndarray]
"""From `(slices, rows, columns)` gray values to `(slices, classes)` logits."""

METHODS = ("Grad-CAM++", "SHAP")


@dataclass(frozen=True)
class SliceMaps:
    pixels: np.ndarray
    """`(rows, columns)`, as the network saw them."""
    logits: np.ndarray
    gradcam: np.ndarray
    """`(classes, rows, columns)`, in [0, 1]."""
    shap: np.ndarray
    """`(classes, rows, columns)`, in logits."""
    deletion: np.ndarray
    """`(methods, shares, 2)`: the log-odds lost without the top pixels, and without random ones."""

    @property
    def predicted(self) -> int:
        return int(self.logits.argmax())

    def of_output(self, output: int) -> np.ndarray:
        """One class's map by each of `METHODS`."""
        return np.stack([self.gradcam[output], self.shap[output]])

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(**arrays)

    def write(self, path: Path) -> None:
        with atomic(path) as draft:
            np.savez_compressed(draft, allow_pickle=False, **vars(self))


@dataclass(frozen=True)
class ExplainedSlices:
    rows: pd.DataFrame
    """As from `choose_slices`. The index is a slice's position in `maps`."""
    maps: list[SliceMaps]
    classes: tuple[str, ...]
    layout: Layout
    evaluations: int

    def by_class(self) -> dict[str, pd.DataFrame]:
        """The rows of each class that has any."""
        groups = dict(list(self.rows.groupby("label")))
        return {name: groups[name] for name in self.classes if name in groups}

    def mean(self, rows: pd.DataFrame) -> SliceMaps:
        each = (vars(self.maps[row]).values() for row in rows.index)
        return SliceMaps(*(np.mean(arrays, axis=0) for arrays in zip(*each, strict=True)))

    def write(self, path: Path, note: str) -> None:
        """One array for each column and each kind of map, with a row for each slice."""
        arrays = {name: np.array(column.tolist()) for name, column in self.rows.items()}
        for field in fields(SliceMaps):
            arrays[field.name] = np.stack([getattr(maps, field.name) for maps in self.maps])
        arrays |= {"classes": np.array(self.classes), "note": np.array(note)}
        with atomic(path) as draft:
            np.savez_compressed(draft, allow_pickle=False, **arrays)
