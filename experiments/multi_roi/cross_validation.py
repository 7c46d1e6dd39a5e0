"""The paper's main result: six regions and fifteen features, under stratified 7-fold validation."""

import argparse
from pathlib import Path

import keras_ad
from keras_ad.reports.scores import as_text

PUBLISHED = "The paper's, on 420 people of ADNI, AIBL and OASIS: accuracy 0.976, AUC 0.994."
SCALES = {
    "smoke": {"split.folds": 2, "training.epochs": 1},
    "small": {"regions.shape": (12, 16, 16), "training.epochs": 50},
    "paper": {},
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("manifest", type=Path, help="from `keras-ad preprocess`, or of aligned scans")
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--scale", choices=SCALES, default="paper")
arguments = parser.parse_args()

# As in the paper, each cohort's classes are drawn down to equal size.
settings = keras_ad.load_settings(changes={"people.balance": True} | SCALES[arguments.scale])
try:
    trained = keras_ad.train(arguments.manifest, arguments.out, settings=settings)
except keras_ad.InputError as error:
    parser.exit(2, f"{error}\n")
if trained.metrics:
    print(f"Scale: {arguments.scale}.", as_text(trained.metrics), PUBLISHED, sep="\n")
parser.exit(bool(trained.failures), "".join(f"{failure}\n" for failure in trained.failures))
