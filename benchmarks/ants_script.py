"""The usual ANTsPy pipeline with its defaults: N4, SyN to the template, and the atlas carried back.

python benchmarks/ants_script.py FOLDER ATLAS HEAD...

ANTsPy cannot strip a skull, so FOLDER holds each head's mask beside it. Heads run side by side,
which is quicker than threads, and only the box around a brain is worked on.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

folder, atlas_file, heads = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
FLUID, GRAY = 0, 1
# FreeSurfer's numbers.
VENTRICLES, ENTORHINAL = [4, 5, 43, 44], [1006, 2006]


def prepare(head: str) -> None:
    import ants
    import numpy as np
    from scipy.cluster.vq import kmeans

    scan, whole_mask, template = (
        ants.image_read(str(folder / f"{name}.nii.gz"))
        for name in (head, f"{head}-mask", "template")
    )
    whole_mask = ants.copy_image_info(scan, whole_mask)
    brain, mask = (ants.crop_image(image, whole_mask) for image in (scan * whole_mask, whole_mask))
    brain = ants.n4_bias_field_correction(brain, mask)
    fit = ants.registration(ants.crop_image(template), brain, "SyN")
    ants.image_write(fit["warpedmovout"], str(folder / f"{head}-warped.nii.gz"))

    atlas = ants.image_read(atlas_file)
    labels = ants.apply_transforms(
        brain, atlas, fit["invtransforms"], "nearestNeighbor", whichtoinvert=[True, False]
    )
    # A voxel keeps its label only if it is of that label's tissue. Atropos would take far longer.
    numbers, voxels = labels.numpy(), brain.numpy()
    means, _ = kmeans(voxels[mask.numpy() > 0][::50], 3, seed=0)
    means.sort()
    tissue = np.digitize(voxels, (means[1:] + means[:-1]) / 2)
    is_ventricle, is_entorhinal = np.isin(numbers, VENTRICLES), np.isin(numbers, ENTORHINAL)
    numbers[(is_ventricle != (tissue == FLUID)) | (is_entorhinal & (tissue != GRAY))] = 0
    labels = ants.decrop_image(labels.new_image_like(numbers), scan * 0)
    ants.image_write(labels, str(folder / f"{head}-labels.nii.gz"))


if __name__ == "__main__":
    cores = len(os.sched_getaffinity(0))
    jobs = min(cores, len(heads))
    os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = str(cores // jobs)
    os.environ["TMPDIR"] = str(folder)
    with ProcessPoolExecutor(jobs) as workers:
        list(workers.map(prepare, heads))
