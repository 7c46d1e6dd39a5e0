"""Preprocessing real heads: beside ANTsPy, and on one core and on two."""

import sys
from collections.abc import Iterator
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from heads import REGIONS, overlaps
from measuring import COMMAND, HERE, Bench, cost_of, real
from table import Row

from keras_ad.cohorts.manifest import read_manifest, write_manifest
from keras_ad.imaging.atlases import atlas_file
from keras_ad.imaging.scans import load_scan
from keras_ad.imaging.template import template

# Those with reference labels.
HEADS = ("aomic-0001", "OAS1_0308_MR1", "OAS1_0001_MR1", "mne-ecog")
TARGET_BESIDE_ANTS, TARGET_FOR_TWO_CORES = 10, 1.8


def scan_of(head: str) -> nib.Nifti1Image:
    return load_scan(next(real(f"heads/{head}").glob("T1.*")))


def write_scans(scans: dict[str, nib.Nifti1Image], folder: Path) -> Path:
    """As compressed NIfTI, which both programs read alike."""
    for name, scan in scans.items():
        scan.set_qform(scan.affine, code="scanner")
        scan.to_filename(folder / f"{name}.nii.gz")
    images = [folder / f"{name}.nii.gz" for name in scans]
    write_manifest(pd.DataFrame({"subject": list(scans), "image": images}), folder / "heads.csv")
    return folder / "heads.csv"


def mean_dice(labels: dict[str, Path]) -> pd.Series:
    sides = [
        side
        for head, found in labels.items()
        for side in overlaps(found, real(f"heads/{head}/labels.mgz"))
    ]
    return pd.DataFrame(sides).groupby("region")["dice"].mean()[list(REGIONS)]


def beside_ants(bench: Bench) -> Iterator[Row]:
    if not bench.ants.exists():
        sys.exit(f"{bench.ants} is missing. Run `make bench`, or name ANTsPy's Python in --ants.")
    heads, work = HEADS[: bench.heads], bench.work
    manifest = write_scans({head: scan_of(head) for head in heads}, work)
    ours = cost_of(COMMAND, "preprocess", manifest, "--out", work / "ours")
    labels = read_manifest(work / "ours" / "manifest.csv").set_index("subject")["labels"].map(Path)
    for head in heads:
        found = nib.load(labels[head])
        mask = nib.Nifti1Image(np.uint8(found.get_fdata() > 0), None, scan_of(head).header)
        mask.to_filename(work / f"{head}-mask.nii.gz")
    template().to_filename(work / "template.nii.gz")
    atlas = atlas_file("desikan_killiany")
    peer = cost_of(bench.ants, HERE / "ants_script.py", work, atlas, *heads)

    our_dice = mean_dice(labels.to_dict())
    their_dice = mean_dice({head: work / f"{head}-labels.nii.gz" for head in heads})
    ratio = peer.seconds / ours.seconds
    yield Row(
        f"`preprocess`, with Dice of {', '.join(REGIONS)}",
        f"{len(heads)} real heads of 1 mm",
        f"{ours}; {', '.join(map('{:.2f}'.format, our_dice))}",
        f"ANTsPy's SyN: {peer}; {', '.join(map('{:.2f}'.format, their_dice))}",
        ratio,
        f"{TARGET_BESIDE_ANTS}x at no worse Dice",
        ratio >= TARGET_BESIDE_ANTS and bool((our_dice >= their_dice).all()),
    )


def by_cores(bench: Bench) -> Iterator[Row]:
    scans = {}
    for head in HEADS[: 1 if bench.toy else None]:
        scan = scans[head] = scan_of(head)
        mirror = np.diag([-1, 1, 1, 1]) @ scan.affine
        scans[f"{head}-mirrored"] = nib.Nifti1Image(scan.dataobj, mirror)
    manifest, toy = write_scans(scans, bench.work), ["--set=preprocess.size=reduced"] * bench.toy
    one, two = (
        cost_of(COMMAND, "preprocess", manifest, "--out", bench.work / f"{n}", *toy, cores=n)
        for n in (1, 2)
    )
    ratio = one.seconds / two.seconds
    yield Row(
        "`preprocess` on two cores",
        f"{len(scans) // 2} real heads of 1 mm, and their mirror images",
        str(two),
        f"Ours on one core: {one}",
        ratio,
        f"{TARGET_FOR_TWO_CORES}x",
        ratio >= TARGET_FOR_TWO_CORES,
    )
