"""The encoder block."""

from keras import layers

from keras_ad.layers.lean import GELU, LayerNorm
from keras_ad.layers.linear import Linear
from keras_ad.layers.self_attention import SelfAttention
from keras_ad.layers.sparse_attention import SparseAttention
from keras_ad.layers.tensors import Tensor
from keras_ad.settings.training import Attention

ATTENTIONS = {"dense": SelfAttention, "sparse": SparseAttention}


def transformer_block(
    tokens: Tensor,
    *,
    heads: int,
    mlp_width: int,
    dropout: float,
    name: str,
    attention: Attention = "dense",
) -> Tensor:
    """Add a pre-norm block to a functional graph, with dropout on both residual branches."""
    x = LayerNorm(name=f"{name}_attention_norm")(tokens)
    x = ATTENTIONS[attention](heads, name=f"{name}_attention")(x)
    x = layers.Dropout(dropout, name=f"{name}_attention_dropout")(x)
    tokens = layers.Add(name=f"{name}_attention_residual")([tokens, x])

    x = LayerNorm(name=f"{name}_mlp_norm")(tokens)
    x = Linear(mlp_width, name=f"{name}_mlp_expand")(x)
    x = GELU(name=f"{name}_mlp_gelu")(x)
    x = Linear(tokens.shape[-1], name=f"{name}_mlp_contract")(x)
    x = layers.Dropout(dropout, name=f"{name}_mlp_dropout")(x)
    return layers.Add(name=f"{name}_mlp_residual")([tokens, x])
