"""All the settings of a run, and how a file and the command line fill them in."""

import tomllib
from collections.abc import Iterable, Mapping
from copy import deepcopy
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from keras_ad.errors import InputError
from keras_ad.settings.base import Section, in_words
from keras_ad.settings.energy import Energy
from keras_ad.settings.networks import NETWORKS, Kind
from keras_ad.settings.people import People
from keras_ad.settings.preprocessing import Preprocessing
from keras_ad.settings.regions import Regions
from keras_ad.settings.rivals import LEAST_SIZE, RIVALS
from keras_ad.settings.search import Search
from keras_ad.settings.slices import Slices
from keras_ad.settings.training import (
    MODALITIES,
    Features,
    FirstStage,
    Modality,
    Network,
    Recipe,
    Splitting,
    Training,
)

BEST_STILL_USES = ("training.class_weights", "network.tubelet", "network.weights")


class Settings(Section):
    """Everything that decides a result. The defaults are those of the model's paper."""

    model: str = "multi-roi"
    recipe: Recipe = "paper"
    inputs: tuple[Modality, ...] | None = Field(default=None, min_length=1)
    """By default, all of its paper's that the manifest has."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    people: People = People()
    preprocess: Preprocessing = Preprocessing()
    regions: Regions = Regions()
    slices: Slices = Slices()
    features: Features = Features()
    split: Splitting = Splitting()
    network: Network = Network()
    training: Training = Training()
    first_stage: FirstStage = FirstStage()
    search: Search = Search()
    energy: Energy = Energy()

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """A copy with changes such as `{"training.epochs": 20}`. A new model brings its recipe."""
        return _validated(_assigned(self.not_default(), changes))

    def not_default(self) -> dict[str, Any]:
        ours, usual = flattened(self), flattened(self.defaults())
        usual |= {"model": Settings().model, "recipe": Settings().recipe}
        return _assigned({}, {key: value for key, value in ours.items() if value != usual[key]})

    def defaults(self) -> "Settings":
        """Of its model and recipe."""
        return Settings(model=self.model, recipe=self.recipe)

    def of_first_stage(self) -> "Settings | None":
        depth = self.first_stage.depth if self.recipe == "paper" else 0
        return self.changed(self.first_stage.alone(depth)) if depth else None

    @property
    def kind(self) -> Kind:
        return NETWORKS[self.model]

    @property
    def asked_inputs(self) -> tuple[Modality, ...]:
        return self.inputs or self.kind.usually

    @property
    def weights(self) -> str | None:
        """The folder or hub model that the network starts from; None for random weights."""
        named = {"pretrained": self.kind.pretrained, "random": None}
        return named.get(self.network.weights, self.network.weights)

    @property
    def uses_its_network(self) -> bool:
        """`best` keeps a network, frozen, only if it is a pretrained one."""
        return self.recipe == "paper" or self.weights is not None

    @property
    def wants_affine_images(self) -> bool:
        return self.kind.sees_slices or self.recipe == "best"

    def remarks(self) -> list[str]:
        if self.recipe == "paper":
            return []
        ours, usual = flattened(self), flattened(self.defaults())
        idle = ("training.", "first_stage.", *["network."] * (not self.uses_its_network))
        unused = [key for key in ours if key.startswith(idle) and ours[key] != usual[key]]
        unused = [key for key in unused if key not in BEST_STILL_USES]
        return [f"--recipe best has no use for {', '.join(unused)}."] * bool(unused)

    @property
    def caches_frozen_blocks(self) -> bool:
        """Augmented slices differ in every epoch, and so do the frozen blocks' outputs."""
        return self.network.frozen_blocks > 0 and not self.training.augment

    @property
    def tubelet_grid(self) -> list[int]:
        """How many tubelets fit along each axis of a crop."""
        sizes = zip(self.regions.shape, self.network.tubelet, strict=True)
        return [crop // tubelet for crop, tubelet in sizes]

    @model_validator(mode="before")
    @classmethod
    def _with_the_models_recipe(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if not (kind := NETWORKS.get(str(given.get("model", "multi-roi")))):
            return given
        tree = {
            name: group.model_dump(exclude_unset=True) if isinstance(group, Section) else group
            for name, group in deepcopy(given).items()
        }
        best = kind.best if given.get("recipe") == "best" else {}
        return _with_defaults(tree, {**kind.recipe, **best})

    @field_validator("model")
    @classmethod
    def _is_known(cls, model: str) -> str:
        if model not in NETWORKS:
            raise ValueError(f"there is no network {model!r}; choose from {', '.join(NETWORKS)}")
        return model

    @model_validator(mode="after")
    def _fit_the_model(self) -> Self:
        if problems := [*self._without_effect(), *self._impossible()]:
            raise ValueError("; ".join(problems))
        return self

    def _without_effect(self) -> list[str]:
        kind = self.kind
        applies = {f"network.{key}": key in kind.options for key in Network.model_fields}
        applies |= {"regions": not kind.sees_slices, "first_stage": kind.is_vit}
        applies |= dict.fromkeys(["slices", "training.augment"], kind.sees_slices)
        ours, usual = flattened(self), flattened(Settings.model_construct())
        return [
            f"{key} does not apply to {self.model}, so remove it"
            for key in ours
            if ours[key] != usual[key]
            and not applies.get(key, applies.get(key.split(".")[0], True))
        ]

    def _impossible(self) -> list[str]:
        kind, size = self.kind, self.slices.size
        problems = {
            f"{self.model} sees only slices, so leave --inputs at mri": (
                kind.takes == ("mri",) and self.inputs != ("mri",)
            ),
            f"--split slice is for the 2D networks, not {self.model}": (
                self.split.by == "slice" and not kind.sees_slices
            ),
            "first_stage.depth must be at least network.depth, or 0 for no first stage": (
                0 < self.first_stage.depth < self.network.depth and self.recipe == "paper"
            ),
            "slices.size must be a multiple of network.patch": (
                kind.is_vit and size % self.network.patch
            ),
            f"{self.model} needs a slices.size that is a multiple of 16": (
                kind.sees_slices and not kind.is_vit and self.model not in RIVALS and size % 16
            ),
            f"{self.model} needs a slices.size of {LEAST_SIZE} or more": (
                self.model in RIVALS and size < LEAST_SIZE
            ),
        }
        return [problem for problem, applies in problems.items() if applies]

    @field_validator("inputs", mode="before")
    @classmethod
    def _from_a_list_in_words(cls, inputs: object) -> object:
        return in_words(inputs)

    @field_validator("inputs")
    @classmethod
    def _in_one_order(cls, inputs: tuple[Modality, ...] | None) -> tuple[Modality, ...] | None:
        return inputs and tuple(name for name in MODALITIES if name in inputs)


def load_settings(
    config: str | Path | None = None, changes: Mapping[str, Any] | None = None
) -> Settings:
    """The defaults, then a TOML file, then changes such as `{"training.epochs": 20}`.

    Raises:
        InputError: Naming every unknown setting and impossible value.
    """
    return settings_over({}, config, changes or {})


def settings_over(
    defaults: Mapping[str, Any], config: str | Path | None, changes: Mapping[str, Any]
) -> Settings:
    """As `load_settings`, with other defaults for some keys."""
    tree = _read(Path(config)) if config else {}
    return _validated(_with_defaults(_assigned(tree, changes), defaults))


def differences(before: Settings, now: Settings) -> list[str]:
    """In what decides the predictions."""
    old, new = flattened(before), flattened(now)
    keys = [key for key in new if not key.startswith("energy.")]
    return [f"{key} was {old[key]}, not {new[key]}" for key in keys if old[key] != new[key]]


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `key=value` texts. A value is TOML or, failing that, plain text."""
    changes = {}
    for assignment in assignments:
        name, equals, text = map(str.strip, assignment.partition("="))
        if not equals:
            raise InputError(f"--set {assignment}: write key=value, such as training.epochs=20.")
        try:
            changes[name] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            changes[name] = text
    return changes


def flattened(section: BaseModel, prefix: str = "") -> dict[str, Any]:
    """Each setting under the name that `--set` knows it by."""
    values = section.model_dump(mode="json")
    flat: dict[str, Any] = {}
    for name, value in section:
        if isinstance(value, BaseModel):
            flat |= flattened(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = values[name]
    return flat


def _assigned(tree: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in changes.items():
        _group_of(name, tree)[name.rpartition(".")[2]] = deepcopy(value)
    return tree


def _with_defaults(tree: dict[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in defaults.items():
        _group_of(name, tree).setdefault(name.rpartition(".")[2], value)
    return tree


def _group_of(name: str, tree: dict[str, Any]) -> dict[str, Any]:
    for section in name.split(".")[:-1]:
        tree = tree.setdefault(section, {})
        if not isinstance(tree, dict):
            raise InputError(f"Setting {name}: {section} is a value, not a group of settings.")
    return tree


def _validated(tree: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        raise InputError(*map(_explained, error.errors())) from error


def _read(path: Path) -> dict[str, Any]:
    try:
        tree = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path given to --config.") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}. Correct it: settings are TOML, in UTF-8.") from error
    regions = tree.get("regions")
    if isinstance(regions, dict) and isinstance(regions.get("label_image"), str):
        regions["label_image"] = path.absolute().parent / regions["label_image"]
    return tree


def _explained(error: ErrorDetails) -> str:
    name = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        known = flattened(Settings())
        same_ending = [setting for setting in known if setting.endswith(f".{error['loc'][-1]}")]
        (nearest, *_) = same_ending or get_close_matches(name, known, cutoff=0)
        return f"There is no setting {name}. Did you mean {nearest}?"
    if error["type"] == "value_error":
        return f"{f'Setting {name}' if name else 'Settings'}: {error['ctx']['error']}."
    return f"Setting {name} cannot be {error['input']!r}. {error['msg']}."
