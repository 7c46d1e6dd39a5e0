"""Labelled scans as a network takes them, small enough to send to a worker."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

NO_CROPS = -1


@dataclass(frozen=True)
class Examples:
    labels: np.ndarray
    """Each scan's class, by its number."""
    features: dict[str, np.ndarray]
    """`clinical` and `volumes`, where they are inputs: `(scans, features)`, NaN for missing."""
    crops_file: Path | None
    crop_rows: np.ndarray
    """Where in `crops_file` each scan's crops are. A slice that is `NO_CROPS` reads as NaN."""
    crop_regions: list[int] | None = None
    """Which of the file's regions to take, if not all."""
    slice_shape: tuple[int, ...] | None = None
    """If the file holds slices, each an example of this shape. `crop_rows` then counts slices."""
    categories: tuple[int, ...] = ()
    """For each clinical feature, how many codes it has; 0 for a number."""
    people: np.ndarray | None = None
    """A number for each example, shared by those that must stay on one side of a split."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, which: np.ndarray) -> Self:
        return replace(
            self,
            labels=self.labels[which],
            features={name: values[which] for name, values in self.features.items()},
            crop_rows=self.crop_rows[which],
            people=None if self.people is None else self.people[which],
        )

    def inputs(self) -> dict[str, np.ndarray]:
        """The arrays themselves. Only now are these scans' crops read from disk."""
        arrays = dict(self.features)
        if self.slice_shape:
            arrays["mri"] = np.full((len(self), *self.slice_shape), np.nan, np.float32)
            if (has_one := self.crop_rows != NO_CROPS).any():
                arrays["mri"][has_one] = self._crops()[self.crop_rows[has_one]]
        elif self.crops_file:
            crops = self._crops()
            regions = np.array(self.crop_regions or range(crops.shape[1]))
            arrays["mri"] = crops[np.ix_(self.crop_rows, regions)]
        return {name: array.astype(np.float32, copy=False) for name, array in arrays.items()}

    def without_each_modality(self) -> dict[str, Self]:
        """These examples with each of SMMT's modalities that they have missing in turn."""
        is_category = {"clinical": np.array(self.categories, bool)}
        without = {}
        for modality, drops in (("categorical", True), ("numerical", False)):
            gone = {name: is_category.get(name, np.False_) == drops for name in self.features}
            if any(map(np.any, gone.values())):
                left = {name: np.where(gone[name], np.nan, self.features[name]) for name in gone}
                without[modality] = replace(self, features=left)
        if self.crops_file:
            without["image"] = replace(self, crop_rows=np.full(len(self), NO_CROPS))
        return without

    def all_in_file(self) -> Self:
        """Without labels."""
        rows = np.arange(len(self._crops()))
        return replace(self, labels=np.zeros_like(rows), crop_rows=rows, people=None)

    def in_parts(self, size: int) -> Iterator[dict[str, np.ndarray]]:
        for start in range(0, len(self), size):
            yield self.take(np.arange(len(self))[start : start + size]).inputs()

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of one scan, for each input."""
        return {name: array.shape[1:] for name, array in next(self.in_parts(1)).items()}

    def _crops(self) -> np.ndarray:
        assert self.crops_file
        dtype, offset, shape = _header(self.crops_file)
        crops = np.memmap(self.crops_file, dtype, "r", offset, shape)
        return crops.reshape(-1, *self.slice_shape) if self.slice_shape else crops


@cache
def _header(file: Path) -> tuple[np.dtype, int, tuple[int, ...]]:
    """Read once: Python 3.11's parser, which numpy uses, can fail in two threads at a time."""
    crops = np.load(file, mmap_mode="r")
    return crops.dtype, crops.offset, crops.shape
