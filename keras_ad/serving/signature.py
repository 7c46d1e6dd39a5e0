"""What an exported model takes and gives, and inputs to try it on."""

from dataclasses import replace

import numpy as np

from keras_ad.data.plan import Plan
from keras_ad.runs.description import Description
from keras_ad.serving.model import layout_of

SIGNATURE, OUTPUT = "serving_default", "probabilities"
USUAL_ICV = 1_500_000

Arrays = dict[str, np.ndarray]


def input_shapes(description: Description) -> dict[str, tuple[int, ...]]:
    """Of one example."""
    shapes: dict[str, tuple[int, ...]] = {}
    if layout := layout_of(description):
        crops = (len(layout.names), *layout.shape)
        shapes["mri"] = (*layout.shape[1:], 1) if layout.of_slices else crops
    shapes |= {name: (len(columns),) for name, columns in description.features.items()}
    if "volumes" in shapes and description.encoding.divide_by_icv:
        shapes["icv"] = (1,)
    return shapes


def invented_inputs(description: Description, count: int) -> Arrays:
    """Noise for an image, and whole numbers from the training ranges."""
    random, shapes = np.random.default_rng(0), input_shapes(description)
    inputs = {name: random.random((count, *shape)) for name, shape in shapes.items()}
    for name, columns in description.features.items():
        usual = [description.usual[column] for column in columns]
        lowest, highest = np.array([(each.lowest, each.highest) for each in usual]).T
        scale = USUAL_ICV if name == "volumes" and "icv" in shapes else 1
        inputs[name] = np.rint(scale * (lowest + inputs[name] * (highest - lowest)))
    if "icv" in shapes:
        inputs["icv"][:] = USUAL_ICV
    return {name: values.astype(np.float32) for name, values in inputs.items()}


def own_inputs(plan: Plan, description: Description, most: int) -> Arrays:
    """Examples from all over a run."""
    roles = [plan.examples(description.folds[0], role) for role in ("train", "validation", "test")]
    everyone = [
        examples.take(np.array([row])) for examples in roles for row in range(len(examples))
    ]
    drawn = np.random.default_rng(0).permutation(len(everyone))[:most]
    ones = [everyone[place] for place in drawn]
    if plan.crops and description.images and description.images.fold_regions:
        regions = list(map(plan.crops.stored.index, description.images.layout["names"]))
        ones = [replace(one, crop_regions=regions) for one in ones]
    # A run's volumes are divided already.
    parts = [one.inputs() | {"icv": np.ones((1, 1), np.float32)} for one in ones]
    return {name: np.concatenate([p[name] for p in parts]) for name in input_shapes(description)}
