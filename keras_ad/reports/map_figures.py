"""Vi-ADiM's Figures 5 and 6, for any run on slices: single people, and means by class."""

import re
from collections.abc import Iterator, Sequence

import nibabel as nib
import numpy as np
import pandas as pd
from scipy.special import softmax

from keras_ad.explanations.maps import ExplainedSlices, SliceMaps
from keras_ad.explanations.sample import evenly_spaced
from keras_ad.files import fingerprint
from keras_ad.reports.exhibits import ResultFigure
from keras_ad.reports.map_tables import basis, counted
from keras_ad.reports.overlays import Panel, draw_panels

MOST_IN_A_ROW = 5
MOST_SHAP_LEVELS = 3
LONGEST_FILE_NAME = 40

GRADCAM = "Each slice's Grad-CAM++ map is scaled to a peak of 1; an empty one says so."
SHAP = (
    "Red speaks for a class and blue against it. A SHAP map's sum is that class's logit minus its "
    "logit on the blurred slice. SHAP evaluated the network {} times a slice; more give finer maps."
)


def gradcam_examples(found: ExplainedSlices) -> ResultFigure:
    examples = _examples(found)
    rows = [
        [_gradcam(found, _caption(found, row), found.maps[row], label) for row in shown.index]
        for label, shown in examples.items()
    ]
    note = f"For each person's own class, on the middle one of their explained slices. {GRADCAM}"
    return _figure("gradcam", "Grad-CAM++", found, pd.concat(examples.values()), rows, note)


def gradcam_means(found: ExplainedSlices) -> ResultFigure:
    levels = _levels(found, MOST_IN_A_ROW)
    rows = [
        [_gradcam(found, _mean_caption(found, each), found.mean(each), label) for each in groups]
        for label, groups in levels.items()
    ]
    shown = pd.concat(each for groups in levels.values() for each in groups)
    note = f"For the people's own class, on the mean of their slices. {GRADCAM}"
    return _figure("gradcam_by_class", "Grad-CAM++, mean by class", found, shown, rows, note)


def shap_examples(found: ExplainedSlices) -> Iterator[ResultFigure]:
    """A figure for each class."""
    for label, shown in _examples(found).items():
        rows = [_shap_row(found, _caption(found, row), found.maps[row]) for row in shown.index]
        name, note = f"shap_{_for_a_file(label)}", SHAP.format(found.evaluations)
        yield _figure(name, f"SHAP, people of class {label}", found, shown, rows, note)


def shap_means(found: ExplainedSlices) -> ResultFigure:
    groups = [each for levels in _levels(found, MOST_SHAP_LEVELS).values() for each in levels]
    rows = [_shap_row(found, _mean_caption(found, each), found.mean(each)) for each in groups]
    note = f"On the mean of the people's slices. {SHAP.format(found.evaluations)}"
    return _figure("shap_by_class", "SHAP, mean by class", found, pd.concat(groups), rows, note)


def person_figure(found: ExplainedSlices, subject: str) -> ResultFigure:
    shown, rows = found.rows[found.rows["subject"] == subject], []
    for row in shown.index:
        maps = found.maps[row]
        scan, *shap = _shap_row(found, _caption(found, row), maps)
        gradcam = [_gradcam(found, f"Grad-CAM++ for {name}", maps, name) for name in found.classes]
        rows.append([scan, *gradcam, *shap])
    name, note = f"person_{_for_a_file(subject)}", f"{GRADCAM} {SHAP.format(found.evaluations)}"
    return _figure(name, f"Person {subject}", found, shown, rows, note)


def _figure(
    name: str,
    title: str,
    found: ExplainedSlices,
    shown: pd.DataFrame,
    rows: Sequence[Sequence[Panel]],
    note: str,
) -> ResultFigure:
    heading = f"{title}: {basis(shown)}"
    figure = draw_panels(rows, heading, sides_known=found.layout.source == "atlas")
    return ResultFigure(name, title, figure, f"From {basis(shown)}. {note}")


def _examples(found: ExplainedSlices) -> dict[str, pd.DataFrame]:
    """For each class, the middle slices of its first people."""
    examples = {}
    for label, rows in found.by_class().items():
        middles = [own.index[len(own) // 2] for _, own in rows.groupby("subject", sort=False)]
        examples[label] = rows.loc[middles[:MOST_IN_A_ROW]]
    return examples


def _levels(found: ExplainedSlices, most: int) -> dict[str, list[pd.DataFrame]]:
    """For each class, its slices at each level. A mean over levels would show no anatomy."""
    levels = {}
    for label, rows in found.by_class().items():
        groups = [each for _, each in rows.groupby("level")]
        levels[label] = [groups[place] for place in evenly_spaced(len(groups), most)]
    return levels


def _gradcam(found: ExplainedSlices, caption: str, maps: SliceMaps, output: str) -> Panel:
    values = maps.gradcam[found.classes.index(output)]
    return Panel(caption + ", empty" * (not values.any()), maps.pixels, gradcam=values)


def _shap_row(found: ExplainedSlices, caption: str, maps: SliceMaps) -> list[Panel]:
    return [Panel(caption, maps.pixels)] + [
        Panel(f"SHAP for {name}\nsum {values.sum():+.3g}", maps.pixels, shap=values)
        for name, values in zip(found.classes, maps.shap, strict=True)
    ]


def _caption(found: ExplainedSlices, row: int) -> str:
    maps, (subject, label) = found.maps[row], found.rows.loc[row, ["subject", "label"]]
    verdict = f"{found.classes[maps.predicted]} ({softmax(maps.logits).max():.2f})"
    return f"{subject}{_where(found, found.rows.loc[[row]])}\n{label}, predicted {verdict}"


def _mean_caption(found: ExplainedSlices, rows: pd.DataFrame) -> str:
    return f"{rows['label'].iloc[0]}{_where(found, rows)}\nmean of {counted(len(rows), 'slice')}"


def _where(found: ExplainedSlices, rows: pd.DataFrame) -> str:
    layout, ends = found.layout, sorted({rows["place"].min(), rows["place"].max()})
    if layout.source == "files":
        return ""
    if layout.source != "atlas":
        return ", slice " + " to ".join(str(place + 1) for place in ends)
    corners = [np.array(layout.boxes[layout.names[place]])[:, 0] for place in ends]
    heights = nib.affines.apply_affine(np.array(layout.grid.affine), corners)[:, 2]
    return ", z = " + " to ".join(f"{height:z.0f}" for height in heights)


def _for_a_file(text: str) -> str:
    """The text if it is safe in a file's name, and else a likeness that no other text has."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", text)[:LONGEST_FILE_NAME]
    return text if safe == text else f"{safe}_{fingerprint(text)[:8]}"
