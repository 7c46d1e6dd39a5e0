"""A picture of what a run's network sees."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from keras_ad.data.examples import NO_CROPS
from keras_ad.data.plan import Plan
from keras_ad.reports.regions import draw_regions

MOST_SLICES = 27
SLICES_IN_A_ROW = 9


def draw_inputs(plan: Plan) -> Figure:
    assert plan.crops
    if not plan.crops.layout.of_slices:
        return draw_regions(plan.crops.layout, Path(plan.selection.rows["image"].iloc[0]))
    train = plan.examples(1, "train")
    slices = train.take(np.flatnonzero(train.crop_rows != NO_CROPS)[:MOST_SLICES]).inputs()["mri"]
    rows = max(1, math.ceil(len(slices) / SLICES_IN_A_ROW))
    figure = Figure(figsize=(10, 10 * rows / SLICES_IN_A_ROW), layout="constrained")
    for place, pixels in enumerate(slices, start=1):
        axes = figure.add_subplot(rows, SLICES_IN_A_ROW, place)
        axes.imshow(pixels[..., 0], cmap="gray", vmin=0, vmax=1)
        axes.set_axis_off()
    return figure
