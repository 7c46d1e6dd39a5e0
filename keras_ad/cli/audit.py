"""The command `keras-ad audit`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import keras_ad
from keras_ad.cli import options as o
from keras_ad.cli.endings import end

OTHER = "Other software's results"

Source = Annotated[
    Path,
    Argument(
        metavar="RUN_OR_M.csv",
        help="The --out of `train` or `run`. Or other software's result: a manifest, or a folder "
        "with manifest.csv, splits.csv and predictions.csv.",
    ),
]
Quick = Annotated[bool, Option("--quick", help="Only the checks that train nothing.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="By default the folder that is audited.")]
Splits = Annotated[
    Path | None, Option(metavar="S.csv", help="Each person's role or fold.", rich_help_panel=OTHER)
]
Predictions = Annotated[
    Path | None, Option(metavar="P.csv", help="Their probabilities.", rich_help_panel=OTHER)
]
Features = Annotated[
    str | None,
    Option(
        metavar="LIST",
        help="The manifest's columns that the model saw, or none; by default any may be.",
        rich_help_panel=OTHER,
    ),
]


def audit(
    source: Source,
    quick: Quick = False,
    manifest: o.MovedManifest = None,
    splits: Splits = None,
    predictions: Predictions = None,
    features: Features = None,
    out: Out = None,
    jobs: o.Jobs = None,
) -> None:
    """Check a result for leaks, confounds and overclaims."""
    audited = keras_ad.audit(
        source,
        quick=quick,
        manifest=manifest,
        splits=splits,
        predictions=predictions,
        features=features,
        out=out,
        jobs=jobs,
    )
    typer.echo(f"{audited.as_text()}\nReport: {audited.page}")
    end(audited.failures)
