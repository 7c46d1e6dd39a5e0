"""How large a network is, and how much work one example takes."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from keras_ad.layers.cluster_attention import within_clusters
from keras_ad.layers.kmeans import cluster_count

_CONVOLUTIONS = {"Conv", "Conv2D", "Conv3D"}
_TRANSPOSED_CONVOLUTIONS = {"Conv2DBackpropInput", "Conv3DBackpropInputV2"}
_BATCH_PRODUCTS = {"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}
_CALLS = {"PartitionedCall", "StatefulPartitionedCall"}
_LOOPS = {"While", "StatelessWhile"}
_CHOICES = {"If", "StatelessIf"}
_BLIND_TO_VALUES = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"}


@dataclass(frozen=True)
class Size:
    """A network's size.

    Attributes:
        parameters: Learned values, frozen or not. Scalers and batch statistics are not learned.
        multiply_adds: For one example, in dense and convolution products: the papers' "FLOPs".
        attention_multiply_adds: For one example, in products whose factors both depend on it.
    """

    parameters: int
    multiply_adds: int
    attention_multiply_adds: int


def measure_size(model: keras.Model) -> Size:
    """Count what a functional model's graph computes in a prediction, without running it.

    The work of `SparseAttention` depends on the example. It is counted for clusters of equal size,
    which is the least, with its K-means and without its padding.
    """
    one_example = keras.tree.map_structure(
        lambda symbol: tf.TensorSpec((1, *symbol.shape[1:]), symbol.dtype), model.input
    )
    predict = tf.function(lambda inputs: model(inputs, training=False))
    graph = predict.get_concrete_function(one_example).graph
    work = _graph_work(graph, [True] * len(model.inputs))
    return Size(_parameters(model), work["weights"], work["attention"])


def _parameters(model: keras.Model) -> int:
    # Freezing leaves a weight in this list, and no public one tells it from a statistic.
    learned = {
        id(weight): weight
        for layer in model._flatten_layers()
        for weight in layer._trainable_variables
    }
    return sum(math.prod(weight.shape) for weight in learned.values())


def _graph_work(graph: Any, input_varies: list[bool]) -> Counter[str]:
    """`input_varies` says which of the graph's first inputs depend on the example."""
    varying = {
        tensor.op.name for tensor, varies in zip(graph.inputs, input_varies, strict=False) if varies
    }
    work: Counter[str] = Counter()
    for operation in _needed_operations(graph):
        varies = [tensor.op.name in varying for tensor in operation.inputs]
        if any(varies) and operation.type not in _BLIND_TO_VALUES:
            varying.add(operation.name)
        work += _operation_work(operation, varies)
    return work


def _needed_operations(graph: Any) -> list[tf.Operation]:
    needed = {tensor.op.name for tensor in graph.outputs}
    for operation in reversed(graph.get_operations()):
        if operation.name in needed:
            needed.update(tensor.op.name for tensor in operation.inputs)
    return [operation for operation in graph.get_operations() if operation.name in needed]


def _operation_work(operation: tf.Operation, varies: list[bool]) -> Counter[str]:
    def inside(attribute: str, input_varies: list[bool]) -> Counter[str]:
        function = operation.graph._get_function(operation.get_attr(attribute).name)
        return _graph_work(function.graph, input_varies)

    if operation.type in _CALLS:
        if within_clusters.__name__ in operation.get_attr("f").name:
            samples, tokens, width = operation.inputs[0].shape
            return Counter(attention=2 * samples * tokens**2 * width // cluster_count(tokens))
        return inside("f", varies)
    if operation.type in _CHOICES:
        branches = (inside(branch, varies[1:]) for branch in ("then_branch", "else_branch"))
        return max(branches, key=Counter.total)
    if operation.type in _LOOPS:
        body = inside("body", varies)
        return Counter({kind: count * _turns(operation) for kind, count in body.items()})
    return Counter({"attention" if all(varies) else "weights": _multiply_adds(operation)})


def _turns(loop: tf.Operation) -> int:
    turns = tf.get_static_value(loop.inputs[1])
    if turns is None or turns < 0:
        raise ValueError(f"Cannot count the work in {loop.name}: the loop has no fixed length.")
    return int(turns)


def _multiply_adds(operation: tf.Operation) -> int:
    def shape(tensor: tf.Tensor) -> list[int]:
        if not tensor.shape.is_fully_defined():
            raise ValueError(
                f"Cannot count the work in {operation.name}: it meets the shape {tensor.shape}. "
                "Give the model's inputs a fixed size."
            )
        return tensor.shape.as_list()

    kind, inputs = operation.type, operation.inputs
    if kind in _TRANSPOSED_CONVOLUTIONS:
        return math.prod(shape(inputs[2]) + shape(inputs[1])[:-1])
    if kind in _CONVOLUTIONS:
        summed = shape(inputs[1])[:-1]
    elif kind == "DepthwiseConv2dNative":
        summed = shape(inputs[1])[:-2]
    elif kind == "MatMul" or kind in _BATCH_PRODUCTS:
        transposed = operation.get_attr("transpose_a" if kind == "MatMul" else "adj_x")
        summed = [shape(inputs[0])[-2 if transposed else -1]]
    elif kind == "Einsum" and len(inputs) == 2:
        summed = _summed_sizes(operation.get_attr("equation").decode(), shape(inputs[0]))
    else:
        return 0
    return math.prod(shape(operation.outputs[0]) + summed)


def _summed_sizes(equation: str, first_shape: list[int]) -> list[int]:
    factors, result = equation.split("->")
    first, second = factors.split(",")
    leading, _, trailing = first.partition("...")
    sizes = dict(zip(leading, first_shape, strict=False))
    sizes |= zip(reversed(trailing), reversed(first_shape), strict=False)
    return [size for axis, size in sizes.items() if axis in second and axis not in result]
