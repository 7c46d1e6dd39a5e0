"""What the models of `--recipe best` rely on: a table of inputs, and the evidence on the brain."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from keras_ad.data.plan import Plan
from keras_ad.reports.cells import number, spelled
from keras_ad.reports.exhibits import ResultFigure
from keras_ad.reports.overlays import Panel, draw_panels, on_pixels
from keras_ad.reports.regions import draw_maps, evidence_scale
from keras_ad.reports.tables import ResultTable

ByFold = Mapping[int, Mapping[str, np.ndarray]]

PANELS_IN_A_ROW = 6


def evidence_table(found: ByFold, plan: Plan) -> ResultTable:
    first, *_, last = plan.selection.classes
    examples = pd.concat(_by_input(arrays, plan, fold) for fold, arrays in found.items())
    people = examples.fillna(0).groupby(level=["subject", "label"]).mean()
    people = people[people.index.isin([first, last], level="label")]
    is_last, whole = people.index.get_level_values("label") == last, people.sum(axis=1)
    shown = {name: people[name] for name in people.std().sort_values(ascending=False).index}
    of_mri = [name for name in people if name.startswith("MRI: ")]
    if 1 < len(of_mri) < len(shown):
        shown["All of the MRI"] = people[of_mri].sum(axis=1)
    auc = roc_auc_score(is_last, whole)
    rows = [
        {
            "Input": name,
            "SD of its log-odds": number(own.std(), 3),
            "AUC alone": number(roc_auc_score(is_last, own), 3),
            "AUC lost without it": number(auc - roc_auc_score(is_last, whole - own), 3),
        }
        for name, own in shown.items()
    ]
    note = (
        f"The model is linear, so its log-odds of {last} against {first} are a sum over its "
        f"inputs. These are those of {len(people)} people, each from the fold that tested them in "
        f"the first repeat; together they have an AUC of {auc:.3f}. Inputs that carry the same "
        "information can stand in for each other, and then neither seems needed."
    )
    return ResultTable("evidence", "Evidence by input", rows, note)


def evidence_on_brain(found: ByFold, plan: Plan) -> ResultFigure:
    assert plan.crops
    first, *_, last = plan.selection.classes
    cells = defaultdict(list)
    for fold, arrays in found.items():
        for label, scan in zip(plan.members(fold, "test")["label"], arrays["cells"], strict=True):
            for region, values in zip(plan.regions(fold), scan, strict=True):
                cells[region, label].append(values)
    maps = {
        region: np.mean(cells[region, last], axis=0) - np.mean(cells[region, first], axis=0)
        for region in plan.crops.layout.names
        if (region, last) in cells and (region, first) in cells
    }
    figure = draw_maps(
        plan.crops.layout.only(list(maps)),
        Path(plan.selection.rows["image"].iloc[0]),
        maps,
        plan.settings.network.tubelet,
        evidence_scale,
        "Log-odds that a cell adds to the gap between the classes",
    )
    note = (
        f"Each cell's mean evidence in test people with {last}, less that in those with {first}, "
        "averaged along the line of sight. Red cells told the classes apart, and blue ones misled."
    )
    return ResultFigure("evidence_on_brain", "Evidence on the brain", figure, note)


def evidence_on_slices(found: ByFold, plan: Plan, chosen: pd.DataFrame) -> ResultFigure:
    """`chosen` is from `choose_slices`."""
    assert plan.crops
    first, *_, last = plan.selection.classes
    panels = []
    for row in chosen.itertuples():
        example = plan.examples(row.fold, "test").take(np.array([row.example]))
        pixels, cells = example.inputs()["mri"][0, ..., 0], found[row.fold]["cells"][row.example]
        caption = f"{row.slice}\n{row.label}, {cells.sum():+.2f}"
        panels.append(Panel(caption, pixels, shap=on_pixels(cells[0, 0], len(pixels))))
    rows = [panels[at : at + PANELS_IN_A_ROW] for at in range(0, len(panels), PANELS_IN_A_ROW)]
    figure = draw_panels(
        rows,
        f"Evidence for {last} (red) against {first} (blue)",
        sides_known=plan.crops.layout.source == "atlas",
        unit="Log-odds a cell",
    )
    note = (
        "What each cell of the tissue maps adds to the log-odds, by the fold that tested the "
        "slice. Under each name are the true class and the sum. An encoder's share has no place."
    )
    return ResultFigure("evidence_on_slices", "Evidence on slices", figure, note)


def _by_input(arrays: Mapping[str, np.ndarray], plan: Plan, fold: int) -> pd.DataFrame:
    columns = {
        spelled(name): values
        for modality, table in plan.features.items()
        for name, values in zip(table, arrays[modality].T, strict=True)
    }
    if plan.crops:
        names = ["tissue maps"] if plan.on_slices else plan.regions(fold)
        sums = arrays["cells"].sum((2, 3, 4)).T
        columns |= {f"MRI: {n.replace('_', ' ')}": s for n, s in zip(names, sums, strict=True)}
        if plan.settings.weights:
            columns["MRI: encoder"] = arrays["encoder"]
    tested = plan.members(fold, "test")
    return pd.DataFrame(columns, pd.MultiIndex.from_frame(tested[["subject", "label"]]))
