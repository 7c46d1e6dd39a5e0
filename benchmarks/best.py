"""`--recipe best` on OASIS-1 beside two baselines on the same folds, for docs/best.md.

    python benchmarks/best.py --out DIR [--only 'slabs, multi-roi']...

The data are the slabs, slices and table in KERAS_AD_TEST_DATA. It takes about 15 minutes.
"""

import argparse
import os
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import keras_ad
from keras_ad.cohorts.manifest import read_manifest, write_manifest
from keras_ad.data.crops import CropStore
from keras_ad.runs.finished import FinishedRun
from keras_ad.workflows.restoring import restored_plan

DATA = Path(os.environ.get("KERAS_AD_TEST_DATA", "../shared/data")).resolve()
TASKS = ("ad-vs-cn", "impaired-vs-cn")
SLAB_SLICES = (4, 12, 20, 28)
VIT_WIDTH = 768
# The images, the network and its inputs.
RUNS = {
    "slabs, multi-roi": ("slabs", "multi-roi", "mri"),
    "slabs, multi-roi, all inputs": ("slabs", "multi-roi", None),
    "five slices, vi-adim": ("five", "vi-adim", "mri"),
    "three views, vi-adim": ("views", "vi-adim", "mri"),
    "three views, smmt, all inputs": ("views", "smmt", "mri,clinical,volumes"),
}


def write_manifests(out):
    """All three are of the people who have a slab, so that they have the same folds."""
    table = DATA / "oasis-tables/oasis_cross-sectional.csv"
    people = keras_ad.load_settings(changes={"people.task": "three-class"}).people
    for name, images in {"slabs": "oasis1-slabs", "views": "oasis1-slices"}.items():
        keras_ad.manifest(
            table, out / f"{name}.csv", images=DATA / images, aligned=True, people=people
        )
    slabs, views = read_manifest(out / "slabs.csv"), read_manifest(out / "views.csv")
    views = views[views["subject"].isin(slabs["subject"])]
    write_manifest(views, out / "views.csv")

    coronal = views[views["scan"].str.endswith("_c")]
    five = [coronal]
    (out / "slices").mkdir(exist_ok=True)
    for height in SLAB_SLICES:
        scans = coronal["slice_of"] + f"_{height}"
        files = [out / "slices" / f"{scan}.png" for scan in scans]
        for file, slab in zip(
            files, slabs.set_index("subject")["image"][coronal["subject"]], strict=True
        ):
            Image.fromarray(np.rot90(nib.load(slab).dataobj[..., height])).save(file)
        five.append(coronal.assign(scan=scans, image=list(map(str, files))))
    write_manifest(pd.concat(five).sort_values("scan"), out / "five.csv")


def slab_voxels(run):
    slabs = read_manifest(run.config.manifest).set_index("subject")["image"]
    smooth = (ndimage.gaussian_filter(nib.load(slab).get_fdata(), 2) for slab in slabs)
    return pd.DataFrame([each[::2, ::2, ::2].ravel() / 255 for each in smooth], slabs.index)


def mean_tokens(run):
    """Each slice's, side by side, from the run's own cache of the frozen ViT."""
    slices = restored_plan(run, None, CropStore(run.folder.crops, None)).items.sort_values("scan")
    (cache,) = run.folder.crops.glob("*-frozen-*.npy")
    tokens = np.load(cache)[slices["crop_row"], -VIT_WIDTH:]
    people = slices["subject"].unique()
    return pd.DataFrame(tokens.reshape(len(people), -1), people)


BASELINES = {
    "slabs, multi-roi": (
        "smoothed voxels, linear SVM",
        slab_voxels,
        SVC(kernel="linear", C=0.01, class_weight="balanced"),
    ),
    "five slices, vi-adim": (
        "frozen ViT, logistic",
        mean_tokens,
        make_pipeline(StandardScaler(), LogisticRegression(C=0.01, class_weight="balanced")),
    ),
}


def baseline_auc(run, features, model):
    aucs = []
    for _, tested in run.predictions.groupby("fold"):
        everyone = run.predictions.drop_duplicates("subject").set_index("subject")["label"] != "CN"
        fitted, labels = everyone.drop(tested["subject"]), everyone[tested["subject"]]
        model.fit(features.loc[fitted.index].to_numpy(), fitted)
        aucs.append(
            roc_auc_score(labels, model.decision_function(features.loc[labels.index].to_numpy()))
        )
    return np.mean(aucs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", action="append", choices=RUNS)
    arguments = parser.parse_args()
    out = arguments.out.resolve()
    write_manifests(out)
    for title in arguments.only or RUNS:
        images, model, inputs = RUNS[title]
        for task in TASKS:
            changes = {"model": model, "recipe": "best", "inputs": inputs, "people.task": task}
            settings = keras_ad.load_settings(
                changes=changes | {"split.folds": 7, "split.repeats": 5}
            )
            folder = out / "-".join([*title.replace(",", "").split(), task])
            metrics = keras_ad.train(out / f"{images}.csv", folder, settings=settings).metrics
            auc = metrics["model"]["auc"]
            low, high = auc["pooled"]["interval"]
            line = (
                f"{auc['mean']:.3f}, pooled {auc['pooled']['value']:.3f} ({low:.2f} to {high:.2f})"
            )
            others = {name: each["auc"]["mean"] for name, each in metrics["baselines"].items()}
            if title in BASELINES:
                name, features_of, estimator = BASELINES[title]
                run = FinishedRun.read(folder)
                others[name] = baseline_auc(run, features_of(run), estimator)
            beside = "; ".join(f"{name} {value:.3f}" for name, value in others.items())
            print(f"AUC of {title}, {task}: {line}. Beside it: {beside}", flush=True)


if __name__ == "__main__":
    main()
