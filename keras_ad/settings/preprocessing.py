"""How scans are registered and measured."""

from typing import Literal

from pydantic import Field

from keras_ad.settings.base import Section


class Preprocessing(Section):
    size: Literal["full", "reduced"] = "full"
    """`reduced` takes the same steps on voxels twice as large, for demos and tests."""

    least_correlation: float = Field(default=0.7, ge=0, le=1)
    """A registered scan that is less like the template than this fails QC."""

    @property
    def voxel_mm(self) -> int:
        """Of the grid that is segmented. The warp's voxels are twice as large."""
        return {"full": 1, "reduced": 2}[self.size]

    @property
    def bias_iterations(self) -> tuple[int, ...]:
        """N4's levels. A fourth helps with strong fields, but soon flattens the anatomy too."""
        return {"full": (50, 50, 50, 10), "reduced": (25, 25, 25)}[self.size]
