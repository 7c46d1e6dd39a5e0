"""Names for what layers pass around."""

from collections.abc import Callable
from typing import Any, TypeAlias

Tensor: TypeAlias = Any  # Each back end has its own class.
Shape: TypeAlias = tuple[Any, ...]  # The batch size may be None.
WithGradient: TypeAlias = tuple[Tensor, Callable[[Tensor], Any]]
