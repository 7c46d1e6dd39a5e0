"""Preprocess the real heads, and compare them with their reference labels.

python benchmarks/heads.py [DATA]     DATA is the folder named by KERAS_AD_TEST_DATA by default
"""

import argparse
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from measuring import DATA
from scipy import ndimage

from keras_ad.cohorts.manifest import read_manifest, write_manifest
from keras_ad.files import read_json
from keras_ad.imaging.scans import load_scan
from keras_ad.workflows.preprocess import preprocess

CDR_2_HEAD = "OAS1_0308_MR1"
ERODED_MM = 5
# FreeSurfer's numbers, left and right, and the mean Dice to reach.
REGIONS = {
    "hippocampus": ([17], [53], 0.78),
    "amygdala": ([18], [54], 0.75),
    "ventricle": ([4, 5], [43, 44], 0.80),
    "entorhinal": ([1006], [2006], 0.55),
}


def prepare(image: Path, out: Path) -> pd.Series:
    write_manifest(pd.DataFrame({"subject": [out.name], "image": [image]}), out / "input.csv")
    manifest = preprocess(out / "input.csv", out, jobs=1).manifest
    row = read_manifest(manifest).iloc[0]
    fit = read_json(Path(row["image"]).with_name("result.json"))["fit"]
    return pd.concat([row, pd.Series(fit)])


def overlaps(labels: Path, reference: Path) -> Iterator[dict[str, Any]]:
    image = load_scan(reference)
    ours, theirs = load_scan(labels).get_fdata(), image.get_fdata()
    for region, (left, right, _) in REGIONS.items():
        for side, numbers in {"left": left, "right": right}.items():
            found, true = np.isin(ours, numbers), np.isin(theirs, numbers)
            yield {
                "region": region,
                "column": f"{region}_{side}",
                "dice": 2 * (found & true).sum() / (found.sum() + true.sum()),
                "reference": true.sum() * abs(np.linalg.det(image.affine)),
            }


def compare(row: pd.Series, reference: Path) -> Iterator[dict[str, Any]]:
    for side in overlaps(Path(row["labels"]), reference):
        yield side | {"head": row["subject"], "ours": row[side["column"]]}


def agreement(sides: pd.DataFrame) -> Iterator[dict[str, str]]:
    for region, (*_, target) in REGIONS.items():
        every = sides[sides["region"] == region]
        worst = every[every["head"] == CDR_2_HEAD]
        yield {
            "Region": region,
            "Mean Dice": f"{every['dice'].mean():.3f}",
            "Target": f"{target:.2f}",
            "Lowest": f"{every['dice'].min():.2f}",
            "r": f"{every['ours'].corr(every['reference']):.2f}",
            "Slope": f"{np.polyfit(every['reference'], every['ours'], 1)[0]:.2f}",
            "Bias": bias(every),
            "CDR 2: Dice": f"{worst['dice'].mean():.2f}",
            "CDR 2: bias": bias(worst),
        }


def bias(sides: pd.DataFrame) -> str:
    difference = (sides["ours"] - sides["reference"]).mean()
    return f"{difference:+.0f} mm3 ({difference / sides['reference'].mean():+.0%})"


def reference_icvs(data: Path) -> dict[str, float]:
    oasis = pd.read_csv(data / "oasis-tables" / "oasis_cross-sectional.csv", index_col="ID")
    stats = (data / "heads" / "aomic-0001" / "stats" / "aseg.stats").read_text()
    (etiv,) = re.findall(r"Total Intracranial Volume, ([\d.]+)", stats)
    return {**(oasis["eTIV"] * 1000).to_dict(), "aomic-0001": float(etiv)}


def erode_brain(row: pd.Series, path: Path) -> Path:
    """The same head, with the outer millimetres of all that its skull holds turned to fluid."""
    scan = load_scan(Path(row["original_image"]))
    voxels, inside = scan.get_fdata(), load_scan(Path(row["labels"])).get_fdata() > 0
    depth = ndimage.distance_transform_edt(inside, nib.affines.voxel_sizes(scan.affine))
    voxels[inside & (depth <= ERODED_MM)] = np.percentile(voxels[inside], 4)
    nib.Nifti1Image(voxels.astype(np.float32), scan.affine).to_filename(path)
    return path


def icv_line(row: pd.Series, etiv: float, work: Path) -> dict[str, str]:
    eroded = prepare(erode_brain(row, work / "eroded.nii"), work / f"{row['subject']}-eroded")
    return {
        "Head": row["subject"],
        "ICV (cm3)": f"{row['icv'] / 1000:.0f}",
        "eTIV (cm3)": f"{etiv / 1000:.0f}",
        "Difference": f"{row['icv'] / etiv - 1:+.1%}",
        "Eroded: brain": f"{eroded['whole_brain'] / row['whole_brain'] - 1:+.1%}",
        "Eroded: ICV": f"{eroded['icv'] / row['icv'] - 1:+.1%}",
    }


def head_line(row: pd.Series) -> dict[str, str]:
    return {
        "Head": row["subject"],
        "QC": row["qc"],
        "Correlation": f"{row['correlation']:.2f}",
    }


def print_table(lines: list[dict[str, str]]) -> None:
    for cells in (lines[0], ["---"] * len(lines[0]), *(line.values() for line in lines)):
        print(f"| {' | '.join(cells)} |")
    print()


def report(data: Path, work: Path) -> None:
    images = {image.parent.name: image for image in sorted(data.glob("heads/*/T1.*"))}
    rows = {name: prepare(image, work / name) for name, image in images.items()}
    print_table([head_line(row) for row in rows.values()])

    references = sorted(data.glob("heads/*/labels.mgz"))
    sides = [side for file in references for side in compare(rows[file.parent.name], file)]
    print_table(list(agreement(pd.DataFrame(sides))))

    etivs = reference_icvs(data)
    print_table([icv_line(row, etivs[name], work) for name, row in rows.items() if name in etivs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    data = parser.parse_args().data.absolute()
    if not (data / "heads").is_dir():
        parser.error(f"{data} has no folder called heads. Set KERAS_AD_TEST_DATA.")
    with tempfile.TemporaryDirectory() as work:
        report(data, Path(work))


if __name__ == "__main__":
    main()
