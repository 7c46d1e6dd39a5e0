"""The commands' arguments and options, with their help."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from keras_ad.errors import InputError


def _option(panel: str, metavar: str, text: str, *names: str) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


Sources = Annotated[
    list[Path],
    Argument(
        metavar="SOURCE...",
        help="Folders, archives or tables: ADNI, AIBL, OASIS, BIDS, DICOM, FreeSurfer, your own.",
    ),
]
Manifest = Annotated[Path, Argument(metavar="M.csv", help="A manifest: one row for each scan.")]
OutFile = Annotated[Path, Option("--out", metavar="M.csv", help="The manifest to write.")]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write to.")]
Runs = Annotated[list[Path], Argument(metavar="RUN...", help="Each is compared with the first.")]
Run = Annotated[Path, Argument(metavar="RUN", help="The --out of `train` or `run`.")]
StoredModel = Annotated[
    Path, Argument(metavar="MODEL", help="The --out of `export`, or of `train` or `run`.")
]
ScanOrManifest = Annotated[
    Path, Argument(metavar="SCAN_OR_M.csv", help="NIfTI, MGZ, Analyze or DICOM; or a manifest.")
]
Predictions = Annotated[Path, Option("--out", metavar="P.csv", help="The table to write.")]
Fold = Annotated[int | None, Option(metavar="K", help="One fold, in place of the mean of all.")]
ExportFolder = Annotated[Path, Option("--out", metavar="MODEL", help="The folder to make.")]
Format = Annotated[
    str, Option(metavar="NAME", help="saved-model; or litert, to add a quantised model.tflite.")
]
Clinical = Annotated[str | None, _option("Values for one scan", "VALUE", "As in a manifest.")]
Values = Annotated[
    list[str] | None,
    _option("Values for one scan", "COLUMN=VALUE", "Any other, such as subject=S01.", "--value"),
]
CasesFolder = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where cases are kept; by default under ~/.local/share/keras-ad."),
]
Threshold = Annotated[
    float | None,
    Option(metavar="P", help="Of MCI or AD, to be queued for review; by default 0.8."),
]
Host = Annotated[
    str | None, _option("Access", "ADDRESS", "By default 127.0.0.1. Others need a token.")
]
PagePort = Annotated[int | None, _option("Access", "N", "By default 8000; 0 for any.")]
Token = Annotated[
    str | None,
    Option(
        metavar="SECRET",
        envvar="KERAS_AD_TOKEN",
        help="Better in the environment, where other users cannot see it.",
        rich_help_panel="Access",
    ),
]
UploadMib = Annotated[int | None, _option("Limits", "N", "Of one upload; by default 256.")]
UnpackedMib = Annotated[int | None, _option("Limits", "N", "The same, unpacked; by default 1024.")]
Queue = Annotated[int | None, _option("Limits", "N", "Unfinished cases; by default 20.")]
SearchFolder = Annotated[Path, Argument(metavar="DIR", help="The --out of `tune`, or of a study.")]
Port = Annotated[
    int | None, Option(min=0, max=65535, metavar="N", help="By default the first free from 6006.")
]
MovedManifest = Annotated[
    Path | None, Option(metavar="M.csv", help="The run's manifest, if it has moved.")
]
Shuffles = Annotated[
    int | None, _option("Multi-ROI", "N", "Of each input, for its importance; by default 3.")
]
ON_SLICES = "2D networks"
Subjects = Annotated[
    list[str] | None,
    _option(ON_SLICES, "ID", "Explain this person, in place of a draw. Repeatable.", "--subject"),
]
People = Annotated[int | None, _option(ON_SLICES, "N", "Drawn from each class; by default 3.")]
Slices = Annotated[int | None, _option(ON_SLICES, "N", "Of each person; by default 3.")]
Evaluations = Annotated[
    int | None, _option(ON_SLICES, "N", "Of the network, for SHAP on one slice; by default 400.")
]
ComparisonFolder = Annotated[
    Path | None, Option("--out", metavar="DIR", help="By default comparison/ in the first run.")
]
Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Scans or folds at a time. By default one a core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Send them to this Dask cluster: tcp://HOST:PORT.")
]

Images = Annotated[
    str | None,
    _option("Data", "DIR_OR_GLOB", "Scans, DICOM or slices, matched to rows by their path."),
]
Aligned = Annotated[bool, _option("Data", "", "The scans already share a grid.", "--aligned")]
BlankImpossible = Annotated[
    bool | None, _option("Data", "", "Blank and list values such as MMSE 45.", "--blank-impossible")
]
PoolOasis = Annotated[
    bool | None,
    _option("Data", "", "Allow OASIS releases, which overlap, together.", "--pool-oasis"),
]

Task = Annotated[
    str | None,
    _option(
        "People", "NAME", "ad-vs-cn, impaired-vs-cn or three-class; by default as in the paper."
    ),
]
Label = Annotated[
    str | None, _option("People", "COLUMN", "cdr, diagnosis, or any column of classes.", "--label")
]
Visits = Annotated[
    str | None, _option("People", "WHICH", "latest, first or all; by default as in the paper.")
]
Where = Annotated[
    list[str] | None, _option("People", "CONDITION", "Such as 'age >= 65'. May be repeated.")
]
Balance = Annotated[
    bool | None, _option("People", "", "Draw equal classes from each cohort.", "--balance")
]
Match = Annotated[
    str | None, _option("People", "LIST", "Draw classes alike in age, sex or age,sex.")
]

Model = Annotated[
    str | None,
    _option("Training", "NAME", "multi-roi (default), vi-adim, smmt, or a rival such as 3mt."),
]
Recipe = Annotated[str | None, _option("Training", "NAME", "paper (default), or our own: best.")]
Inputs = Annotated[
    str | None,
    _option("Training", "LIST", "Any of mri,clinical,volumes; by default as in the paper."),
]
Split = Annotated[
    str | None,
    _option(
        "Training", "NAME", "Hold out by subject (default), cohort, site, or slice, which leaks."
    ),
]
Folds = Annotated[int | None, _option("Training", "K", "Folds; by default as in the paper.")]
Epochs = Annotated[
    int | None, _option("Training", "N", "Epochs at most; by default as in the paper.")
]

Seed = Annotated[int | None, _option("Settings", "S", "Decides every random choice; by default 0.")]
Config = Annotated[Path | None, _option("Settings", "FILE", "Settings in a TOML file.")]
Assignments = Annotated[
    list[str] | None,
    _option("Settings", "KEY=VALUE", "Any setting, such as training.patience=10.", "--set"),
]


def values_from(assignments: Iterable[str]) -> dict[str, str]:
    parts = [assignment.partition("=") for assignment in assignments]
    if bad := [name for name, equals, _ in parts if not equals]:
        raise InputError(*(f"--value {name}: write COLUMN=VALUE, such as age=74." for name in bad))
    return {name: value for name, _, value in parts}
