"""FreeSurfer's and FastSurfer's output for invented people, as each release lays it out."""

STRUCTURES = {
    "Lateral-Ventricle": 9000.5,
    "Inf-Lat-Vent": 400.25,
    "Cerebellum-Cortex": 50_000,
    "Thalamus-Proper": 7000,
    "Caudate": 3000,
    "Putamen": 5000,
    "Pallidum": 2000,
    "Hippocampus": 4000,
    "Amygdala": 1500,
    "Accumbens-area": 500,
    "VentralDC": 4000,
}
ICV = ("IntraCranialVol", "ICV", 1_500_000)
ETIV = ("EstimatedTotalIntraCranialVol", "eTIV", 1_500_000)
BRAIN = ("BrainSegNotVent", "BrainSegVolNotVent", 1_100_000)
GRAY = ("TotalGray", "TotalGrayVol", 600_000)
OLD_WHITE = ("CorticalWhiteMatter", "CorticalWhiteMatterVol", 450_000)
WHITE = ("CerebralWhiteMatter", "CerebralWhiteMatterVol", 450_000)
TOTALS = {
    "4.5": (("BrainSegNotVent", "BrainSegNotVent", 1_100_000), ICV),
    "5.1": (GRAY, OLD_WHITE, ICV),
    "5.3": (BRAIN, GRAY, OLD_WHITE, ETIV),
    "6": (BRAIN, GRAY, WHITE, ETIV),
    "8.0.0": (BRAIN, GRAY, WHITE, ETIV, ("SegmentedTotalIntraCranialVol", "sTIV", 1_400_000)),
}


def structures(hippocampus=4000, **others):
    """The right side is larger by 10."""
    left = STRUCTURES | {"Hippocampus": hippocampus} | others
    return {f"Left-{name}": mm3 for name, mm3 in left.items()} | {
        f"Right-{name}": mm3 + 10 for name, mm3 in left.items()
    }


def write_subject(folder, version="6", hippocampus=4000, parcellation="aparc"):
    cerebrum = {"Cerebral-Cortex": 223_000, "Cerebral-White-Matter": 224_995}
    rows = structures(hippocampus, **(cerebrum if version == "4.5" else {}))
    stamp = version if version.count(".") == 2 else "$Id: mri_segstats.c,v 1.99 2010/01/01 x $"
    write_segmentation(folder / "stats/aseg.stats", rows, TOTALS[version], f"cvs_version {stamp}")
    for side, mm3 in {"lh": 1800, "rh": 1810}.items():
        (folder / f"stats/{side}.{parcellation}.stats").write_text(
            "# Table of FreeSurfer cortical parcellation anatomical statistics\n"
            "# Measure Cortex, CortexVol Total cortical gray matter volume, 446010.0, mm^3\n"
            "# ColHeaders StructName NumVert SurfArea GrayVol ThickAvg\n"
            f"cuneus 2000 1500 3000 1.9\nentorhinal 600 410 {mm3} 3.2\n"
        )
    (folder / "mri").mkdir(exist_ok=True)
    for name in ("orig.mgz", "brain.mgz"):
        (folder / "mri" / name).touch()


def write_segmentation(path, rows, totals=(), stamp="generating_program segstats.py"):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = rows | {"CSF": 1100}
    lines = [
        "# Title Segmentation Statistics",
        f"# {stamp}",
        *(f"# Measure {name}, {short}, A volume, {mm3:f}, mm^3" for name, short, mm3 in totals),
        f"# NRows {len(rows)}",
        "# ColHeaders  Index SegId NVoxels Volume_mm3 StructName normMean",
        *(f" 1  2  77  {mm3}  {name}  70.1" for name, mm3 in rows.items()),
    ]
    path.write_text("\n".join(lines) + "\n")


def aseg_table(hippocampi, heading="Measure:volume"):
    """Rows of cells, for people by name."""
    totals = {short.replace("eTIV", ETIV[0]): mm3 for _, short, mm3 in TOTALS["6"]}
    people = {name: structures(mm3) | {"CSF": 1100} | totals for name, mm3 in hippocampi.items()}
    return [
        [heading, *structures(), "CSF", *totals],
        *([name, *measures.values()] for name, measures in people.items()),
    ]


def aparc_table(names, side, measure="volume", atlas="aparc"):
    mm3 = {"lh": 1800, "rh": 1810}[side]
    return [
        [f"{side}.{atlas}.{measure}", f"{side}_entorhinal_{measure}", "eTIV"],
        *([name, mm3, 1_500_000] for name in names),
    ]


def write_rows(path, rows, separator="\t"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
