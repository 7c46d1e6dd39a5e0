"""Which parts of the brain a network sees, and how they are cut."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from keras_ad.settings.base import Section

# The start and the stop (left out) of a box along each axis of a volume, in voxels from 0.
Box = tuple[tuple[int, int], tuple[int, int], tuple[int, int]]

REGION_PAIRS = tuple(
    f"{region}_{side}"
    for region in ("entorhinal", "fornix", "frontal", "hippocampus", "parietal", "temporal")
    for side in ("left", "right")
)
ATLAS_REGIONS = (
    *REGION_PAIRS,
    *("amygdala_left", "amygdala_right", "ventricle_left", "ventricle_right"),
)
PAPER_REGIONS = (
    "entorhinal_left",
    "fornix_right",
    "frontal_left",
    "hippocampus_left",
    "parietal_right",
    "temporal_right",
)
EQUAL_BOXES = tuple(f"box_{number}" for number in range(1, 7))
WHOLE_BRAIN = "whole_brain"


class Regions(Section):
    names: Annotated[tuple[str, ...], Field(min_length=1)] = PAPER_REGIONS
    """Aligned volumes that lack the paper's six use all their boxes or labels, unless named."""
    by_fold: tuple[tuple[str, ...], ...] = ()
    """For each fold in turn, which of `names` it uses. By default all."""
    shape: tuple[PositiveInt, PositiveInt, PositiveInt] = (25, 32, 32)
    """Axial slices, rows (back to front) and columns (left to right) of a crop."""
    tau: NonNegativeInt = 10
    """Algorithm 1 keeps a slice that holds more voxels of the region than this."""
    crop: Literal["resized", "fixed"] = "resized"
    """A box that holds the region, resized to `shape`; or just `shape` voxels about its centre."""
    boxes: dict[str, Box] = Field(default_factory=dict)
    """For aligned volumes: the regions as voxel ranges."""
    label_image: Path | None = None
    """For aligned volumes: an image on their grid, whose value N marks the region `label_N`."""

    @property
    def is_whole_brain(self) -> bool:
        return self.names == (WHOLE_BRAIN,) and WHOLE_BRAIN not in self.boxes

    @field_validator("boxes")
    @classmethod
    def _boxes_hold_voxels(cls, boxes: dict[str, Box]) -> dict[str, Box]:
        bad = [name for name, box in boxes.items() if not all(0 <= a < b for a, b in box)]
        if bad:
            raise ValueError(f"give each range of {', '.join(bad)} as 0 <= start < stop")
        return boxes

    @model_validator(mode="after")
    def _choices_agree(self) -> Self:
        if self.boxes and self.label_image:
            raise ValueError("give boxes or label_image, not both")
        if len(set(self.names)) < len(self.names):
            raise ValueError("give each region only once in names")
        if not all(names and set(names) <= set(self.names) for names in self.by_fold):
            raise ValueError("give each fold of by_fold some of the regions in names")
        if WHOLE_BRAIN in self.names and len(self.names) > 1 and not self.boxes:
            raise ValueError(f"give {WHOLE_BRAIN} alone in names")
        known = (*REGION_PAIRS, *EQUAL_BOXES, WHOLE_BRAIN)
        unknown = [name for name in self.names if name not in known]
        if unknown and not (self.boxes or self.label_image):
            raise ValueError(
                f"there is no region {', '.join(unknown)}; choose from {', '.join(REGION_PAIRS)}"
            )
        return self
