"""What `tune` tries, and on how many people."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from keras_ad.settings.base import Section

Choices = Annotated[list[Any], Field(min_length=1)]

# The multi-ROI paper's Table 2. Its epochs are Hyperband's budget, and the task sets the classes.
PAPER_SPACE: dict[str, list[Any]] = {
    "training.optimizer": ["adam", "sgd", "rmsprop", "adamw"],
    "training.learning_rate": [1e-3, 1e-4, 1e-5],
    "training.weight_decay": [1e-3, 1e-4],
    "training.batch_size": [4, 6, 8, 16],
    "network.dropout": [0.2, 0.3, 0.4, 0.5],
}


class Search(Section):
    share: float = Field(default=0.3, gt=0, lt=1)
    """Of each class's people. The search sees only them, and they are never tested."""
    factor: int = Field(default=3, ge=2)
    """One trial in this many goes on, for this many times the epochs."""
    refine: bool = True
    network: dict[str, Choices] = Field(default_factory=dict)
    training: dict[str, Choices] = Field(default_factory=dict)
    """Values to try for settings of that group, beside or in place of the paper's."""

    @property
    def own_space(self) -> dict[str, list[Any]]:
        groups = {"network": self.network, "training": self.training}
        return {
            f"{group}.{key}": values for group in groups for key, values in groups[group].items()
        }

    @field_validator("training")
    @classmethod
    def _leaves_the_budget_alone(cls, space: dict[str, Choices]) -> dict[str, Choices]:
        if "epochs" in space:
            raise ValueError("Hyperband shares out the epochs itself; give their limit in --epochs")
        return space
