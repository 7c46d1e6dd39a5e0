"""FreeSurfer's label numbers, and the volumes that the paper takes from them."""

import numpy as np

from keras_ad.imaging.atlases import LABELS

OTHER_CSF = 24
CORTEX = {"left": 3, "right": 42}
CEREBRAL_WHITE_MATTER = {"left": 2, "right": 41}

STRUCTURES = {
    f"{region}_{side}": numbers
    for region in ("hippocampus", "amygdala", "ventricle", "entorhinal")
    for side, numbers in LABELS["desikan_killiany"][region].items()
}
# From dark to bright in a T1 scan. The pallidum (13, 52) is as bright as white matter.
TISSUES = {
    "csf": [4, 5, 14, 15, 24, 43, 44],
    "gray_matter": [3, 8, 10, 11, 12, 17, 18, 26, 42, 47, 49, 50, 51, 53, 54, 58, 1006, 2006],
    "white_matter": [2, 7, 13, 16, 28, 41, 46, 52, 60, 77, 80, 85, 251, 252, 253, 254, 255],
}


def measure_volumes(labels: np.ndarray, voxel_mm3: float) -> dict[str, float]:
    """The paper's twelve volumes, in mm3."""
    groups = {**TISSUES, **STRUCTURES}
    groups["whole_brain"] = TISSUES["gray_matter"] + TISSUES["white_matter"]
    counts = np.bincount(labels.ravel(order="K"), minlength=max(groups["whole_brain"]) + 1)
    return {name: float(counts[numbers].sum() * voxel_mm3) for name, numbers in groups.items()}
