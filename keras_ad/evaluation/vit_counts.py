"""A ViT's size as Vi-ADiM's Tables 3 and 4 count it."""

from typing import NamedTuple

from keras_ad.settings.training import Network

COLOURS = 3


class Counts(NamedTuple):
    parameters: int
    multiply_adds: int
    attention_multiply_adds: int


def paper_counts(network: Network, size: int, classes: int) -> Counts:
    """The paper leaves out the CLS token and the position table.

    It takes three channels and every token through every block, and adds four operations for each
    value that is normalised.
    """
    width, depth, mlp_width = network.width, network.depth, network.mlp_width
    patches = (size // network.patch) ** 2
    tokens, norms = 1 + patches, 2 * depth + 1
    embedding = COLOURS * network.patch**2 * width
    block = 4 * width**2 + 2 * width * mlp_width
    head = network.pre_logits * width**2 + width * classes
    biases = width + depth * (5 * width + mlp_width) + network.pre_logits * width + classes
    products = patches * embedding + tokens * depth * block + head
    return Counts(
        parameters=embedding + depth * block + head + biases + norms * 2 * width,
        multiply_adds=products + 4 * norms * tokens * width,
        attention_multiply_adds=depth * 2 * tokens**2 * width,
    )
