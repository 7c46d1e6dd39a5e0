"""Which slices a 2D network sees."""

from pydantic import Field

from keras_ad.settings.base import Section


class Slices(Section):
    size: int = Field(default=224, ge=16, le=1024)
    """Pixels a side."""
    count: int = Field(default=26, ge=1, le=256)
    """Axial slices of a volume. 2D files are all used."""
    mni_z: tuple[int, int] = (-40, 10)
    """The lowest and the highest slice in MNI space, in mm. These hold the hippocampus."""
