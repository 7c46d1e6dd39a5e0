"""Decorators that give a command the options which it shares with others."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import wraps
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Any

import keras_ad
from keras_ad.cli import options as o

if TYPE_CHECKING:
    from keras_ad.settings.study import Settings

Command = Callable[..., None]
Group = Mapping[str, tuple[Any, str]]
"""By an option's name: its annotation, and the setting that it stands for."""

READING: Group = {
    "blank_impossible": (o.BlankImpossible, "people.blank_impossible"),
    "pool_oasis": (o.PoolOasis, "people.pool_oasis"),
}
PEOPLE: Group = {
    "task": (o.Task, "people.task"),
    "label": (o.Label, "people.label_from"),
    "visits": (o.Visits, "people.visits"),
    "where": (o.Where, "people.where"),
    "balance": (o.Balance, "people.balance"),
    "match": (o.Match, "people.match"),
}
TRAINING: Group = {
    "model": (o.Model, "model"),
    "recipe": (o.Recipe, "recipe"),
    "inputs": (o.Inputs, "inputs"),
    "split": (o.Split, "split.by"),
    "folds": (o.Folds, "split.folds"),
    "epochs": (o.Epochs, "training.epochs"),
}
SEED: Group = {"seed": (o.Seed, "seed")}


def with_settings(*groups: Group) -> Callable[[Command], Command]:
    """These options, `--config` and `--set` take the place of a command's `settings`."""
    named = {name: option for group in groups for name, option in group.items()}
    added = {name: annotation for name, (annotation, _) in named.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(config: Any, assignments: Sequence[str] | None, **given: Any) -> None:
            changes = {setting: given.pop(name) for name, (_, setting) in named.items()}
            command(settings=_settings(config, assignments or (), changes), **given)

        return _offering(call, added | {"config": o.Config, "assignments": o.Assignments})

    return decorate


def with_scheduler(command: Command) -> Command:
    @wraps(command)
    def call(scheduler: str | None, **given: Any) -> None:
        with nullcontext() if scheduler is None else keras_ad.cluster(scheduler):
            command(**given)

    return _offering(call, {"scheduler": o.Scheduler})


def _settings(config: Any, assignments: Sequence[str], named: Mapping[str, Any]) -> "Settings":
    """The file first, then `--set`, then the named options."""
    from keras_ad.settings.study import load_settings, parse_assignments

    given = {setting: value for setting, value in named.items() if value not in (None, (), [])}
    return load_settings(config, parse_assignments(assignments) | given)


def _offering(call: Command, options: Mapping[str, Any]) -> Command:
    """Typer finds a command's options in its signature."""
    own = [each for each in signature(call).parameters.values() if each.name != "settings"]
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in options.items()
    ]
    call.__signature__ = signature(call).replace(parameters=own + added)  # type: ignore[attr-defined]
    call.__annotations__ = {}
    return call
