"""Does the MRI alone find planted atrophy, and score at chance when the labels are shuffled?"""

import argparse
from pathlib import Path

import numpy as np

import keras_ad
from keras_ad.cohorts.manifest import read_manifest, write_manifest
from keras_ad.imaging.synthetic import write_cohort
from keras_ad.workflows.demo import REDUCED

# Another cohort than the demo's.
PEOPLE, SEED = 60, 1


def main(out: Path) -> None:
    settings = keras_ad.load_settings(changes=REDUCED | {"inputs": "mri"})
    heads = write_cohort(out / "cohort", PEOPLE, SEED)
    true = keras_ad.preprocess(heads, out / "preprocessed", settings=settings.preprocess).manifest
    rows, shuffled = read_manifest(true), out / "shuffled.csv"
    write_manifest(rows.assign(cdr=np.random.default_rng(SEED).permutation(rows["cdr"])), shuffled)

    lines = [
        "| Labels | People | AUC, mean over folds | AUC, pooled (95% interval) |",
        "|---" * 4 + "|",
    ]
    for labels, manifest in {"true": true, "shuffled": shuffled}.items():
        metrics = keras_ad.train(manifest, out / labels, settings=settings).metrics
        auc, people = metrics["model"]["auc"], sum(metrics["people"].values())
        pooled = "{:.3f} ({:.2f} to {:.2f})".format(
            auc["pooled"]["value"], *auc["pooled"]["interval"]
        )
        lines.append(f"| {labels} | {people} | {auc['mean']:.3f} | {pooled} |")
    print("\n".join(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    main(parser.parse_args().out)
